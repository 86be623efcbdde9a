"""A setting's value as an attribute, a module's input or an eksctl key takes it."""

from collections.abc import Callable, Iterable, Mapping

from collectors.terraform.clouds.rows import NO_OPINION, Row
from recorder.compare.clouds.settings import ResourceSettings
from recorder.fixes.clouds.hcl import Block, Encoded, nested
from schemas import paths
from schemas.records import Json

_EMPTY: dict[str, Json] = {"list": [], "set": [], "words": [], "networks": [], "map": {}, "overrides": {}}


def _kubernetes_taints(taints: Json) -> Json:
    return [taint | {"effect": taint.get("effect", "").title().replace("_", "")} for taint in taints]


# By their last key: those that do not take what the attribute does.
_EKSCTL: dict[str, Callable[[Json], Json]] = {
    "spot": lambda kind: kind == "SPOT",
    "taints": _kubernetes_taints,
    "ipFamily": lambda family: family.replace("ip", "IP"),
    **dict.fromkeys(("remoteNodeNetworks", "remotePodNetworks"), lambda cidrs: [{"cidrs": cidrs}] if cidrs else []),
}


def written(row: Row, running: ResourceSettings, value: Json) -> Json:
    """The attribute's value. NO_OPINION unless reading that back gives the setting's."""
    if value is None:
        value = _EMPTY.get(running.spec(row.setting).type)
    if isinstance(value, dict) and isinstance(row.write({}), str):
        return Encoded(value)
    result = row.write(value)
    if result is None or result is NO_OPINION:
        return result
    if (back := row.read(result)) is not NO_OPINION and not running.same(row.setting, back, value):
        return row.write(back) if row.match == "subset" else NO_OPINION  # less what the provider adds
    return result if not row.presence else [{}] if result else None


def is_blocks(value: Json) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def attribute(path: str, value: Json) -> dict[str, Json]:
    """Inside the blocks of its path, in which each block is followed by its index."""
    name, _, rest = path.partition(".")
    index, _, inside = rest.partition(".")
    if index.isdigit():
        return {name: Block(attribute(inside, value)) if inside else [value]}
    return nested(path.split("."), _with_blocks(value))


def _with_blocks(value: Json) -> Json:
    if not is_blocks(value):
        return value
    return [Block({key: _with_blocks(item) for key, item in each.items() if item is not None}) for each in value]


def taint_map(taints: Json) -> Json:
    """Version 21 of terraform-aws-modules/eks takes no list, not even an empty one. Earlier ones take either."""
    return {f"{taint.get('key')}_{taint.get('effect')}".lower(): taint for taint in taints or ()}


def module_input(name: str, value: Json) -> dict[str, Json]:
    """From the top of the call, or of the item if it is in a list."""
    keys = paths.split(name)
    start = max((depth for depth, key in enumerate(keys[:-1], 1) if key.isdigit()), default=0)
    return nested(keys[start:], value)


def eksctl_key(name: str, value: Json) -> dict[str, Json]:
    """From the top of the file, or of the entry if it is in a list."""
    *above, last = name.rpartition("].")[2].split(".")
    if isinstance(value, Encoded):
        value = value.text
    elif value is not None and last in _EKSCTL:
        value = _EKSCTL[last](value)
    elif last == "instanceType" and value:
        return {last: value[0]} if len(value) == 1 else {last: None, "instanceTypes": value}
    return nested([*above, last], value)


def attributes(rows: Iterable[Row], running: ResourceSettings, settings: Mapping[str, Json]) -> dict[str, Json]:
    """All that these rows can say of the settings."""
    items: dict[str, Json] = {}
    for row in rows:
        value = written(row, running, settings[row.setting]) if row.setting in settings else None
        if value is not NO_OPINION and value not in (None, []):
            _merge(items, attribute(row.attribute, Block() if row.presence else value))
    return items


def _merge(items: dict[str, Json], more: dict[str, Json]) -> None:
    for name, value in more.items():
        if isinstance(value, dict) and isinstance(items.get(name), dict):
            _merge(items[name], value)
        else:
            items.setdefault(name, value)
