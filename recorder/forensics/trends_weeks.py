"""How well each week of a cluster was recorded. A week that nobody watched had no findings, and that is no news."""

import sqlite3
from typing import Literal, NamedTuple

from recorder.gaps import past_gaps
from recorder.store import snapshots
from recorder.store.clusters import ClusterRow
from schemas import times
from schemas.state import INCOMPLETE

WEEK = 7 * 86_400_000
_A_MONDAY = 4 * 86_400_000
Status = Literal["recorded", "partial", "not-recorded", "pruned"]

_TAKEN = f"""
    SELECT (at - {_A_MONDAY} + {WEEK}) / {WEEK} - 1, count(*), min(snapshot), max(snapshot)
    FROM chain INDEXED BY chain_by_time WHERE cluster = ? AND type = 'snapshot' AND at BETWEEN ? AND ? GROUP BY 1
"""
_INCOMPLETE = f"SELECT since_snapshot, until_snapshot FROM coverage WHERE cluster = ? AND outcome IN {INCOMPLETE}"
_CREATED = "SELECT at FROM cluster_events WHERE cluster = ? AND event = 'create' LIMIT 1"


class Watch(NamedTuple):
    status: Status
    snapshots: int = 0
    incomplete: int = 0


def week_of(at: int) -> int:
    return (at - _A_MONDAY) // WEEK


def monday(week: int) -> int:
    return week * WEEK + _A_MONDAY


def created(db: sqlite3.Connection, cluster: ClusterRow) -> int:
    """A prune keeps this."""
    return times.instant(db.execute(_CREATED, (cluster.name,)).fetchone()[0], 0) or 0


def watches(db: sqlite3.Connection, cluster: ClusterRow, start: int, end: int) -> dict[int, Watch]:
    """For the weeks of the period, but those before the cluster was first recorded or after it was retired."""
    first, last = snapshots.numbered(db, cluster.id, cluster.first), snapshots.latest(db, cluster.id)
    if first is None or last is None:
        return {}
    taken = {week: rest for week, *rest in db.execute(_TAKEN, (cluster.id, start, end))}
    unread: set[int] = set()
    for since, until in set(db.execute(_INCOMPLETE, (cluster.name,))):
        unread.update(range(since, until or last.number + 1))
    gaps = past_gaps(db, cluster.id, start, end)
    begun, over = created(db, cluster), min(end, last.at) if cluster.retired else end
    found = {}
    for week in {*taken, *range(week_of(max(start, begun)), week_of(over) + 1)}:
        opens, closes = monday(week), monday(week + 1)
        if week not in taken:
            found[week] = Watch("pruned" if cluster.first > 1 and opens < first.at else "not-recorded")
            continue
        count, lowest, highest = taken[week]
        incomplete = min(len(unread.intersection(range(lowest, highest + 1))), count)
        cut = opens < max(start, first.at) or closes > min(end + 1, last.at)
        unwatched = incomplete == count or any(gap.start < closes and gap.end > opens for gap in gaps)
        found[week] = Watch("partial" if cut or unwatched else "recorded", count, incomplete)
    return found


def together(found: list[Watch]) -> Watch:
    statuses = {watch.status for watch in found}
    status: Status = "pruned" if "pruned" in statuses else "not-recorded"
    if statuses & {"recorded", "partial"}:
        status = "recorded" if statuses == {"recorded"} else "partial"
    return Watch(status, sum(watch.snapshots for watch in found), sum(watch.incomplete for watch in found))
