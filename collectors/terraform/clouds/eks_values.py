"""Values that the aws provider and the EKS API spell differently."""

import json

from collectors.terraform.clouds.rows import NO_OPINION
from schemas.records import Json
from schemas.secrets import key_ids


def filled(value: Json) -> Json:
    """For an attribute that the provider computes: an empty one is never sent, and asks for nothing."""
    return value or NO_OPINION


def or_none(value: Json) -> Json:
    return value or None


def text(value: Json) -> Json:
    """As Terraform converts a number or a boolean where it wants a string."""
    return json.dumps(value) if isinstance(value, int | float) else value


def version(value: Json) -> Json:
    return filled(text(value))


def template_version(value: Json) -> Json:
    """EKS answers with the number that `$Latest` or `$Default` stood for."""
    return NO_OPINION if str(value).startswith("$") else version(value)


def strings(value: Json) -> Json:
    return {key: text(item) for key, item in value.items() if item is not None} if isinstance(value, dict) else value


def taints(blocks: Json) -> Json:
    return _items(blocks, ("key", "value", "effect"))


def selectors(blocks: Json) -> Json:
    return _items(blocks, ("namespace", "labels"))


def _items(blocks: Json, keys: tuple[str, ...]) -> Json:
    if not isinstance(blocks, list) or not all(isinstance(block, dict) for block in blocks):
        return NO_OPINION
    return [
        {key: strings(text(block[key])) for key in keys if block.get(key) not in (None, "", {})} for block in blocks
    ]


def configuration_text(value: Json) -> Json:
    """An add-on's values, unless a fingerprint stands for a secret among them."""
    written = json.dumps(value or {}, sort_keys=True)
    return NO_OPINION if key_ids(written) else written
