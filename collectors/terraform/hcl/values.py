"""Terraform's values, each with where it comes from."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Context, Decimal, Inexact
from fractions import Fraction
from typing import Any, NamedTuple

from schemas.objects.documents import UNKNOWN
from schemas.records import Json

Number = int | Fraction
MAX_SIZE = 200_000  # items in one value, where 16 characters count as one
_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,60}(?:\.[0-9]{0,60})?|\.[0-9]{1,60})(?:[eE][+-]?[0-9]{1,2})?")


class Invalid(Exception):
    """Terraform is sure to raise an error here, so `try` moves on."""


class Uncertain(Exception):
    """What Terraform gives here cannot be known, nor whether it is an error."""


class Partial(NamedTuple):
    """An object, such as a resource, of which single attributes can be known but never the whole."""

    attribute: Callable[[str], "Value"]


class Value(NamedTuple):
    data: Any  # None, a boolean, a Number, a string, a list or dict of Values, a Partial, or `...` if it is unknown
    at: str = ""  # the path:line at which it is written
    is_set: bool = False
    is_map: bool = False  # and not an object, so all its values have one type
    size: int = 1
    reference: str = ""  # the address of the resource that it is an attribute of
    input: str = ""  # the module input that it came through last
    defaulted: bool = False  # it is a module's default

    @property
    def known(self) -> bool:
        """Its items may be unknown all the same."""
        return self.data is not ... and not isinstance(self.data, Partial)

    def holding(self, data: Any) -> "Value":
        """Other data from the same place."""
        return self._replace(data=data, size=made(data).size)


NOT_KNOWN = Value(...)


def made(data: Any, at: str = "") -> Value:
    """From plain data, in which there may be Values already."""
    if isinstance(data, Value):
        return data
    size = 1
    if isinstance(data, list):
        data = gathered(made(item, at) for item in data)
        size += sum(item.size for item in data)
    elif isinstance(data, dict):
        data = {key: made(data[key], at) for key in sorted(data)}
        size += sum(item.size + len(key) // 16 for key, item in data.items())
    elif isinstance(data, str):
        if not data.isascii() and any(len(run) > 1000 for run in re.findall(r"[^\0-\x7f]+", data)):
            raise Uncertain  # putting a run of accents in order takes quadratic time
        data = unicodedata.normalize("NFC", data)
        size += len(data) // 16
    elif isinstance(data, int | Fraction) and not isinstance(data, bool):
        if max(abs(data.numerator), data.denominator) >> 400:  # Terraform rounds at 512 bits
            raise Uncertain
        data = data.numerator if data.denominator == 1 else data
    if size > MAX_SIZE:
        raise Uncertain
    return Value(data, at, size=size)


def gathered(several: Iterable[Value]) -> list[Value]:
    """Gives up as soon as they are too large together, before the rest are made."""
    found, size = [], 0
    for each in several:
        if (size := size + each.size) > MAX_SIZE:
            raise Uncertain
        found.append(each)
    return found


def at_least(attributes: Mapping[str, Value]) -> Partial:
    """An object that may have more attributes than these."""

    def attribute(name: str) -> Value:
        if name not in attributes:
            raise Uncertain
        return attributes[name]

    return Partial(attribute)


def plain(value: Value) -> Json:
    """With UNKNOWN for what is not known."""
    data = value.data
    if isinstance(data, list):
        return [plain(item) for item in data]
    if isinstance(data, dict):
        return {key: plain(item) for key, item in data.items()}
    return UNKNOWN if not value.known else float(data) if isinstance(data, Fraction) else data


def identity(value: Value) -> Any:
    """Equal for equal values. Raises Uncertain unless all of it is known."""
    data = known(value)
    if isinstance(data, list):
        return "list", tuple(map(identity, data))
    if isinstance(data, dict):
        return "map", tuple((key, identity(item)) for key, item in data.items())
    return type(data).__name__, data


def children(value: Value) -> Iterable[tuple[str, Value]]:
    if isinstance(value.data, list):
        return ((str(number), item) for number, item in enumerate(value.data))
    return value.data.items() if isinstance(value.data, dict) else ()


def descendants(value: Value, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Value]]:
    """The value and all that is in it, each with its keys."""
    yield keys, value
    for key, item in children(value):
        yield from descendants(item, (*keys, key))


def with_children(value: Value, change: Callable[[str, Value], Value]) -> Value:
    changed = {key: change(key, item) for key, item in children(value)}
    return value.holding(changed if isinstance(value.data, dict) else list(changed.values())) if changed else value


def known(value: Value) -> Any:
    if not value.known:
        raise Uncertain
    return value.data


def parsed_number(word: str) -> Number | None:
    if not _NUMBER.fullmatch(word):
        return None
    exact = Fraction(word)
    return exact.numerator if exact.denominator == 1 else exact


def text(value: Value) -> str:
    data = known(value)
    if isinstance(data, Fraction):
        try:
            return f"{Context(prec=60, traps=[Inexact]).divide(Decimal(data.numerator), data.denominator):f}"
        except Inexact:
            raise Uncertain from None
    if not isinstance(data, str | int):
        raise Invalid
    return str(data).lower() if isinstance(data, bool) else str(data)


def number(value: Value) -> Number:
    data = known(value)
    if isinstance(data, str):
        if (parsed := parsed_number(data)) is None:
            raise Uncertain if re.fullmatch(r"[+-]?(?:[0-9.]+(?:[eEpP][+-]?[0-9]+)?|[iI]nf)", data) else Invalid
        return parsed
    if isinstance(data, bool) or not isinstance(data, int | Fraction):
        raise Invalid
    return data


def whole(value: Value) -> int:
    if not isinstance(data := number(value), int):
        raise Invalid
    return data


def truth(value: Value) -> bool:
    data = known(value)
    if not isinstance(data, bool) and data not in ("true", "false", "1", "0"):
        raise Invalid
    return data in (True, "true", "1")


def items(value: Value) -> list[Value]:
    if not isinstance(data := known(value), list):
        raise Invalid
    return data


def members(value: Value) -> dict[str, Value]:
    if not isinstance(data := known(value), dict):
        raise Invalid
    return data


def pairs(value: Value) -> list[tuple[Value, Value]]:
    """The keys and values that a loop sees."""
    if isinstance(value.data, dict):
        return [(Value(key, item.at), item) for key, item in value.data.items()]
    return [(item if value.is_set else Value(n, item.at), item) for n, item in enumerate(items(value))]


def picked(value: Value, key: Value) -> Value:
    """`value[key]`, and `value.key`."""
    if isinstance(value.data, Partial):
        return value.data.attribute(text(key))
    if isinstance(known(value), dict):
        found: Value | None = value.data.get(text(key))
    else:
        found = value.data[n] if 0 <= (n := whole(key)) < len(items(value)) and not value.is_set else None
    if found is None:
        raise Invalid
    return found
