"""The actor of a change. It is worked out when asked, so evidence that comes late needs no history rewritten."""

import sqlite3
from collections.abc import Iterator, Sequence

from recorder.attribution.logged import from_logs
from recorder.attribution.model import UNKNOWN, Attribution, Case, Interval
from recorder.attribution.moves import Move, Record
from recorder.attribution.providers import from_provider
from recorder.attribution.traces import from_code, from_files, from_managers, from_upgrade
from recorder.compare.changes import Change
from recorder.store.clusters import ClusterRow
from schemas import paths
from schemas.records import Document, Json, View

__all__ = ["UNKNOWN", "Attribution", "actor_of", "attribute"]

_EVIDENCE = (from_logs, from_provider, from_managers, from_files, from_code, from_upgrade)  # the best first
_RECREATED = Attribution(evidence="The cluster was recreated between the two reads.")


def attribute(
    db: sqlite3.Connection, cluster: ClusterRow, changes: Sequence[Change], view: View = "running"
) -> list[Attribution]:
    """One for each change in that view, from all the evidence that is recorded by now."""
    record = Record(db, cluster)
    return [actor_of(record, change, view) for change in changes]


def actor_of(record: Record, change: Change, view: View) -> Attribution:
    if (case := _case(record, change, view)) is None:
        return Attribution()
    last = case.intervals[-1]
    if view != "declared" and record.is_recreated((last.old.number, last.new.number)):
        return _RECREATED  # a write to the one cluster says nothing of the other
    return next(filter(None, (evidence(case) for evidence in _EVIDENCE)), Attribution())


def _case(record: Record, change: Change, view: View) -> Case | None:
    """A change over many snapshots is narrowed to those in which this very setting moved."""
    moves = [move for move in record.moves(change.subject, change.between) if move.slot.view == view]
    if change.setting is None:
        moves = [move for move in moves if (move.before if change.change == "added" else move.after) is None][-1:]
    elif len(moves) > 1:
        moves = [
            move for move in moves if _part(move.before, change.setting) != _part(move.after, change.setting)
        ] or moves
    intervals = list(_intervals(record, change, moves))
    return Case(record, change, view, moves, intervals) if intervals else None


def _part(document: Document | None, setting: str) -> dict[str, Json]:
    """A change can be about an item inside a setting, or about several settings."""
    settings = document.settings if document else {}
    start = setting[:1]
    return {
        name: value
        for name, value in settings.items()
        if name[:1] == start
        and (paths.within(name, setting) or paths.within(setting, name) or setting.startswith(f"{name}["))
    }


def _intervals(record: Record, change: Change, moves: list[Move]) -> Iterator[Interval]:
    first = change.between[0]
    pairs = {(max(record.last_read(move.slot, move.snapshot - 1), first), move.snapshot) for move in moves}
    for numbers in sorted(pairs or [change.between]):
        old, new = map(record.snapshot, numbers)
        if old and new:
            yield Interval(old, new)
