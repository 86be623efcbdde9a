"""Value types, and the one canonical spelling of each value."""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Literal

from schemas.records import Json

ValueType = Literal[
    "bool",
    "int",
    "float",
    "duration",
    "quantity",
    "string",
    "list",  # split at commas; repeats add up
    "array",  # one item for each use of the flag, commas and all
    "map",  # key=value pairs; each key is a setting of its own, under the map's name
    "json",  # a structured value, kept whole
]

_TRUE = {"1", "t", "T", "true", "TRUE", "True"}
_FALSE = {"0", "f", "F", "false", "FALSE", "False"}
_SECOND = 10**9
_LONGEST = 2**63  # nanoseconds; Go's durations end there
_LARGEST = 10**21  # as a quantity; none that a component can use comes near
_UNITS = {"ns": 1, "us": 10**3, "µs": 10**3, "μs": 10**3, "ms": 10**6}
_UNITS |= {"s": _SECOND, "m": 60 * _SECOND, "h": 3600 * _SECOND}
_NUMBER = r"(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})"
_TERM = re.compile(rf"({_NUMBER})(ns|us|µs|μs|ms|s|m|h)")
_QUANTITY = re.compile(rf"([+-]?{_NUMBER})(?:[eE]([+-]?[0-9]{{1,2}})|([KMGTPE]i|[numkMGTPE])?)")
_BINARY = {f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {
    suffix: Fraction(1000) ** power
    for power, suffix in enumerate(("n", "u", "m", "", "k", "M", "G", "T", "P", "E"), -3)
}


@lru_cache(maxsize=512)
def nanoseconds(text: str) -> int:
    """A Go duration such as `1h30m`. Raises ValueError."""
    body = text[1:] if text[:1] in ("+", "-") else text
    if body == "0":
        return 0
    terms = _TERM.findall(body)
    if not terms or "".join(number + unit for number, unit in terms) != body:
        raise ValueError(f"{text!r} is not a duration such as 90s or 1h30m")
    total = sum(int((Fraction(number) if "." in number else int(number)) * _UNITS[unit]) for number, unit in terms)
    if total > _LONGEST:
        raise ValueError(f"{text!r} is longer than any duration")
    return -total if text[0] == "-" else total


def _decimal(amount: int, unit: int) -> str:
    whole, rest = divmod(amount, unit)
    return f"{whole}.{rest:0{len(str(unit)) - 1}d}".rstrip("0").rstrip(".")


def duration_text(amount: int) -> str:
    """Nanoseconds as Go prints them."""
    if amount < 0:
        return "-" + duration_text(-amount)
    if 0 < amount < _SECOND:
        unit = next(name for name in ("ms", "µs", "ns") if amount >= _UNITS[name])
        return _decimal(amount, _UNITS[unit]) + unit
    minutes, rest = divmod(amount, 60 * _SECOND)
    hours, minutes = divmod(minutes, 60)
    lead = f"{hours}h{minutes}m" if hours else f"{minutes}m" if minutes else ""
    return f"{lead}{_decimal(rest, _SECOND)}s"


def amount(text: str) -> Fraction:
    """A Kubernetes quantity such as `100m` or `3Gi`. Raises ValueError."""
    match = _QUANTITY.fullmatch(text)
    if not match:
        raise ValueError(f"{text!r} is not a quantity such as 100m or 3Gi")
    number, exponent, suffix = match.groups()
    scale = Fraction(10) ** int(exponent) if exponent else (_BINARY | _DECIMAL)[suffix or ""]
    exact = Fraction(number) * scale
    if abs(exact) > _LARGEST - 1:
        raise ValueError(f"{text!r} is larger than any quantity")
    billionths = math.ceil(abs(exact) * 10**9)  # Kubernetes rounds what is finer away from zero
    return Fraction(billionths if exact > 0 else -billionths, 10**9)


def _quantity(value: Json) -> str:
    if isinstance(value, str) and value.endswith("%"):
        return f"{_float(value[:-1])}%"
    return _shortest(str(value))


@lru_cache(maxsize=512)
def _shortest(text: str) -> str:
    number = amount(text)
    if not number:
        return "0"
    # The shortest exact spelling, so that equal amounts are equal text however they were written.
    spellings = [
        f"{number / scale}{suffix}"
        for suffix, scale in [*reversed(_BINARY.items()), *reversed(_DECIMAL.items())]
        if (number / scale).denominator == 1
    ]
    return min(spellings, key=len)


def _bool(value: Json) -> bool:
    if str(value) not in _TRUE | _FALSE:
        raise ValueError(f"{value!r} is not true or false")
    return str(value) in _TRUE


def _numeral(value: Json) -> str:
    """Python would also take spaces, and the digits of other scripts."""
    if not re.fullmatch(r"[\w.+-]+", text := str(value), re.ASCII):
        raise ValueError(f"{value!r} is not a number")
    return text


def _int(value: Json) -> int:
    text = _numeral(int(value) if isinstance(value, float) and value.is_integer() else value)
    number = int(text, 8) if re.fullmatch(r"[+-]?0[0-7_]+", text) else int(text, 0)  # as Go reads flags
    if number.bit_length() > 64:
        raise ValueError(f"{value!r} is larger than any integer")
    return number


def _float(value: Json) -> float | int:
    number = float(_numeral(value))
    if not math.isfinite(number):
        raise ValueError(f"{value!r} is not a finite number")
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def _duration(value: Json) -> str:
    return duration_text(nanoseconds(f"{value}ns" if type(value) is int else str(value)))


def _string(value: Json) -> Json:
    return str(value).lower() if isinstance(value, bool) else str(value)


_SCALARS: dict[str, Callable[[Json], Json]] = {
    "bool": _bool,
    "int": _int,
    "float": _float,
    "duration": _duration,
    "quantity": _quantity,
    "string": _string,
}


def normalise(kind: ValueType | None, value: Json) -> Json:
    """The canonical form of a value. One that does not fit its type stays as it is.

    A list stands for a repeated flag where the type is scalar. Normalising twice changes nothing, so a stored
    value can be read again under a newer catalogue.
    """
    if value is None or isinstance(value, dict):
        return value
    if kind in ("list", "array"):
        items = value if isinstance(value, list) else [value]
        if kind == "array" or not all(isinstance(item, str) for item in items):
            return [item for item in items if item != ""]
        return [piece.strip() for item in items for piece in item.split(",") if piece.strip()]
    if kind not in _SCALARS:
        return value
    if isinstance(value, list):
        return normalise(kind, value[-1]) if value else None
    try:
        return _SCALARS[kind](value)
    except ValueError:
        return value


def fits(kind: ValueType | None, value: Json) -> bool:
    """Whether a value is one of its type. Only scalar types can be missed."""
    if kind not in _SCALARS:
        return True
    try:
        _SCALARS[kind](value)
    except ValueError:
        return False
    return True


def is_empty(value: Json) -> bool:
    return value is None or value in ("", [], {})


def is_zero(value: Json) -> bool:
    """Whether Go would take a canonical value for unset."""
    return is_empty(value) or value in (0, "0", "0s")
