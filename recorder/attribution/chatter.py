"""The writes that a controller repeats all day to no effect, and that would fill the database."""

import sqlite3
from collections.abc import Collection
from functools import cache

from recorder.attribution.model import SKEW
from recorder.attribution.trust import is_machinery
from recorder.store import snapshots, writes
from schemas.audit import Write
from schemas.config import Cluster
from schemas.state import State

_ONCE_IN = 86_400_000  # milliseconds
_ACCOUNT = "system:serviceaccount:"


def chatter(
    db: sqlite3.Connection, cluster_id: int, cluster: Cluster, state: State, new: Collection[Write]
) -> set[Write]:
    """The edits that are like one kept in the day before, with no change and no other kind of write since."""

    @cache
    def unchanged_from(subject: str) -> int | None:
        slots = state.slots(subject, "running")
        if not slots or not all(map(state.fresh, slots)):
            return None
        since = max(state.entries[slot].since for slot in slots)
        seen = snapshots.numbered(db, cluster_id, since) if since < state.snapshot else None
        return seen.at + SKEW if seen else None

    idle = {
        write
        for write in new
        if _is_routine(write, cluster) and (start := unchanged_from(write.subject)) and write.at > start
    }
    if not idle:
        return idle
    moments = [write.at for write in idle]
    kept = [write for write, _ in writes.between(db, cluster_id, min(moments) - _ONCE_IN, max(moments))]
    last: dict[str, dict[object, int]] = {}
    repeats = set()
    for write in sorted([*kept, *new], key=lambda write: write.at):
        alike, who = last.setdefault(write.subject, {}), (write.actor, write.verb, write.address, write.agent)
        if not _is_routine(write, cluster):
            alike.clear()  # the next may be what undid it
        elif write in idle and write.at - alike.get(who, 0) < _ONCE_IN:
            repeats.add(write)
        else:
            alike[who] = write.at
    return repeats


def _is_routine(write: Write, cluster: Cluster) -> bool:
    if write.verb not in ("update", "patch") or write.operation:
        return False
    return is_machinery(write, cluster) or (write.actor.startswith(_ACCOUNT) and not write.acting_as)
