"""The result of one check."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

# `incomplete`: snapshots would have a hole. `fatal`: none could be taken.
Result = Literal["ok", "note", "warning", "incomplete", "fatal"]


class Check(NamedTuple):
    check: str
    result: Result
    detail: str | None = None
    fix: str | None = None  # beyond what the detail says
    cluster: str | None = None
    outcome: str | None = None  # of a source


def worst(checks: Iterable[Check]) -> Result:
    order: tuple[Result, ...] = ("fatal", "incomplete", "warning")
    found = {check.result for check in checks}
    return next((result for result in order if result in found), "ok")
