"""A cluster's findings week by week, counted back from now."""

import sqlite3
from itertools import pairwise
from typing import NamedTuple

from recorder.store import snapshots

WEEK = 7 * 86_400_000
_WEEKS = 4
# What stood at that entry, and all that happened later.
_EVENTS = """
    SELECT id, episode, state, first_seen, changed FROM finding_versions
    WHERE cluster = :cluster AND (until > :seq OR until IS NULL AND (since > :seq OR state IN ('open', 'waived')))
    ORDER BY id, since
"""


class Week(NamedTuple):
    """The counts are None for a week that ended before the record begins, and `opened` for one with no snapshot."""

    start: int
    end: int
    open_before: int | None  # unwaived, when it began
    opened: int | None
    resolved: int | None  # a finding that another has superseded is not


def weeks(db: sqlite3.Connection, cluster: int, now: int) -> list[Week]:
    """The latest first."""
    edges = [now - number * WEEK for number in range(_WEEKS + 1)]
    in_force = {edge: snapshots.in_force(db, cluster, edge) for edge in edges}
    oldest = in_force[edges[-1]]
    events = db.execute(_EVENTS, {"cluster": cluster, "seq": oldest.seq if oldest else 0}).fetchall()
    found = []
    for end, start in pairwise(edges):
        if in_force[end] is None:
            found.append(Week(start, end, None, None, None))
            continue
        then = {(name, episode): state for name, episode, state, _, changed in events if changed <= start}
        opened = {(name, episode) for name, episode, _, first_seen, _ in events if start < first_seen <= end}
        resolved = sum(state == "resolved" and start < changed <= end for _, _, state, _, changed in events)
        before = [*then.values()].count("open") if in_force[start] else None
        found.append(Week(start, end, before, None if in_force[start] == in_force[end] else len(opened), resolved))
    return found
