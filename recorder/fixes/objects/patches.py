"""A patch that changes one setting of a live object. `kubectl apply` would leave additions in place."""

from collections.abc import Sequence
from typing import NamedTuple

from recorder.fixes.shell import compact
from recorder.fixes.snippets import holds_secret
from schemas import paths
from schemas.loose import mapping
from schemas.objects.documents import tree_of
from schemas.records import Json

_CHEAP_TEST = 2000  # characters
# While one of these is another variant on each side, the server accepts no change to just one of its fields.
_UNIONS = ("clientConfig", "limitResponse", "paramKind", "paramRef", "service", "strategy", "updateStrategy")


class Patch(NamedTuple):
    type: str
    body: Json
    setting: str  # what it changes, which can hold the setting that was asked for


def patch(label: str, live: dict[str, Json], wanted: dict[str, Json], setting: str) -> Patch | None:
    """None when there is nothing to change."""
    keys = _unit(label, live, wanted, paths.split(setting))
    now, then = _at(live, keys), _at(wanted, keys)
    if now == then:
        return None
    if keys == ["webhooks"] and _is_reordering(now, then):
        return Patch("json", _reordered(_names(now), _names(then)), setting)
    if then is None:
        operations = _removal(live, wanted, keys)
    elif now is not None:
        if keys[-1] == "clientConfig" and "caBundle" in mapping(now) and isinstance(then, dict):
            then = then | {"caBundle": now["caBundle"]}
        operations = [*_tests(live, keys), {"op": "replace", "path": _pointer(live, keys), "value": then}]
    elif not any(isinstance(_at(tree, keys[:end]), list) for end in range(len(keys)) for tree in (live, wanted)):
        # A JSON patch would have to add any missing parent, over whatever has been put there since.
        return Patch("merge", tree_of({paths.join(keys): then}), paths.join(keys))
    else:
        operations = _addition(live, wanted, keys)
    return Patch("json", operations, paths.join(keys))


def _unit(label: str, live: Json, wanted: Json, keys: list[str]) -> list[str]:
    """The keys, or those above them where the two sides are of different shapes, which only changes whole."""
    for end in range(1, len(keys)):
        now, then = _at(live, keys[:end]), _at(wanted, keys[:end])
        union = keys[end - 1] in _UNIONS or (label == "PriorityLevelConfiguration" and keys[:end] == ["spec"])
        if (union and _variant(now) != _variant(then)) or (None not in (now, then) and type(now) is not type(then)):
            return keys[:end]
    return keys


def _is_reordering(now: Json, then: Json) -> bool:
    if not isinstance(now, list) or not isinstance(then, list):
        return False
    return _names(now) != _names(then) and sorted(_names(now)) == sorted(set(_names(then)))


def _variant(value: Json) -> Json:
    return ("url" in value, value.get("type")) if isinstance(value, dict) else None


def _names(items: list[Json]) -> list[str]:
    return [str(item.get("name")) if isinstance(item, dict) else "" for item in items]


def _at(tree: Json, keys: Sequence[str]) -> Json:
    """In a list, a key is the name of an item."""
    for key in keys:
        if isinstance(tree, list):
            tree = dict(zip(_names(tree), tree, strict=True))
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree


def json_pointer(keys: Sequence[str]) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def _pointer(live: Json, keys: Sequence[str]) -> str:
    pointer = ""
    for end, key in enumerate(keys):
        above = _at(live, keys[:end])
        pointer += f"/{_names(above).index(key)}" if isinstance(above, list) else json_pointer([key])
    return pointer


def _tests(live: Json, keys: Sequence[str], value_too: bool = True) -> list[Json]:
    """So that the patch fails if the object has changed since it was recorded."""
    tests = [
        {"op": "test", "path": f"{_pointer(live, keys[: end + 1])}/name", "value": key}
        for end, key in enumerate(keys)
        if isinstance(_at(live, keys[:end]), list)
    ]
    text = compact(value := _at(live, keys))
    if value_too and len(text) <= _CHEAP_TEST and not holds_secret(text) and '"caBundle"' not in text:
        tests.append({"op": "test", "path": _pointer(live, keys), "value": value})
    return tests


def _removal(live: Json, wanted: Json, keys: list[str]) -> list[Json]:
    """A mapping that this empties goes too, since empty and absent can differ. Of metadata, not all is recorded."""
    while len(keys) > 1 and keys[0] != "metadata" and _at(wanted, keys[:-1]) is None and len(_at(live, keys[:-1])) == 1:
        keys = keys[:-1]
    return [*_tests(live, keys), {"op": "remove", "path": _pointer(live, keys)}]


def _addition(live: Json, wanted: Json, keys: list[str]) -> list[Json]:
    depth = next(end for end in range(len(keys)) if _at(live, keys[: end + 1]) is None)
    above, missing, container = keys[:depth], keys[: depth + 1], _at(live, keys[:depth])
    if isinstance(container, list):  # an item, after the last one that should come before it
        order, present = _names(_at(wanted, above)), _names(container)
        earlier = [present.index(name) for name in order[: order.index(missing[-1])] if name in present]
        path = f"{_pointer(live, above)}/{max(earlier, default=-1) + 1}"
        return [*_tests(live, above, value_too=False), {"op": "add", "path": path, "value": _at(wanted, missing)}]
    value = _at(wanted, keys)
    for end in range(len(keys) - 1, depth, -1):
        value = [value] if isinstance(_at(wanted, keys[:end]), list) else {keys[end]: value}
    tests = _tests(live, above, value_too=bool(above) and missing != keys)
    return [*tests, {"op": "add", "path": _pointer(live, missing), "value": value}]


def _reordered(now: list[str], wanted: list[str]) -> list[Json]:
    """Moved rather than written again, so that each webhook keeps its CA bundle."""
    operations: list[Json] = [
        {"op": "test", "path": f"/webhooks/{at}/name", "value": name} for at, name in enumerate(now)
    ]
    for place, name in enumerate(wanted):
        if (found := now.index(name)) != place:
            operations.append({"op": "move", "from": f"/webhooks/{found}", "path": f"/webhooks/{place}"})
            now.insert(place, now.pop(found))
    return operations
