"""What changed in one cluster between two instants."""

import sqlite3
from typing import NamedTuple

from recorder.compare.views import Views
from recorder.forensics import cautions, instants
from recorder.forensics.instants import Instant, NotRecordedError
from recorder.forensics.periods import Period
from recorder.forensics.register import Entry, net_changes
from recorder.forensics.settings import views_at
from recorder.store.clusters import ClusterRow
from schemas.records import View


class Difference(NamedTuple):
    first: Instant
    last: Instant
    then: Views
    later: Views
    entries: list[Entry]
    cautions: list[str]


def difference(
    db: sqlite3.Connection, cluster: ClusterRow, start: str | None, end: str | None, view: View, now: int
) -> Difference:
    """By default it ends now, and starts one snapshot before its end."""
    last = instants.resolve(db, cluster, end, now)
    if start is None and last.snapshot.number == 1:
        raise NotRecordedError(
            f"{cluster.name}: nothing is recorded before @1, so there is nothing to compare it with."
        )
    first = instants.resolve(db, cluster, f"@{last.snapshot.number - 1}" if start is None else start, now)
    numbers = (first.snapshot.number, last.snapshot.number)
    if numbers[0] > numbers[1]:
        raise NotRecordedError(f"{cluster.name}: --from (@{numbers[0]}) is after --to (@{numbers[1]}). Swap them.")
    then, later = views_at(db, cluster.id, *numbers)
    found = net_changes(db, cluster, then, later, view)
    period = Period(first.snapshot, last.snapshot)
    told = cautions.of_epoch(db, cluster, period)
    told += cautions.of_traceless(db, cluster, period, None, found) if view == "running" else ()
    for instant, views in ((first, then), (last, later)):
        told += cautions.at_instant(db, cluster, instant, now, None, view, views.state.coverage.values())
    return Difference(first, last, then, later, found, told)
