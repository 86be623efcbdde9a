"""Functions of collections and types. Items keep their places as they pass through."""

import itertools
import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from collectors.terraform.hcl import values
from collectors.terraform.hcl.conversion import to_list, to_map, to_set, unified
from collectors.terraform.hcl.functions.strings import characters
from collectors.terraform.hcl.values import (
    Invalid,
    Partial,
    Uncertain,
    Value,
    identity,
    items,
    known,
    made,
    members,
    text,
    truth,
    whole,
)


def _sequence(value: Value) -> list[Value]:
    if value.is_set:
        raise Uncertain
    return items(value)


def _merge(*maps: Value) -> Any:
    given = [each for each in maps if each.data is not None]
    if len(given) < len(maps) and not any(isinstance(each.data, dict) for each in given):
        raise Uncertain  # it depends on the types of the nulls
    merged: dict[str, Value] = {}
    for each in reversed(given):
        if not each.known:  # it may hold any key, but those that come later win
            return values.at_least(merged)
        for key, item in members(each).items():
            merged.setdefault(key, item)
    one_type = len({type(item.data) for item in merged.values()}) == 1
    return made(merged)._replace(is_map=one_type and all(each.is_map for each in given))


def _lookup(mapping: Value, key: Value, default: Value | None = None) -> Value:
    if isinstance(mapping.data, Partial):
        try:
            return values.picked(mapping, key)
        except Invalid:  # an output that the module lacks
            if default is None:
                raise
            return default
    found = members(mapping)
    if default is not None and mapping.is_map and found:
        example = next(iter(found.values()))
        if (fitted := unified([default, example]))[1].data != example.data and not isinstance(
            example.data, list | dict
        ):
            raise Uncertain
        default = fitted[0]
    return values.picked(mapping, key) if default is None or text(key) in found else default


def _coalesce(*candidates: Value) -> Value:
    for each in unified(candidates):
        if each.data not in (None, ""):
            return each
    raise Invalid


def _coalescelist(*candidates: Value) -> Value:
    if any(each.is_set or (each.known and not isinstance(each.data, list)) for each in candidates):
        raise Uncertain
    for each in candidates:
        if items(each):
            return each
    raise Invalid


def _flattened(value: Value) -> Iterator[Value]:
    for item in items(value):
        if item.data is ... or item.data is None:  # either may be a list
            raise Uncertain
        yield from _flattened(item) if isinstance(item.data, list) else (item,)


def _contains(collection: Value, wanted: Value) -> bool:
    if isinstance(known(wanted), list | dict) or wanted.data is None:
        raise Uncertain
    found = any(
        item.known and type(item.data) is type(wanted.data) and item.data == wanted.data for item in items(collection)
    )
    return found or identity(wanted) in map(identity, items(collection))


def _index(collection: Value, wanted: Value) -> int:
    if not _contains(collection, wanted):
        raise Invalid
    return [identity(item) for item in _sequence(collection)].index(identity(wanted))


def _element(collection: Value, index: Value) -> Value:
    if not (found := _sequence(collection)):
        raise Invalid
    if whole(index) < 0:
        raise Uncertain  # an error before Terraform 1.10
    return found[whole(index) % len(found)]


def _one(collection: Value) -> Value | None:
    if len(found := items(collection)) > 1:
        raise Invalid
    return found[0] if found else None


def _slice(collection: Value, start: Value, end: Value) -> list[Value]:
    if not 0 <= whole(start) <= whole(end) <= len(_sequence(collection)):
        raise Invalid
    return items(collection)[whole(start) : whole(end)]


def _length(value: Value) -> int:
    if not isinstance(data := known(value), str | list | dict):
        raise Invalid
    return len(characters(value) if isinstance(data, str) else data)


def _product(*collections: Value) -> Value:
    if len(collections) < 2:
        raise Uncertain
    rows = itertools.product(*(to_list(each).data for each in collections))
    product = made(values.gathered(made(list(row)) for row in rows))
    return to_set(product) if any(each.is_set for each in collections) else product


def _of_sets(operation: Callable[..., set[Any]]) -> Callable[..., Value]:
    def function(*sets: Value) -> Value:
        if len({type(known(item)) for each in sets for item in items(each)}) != 1 and any(map(items, sets)):
            raise Uncertain
        kept = operation(*({identity(item) for item in items(each)} for each in sets))
        return to_set(made([item for each in sets for item in items(each) if identity(item) in kept]))

    return function


def _nullable(convert: Callable[[Value], Any]) -> Callable[[Value], Value]:
    def function(value: Value) -> Value:
        if value.data is None or value.data is ...:
            return value
        return result if isinstance(result := convert(value), Value) else value.holding(result)

    return function


def _tested(quantifier: Callable[[Iterator[bool]], bool], tests: Value) -> bool:
    for each in items(tests):  # one that is no boolean is an error, even after the one that decides
        if each.known and each.data is not None:
            truth(each)
    return quantifier(each.data is not None and truth(each) for each in items(tests))


def _to_bool(value: Value) -> bool:
    if value.data in ("0", "1"):
        raise Uncertain
    return truth(value)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "alltrue": partial(_tested, all),
    "anytrue": partial(_tested, any),
    "coalesce": _coalesce,
    "coalescelist": _coalescelist,
    "compact": lambda words: [each.holding(text(each)) for each in items(words) if each.data not in (None, "")],
    "concat": lambda *lists: [item for each in lists for item in _sequence(each)],
    "contains": _contains,
    "distinct": lambda collection: list({identity(item): item for item in to_list(collection).data}.values()),
    "element": _element,
    "flatten": lambda collection: list(_flattened(collection)),
    "index": _index,
    "keys": lambda mapping: list(members(mapping)),
    "length": _length,
    "lookup": _lookup,
    "merge": _merge,
    "nonsensitive": lambda value: value,
    "one": _one,
    "reverse": lambda collection: items(collection)[::-1],
    "setintersection": _of_sets(set.intersection),
    "setproduct": _product,
    "setsubtract": _of_sets(operator.sub),
    "setunion": _of_sets(set.union),
    "slice": _slice,
    "sort": lambda words: sorted(map(text, items(words))),
    "tobool": _nullable(_to_bool),
    "tolist": _nullable(to_list),
    "tomap": _nullable(to_map),
    "tonumber": _nullable(values.number),
    "toset": _nullable(to_set),
    "tostring": _nullable(text),
    "values": lambda mapping: list(members(mapping).values()),
    "zipmap": lambda keys, found: dict(zip(map(text, items(keys)), _sequence(found), strict=True)),
}
