"""A `kubernetes_manifest` as the object that the provider sends.

Its `manifest` is what the user wrote. Its `object` has the server's defaults and whatever a refresh found, and
repeats sensitive values without their marks, so it gives only names and types.
"""

from collectors.terraform.instances import Undecodable
from collectors.terraform.typed import port
from schemas.objects.documents import UNKNOWN
from schemas.records import Json
from schemas.yamltext import MAX_DEPTH

_NUMBER_OR_NAME = frozenset({"port", "targetPort", "maxSurge", "maxUnavailable", "minAvailable"})
# `object` also holds a number-or-name as text, so a number is taken for text only where nothing else is allowed.
_ONLY_TEXT = frozenset({"labels", "annotations", "matchLabels", "nodeSelector", "data", "parameters", "values", "env"})


def manifest_object(attributes: dict[str, Json]) -> dict[str, Json]:
    written, served = attributes.get("manifest"), attributes.get("object")
    if written == UNKNOWN:
        raise Undecodable("its whole manifest is sensitive or not yet known")
    if not written:
        raise Undecodable("it has no manifest, as after an import that was not yet applied")
    if not isinstance(written, dict):
        raise Undecodable("`manifest` has an unexpected type")
    body: dict[str, Json] = _as_sent(written, served, ())
    return body


def manifest_identity(attributes: dict[str, Json]) -> dict[str, Json]:
    """Only what names the object."""
    written = attributes.get("manifest")
    source = written if written and isinstance(written, dict) else attributes.get("object")
    if not (isinstance(source, dict) and isinstance(metadata := source.get("metadata"), dict)):
        return {}
    named = {key: metadata.get(key) for key in ("name", "namespace")}
    return {"apiVersion": source.get("apiVersion"), "kind": source.get("kind"), "metadata": named}


def _as_sent(written: Json, served: Json, keys: tuple[str, ...]) -> Json:
    """Null is Terraform's way to leave a field out, and the provider converts each value to its field's type."""
    if len(keys) > MAX_DEPTH:
        raise Undecodable(f"it is nested more than {MAX_DEPTH} deep")
    if isinstance(written, dict):
        twin = served if isinstance(served, dict) else {}
        return {key: _as_sent(item, twin.get(key), (*keys, key)) for key, item in written.items() if item is not None}
    if isinstance(written, list):
        twins = served if isinstance(served, list) and len(served) == len(written) else [None] * len(written)
        return [_as_sent(item, twin, (*keys, "")) for item, twin in zip(written, twins, strict=True)]
    if written == UNKNOWN or written is None:
        return written
    return _retyped(written, served, keys)


def _retyped(written: Json, served: Json, keys: tuple[str, ...]) -> Json:
    only_text = not _ONLY_TEXT.isdisjoint(keys[-3:])
    served_as_text = isinstance(served, str) and served != UNKNOWN
    if not isinstance(written, str):
        in_metadata = keys[:2] in (("metadata", "labels"), ("metadata", "annotations"))
        as_text = in_metadata or (served_as_text and (only_text or isinstance(written, bool)))
        return str(written).lower() if as_text else written
    if isinstance(served, bool):
        return {"true": True, "false": False}.get(written, written)
    if isinstance(served, int) or (keys[-1] in _NUMBER_OR_NAME and not only_text):
        return port(written)
    return written
