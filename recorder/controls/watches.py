"""The times at which somebody was looking: unbroken series of snapshots, and the silences between them."""

import sqlite3
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from recorder import gaps
from recorder.schedule import Schedule
from recorder.store import snapshots, spans
from recorder.store.clusters import ClusterRow
from recorder.store.spans import Choice

_UNSCHEDULED = Schedule("5m")  # how long the last snapshot stands, when no schedule was recorded
_LONG_SILENCE = 2 * 3_600_000


class Watch(NamedTuple):
    """Snapshots with no gap between them, whose times rise."""

    first: int
    times: Sequence[int]
    end: int

    @property
    def last(self) -> int:
        return self.first + len(self.times) - 1

    def around(self, first: int, last: int) -> tuple[int, int]:
        """All the time in which what those snapshots saw may have been so: from the one before to the one after."""
        start = self.times[first - self.first - 1] + 1 if first > self.first else self.times[0]
        return start, self.times[last - self.first + 1] if last < self.last else self.end


def watches_over(db: sqlite3.Connection, cluster: ClusterRow, start: int, end: int) -> list[Watch]:
    """In the order of their numbers, with just the snapshots that the period rests on.

    After the clock has stepped back, two of them overlap.
    """
    found = []
    for watch in _watches(db, cluster):
        if watch.times[0] < end and watch.end > start:
            low, high = max(bisect_right(watch.times, start) - 1, 0), bisect_left(watch.times, end - 1) + 1
            found.append(Watch(watch.first + low, watch.times[low:high], watch.end))
    return found


def silence(db: sqlite3.Connection, cluster: ClusterRow, at: int) -> str:
    """Why no watch has that time."""
    earliest, latest = snapshots.numbered(db, cluster.id, cluster.first), snapshots.latest(db, cluster.id)
    if earliest is None or latest is None or at < earliest.at:
        return "this part of the record was pruned, or never made" if cluster.first > 1 else "before the first snapshot"
    return "after the last snapshot" if at > latest.at else "no snapshot was taken for too long"


def _watches(db: sqlite3.Connection, cluster: ClusterRow) -> Iterator[Watch]:
    taken = array("q", (at for _, at in snapshots.times_backwards(db, cluster.id)))
    if not taken:
        return
    taken.reverse()
    first, last = cluster.first, cluster.first + len(taken) - 1
    breaks = {span.since for span in spans.chosen(db, cluster.id, first, last, [Choice("coverage", "", gaps.GAP)])}
    for series in gaps.schedules_backwards(db, cluster.id):
        longest = _longest(series.schedule, series.timeout)
        for number in range(max(series.first, first) + 1, min(series.last + 1, last) + 1):
            before, at = taken[number - first - 1], taken[number - first]
            if at <= before or (at - before > longest and _started(db, cluster, number) - before > longest):
                breaks.add(number)
    schedule = gaps.recorded_schedule(db, cluster.id)
    starts = sorted({first, *(number for number in breaks if number > first)})
    for low, high in zip(starts, [*starts[1:], last + 1], strict=True):
        ended = taken[high - first - 1]
        end = (schedule or _UNSCHEDULED).due(ended) if high > last else ended + 1
        yield Watch(low, taken[low - first : high - first], max(end, ended + 1))


def _longest(schedule: Schedule, timeout: float) -> float:
    """The wait for a snapshot that is no gap yet. Under cron it varies, and each gap was noted when it ended."""
    if schedule.cron:
        return float("inf")
    return schedule.missed_from(0, timeout) if schedule else _LONG_SILENCE


def _started(db: sqlite3.Connection, cluster: ClusterRow, number: int) -> int:
    found = snapshots.numbered(db, cluster.id, number)
    assert found is not None
    return found.started
