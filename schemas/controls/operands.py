"""The operators of a test, and what each may be given."""

import re
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from schemas import values
from schemas.records import Json

_MODE = re.compile(r"[0-7]{3,4}")


class Operand(NamedTuple):
    fits: Callable[[Json], bool]
    expected: str
    wording: str  # what a setting that passes is, around its operand


def magnitude(value: Json, as_duration: bool) -> Fraction | None:
    with suppress(ValueError):
        return Fraction(values.nanoseconds(str(value))) if as_duration else values.amount(str(value))
    return None


def mode_bits(value: Json) -> int | None:
    return int(value, 8) if isinstance(value, str) and _MODE.fullmatch(value) else None


def _is_value(value: Json) -> bool:
    return value is not None


def _is_items(value: Json) -> bool:
    return not values.is_empty(value)


def _is_text(value: Json) -> bool:
    return isinstance(value, str) and bool(value)


def _is_amount(value: Json) -> bool:
    return any(magnitude(value, as_duration) is not None for as_duration in (False, True))


_VALUE, _ITEMS = "a value; for none, write `set: false`", "an item or a list of items"
_AMOUNT = "a number, a duration such as 90s, or a quantity such as 1Gi"
OPERANDS = {
    "equals": Operand(_is_value, _VALUE, "be {}"),
    "not_equals": Operand(_is_value, _VALUE, "not be {}"),
    "one_of": Operand(lambda value: isinstance(value, list) and bool(value), "a list of values", "be one of {}"),
    "set": Operand(lambda value: isinstance(value, bool), "true or false", "be {}"),
    "includes": Operand(_is_items, _ITEMS, "include {}"),
    "excludes": Operand(_is_items, _ITEMS, "not include {}"),
    "only": Operand(_is_items, _ITEMS, "list nothing but {}"),
    "at_least": Operand(_is_amount, _AMOUNT, "be at least {}"),
    "at_most": Operand(_is_amount, _AMOUNT, "be at most {}"),
    "matches": Operand(_is_text, "a glob, in quotes", "match {}"),
    "not_matches": Operand(_is_text, "a glob, in quotes", "have nothing that matches {}"),
    "mode": Operand(lambda value: mode_bits(value) is not None, 'a mode in quotes, such as "0600"', "be within {}"),
    "restricts": Operand(lambda value: value is True, "true", "list ranges that keep most of the internet out"),
    "encrypts": Operand(_is_text, "a resource, such as secrets", "encrypt {} with aescbc, secretbox or kms"),
}
