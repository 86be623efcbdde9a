"""Values that the aws provider and the EKS API spell differently."""

import json

from collectors.terraform.clouds.rows import NO_OPINION, filled, strings, text
from schemas.records import Json
from schemas.secrets import key_ids


def or_none(value: Json) -> Json:
    return value or None


def version(value: Json) -> Json:
    return filled(text(value))


def template_version(value: Json) -> Json:
    """EKS answers with the number that `$Latest` or `$Default` stood for."""
    return NO_OPINION if str(value).startswith("$") else version(value)


def taints(blocks: Json) -> Json:
    return _items(blocks, ("key", "value", "effect"))


def selectors(blocks: Json) -> Json:
    return _items(blocks, ("namespace", "labels"))


def _items(blocks: Json, keys: tuple[str, ...]) -> Json:
    items = [{key: block[key] for key in keys if block.get(key) not in (None, "", {})} for block in blocks]
    return [{key: (strings if key == "labels" else text)(value) for key, value in item.items()} for item in items]


def configuration_text(value: Json) -> Json:
    """An add-on's values, unless a fingerprint stands for a secret among them."""
    written = json.dumps(value or {}, sort_keys=True)
    return NO_OPINION if key_ids(written) else written
