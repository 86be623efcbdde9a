"""Converting values: to a variable's type, and to the type that several of them have in common."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from collectors.terraform.hcl import values
from collectors.terraform.hcl.syntax import Node
from collectors.terraform.hcl.values import Invalid, Partial, Uncertain, Value, identity, items, members

_PRIMITIVES = {"string": values.text, "number": values.number, "bool": values.truth}
_ANY = Node("name", "", ("any",))


def converted(value: Value, kind: Node, constant: Callable[[Node], Value]) -> Value:
    """Whatever does not fit is unknown. `constant` evaluates the default of an optional attribute."""
    if value.data is None or value.data is ...:
        return value
    try:
        return _converted(value, kind, constant)
    except (Invalid, Uncertain, IndexError):
        return value._replace(data=..., is_set=False)


def _converted(value: Value, kind: Node, constant: Callable[[Node], Value]) -> Value:
    if kind.kind == "group":
        return _converted(value, kind.parts[0], constant)
    name, arguments = kind.parts[0], kind.parts[1] if kind.kind == "call" else (_ANY,)
    if kind.kind not in ("name", "call", "literal"):
        raise Uncertain
    if name == "any":
        return value
    if name in _PRIMITIVES:
        return value.holding(_PRIMITIVES[name](value))
    if name == "object" and arguments[0].kind == "object":
        if not all(key.kind == "literal" and isinstance(key.parts[0], str) for key, _ in arguments[0].parts):
            raise Uncertain
        found = {key.parts[0]: _attribute(value, key.parts[0], inner, constant) for key, inner in arguments[0].parts}
        return value.holding(found)._replace(is_map=False)
    if name == "tuple" and arguments[0].kind == "tuple" and len(items(value)) == len(arguments[0].parts):
        return values.with_children(value, lambda key, item: converted(item, arguments[0].parts[int(key)], constant))
    if name not in COLLECTIONS:
        raise Uncertain
    return COLLECTIONS[name](values.with_children(value, lambda _, item: converted(item, arguments[0], constant)))


def _attribute(value: Value, name: str, kind: Node, constant: Callable[[Node], Value]) -> Value:
    given = value.data.attribute(name) if isinstance(value.data, Partial) else members(value).get(name)
    if kind.kind == "call" and kind.parts[0] == "optional":
        kind, default = kind.parts[1][0], kind.parts[1][1:]
        if given is None or given.data is None:
            given = constant(default[0]) if default else Value(None, value.at)
    if given is None:
        raise Invalid
    return converted(given, kind, constant)


def to_list(value: Value) -> Value:
    return value.holding(unified(items(value)))._replace(is_set=False)


def to_map(value: Value) -> Value:
    found = members(value)
    return value.holding(dict(zip(found, unified(list(found.values())), strict=True)))._replace(is_map=True)


def to_set(value: Value) -> Value:
    if len(found := unified(items(value))) > 1:  # with an unknown among several, not even their number is known
        found = list({identity(item): item for item in found}.values())
        nested = any(isinstance(item.data, list | dict) for item in found)
        found.sort(key=lambda item: _hash_text(item) if nested else (item.data is None, item.data))
    return value.holding(found)._replace(is_set=True)


def _hash_text(value: Value) -> str:
    """What Terraform sorts the collections in a set by."""
    data = value.data
    if isinstance(data, dict) and value.is_map:
        return "{" + "".join(f"{_hash_text(Value(key))}:{_hash_text(item)};" for key, item in data.items()) + "}"
    if isinstance(data, list | dict):
        inside = "".join(f"{_hash_text(item)};" for _, item in values.children(value))
        return f"[{inside}]" if isinstance(data, list) else f"<{inside}>"
    if data is None or isinstance(data, bool):
        return {None: "~", True: "T", False: "F"}[data]
    if (isinstance(data, int) and abs(data) < 10**10) or (isinstance(data, str) and re.fullmatch("[ -~]*", data)):
        return json.dumps(data)
    raise Uncertain


COLLECTIONS = {"list": to_list, "map": to_map, "set": to_set}


def unified(several: Sequence[Value]) -> list[Value]:
    """The values as one type, which makes a number a string if another of them is one."""
    present = {n: each for n, each in enumerate(several) if each.known and each.data is not None}
    kinds = {type(each.data) for each in present.values()}
    if len(present) < 2:
        return list(several)
    if kinds in ({list}, {dict}):
        present = dict(zip(present, _unified_collections(list(present.values())), strict=True))
    elif kinds & {list, dict} or (bool in kinds and len(kinds) > 1 and str not in kinds):
        raise Uncertain
    elif str in kinds and len(kinds) > 1:
        present = {n: each.holding(values.text(each)) for n, each in present.items()}
    return [present.get(n, each) for n, each in enumerate(several)]


def _unified_collections(several: list[Value]) -> list[Value]:
    inside = [dict(values.children(each)) for each in several]
    alike = all(each.keys() == inside[0].keys() for each in inside) and not any(each.is_map for each in several)
    if alike:
        groups = [[(n, key) for n in range(len(inside))] for key in inside[0]]
    else:
        groups = [[(n, key) for n, each in enumerate(inside) for key in each]]
    if isinstance(several[0].data, list):
        kinds = [{type(item.data) for item in each.data if item.known and item.data is not None} for each in several]
        mixed = len(set.union(*kinds)) > 1
        # Tuples are unified item by item and lists as a whole, and one of a single type may be either.
        if mixed and (any(each.is_set for each in several) or (alike and len(groups) > 1 and 1 in map(len, kinds))):
            raise Uncertain
    for group in groups:
        for (n, key), item in zip(group, unified([inside[n][key] for n, key in group]), strict=True):
            inside[n][key] = item
    result = [
        each.holding(new)._replace(is_map=not alike) if isinstance(each.data, dict) else each.holding([*new.values()])
        for each, new in zip(several, inside, strict=True)
    ]
    return [_beside_a_set(each) for each in result] if any(each.is_set for each in several) else result


def _beside_a_set(value: Value) -> Value:
    """A tuple becomes a set there and a list does not, and the two are not told apart here."""
    with suppress(Uncertain):
        if value.is_set or identity(to_set(value)) == identity(value):
            return to_set(value)
    return Value(..., value.at)
