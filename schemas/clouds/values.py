"""The one spelling of a managed cluster's values."""

import ipaddress

from schemas import paths, values
from schemas.clouds.model import ProviderDefaults, Setting
from schemas.records import Json
from schemas.state import canonical

_SETS = ("set", "words", "networks")


def settings_of(tree: dict[str, Json], kind: str, table: ProviderDefaults, above: str = "") -> dict[str, Json]:
    """A reply as settings. An empty mapping stays, since its presence can be all that a provider says."""
    settings: dict[str, Json] = {}
    for key, value in tree.items():
        name = f"{above}.{paths.join([key])}" if above else paths.join([key])
        spec = table.spec(kind, name)
        if isinstance(value, dict) and value and not (spec and spec.type in ("map", "overrides")):
            settings |= settings_of(value, kind, table, name)
        elif value is not None:
            settings[name] = spelled(spec, value)
    return settings


def spelled(spec: Setting | None, value: Json) -> Json:
    """What is stored. A value that does not fit its type stays as it is."""
    if spec is None or value is None:
        return value
    if spec.type in ("bool", "int", "duration", "quantity") and not isinstance(value, list):
        return values.normalise(spec.type, value)
    if spec.type in _SETS and isinstance(value, list):
        items = map(_network, value) if spec.type == "networks" else value
        return [item for _, item in sorted({_order(item): item for item in items}.items())]
    return value


def meaning(spec: Setting | None, value: Json) -> Json:
    """What is compared: None for every way of saying nothing, and False for a switch that is not on."""
    if spec is None:
        return None if values.is_empty(value) else value
    value = spelled(spec, value)
    if spec.type == "word" and isinstance(value, str):
        value = value.lower()
        value = next((meant for word, meant in spec.aliases.items() if word.lower() == value), value)
        value = value.lower() if isinstance(value, str) else value
    elif spec.type == "words" and isinstance(value, list):
        value = sorted({str(item).lower() for item in value})
    elif isinstance(value, str | int) and not isinstance(value, bool):
        value = spec.aliases.get(str(value), value)
    if values.is_empty(value):
        return False if spec.type == "bool" else None
    return value


def _order(item: Json) -> tuple[bytes, bytes]:
    text = canonical(item)
    return text.lower(), text


def _network(item: Json) -> Json:
    try:
        return str(ipaddress.ip_network(item.strip(), strict=False)) if isinstance(item, str) else item
    except ValueError:
        return item
