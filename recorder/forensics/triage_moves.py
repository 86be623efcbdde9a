"""Whether the cluster or the code moved at a snapshot, from the version rows of one subject."""

import sqlite3
from functools import cached_property
from typing import NamedTuple

from recorder.compare.objects.case import overlap
from recorder.store import documents, snapshots, states
from recorder.store.clusters import ClusterRow
from schemas.objects import kinds
from schemas.records import COMPONENTS, Document, Json, View, component_of
from schemas.state import Coverage, State

_VERSIONS = """
    SELECT source, part, body FROM slots s CROSS JOIN versions v ON v.slot = s.id
    JOIN documents d ON d.id = v.document WHERE s.cluster = ? AND s.subject = ? AND s.view = ?
    AND (until IS NULL OR until > ?) AND since <= ?
"""
Held = dict[tuple[str, str], Document | None]  # by source and part; None if it was redacted


class Move(NamedTuple):
    before: Document | None  # None: it was not there
    after: Document | None


class Record:
    """A cluster's past, and after it the state of a check that was not recorded."""

    def __init__(self, db: sqlite3.Connection, cluster: ClusterRow, present: State | None = None) -> None:
        self.db, self.cluster, self._present = db, cluster, present
        self._coverage: dict[int, dict[str, Coverage]] = {}

    @cached_property
    def latest(self) -> int:
        last = snapshots.latest(self.db, self.cluster.id)
        return last.number if last else 0

    def state(self, number: int, subjects: list[str]) -> State:
        """Of these subjects at least."""
        if self._present and number > self.latest:
            return self._present
        return states.load_subjects(self.db, self.cluster.id, number, subjects)

    def is_first_look(self, number: int) -> bool:
        return number <= self.cluster.first or number == self.cluster.epoch

    def cluster_move(self, subject: str, setting: str | None, number: int) -> Move | None:
        if self.is_first_look(number):
            return None
        then, now = (self._held([subject], "running", at) for at in (number - 1, number))
        for key in then.keys() & now.keys():
            before, after = then[key], now[key]
            if before and after and setting and _said(before, setting) != _said(after, setting):
                return Move(before, after)
        # A node that joins is looked at for the first time, and one that leaves has no drift.
        if bool(then) == bool(now) or component_of(subject) in COMPONENTS or not self._looked(then | now, number):
            return None
        return Move(next(iter(then.values()), None), next(iter(now.values()), None))

    def code_moved(self, subject: str, setting: str | None, number: int) -> bool:
        if self.is_first_look(number):
            return False
        then, now = (self._held(_declared_as(subject), "declared", at) for at in (number - 1, number))
        if None in (*then.values(), *now.values()) or not self._looked(now, number):
            return False
        if bool(then) != bool(now) or setting is None:
            return bool(then) != bool(now)
        was, says = ([_said(item, setting) for item in side.values() if item] for side in (then, now))
        return any(item not in was for item in says)

    def _looked(self, held: Held, number: int) -> bool:
        """Whether their sources had been read before this snapshot. What a new source brings has not moved."""
        if number not in self._coverage:
            self._coverage[number] = self.state(number - 1, []).coverage
        found = (self._coverage[number].get(source) for source, _ in held)
        return all(item and (item.outcome == "ok" or item.last_read) for item in found)

    def _held(self, subjects: list[str], view: View, number: int) -> Held:
        if self._present and number > self.latest:
            slots = (slot for subject in subjects for slot in self._present.slots(subject, view))
            return {(slot.source, slot.part): self._present.entries[slot].document for slot in slots}
        return {
            (source, part): documents.decode(body, Document) if body else None
            for subject in subjects
            for source, part, body in self.db.execute(_VERSIONS, (self.cluster.id, subject, view, number, number))
        }


def _declared_as(subject: str) -> list[str]:
    kind = component_of(subject)
    if kind in COMPONENTS:
        return [subject, f"{kind}/*"]
    # Code need not say in which namespace an object of a kind that is not a standard one is.
    is_custom = kind[:1].isupper() and kind not in kinds.STANDARD
    return [subject, kinds.subject(kind, None, kinds.parts(subject)[2])] if is_custom else [subject]


def _said(document: Document, setting: str) -> dict[str, Json]:
    return {name: value for name, value in document.settings.items() if overlap(name, setting)}
