"""The periods in which snapshots were due and none was taken."""

import sqlite3
from typing import NamedTuple

from recorder.schedule import Schedule
from recorder.store import documents, snapshots, states
from schemas import times
from schemas.config import Cluster
from schemas.records import Json
from schemas.state import META, Coverage

GAP = "note:gap"
_CONFIGS = """SELECT v.until, d.body
    FROM slots s CROSS JOIN versions v ON v.slot = s.id JOIN documents d ON d.id = v.document
    WHERE s.cluster = ? AND s.source = ? AND s.subject = ? AND s.view = ? AND s.part = ? ORDER BY v.since DESC"""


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
    """By the recorded schedule, if there is one."""
    last = snapshots.latest(db, cluster_id)
    if last is None or now - last.at < 1000:
        return None
    schedule = recorded_schedule(db, cluster_id) or otherwise
    timeout = _timeout(states.config(db, cluster_id))
    return Gap(last.at, now, True) if schedule and now > schedule.missed_from(last.at, timeout) else None


def recorded_schedule(db: sqlite3.Connection, cluster_id: int) -> Schedule:
    """The last snapshot's. One taken by hand has none, and leaves the daemon's in force if that was being kept."""
    last = snapshots.latest(db, cluster_id)
    for until, body in db.execute(_CONFIGS, (cluster_id, *states.CONFIG_SLOT)):
        config = documents.decode(body or "{}", dict[str, Json])
        if schedule := Schedule(config.get("interval"), config.get("cron")):
            kept = snapshots.numbered(db, cluster_id, until - 1) if until else last
            in_force = kept and last and last.at <= schedule.missed_from(kept.at, _timeout(config))
            return schedule if in_force else Schedule()
    return Schedule()


def _timeout(config: dict[str, Json]) -> float:
    return times.span(config.get("timeout") or Cluster(name="any").timeout) or 0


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
