"""Fetching from the store what a comparison needs to know of the time before the last snapshot."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field

from recorder.compare.past import Past
from recorder.compare.pools import POOL, members_by_pool
from recorder.compare.views import Views
from recorder.store import snapshots, states
from recorder.store.clusters import ClusterRow
from recorder.store.snapshots import Snapshot
from schemas.findings import Finding

_TIME_TO_APPLY = 7 * 86_400_000  # how long after code drops an object its deletion is taken for that change


@dataclass
class StoredTimeline:
    db: sqlite3.Connection
    row: ClusterRow | None
    last: Views
    now: int
    _loaded: dict[int, Views] = field(default_factory=dict)

    def at(self, snapshot: int) -> Views:
        """The last state stands in for one that was pruned."""
        if self.row is None or snapshot == self.last.state.snapshot or self._numbered(snapshot) is None:
            return self.last
        if snapshot not in self._loaded:
            state = states.load(self.db, self.row.id, snapshot)
            self._loaded[snapshot] = Views(state, self.last.catalogue, self.last.rules)
        return self._loaded[snapshot]

    def time(self, snapshot: int) -> int:
        return found.at if (found := self._numbered(snapshot)) else 0

    def began(self, snapshot: int) -> int:
        return found.started if (found := self._numbered(snapshot)) else 0

    def last_with(self, subject: str) -> Views | None:
        number = self._last_present(subject, "running")
        return self.at(number) if number else None

    def lately_declared(self, subject: str) -> bool:
        number = self._last_present(subject, "declared")
        return number is not None and self.time(self.last.state.snapshot) - self.time(number) < _TIME_TO_APPLY

    def _last_present(self, subject: str, view: str) -> int | None:
        return states.last_present(self.db, self.row.id, subject, self.row.epoch, view) if self.row else None

    def _numbered(self, snapshot: int) -> Snapshot | None:
        return snapshots.numbered(self.db, self.row.id, snapshot) if self.row else None


def recall(timeline: StoredTimeline, now: Views, standing: Sequence[Finding]) -> Past:
    """Subjects and pools that are back after an absence are compared with what they were before it."""
    db, row, last, last_with = timeline.db, timeline.row, timeline.last, timeline.last_with
    if row is None or not last.state.coverage:
        return Past(last, timeline, standing)
    newcomers = set(now.topology.components) - set(last.topology.components)
    returned = {subject: views for subject in newcomers if (views := last_with(subject))}
    emptied = {}
    for pool in members_by_pool(now).keys() - members_by_pool(last).keys():
        nodes = states.last_in_pool(db, row.id, pool.removeprefix(POOL), row.epoch)
        candidates = (last_with(f"kubelet/{node}") for node in nodes)
        if views := next((item for item in candidates if item and pool in members_by_pool(item)), None):
            emptied[pool] = views

    changed = list(now.inventory.changed_since(last.state))
    created = [subject for subject, before, _ in changed if before is None]
    deleted = [subject for subject, _, _ in changed if now.inventory.get(subject) is None]
    return Past(
        last,
        timeline,
        standing,
        returned,
        emptied,
        changed,
        existed={subject for subject in created if states.last_present(db, row.id, subject, row.epoch)},
        lately_declared=set(filter(timeline.lately_declared, deleted)),
    )
