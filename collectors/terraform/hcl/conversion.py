"""Converting values: to a variable's type, and to the type that several of them have in common."""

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
        found = {key.parts[0]: _attribute(value, key.parts[0], inner, constant) for key, inner in arguments[0].parts}
        return value.holding(found)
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
    return value.holding(unified([item for _, item in values.pairs(value)] if items(value) else []))._replace(
        is_set=False
    )


def to_map(value: Value) -> Value:
    return value.holding(dict(zip(members(value), unified(list(value.data.values())), strict=True)))


def to_set(value: Value) -> Value:
    if len(found := unified(items(value))) > 1:  # with an unknown among several, not even their number is known
        found = list({identity(item): item for item in found}.values())
        with suppress(TypeError):
            found = sorted(found, key=lambda item: (item.data is None, item.data))
    return value.holding(found)._replace(is_set=True)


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
    if all(each.keys() == inside[0].keys() for each in inside):
        groups = [[(n, key) for n in range(len(inside))] for key in inside[0]]
    else:
        groups = [[(n, key) for n, each in enumerate(inside) for key in each]]
    for group in groups:
        for (n, key), item in zip(group, unified([inside[n][key] for n, key in group]), strict=True):
            inside[n][key] = item
    result = [
        each.holding(new if isinstance(each.data, dict) else list(new.values()))
        for each, new in zip(several, inside, strict=True)
    ]
    return [_beside_a_set(each) for each in result] if any(each.is_set for each in several) else result


def _beside_a_set(value: Value) -> Value:
    """A tuple becomes a set there and a list does not, and the two are not told apart here."""
    with suppress(Uncertain):
        if value.is_set or identity(to_set(value)) == identity(value):
            return to_set(value)
    return Value(..., value.at)
