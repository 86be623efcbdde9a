"""When a cluster's snapshots are due, and when one has been missed. A cron expression is in UTC."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from schemas import times

_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
_DAY_RANGE = re.compile(r"(\*|[0-7])(?:-([0-7]))?(?:/([1-7]))?")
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
    """With cron's meaning, which APScheduler's own reading lacks: 0 is Sunday, and either day field may match.

    Raises ValueError.
    """
    from apscheduler.triggers.combining import OrTrigger
    from apscheduler.triggers.cron import CronTrigger

    fields = _SHORTHANDS.get(expression.strip(), expression).lower().split()
    if len(fields) != 5:
        raise ValueError("it needs five fields: minute, hour, day, month and weekday")
    minute, hour, day, month, weekday = fields
    days = [{"day": day}, {"day_of_week": _weekdays(weekday)}]
    either = days if not (day.startswith("*") or weekday.startswith("*")) else [days[0] | days[1]]
    trigger = OrTrigger([CronTrigger(minute=minute, hour=hour, month=month, timezone="UTC", **each) for each in either])
    if trigger.get_next_fire_time(None, times.moment(0)) is None:
        raise ValueError("no day matches it")
    return trigger


def _weekdays(field: str) -> str:
    for number, name in enumerate(_DAYS):
        field = field.replace(f"-{name}", f"-{number or 7}").replace(name, str(number))
    days: set[int] = set()
    for term in field.split(","):
        if not (match := _DAY_RANGE.fullmatch(term)):
            raise ValueError(f"{term!r} is not a weekday")
        first = 0 if match[1] == "*" else int(match[1])
        last = int(match[2]) if match[2] else 6 if match[1] == "*" or match[3] else first
        if last < first:
            raise ValueError(f"the weekdays {term!r} run backwards")
        days.update(range(first, last + 1, int(match[3] or 1)))
    return ",".join(_DAYS[day] for day in sorted({day % 7 for day in days}))
