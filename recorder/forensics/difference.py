"""What changed in one cluster between two instants."""

import sqlite3
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

from recorder.compare.changes import Change
from recorder.compare.views import Views
from recorder.forensics import cautions, instants, register
from recorder.forensics.focus import Baselines, Focused
from recorder.forensics.instants import Instant, NotRecordedError
from recorder.forensics.judging import Judged, bare_edits, changes_of
from recorder.forensics.periods import Period
from recorder.forensics.register import Entry, Found
from recorder.forensics.settings import views_at
from recorder.store import snapshots
from recorder.store.clusters import ClusterRow
from schemas.records import View


class Difference(NamedTuple):
    first: Instant
    last: Instant
    then: Views
    later: Views
    entries: list[Entry]  # they are not given a severity
    cautions: list[str]


def difference(
    db: sqlite3.Connection,
    cluster: ClusterRow,
    start: str | None,
    end: str | None,
    view: View,
    now: int,
    pick: Callable[[list[Change]], Sequence[Change]] = list,
) -> Difference:
    """By default it ends now, and starts one snapshot before its end.

    `pick` gets all changes, and returns those to make entries of: effects and actors take most of the time.
    """
    last = instants.resolve(db, cluster, end, now)
    if start is None and last.snapshot.number == 1:
        raise NotRecordedError(
            f"{cluster.name}: nothing is recorded before @1, so there is nothing to compare it with."
        )
    first = instants.resolve(db, cluster, f"@{last.snapshot.number - 1}" if start is None else start, now)
    numbers = (first.snapshot.number, last.snapshot.number)
    if numbers[0] > numbers[1]:
        raise NotRecordedError(f"{cluster.name}: --from (@{numbers[0]}) is after --to (@{numbers[1]}). Swap them.")
    then, later = _sides(views_at(db, cluster.id, *numbers))
    edited = _edited_objects(then, later) if view == "running" else set()
    every = _bare(then, later, view, edited)
    picked = pick(every)
    explained = changes_of(then, later, edited & {change.subject for change in picked}, view)
    effects = {(change.subject, change.setting): change for change in explained}
    whole = (effects.get((change.subject, change.setting), change) for change in picked)
    placed = (Found(Judged(one), view, register.location(later, one.subject, one.setting, view)) for one in whole)
    found = list(register.entries(db, cluster, placed))
    period = Period(first.snapshot, last.snapshot)
    told = cautions.of_epoch(db, cluster, period)
    if view == "running":
        told += cautions.of_writes_outside(db, cluster, period, None, _windows(db, cluster, every))
    for instant, views in ((first, then), (last, later)):
        told += cautions.at_instant(db, cluster, instant, now, None, view, views.state.coverage.values())
    return Difference(first, last, then, later, found, told)


def _sides(both: list[Views]) -> list[Focused]:
    """They share their baselines, so that a document which both hold is prepared once."""
    baselines: Baselines = {}
    every = {slot.subject for side in both for slot in side.state.entries}
    return [Focused(side.state, side.catalogue, side.rules, baselines, every) for side in both]


def _edited_objects(then: Views, later: Views) -> set[str]:
    old = then.state.entries
    moved = (slot for slot, entry in later.state.entries.items() if slot in old and old[slot].hash != entry.hash)
    return {slot.subject for slot in moved if slot == later.inventory.slot(slot.subject)}


def _bare(then: Focused, later: Focused, view: View, edited: set[str]) -> list[Change]:
    """All changes, in the order of subjects. Those of the edited objects lack their effects."""
    found = [change for subject in edited for change in bare_edits(then.state, later.state, subject, later.inventory)]
    found += changes_of(then, later, set(later.focus) - edited, view)
    return sorted(found, key=lambda change: change.subject)


def _windows(db: sqlite3.Connection, cluster: ClusterRow, found: list[Change]) -> dict[str, list[tuple[int, int]]]:
    """A change can stand for any write to its subject before the new value was read."""
    numbered = cache(partial(snapshots.numbered, db, cluster.id))
    windows: dict[str, list[tuple[int, int]]] = {}
    for change in found:
        read = numbered(change.between[1])
        windows.setdefault(change.subject, []).append((0, read.at if read else 0))
    return windows
