"""One cluster over the period: the part of the record that its report rests on."""

import sqlite3
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import TypeVar

from recorder.forensics import periods
from recorder.gaps import Scheduled, schedules_backwards
from recorder.store import base, documents, snapshots, spans
from recorder.store.chain import TYPES, ClusterEvent
from recorder.store.clusters import ClusterRow
from recorder.store.spans import Choice, Span
from schemas.records import Json
from schemas.state import META, Coverage

T = TypeVar("T")


def identity_after(events: Iterable[ClusterEvent]) -> str | None:
    return [None, *(event.identity for event in events if event.action in ("pin", "confirm"))][-1]


def is_retired_after(events: Iterable[ClusterEvent]) -> bool:
    return [event.action for event in events if event.action in ("retire", "resume")][-1:] == ["retire"]


class Scope:
    def __init__(self, db: sqlite3.Connection, cluster: ClusterRow, start: int, end: int) -> None:
        self.db, self.cluster, self.start, self.end = db, cluster, start, end
        self.last = snapshots.in_force(db, cluster.id, end)
        # It takes in the first snapshot after the end, unless one was taken in the period's last millisecond.
        self.period = periods.covering(db, cluster, start, end - 1 if self.last and self.last.at == end - 1 else end)
        self.seq = snapshots.last_entry(db, cluster.id, self.last, end) if self.last else 0
        self.time = cache(self._time)

    def own(self, subject: str) -> list[Span]:
        """The versions of one of the recorder's own documents that were in force in the period, oldest first."""
        if self.period is None or self.last is None:
            return []
        found = spans.chosen(self.db, self.cluster.id, self.period.first.number, self.last.number, [Choice(subject)])
        return sorted((span for span in found if span.slot.view == META), key=lambda span: (span.since, span.slot))

    def lasted(self, span: Span) -> tuple[int, int]:
        """Its times, within the period and the record."""
        assert self.period is not None
        first, last = self.period.first, self.period.last
        until = self.time(span.until) if span.until and span.until <= last.number else last.at
        return max(self.time(max(span.since, first.number)), self.start), min(until, self.end)

    def entries(self, shape: type[T]) -> Iterator[tuple[int, T]]:
        """The chain's entries of one type that were made by the end, each with its time."""
        name = next(name for name, kind in TYPES.items() if kind.shape is shape)
        carried = base.carried(self.db, self.cluster.id)
        rows = [(at, payload) for _, kind, at, _, payload in carried if kind == name and at <= self.end]
        query = "SELECT at, payload FROM chain WHERE cluster = ? AND type = ? AND at <= ? ORDER BY seq"
        rows += self.db.execute(query, (self.cluster.id, name, self.end))
        return ((at, documents.decode(payload, shape)) for at, payload in rows)

    @cached_property
    def reads(self) -> list[tuple[Span, Coverage]]:
        """How each source fared, in all the snapshots that the period rests on, oldest first."""
        if self.period is None:
            return []
        numbers = self.period.first.number, self.period.last.number
        found = spans.chosen(self.db, self.cluster.id, *numbers, [Choice("coverage")])
        own = sorted((span for span in found if span.slot.view == META), key=lambda span: (span.since, span.slot))
        return [(span, spans.content(self.db, span.document, Coverage)) for span in own]

    @cached_property
    def events(self) -> list[tuple[int, ClusterEvent]]:
        return list(self.entries(ClusterEvent))

    @cached_property
    def configs(self) -> list[tuple[Span, dict[str, Json]]]:
        """A redacted one is empty."""
        return [(span, spans.content(self.db, span.document, dict[str, Json])) for span in self.own("config")]

    @cached_property
    def schedules(self) -> list[Scheduled]:
        """Those that were in force in the period, oldest first."""
        if self.period is None or self.last is None:
            return []
        every = sorted(schedules_backwards(self.db, self.cluster.id))
        return [item for item in every if item.first <= self.last.number and item.last >= self.period.first.number]

    @property
    def config(self) -> dict[str, Json]:
        return self.configs[-1][1] if self.configs else {}

    def _time(self, number: int) -> int:
        found = snapshots.numbered(self.db, self.cluster.id, number)
        return found.at if found else 0
