"""The periods in which snapshots were due and none was taken."""

import sqlite3
from typing import NamedTuple

from recorder.schedule import Schedule
from recorder.store import snapshots, states
from schemas import times
from schemas.config import Cluster
from schemas.state import META, Coverage

GAP = "note:gap"


class Gap(NamedTuple):
    start: int  # when the snapshot before it ended
    end: int  # when the one after it began
    lasting: bool = False  # there is none after it yet


def gap_note(db: sqlite3.Connection, cluster_id: int, cluster: Cluster, started: int) -> Coverage | None:
    """For the snapshot that ends a gap."""
    gap = present_gap(db, cluster_id, started, Schedule(cluster.interval, cluster.cron))
    if gap is None:
        return None
    period = f"from {times.readable(gap.start)} to {times.readable(gap.end)}"
    return Coverage(GAP, "ok", f"nothing was recorded {period}. A change that was undone in that time went unseen.")


def present_gap(db: sqlite3.Connection, cluster_id: int, now: int, otherwise: Schedule | None = None) -> Gap | None:
    """By the schedule that the last snapshot was taken under, if it had one."""
    last = snapshots.latest(db, cluster_id)
    if last is None or now - last.at < 1000:
        return None
    config = states.config(db, cluster_id)
    schedule = Schedule(config.get("interval"), config.get("cron")) or otherwise
    timeout = times.span(config.get("timeout") or Cluster(name="any").timeout) or 0
    return Gap(last.at, now, True) if schedule and now > schedule.missed_from(last.at, timeout) else None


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
