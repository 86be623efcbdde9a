"""The schedules that snapshots were taken under, and the periods in which one was due and none was taken."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from recorder.schedule import Schedule
from recorder.store import documents, snapshots, states
from schemas import times
from schemas.config import Cluster
from schemas.records import Json
from schemas.state import META, Coverage

GAP = "note:gap"
_CONFIGS = """SELECT v.since, v.until, d.body
    FROM slots s CROSS JOIN versions v ON v.slot = s.id JOIN documents d ON d.id = v.document
    WHERE s.cluster = ? AND s.source = ? AND s.subject = ? AND s.view = ? AND s.part = ? ORDER BY v.since DESC"""


class Gap(NamedTuple):
    start: int  # when the snapshot before it ended
    end: int  # when the one after it began
    lasting: bool = False  # there is none after it yet


class Scheduled(NamedTuple):
    """A series of snapshots that were taken under one schedule, or under none."""

    first: int
    last: int
    schedule: Schedule
    timeout: float


def gap_note(db: sqlite3.Connection, cluster_id: int, cluster: Cluster, started: int) -> Coverage | None:
    """For the snapshot that ends a gap."""
    gap = present_gap(db, cluster_id, started, Schedule(cluster.interval, cluster.cron))
    if gap is None:
        return None
    period = f"from {times.readable(gap.start)} to {times.readable(gap.end)}"
    return Coverage(GAP, "ok", f"nothing was recorded {period}. A change that was undone in that time went unseen.")


def present_gap(db: sqlite3.Connection, cluster_id: int, now: int, otherwise: Schedule | None = None) -> Gap | None:
    """By the recorded schedule, if there is one."""
    last = snapshots.latest(db, cluster_id)
    if last is None or now - last.at < 1000:
        return None
    recorded = next(schedules_backwards(db, cluster_id))
    schedule = recorded.schedule or otherwise
    return Gap(last.at, now, True) if schedule and now > schedule.missed_from(last.at, recorded.timeout) else None


def recorded_schedule(db: sqlite3.Connection, cluster_id: int) -> Schedule:
    """The last snapshot's."""
    return next((item.schedule for item in schedules_backwards(db, cluster_id)), Schedule())


def schedules_backwards(db: sqlite3.Connection, cluster_id: int) -> Iterator[Scheduled]:
    """From the last snapshot back. One taken by hand has none, and is under the daemon's while that is being kept."""
    latest = snapshots.latest(db, cluster_id)
    last, by_hand = latest.number if latest else 0, None
    for since, until, body in db.execute(_CONFIGS, (cluster_id, *states.CONFIG_SLOT)):
        config = documents.decode(body or "{}", dict[str, Json])
        timeout = times.span(config.get("timeout") or Cluster(name="any").timeout) or 0
        if not (schedule := Schedule(config.get("interval"), config.get("cron"))):
            by_hand = by_hand or Scheduled(1, last, schedule, timeout)
            continue
        reach = until - 1 if until else last
        if by_hand:
            reach = _kept_until(db, cluster_id, Scheduled(since, reach, schedule, timeout), last)
            if reach < last:
                yield by_hand._replace(first=reach + 1)
        yield Scheduled(since, reach, schedule, timeout)
        last, by_hand = since - 1, None
    if by_hand:
        yield by_hand


def _kept_until(db: sqlite3.Connection, cluster_id: int, series: Scheduled, last: int) -> int:
    """The last snapshot, up to `last`, that was taken before the series had missed one."""
    number = series.last
    if ended := snapshots.numbered(db, cluster_id, number):
        missed = series.schedule.missed_from(ended.at, series.timeout)
        while number < last and (following := snapshots.numbered(db, cluster_id, number + 1)):
            if following.at > missed:
                break
            number += 1
    return number


def past_gaps(db: sqlite3.Connection, cluster_id: int, start: int, end: int) -> list[Gap]:
    """Those that have ended, and overlap the period."""
    ending = db.execute(
        """SELECT v.since FROM slots s CROSS JOIN versions v ON v.slot = s.id
        WHERE s.cluster = ? AND s.subject = 'coverage' AND s.view = ? AND s.source = ? ORDER BY v.since""",
        (cluster_id, META, GAP),
    )
    pairs = ((snapshots.numbered(db, cluster_id, n - 1), snapshots.numbered(db, cluster_id, n)) for (n,) in ending)
    gaps = (Gap(before.at, after.started) for before, after in pairs if before and after)
    return [gap for gap in gaps if gap.start < end and gap.end > start]
