"""Pinging a dead-man's switch, which raises the alarm when the recorder no longer can."""

from collections.abc import Callable
from logging import INFO, WARNING

from collectors.posting import DeliveryError, Line
from recorder.alerts.addresses import Switch
from recorder.daemon.health import ClusterHealth, Health
from recorder.daemon.logs import log

_RETRY = 10_000


class Heartbeat:
    def __init__(self, health: Health, clock: Callable[[], int]) -> None:
        self._health, self._clock, self._line = health, clock, Line()
        self._tried: int | None = None
        self._error: str | None = None

    def beat(self, switch: Switch, every: int) -> None:
        now = self._clock()
        pause = min(every, _RETRY) if self._error else every
        if (self._tried is not None and 0 <= now - self._tried < pause) or not self._is_recording(now):
            return
        self._tried, before = now, self._error
        try:
            switch.ping(self._line)
            self._error = None
        except DeliveryError as error:
            self._error = str(error)
        if self._error != before:
            log(WARNING if self._error else INFO, "heartbeat", f"heartbeat: {self._error or 'it is delivered again'}")

    def _is_recording(self, now: int) -> bool:
        return not self._health.problems() and any(_sees(cluster, now) for cluster in self._health.clusters().values())


def _sees(cluster: ClusterHealth, now: int) -> bool:
    """By the snapshot's own time: a daemon that keeps restarting is never overdue by its own account."""
    if cluster.last_snapshot is None or now > cluster.schedule.missed_from(cluster.last_snapshot, cluster.timeout):
        return False
    sources = cluster.sources
    mostly_read = sources["ok"] + sources["partial"] > sources["failed"] + sources["denied"]
    return mostly_read or cluster.last_complete == cluster.last_snapshot
