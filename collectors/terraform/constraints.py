"""Constraints on the version of a module or a provider, such as `>= 5.9, < 6`."""

import re

_COMPARISON = re.compile(r"(=|!=|>=|<=|>|<|~>)?\s*v?([0-9]{1,9}(?:\.[0-9]{1,9}){0,2})")
Version = tuple[int, int, int]


def bounds(constraint: str) -> tuple[Version, Version]:
    """The lowest version that it allows, and the first above that it does not."""
    low, high = (0, 0, 0), (10**9, 0, 0)
    for match in filter(None, map(_COMPARISON.fullmatch, map(str.strip, constraint.split(",")))):
        sign, given = match[1] or "=", [int(number) for number in match[2].split(".")]
        major, minor, patch = (*given, 0, 0)[:3]
        this, after = (major, minor, patch), (major, minor, patch + 1)
        low = max(low, {"=": this, ">=": this, "~>": this, ">": after}.get(sign, low))
        rounded = (major, minor + 1, 0) if len(given) == 3 else (major + 1, 0, 0)
        high = min(high, {"=": after, "<=": after, "<": this, "~>": rounded}.get(sign, high))
    return low, high


def only_major(constraint: str) -> int | None:
    """None if it allows several."""
    low, high = bounds(constraint)
    return low[0] if low < high <= (low[0] + 1, 0, 0) else None
