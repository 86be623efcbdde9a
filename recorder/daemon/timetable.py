"""Each cluster's job in APScheduler. A job only asks for a run, so a slow one is never skipped or in another's way."""

import random
import time
from collections.abc import Callable, Collection
from datetime import UTC, datetime, timedelta
from typing import Any

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from recorder.clock import wall_clock
from recorder.schedule import Schedule
from schemas import times
from schemas.config import Cluster

_MOST_JITTER = 30.0
_MOST_CRON_JITTER = 1800.0  # an hour late, a snapshot counts as missed
_PULSE = "pulse"
_PULSE_SCHEDULE = Schedule("2s")


class _Trigger(BaseTrigger):  # type: ignore[misc]
    """Unlike the library's own, its jitter does not add up, so a 5m interval gives 288 snapshots a day."""

    def __init__(self, schedule: Schedule, jitter: float | None) -> None:
        self._schedule, self._jitter, self._start = schedule, jitter, wall_clock()

    def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime:
        after = int(max(now, previous or now).timestamp() * 1000)
        if not self._schedule.cron:
            after -= (after - self._start) % (self._schedule.due(0) or 1)
        due = self._schedule.due(after)
        period = (self._schedule.due(due) - due) / 1000
        jitter = min(period / 10, _MOST_JITTER) if self._jitter is None else min(self._jitter, period / 2)
        if self._schedule.cron:
            jitter = min(jitter, _MOST_CRON_JITTER)
        return times.moment(due) + timedelta(seconds=random.uniform(0, jitter))


class Timetable:
    def __init__(self, ask: Callable[[Cluster], None]) -> None:
        self._ask = ask
        self._entries: dict[str, tuple[Cluster, float | None]] = {}
        self._pulsed = time.monotonic()
        self._scheduler = BackgroundScheduler(
            executors={"default": ThreadPoolExecutor(1)},
            job_defaults={"misfire_grace_time": None, "coalesce": True, "max_instances": 2},
            timezone=UTC,
        )

    def start(self) -> None:
        self._scheduler.start()
        self._set_pulse()

    def stop(self) -> None:
        self._scheduler.shutdown(wait=False)

    def silence(self) -> float:
        """The seconds since the scheduler last showed that it runs jobs."""
        return time.monotonic() - self._pulsed

    def set(self, clusters: Collection[Cluster], jitter: float | None, afresh: bool = False) -> list[Cluster]:
        """Returns those that are new or changed. The others keep their turn, unless the clock has stepped."""
        before = {} if afresh else self._entries
        for name in self._entries.keys() - {cluster.name for cluster in clusters}:
            self._scheduler.remove_job(f"cluster {name}")
        self._entries = {cluster.name: (cluster, jitter) for cluster in clusters}
        changed = [cluster for cluster in clusters if before.get(cluster.name) != (cluster, jitter)]
        for cluster in changed:
            trigger = _Trigger(Schedule(cluster.interval, cluster.cron), jitter)
            self._add(f"cluster {cluster.name}", self._ask, trigger, args=[cluster])
        if afresh:
            self._set_pulse()
        return changed

    def _set_pulse(self) -> None:
        # The library's own trigger would list each turn that a leap of the clock skipped: 16 million for a year.
        self._add(_PULSE, self._pulse, _Trigger(_PULSE_SCHEDULE, 0))

    def _add(self, name: str, job: Callable[..., None], trigger: object, **options: Any) -> None:
        self._scheduler.add_job(job, trigger, id=name, replace_existing=True, **options)

    def _pulse(self) -> None:
        self._pulsed = time.monotonic()
