"""Which snapshots a period rests on."""

import sqlite3
from typing import NamedTuple

from recorder.forensics import instants
from recorder.forensics.instants import NotRecordedError
from recorder.store import snapshots
from recorder.store.clusters import ClusterRow
from recorder.store.snapshots import Snapshot
from schemas import times
from schemas.errors import CprecError


class Period(NamedTuple):
    first: Snapshot  # the state that it starts from
    last: Snapshot
    start: int | None = None  # the times that were asked for, if any were
    end: int | None = None

    def __str__(self) -> str:
        first, last = (f"@{item.number} ({times.readable(item.at)})" for item in (self.first, self.last))
        return f"from {first} to {last}"


def described(cluster: ClusterRow, period: Period, now: int) -> str:
    return f"{cluster.name} {period}, {times.age(now - period.last.at)} ago"


def covering(db: sqlite3.Connection, cluster: ClusterRow, start: int | None, end: int | None) -> Period | None:
    """The fewest snapshots that take in all that is recorded of those times. None if they end before the record."""
    earliest, latest = snapshots.numbered(db, cluster.id, cluster.first), snapshots.latest(db, cluster.id)
    if earliest is None or latest is None:
        return None
    last = latest if end is None else snapshots.in_force(db, cluster.id, end)
    if last is None:
        return None
    if end is not None and last.at < end:
        last = snapshots.numbered(db, cluster.id, last.number + 1) or last
    first = None if start is None else snapshots.in_force(db, cluster.id, start)
    return Period(min(first or earliest, last), last, start, end)


def resolve(db: sqlite3.Connection, cluster: ClusterRow, start: str | None, end: str | None, now: int) -> Period:
    """By default the whole record. It may start before the record does, but not end before it."""
    last = instants.resolve(db, cluster, end, now)
    begun = times.instant(start, now) if start is not None else None
    period = covering(db, cluster, begun, last.asked)
    assert period is not None
    if last.asked is None:
        period = period._replace(last=last.snapshot)
    if start is not None and begun is None:
        period = period._replace(first=instants.resolve(db, cluster, start, now).snapshot)
    if begun is not None and last.asked is not None and begun > last.asked:
        raise CprecError(f"--from ({times.readable(begun)}) is after --to ({times.readable(last.asked)}). Swap them.")
    if period.first.number > period.last.number:
        raise CprecError(
            f"{cluster.name}: --from (@{period.first.number}) is after --to (@{period.last.number}). Swap them."
        )
    if begun is not None and begun > period.last.at and period.last == snapshots.latest(db, cluster.id):
        raise NotRecordedError(
            f"{cluster.name}: not recorded from {times.readable(begun)} on. "
            f"Its last snapshot is from {times.readable(period.last.at)}."
        )
    return period
