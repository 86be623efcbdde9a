"""A typed resource's attributes as the object that the provider sends."""

import base64
import re
from collections.abc import Callable, Mapping
from functools import lru_cache

from collectors.terraform.instances import Undecodable
from collectors.terraform.typed_attributes import BOOKKEEPING, METADATA, Attribute, Typed
from schemas.objects import kinds
from schemas.objects.documents import UNKNOWN
from schemas.records import Json

_WHOLE = re.compile(r"-?[0-9]{1,18}")


def typed_object(typed: Typed, attributes: dict[str, Json], unread: set[str]) -> dict[str, Json]:
    """Adds to `unread` the attributes that are set but not in the tables, as a newer provider may have."""
    body = _placed(typed, _block(typed.attributes, attributes, unread))
    if isinstance(subjects := body.get("subjects"), list):
        for subject in subjects:
            if isinstance(subject, dict) and subject.get("kind") in ("User", "Group"):
                subject.pop("namespace", None)  # the provider's default, though people have no namespace
    if "aggregationRule" in body:
        body.pop("rules", None)  # a refresh copies in what the controller wrote
    return body


def typed_identity(typed: Typed, attributes: dict[str, Json]) -> dict[str, Json]:
    """Only what names the object."""
    naming = METADATA._replace(inside={key: METADATA.inside[key] for key in ("name", "namespace")})
    return _placed(typed, _block({"metadata": naming}, attributes, set()))


def _placed(typed: Typed, body: dict[str, Json]) -> dict[str, Json]:
    metadata = body.get("metadata")
    if isinstance(metadata, dict) and (typed.kind == "ConfigMap" or kinds.STANDARD[typed.kind].namespaced):
        metadata.setdefault("namespace", "default")  # the provider's, whatever the kubeconfig says
    return {"apiVersion": typed.api_version, "kind": typed.kind, **body}


def _block(table: Mapping[str, Attribute], values: Json, unread: set[str]) -> Json:
    """A block that is there but sets nothing stays as {}: an empty selector or rule matches everything."""
    if values is None or values == UNKNOWN:
        return values or {}
    if not isinstance(values, dict):
        raise TypeError
    body: dict[str, Json] = {}
    for key, value in values.items():
        attribute = table.get(key)
        if attribute is None:
            if value and key not in BOOKKEEPING:
                unread.add(key)
        elif not value and not _means_something(attribute, value):
            continue
        elif value == UNKNOWN:
            if attribute.form == "inline":
                return UNKNOWN
            if not attribute.computed:
                body[attribute.name or _camel(key)] = UNKNOWN
        else:
            try:
                converted = _converted(attribute, value, unread)
            except (TypeError, ValueError):
                raise Undecodable(f"`{key}` has an unexpected type") from None
            body.update(converted if attribute.form == "inline" else {attribute.name or _camel(key): converted})
    return body


def _means_something(attribute: Attribute, empty: Json) -> bool:
    return (attribute.keeps_zero and empty in (0, False)) or (attribute.form == "one" and empty == {})


def _converted(attribute: Attribute, value: Json, unread: set[str]) -> Json:
    if not attribute.inside:
        return _PLAIN[attribute.form](value)
    if attribute.form == "many":
        return [_block(attribute.inside, item, unread) for item in _exactly(list, value)]
    # The provider's older resources keep a single block in a list, and its newer ones do not.
    (only,) = value if isinstance(value, list) else (value,)
    return _block(attribute.inside, only, unread)


def _exactly(expected: type, value: Json) -> Json:
    if type(value) is not expected:
        raise TypeError
    return value


def _text(value: Json) -> Json:
    """In a list or a map, the provider may store "" as null."""
    return "" if value is None else _exactly(str, value)


def port(value: Json) -> Json:
    """Terraform has no type for a number or a name, so the provider sends digits as a number."""
    return int(value) if isinstance(value, str) and _WHOLE.fullmatch(value) else value


_PLAIN: dict[str, Callable[[Json], Json]] = {
    "text": _text,
    "number": lambda value: _exactly(int, port(value)),
    "flag": lambda value: _exactly(bool, {"true": True, "false": False}.get(value, value)),
    "texts": lambda value: [_text(item) for item in _exactly(list, value)],
    "map": lambda value: {key: _text(item) for key, item in _exactly(dict, value).items()},
    "port": lambda value: value if type(value) is int else port(_text(value)),
    "pem": lambda value: base64.b64encode(_text(value).encode()).decode(),
}


@lru_cache(maxsize=256)
def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.capitalize, rest))
