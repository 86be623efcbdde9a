"""A cluster's state, moved forward by its version rows alone. A snapshot that changed nothing costs nothing."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from typing import NamedTuple

from recorder.compare.objects.inventory import Inventory
from recorder.forensics.affected import affected
from recorder.forensics.focus import (
    SERVERS,
    Focused,
    is_background,
    is_node,
    matching,
    names_one,
    spans_about,
)
from recorder.forensics.slices import Slices
from recorder.forensics.surroundings import Surroundings
from recorder.store import documents, erased, spans, states
from recorder.store.spans import Span
from schemas.objects import kinds
from schemas.records import COMPONENTS, Document, View, component_of, node_of
from schemas.rules.model import Rules
from schemas.state import META, Coverage, Entry, Slot, State

Entries = dict[Slot, Entry]


class Step(NamedTuple):
    """The subjects that a snapshot may have changed, as they were before it and as it saw them."""

    then: Focused
    now: Focused
    redacted: set[tuple[str, str]]  # each subject and view that got or lost a document which has since been erased


class _Frame(NamedTuple):
    """Replaced, never edited, so that the last one stays as it was."""

    background: Entries
    coverage: dict[str, Coverage]
    erased: Entries


class Shift(NamedTuple):
    """A step, before its views are made."""

    focus: set[str]
    was: dict[str, Entries]
    frame: _Frame
    redacted: set[tuple[str, str]]


class Replay:
    def __init__(
        self, db: sqlite3.Connection, rows: Iterable[Span], first: int, last: int, views: Collection[View]
    ) -> None:
        self._db, self.snapshot, self._asked = db, first, views
        self._document = lru_cache(maxsize=1024)(partial(spans.content, db, shape=Document))
        self._moves: dict[int, tuple[list[Span], list[Span]]] = defaultdict(lambda: ([], []))
        for span in rows:
            self._moves[max(span.since, first)][1].append(span)
            if span.until is not None and span.until <= last:
                self._moves[span.until][0].append(span)
        self._entries: Entries = {}
        self._subjects: dict[str, Entries] = {}
        self._frame = _Frame({}, {}, {})
        self._slices, self._rules = Slices(db), Rules({}, {}, ())
        self.objects = Surroundings()
        self._apply(*self._moves.pop(first, ([], [])))

    def views(self, pattern: str | None) -> Focused:
        """Of the snapshot that has been reached."""
        return self._views(self.snapshot, self._frame, {}, {name for name in self._subjects if matching(name, pattern)})

    def steps(self, pattern: str | None) -> Iterator[Step]:
        return (self.step(shift) for shift in self.shifts(pattern))

    def shifts(self, pattern: str | None) -> Iterator[Shift]:
        """Each is good until the next."""
        for number in sorted(self._moves):
            ending, starting = self._moves.pop(number)
            frame, was, self.snapshot = self._frame, self._apply(ending, starting), number
            moved = [*ending, *starting]
            slots, coverage = [span.slot for span in moved], (frame.coverage, self._frame.coverage)
            reached = affected(slots, self._asked, self._subjects, self._frame.background, coverage)
            if focus := {subject for subject in reached if matching(subject, pattern)}:
                yield Shift(focus, was, frame, {span.slot[1:3] for span in moved if span.erased})

    def step(self, shift: Shift) -> Step:
        then = self._views(self.snapshot - 1, shift.frame, shift.was, shift.focus)
        return Step(then, self._views(self.snapshot, self._frame, {}, shift.focus), shift.redacted)

    def turnover(self, shift: Shift) -> dict[str, bool] | None:
        """If nodes only came or went, in plain sight: whether each came. It spares half of a busy cluster's steps."""
        if shift.frame.erased or self._frame.erased:
            return None
        came = {}
        for subject in sorted(shift.focus):
            was, now = shift.was.get(subject), self._subjects.get(subject)
            if not is_node(subject) or was is None or bool(was) == bool(now):
                return None
            held, lacking = (now, shift.frame) if now else (was, self._frame)
            looked = (slot.view == "running" and lacking.coverage.get(slot.source) for slot in held)
            if not all(item and item.outcome == "ok" for item in looked):
                return None
            if not any(entry.document.settings for entry in held.values()):
                return None
            came[subject] = bool(now)
        return came

    def state(self) -> State:
        """All of it, good until the next step."""
        return self._state(self.snapshot, self._entries, self._frame)

    def _views(self, number: int, frame: _Frame, was: Mapping[str, Entries], focus: set[str]) -> Focused:
        wanted, entries = set(focus), Entries()
        if any(subject[:1].islower() or subject == "Cluster" for subject in focus):  # a kind of object has a capital
            entries |= frame.background
            wanted.update(f"kubelet/{node_of(subject)}" for subject in focus if component_of(subject) in SERVERS)
            if "declared" in self._asked:  # code can be for a role or a pool
                wanted.update(f"Node/{node_of(subject)}" for subject in focus if component_of(subject) in COMPONENTS)
        for subject in wanted:
            entries |= was[subject] if subject in was else self._subjects.get(subject, {})
        state = self._state(number, entries, frame)
        return Focused(state, self._slices.catalogue, self._rules, self._slices.baselines, focus)

    def _state(self, number: int, entries: Entries, frame: _Frame) -> State:
        state = State(number, entries, frame.coverage)
        return erased.with_unknown(state, frame.erased) if frame.erased else state

    def _apply(self, ending: list[Span], starting: list[Span]) -> dict[str, Entries]:
        """Returns the subjects that it touched, as they were."""
        was: dict[str, Entries] = {}
        frame = _Frame(dict(self._frame.background), dict(self._frame.coverage), dict(self._frame.erased))
        for span in (*ending, *starting):
            subject = span.slot.subject
            if span.slot.view != META and subject not in was:
                was[subject] = self._subjects.get(subject, {})
                self._subjects[subject] = dict(was[subject])
        for span in ending:
            self._remove(span.slot, frame)
        for span in starting:
            self._add(span, frame)
        for subject in was:
            if not self._subjects[subject]:
                del self._subjects[subject]
        if kinds.KINDS_SUBJECT in was:
            self.objects.kinds = Inventory(State(entries=self._entries)).kinds
        self._frame = frame
        return was

    def _remove(self, slot: Slot, frame: _Frame) -> None:
        if slot.view == META:
            if slot.subject == "coverage":
                del frame.coverage[slot.source]
            return
        for entries in (self._entries, self._subjects[slot.subject], frame.background, frame.erased):
            entries.pop(slot, None)
        if not is_node(slot.subject):
            self.objects.put(slot, None)

    def _add(self, span: Span, frame: _Frame) -> None:
        slot = span.slot
        if slot.view == META:
            self._add_own(span, frame)
        elif span.erased:
            documents.require_redacted(self._db, span.hash)
            frame.erased[slot] = Entry(erased.UNKNOWN, span.hash, span.since)
        else:
            entry = Entry(partial(self._document, span.document), span.hash, span.since)
            self._entries[slot] = self._subjects[slot.subject][slot] = entry
            if not is_node(slot.subject):
                self.objects.put(slot, entry)
            if is_background(slot, self._asked):
                frame.background[slot] = entry

    def _add_own(self, span: Span, frame: _Frame) -> None:
        slot = span.slot
        if slot.subject == "coverage":
            frame.coverage[slot.source] = spans.content(self._db, span.document, Coverage)
        elif slot == states.RULES_SLOT:
            self._rules = spans.content(self._db, span.document, Rules)
        elif slot.subject == "catalogue":
            self._slices.add(slot.part, span.document)


def replay_of(
    db: sqlite3.Connection, cluster: int, first: int, last: int, pattern: str | None, views: Collection[View]
) -> Replay:
    """From the first snapshot on. Where the pattern names one subject, it knows of little else."""
    if pattern and names_one(pattern):
        return Replay(db, spans_about(db, cluster, first, last, pattern, views), first, last, views)
    return Replay(db, spans.every(db, cluster, first, last), first, last, views)
