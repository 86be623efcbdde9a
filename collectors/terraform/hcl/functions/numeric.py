"""Operators, and functions of numbers and networks."""

import ipaddress
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import Any

from collectors.terraform.hcl.values import (
    Number,
    Partial,
    Uncertain,
    Value,
    identity,
    items,
    made,
    number,
    text,
    truth,
    whole,
)

_MAX_RANGE = 1024  # Terraform's own limit


def _equal(left: Value, right: Value) -> bool:
    if any(
        isinstance(one.data, Partial | list | dict) and other.data is None
        for one, other in ((left, right), (right, left))
    ):
        return False
    same: bool = identity(left) == identity(right)
    if same and isinstance(left.data, list | dict):
        raise Uncertain  # a list is not equal to a tuple of the same items, and the two are not told apart here
    return same


def _of_numbers(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: function(*map(number, arguments))


def _range(*bounds: Number) -> list[Number]:
    start, end, *rest = (0, *bounds) if len(bounds) == 1 else bounds
    [step] = rest or [1 if end >= start else -1]
    if not 0 <= (count := Fraction(end - start, step)) <= _MAX_RANGE:
        raise Uncertain
    return [start + n * step for n in range(math.ceil(count))]


def _subnet(prefix: Value, bits: Value, index: Value) -> str:
    network = ipaddress.ip_network(text(prefix), strict=False)
    length = network.prefixlen + whole(bits)
    if length > network.max_prefixlen or whole(bits) < 0 or not 0 <= whole(index) < 2 ** whole(bits):
        raise Uncertain
    return f"{network.network_address + (whole(index) << (network.max_prefixlen - length))}/{length}"


def _host(prefix: Value, index: Value) -> str:
    try:
        return str(ipaddress.ip_network(text(prefix), strict=False)[whole(index)])
    except IndexError:
        raise Uncertain from None


_OF_NUMBERS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": Fraction,
    "%": lambda left, right: left - right * math.trunc(Fraction(left, right)),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "unary -": operator.neg,
    "abs": abs,
    "ceil": math.ceil,
    "floor": math.floor,
    "max": lambda *numbers: max(numbers),
    "min": lambda *numbers: min(numbers),
    "range": _range,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _of_numbers(function) for name, function in _OF_NUMBERS.items()},
    "==": _equal,
    "!=": lambda left, right: not _equal(left, right),
    "unary !": lambda value: not truth(value),
    "sum": lambda numbers: reduce(lambda total, more: made(total + more).data, map(number, items(numbers))),
    "cidrhost": _host,
    "cidrsubnet": _subnet,
}
