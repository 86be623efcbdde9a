"""Dropping old history, on request or under a retention."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from recorder.store import clusters, cutting, database, snapshots, verify
from recorder.store.clusters import ClusterRow
from recorder.store.locks import cluster_lock
from recorder.store.snapshots import Snapshot

_DAY = 86_400_000
_PARTS = 10  # a retention takes no gap, and lets no excess build up, of more than one such part of its span


@dataclass(frozen=True)
class Pruned:
    cluster: str
    first: Snapshot | None  # of those that are kept; None if the cluster has none at all
    snapshots: int = 0  # how many went, as with the next
    documents: int = 0


class _DryRunError(Exception):
    """Rolls a transaction back."""


@dataclass(frozen=True)
class Pruner:
    path: Path
    user: str
    clock: Callable[[], int]
    progress: Callable[[str], None]

    def prune(self, name: str, before: int, dry_run: bool = False) -> Pruned:
        """Keep the snapshot in force at that time, and all later ones."""
        return self._prune(name, lambda db, row: snapshots.first_needed(db, row.id, before), dry_run)

    def prune_to(self, name: str, snapshot: int, dry_run: bool = False) -> Pruned:
        """Keep the snapshot of that number, and all later ones."""
        return self._prune(name, lambda db, row: snapshot, dry_run)

    def retain(self, name: str, span: int) -> Pruned:
        """Keep that many milliseconds of recorded time. Call it as often as you like: it prunes about once a day.

        With nothing to do it takes no lock and writes nothing. It does not ask the clock, and counts a long gap as a
        short one, so neither an outage nor a clock that leaps ahead can cost the history.
        """
        return self._prune(name, lambda db, row: _retained(db, row, span), dry_run=False)

    def _prune(
        self, name: str, first_kept: Callable[[sqlite3.Connection, ClusterRow], int | None], dry_run: bool
    ) -> Pruned:
        def plan(db: sqlite3.Connection) -> tuple[ClusterRow, Snapshot | None]:
            row = clusters.named(db, name)
            return row, snapshots.numbered(db, row.id, max(first_kept(db, row) or 0, row.first))

        with database.readable(self.path) as db:
            row, boundary = plan(db)
        if boundary is None or boundary.number == row.first:
            return Pruned(name, boundary)
        with cluster_lock(self.path, name, self.progress):
            with database.readable(self.path) as db:
                row, boundary = plan(db)
                if boundary is None or boundary.number == row.first:  # another prune came first
                    return Pruned(name, boundary)
                self.progress(f"verifying the chain of {name}")
                if problems := verify.chain_problems(db, row.id):
                    raise database.DamagedError(
                        f"{name}: {problems[0]}. Nothing was pruned, since that would hide it. Run `cprec verify`."
                    )
            self.progress(f"pruning {name}")
            return Pruned(name, boundary, boundary.number - row.first, self._cut(row, boundary, dry_run))

    def _cut(self, row: ClusterRow, boundary: Snapshot, dry_run: bool) -> int:
        with database.writable(self.path) as db:
            try:
                with database.transaction(db):
                    removed = cutting.cut(db, row, boundary, self.clock(), self.user)
                    if dry_run:
                        raise _DryRunError
            except _DryRunError:
                return removed
            database.shrink(db)
            return removed


def _retained(db: sqlite3.Connection, row: ClusterRow, span: int) -> int | None:
    """The first snapshot to keep, once enough lies before it to be worth a prune."""
    last, second = snapshots.latest(db, row.id), snapshots.numbered(db, row.id, row.first + 1)
    due = span + min(_DAY, span // _PARTS)
    if last is None or second is None or last.at - second.at < due:
        return None
    recorded, first = 0, None
    for (_, later), (number, earlier) in pairwise(snapshots.times_backwards(db, row.id)):
        recorded += min(max(later - earlier, 0), span // _PARTS)
        if recorded >= span:
            first = first or number
        if recorded >= due and number != first:
            return first
    return None
