"""When a subject's documents changed, and how well the logs were read by then. Each is looked up once."""

import sqlite3
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import msgspec

from recorder.store import documents, snapshots, writes
from recorder.store.clusters import ClusterRow
from recorder.store.snapshots import Snapshot
from recorder.store.states import coverage_slot
from schemas.audit import FILE_SOURCE, LATE, LOST, OF_BOTH, OF_CALLS, SKIPPED, SSH_SOURCE
from schemas.clouds import subjects
from schemas.clouds.subjects import Provider, Update
from schemas.records import Document
from schemas.state import Coverage, Slot

_VERSIONS = f"""
    SELECT s.source, s.view, s.part, v.since, v.until, {documents.body_or_outline("d")}
    FROM slots s CROSS JOIN versions v ON v.slot = s.id JOIN documents d ON d.id = v.document
    WHERE s.cluster = ? AND s.subject = ? {{more}} ORDER BY s.id, v.since
"""
_SINCE = itemgetter(0)
Held = tuple[int, str | None]  # from this snapshot on, this body or none


class Move(NamedTuple):
    """A slot got another document, its first, or none."""

    slot: Slot
    snapshot: int
    before: Document | None
    after: Document | None


class Record:
    """One cluster's history, as attribution asks about it."""

    def __init__(self, db: sqlite3.Connection, cluster: ClusterRow) -> None:
        self.db, self.cluster = db, cluster.id
        self.has_writes = writes.any_kept(db, cluster.id)
        self._recreations = snapshots.recreations(db, cluster, cluster.first, cluster.epoch)
        self._document = lru_cache(maxsize=256)(_document)
        self._snapshots: dict[int, Snapshot | None] = {}
        self.updates = cache(self._updates)
        self._slots = lru_cache(maxsize=4096)(self._history)
        self._decoded = cache(lambda body: documents.decode(body, Coverage))
        self._coverage = cache(lambda source: self._history("coverage", source).get(coverage_slot(source), []))

    def snapshot(self, number: int) -> Snapshot | None:
        if number not in self._snapshots:  # the next is nearly always wanted too
            self._snapshots.update((item.number, item) for item in snapshots.with_next(self.db, self.cluster, number))
        if number not in self._snapshots:
            self._snapshots[number] = snapshots.numbered(self.db, self.cluster, number)
        return self._snapshots[number]

    def moves(self, subject: str, between: tuple[int, int]) -> list[Move]:
        """After the one snapshot and up to the other, oldest first."""
        found = []
        for slot, held in self._slots(subject).items():
            for index in range(_index(held, between[0]) + 1, _index(held, between[1]) + 1):
                before = held[index - 1][1] if index else None
                found.append(Move(slot, held[index][0], self._document(before), self._document(held[index][1])))
        return sorted(found, key=lambda move: move.snapshot)

    def held(self, subject: str, snapshot: int) -> Iterator[tuple[Slot, Document]]:
        for slot, held in self._slots(subject).items():
            if (index := _index(held, snapshot)) >= 0 and (document := self._document(held[index][1])):
                yield slot, document

    def last_read(self, slot: Slot, snapshot: int) -> int:
        """The last snapshot, up to this one, that read the slot."""
        coverage = self.coverage(slot.source, snapshot)
        if coverage is None or not (coverage.stale or coverage.last_read):
            return snapshot
        stale = (item.last_read for item in coverage.stale if (item.subject, item.view, item.part) == slot[1:])
        return next(stale, None) or coverage.last_read or snapshot

    def coverage(self, source: str, snapshot: int) -> Coverage | None:
        held = self._coverage(source)
        index = _index(held, snapshot)
        body = held[index][1] if index >= 0 else None
        return self._decoded(body) if body else None

    def prompt(self, source: str, snapshot: int) -> bool:
        """Whether that snapshot read all that the log had been told by then. A provider's logs lag."""
        coverage = self.coverage(source, snapshot)
        return source.startswith((FILE_SOURCE, SSH_SOURCE)) and coverage is not None and coverage.outcome == "ok"

    def is_recreated(self, between: tuple[int, int]) -> bool:
        return bisect_right(self._recreations, between[0]) != bisect_right(self._recreations, between[1])

    def gaps(self, subject: str, old: Snapshot, new: Snapshot) -> list[str]:
        """The logs that may lack a write to it from that period: they lost a stretch, or have not caught up since."""
        of_cloud = subjects.provider_of(subject) is not None
        bearing = (source for source in self._logs if source in OF_BOTH or (source in OF_CALLS) == of_cloud)
        return [source for source in bearing if self._has_gap(source, old, new)]

    def _has_gap(self, source: str, old: Snapshot, new: Snapshot) -> bool:
        held, behind, last = self._coverage(source), False, new.number
        if not source.startswith((FILE_SOURCE, SSH_SOURCE)):
            last = (snapshots.in_force(self.db, self.cluster, new.at + LATE) or new).number + 1
            if self.snapshot(last) is None and held[-1][1]:  # events may still arrive
                return True
        for since, body in held[max(_index(held, old.number + 1), 0) :]:
            if since > last and not behind:
                break
            if body:
                coverage = self._decoded(body)
                if LOST in coverage.detail or SKIPPED in coverage.detail:
                    return True
                behind = not coverage.complete
        return behind

    @cached_property
    def _logs(self) -> list[str]:
        query = "SELECT source FROM slots WHERE cluster = ? AND subject = 'coverage' AND source GLOB 'audit:*'"
        return sorted(source for (source,) in self.db.execute(query, (self.cluster,)))

    def _updates(self, provider: Provider) -> list[tuple[Update, int]]:
        """Each as it was last seen, oldest first, with the last snapshot that saw it running."""
        found: dict[str, tuple[Update, int]] = {}
        for held in self._slots(subjects.subject(provider, subjects.UPDATES)).values():
            for (_, body), (until, _) in pairwise([*held, (2**62, None)]):
                facts = (_document(body) or Document()).facts
                for update in msgspec.convert(facts.get("updates", []), list[Update]):
                    running = found[update.id][1] if update.id in found else 0
                    found[update.id] = update, running if update.done else until - 1
        return sorted(found.values(), key=lambda item: item[0].started)

    def _history(self, subject: str, source: str | None = None) -> dict[Slot, list[Held]]:
        query = _VERSIONS.format(more="AND s.source = ?" if source else "")
        found: dict[Slot, list[Held]] = {}
        for its_source, view, part, since, until, body in self.db.execute(
            query, (self.cluster, subject, *filter(None, [source]))
        ):
            held = found.setdefault(Slot(its_source, subject, view, part), [])
            if held and held[-1] == (since, None):
                held.pop()
            held.append((since, body or "{}"))  # a redacted one was there, and says nothing
            if until is not None:
                held.append((until, None))
        return found


def _index(held: list[Held], snapshot: int) -> int:
    return bisect_right(held, snapshot, key=_SINCE) - 1


def _document(body: str | None) -> Document | None:
    return documents.decode(body, Document) if body else None
