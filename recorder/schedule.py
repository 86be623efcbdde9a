"""When a cluster's snapshots are due, and when one has been missed. A cron expression is in UTC."""

import re
from calendar import monthrange
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from schemas import times

_SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FIELDS = (
    ("minute", range(60), ()),
    ("hour", range(24), ()),
    ("day", range(1, 32), ()),
    ("month", range(1, 13), _MONTHS),
    ("weekday", range(8), _DAYS),
)
_TERM = re.compile(r"(?:\*|(\w{1,3})(?:-(\w{1,3}))?)(?:/(0?[1-9]|[1-9][0-9]))?", re.ASCII)
_LEAST_SLACK = 30_000  # milliseconds that a snapshot may be late, however short the interval


@dataclass(frozen=True)
class Schedule:
    interval: str | None = None
    cron: str | None = None

    def __bool__(self) -> bool:
        return bool(self.interval or self.cron)

    def __str__(self) -> str:
        return f"at `{self.cron}`" if self.cron else f"every {self.interval}"

    def due(self, after: int) -> int:
        """The first time after that one at which a snapshot is due."""
        if self.cron:
            moment = cron_trigger(self.cron).get_next_fire_time(None, times.moment(after + 1))
            return int(moment.timestamp() * 1000)
        return after + int((times.span(self.interval or "") or 0) * 1000)

    def missed_from(self, last: int, timeout: float = 0) -> int:
        """The time from which a snapshot is missing, and not merely late or slow: when the one after it is due."""
        due = self.due(last)
        second = min(self.due(due), due + 3_600_000) if self.cron else self.due(due)
        return max(second, due + _LEAST_SLACK, due + int(timeout * 2000))


@lru_cache(maxsize=256)
def cron_trigger(expression: str) -> Any:
    """With cron's meaning. APScheduler's own reading differs on days, and ignores what follows a month's name.

    Raises ValueError.
    """
    from apscheduler.triggers.combining import OrTrigger
    from apscheduler.triggers.cron import CronTrigger

    fields = _SHORTHANDS.get(expression.strip(), expression).lower().split()
    if len(fields) != len(_FIELDS):
        raise ValueError("it needs five fields: minute, hour, day, month and weekday")
    minutes, hours, days, months, weekdays = (_values(text, *kind) for text, kind in zip(fields, _FIELDS, strict=True))
    by_weekday = {"day_of_week": _listed({(day - 1) % 7 for day in weekdays})}  # to APScheduler, 0 is Monday
    # For a date that never comes, it would search every year up to 9999.
    by_date = [{"day": _listed(days)}] if min(days) <= max(monthrange(2000, month)[1] for month in months) else []
    both_must_match = fields[2].startswith("*") or fields[4].startswith("*")
    choices = [each | by_weekday for each in by_date] if both_must_match else [*by_date, by_weekday]
    if not choices:
        raise ValueError("no day matches it")
    common = {"minute": _listed(minutes), "hour": _listed(hours), "month": _listed(months), "timezone": "UTC"}
    return OrTrigger([CronTrigger(**common, **each) for each in choices])


def _values(field: str, what: str, allowed: range, names: Sequence[str]) -> set[int]:
    def number(word: str, least: int) -> int:
        meant = [int(word)] if word.isdecimal() else [n for n, name in enumerate(names, allowed[0]) if name == word]
        if not (fitting := [each for each in meant if least <= each <= allowed[-1]]):
            raise ValueError(f"{word!r} is no {what} from {least} to {allowed[-1]}")
        return fitting[0]

    found: set[int] = set()
    for term in field.split(","):
        if not (match := _TERM.fullmatch(term)):
            raise ValueError(f"{term!r} is no {what}, range such as 1-5, or step such as */2")
        start, end, step = match.groups()
        first = number(start, allowed[0]) if start else allowed[0]
        last = number(end, first) if end else allowed[-1] if step or not start else first
        found.update(range(first, last + 1, int(step or 1)))
    return found


def _listed(numbers: set[int]) -> str:
    return ",".join(map(str, sorted(numbers)))
