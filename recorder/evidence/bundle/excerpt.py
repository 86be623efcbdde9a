"""The part of one cluster's record that a period rests on, as members of a bundle."""

import sqlite3
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Raw

from recorder.evidence.bundle import extent, format, uses
from recorder.evidence.bundle.format import Entry, Erasure, StandingFinding, StandingWaiver, Start, Stored
from recorder.evidence.report.scope import Scope, identity_after, is_retired_after
from recorder.store import base, chain, snapshots
from recorder.store.chain import Link, Redaction, SnapshotTaken, WaiverEvent
from recorder.store.clusters import ClusterRow
from recorder.store.database import DamagedError
from recorder.store.documents import hash_of
from schemas.state import META, Coverage, digest

_STANDING = "cluster = :cluster AND since <= :seq AND (until IS NULL OR until > :seq)"
_SLOTS = f"""
    SELECT source, subject, view, part, {hash_of("v.document")} FROM versions v JOIN slots s ON s.id = v.slot
    WHERE v.cluster = :cluster AND since <= :first AND (until IS NULL OR until > :first) ORDER BY 1, 2, 3, 4
"""
_FINDINGS = f"""
    SELECT f.id, episode, state, first_seen, {hash_of("f.document")}, {hash_of("f.waiver")} FROM finding_versions f
    WHERE {_STANDING} AND state IN ('open', 'waived') ORDER BY 1, 2
"""
_WAIVERS = f"""
    SELECT {hash_of("w.document")}, state, (SELECT at FROM chain WHERE cluster = :cluster AND seq = w.since)
    FROM waiver_versions w WHERE {_STANDING} AND state != 'withdrawn' ORDER BY 1
"""
_ROWS_AT_ONCE = 1000
_ENCODER = msgspec.json.Encoder()


class Excerpt:
    """From the snapshot in force at the start to the last entry that the report rests on."""

    def __init__(self, db: sqlite3.Connection, cluster: ClusterRow, start: int, end: int) -> None:
        self._db, self._cluster = db, cluster
        self._base = base.load(db, cluster.id)
        self._scope = Scope(db, cluster, start, end)
        self._last = extent.last_entry(self._scope)
        self._start = self._starting(start)
        self._used = uses.at_start(self._start)
        self._waivers = {waiver.document for waiver in self._start.waivers}
        self._reads = _coverage_in(self._start.slots)
        # Once its members have been read:
        self.remarks: list[str] = []  # its free text, which might speak of other clusters
        self.erased: set[str] = set()

    def members(self) -> Iterator[tuple[str, Iterable[bytes]]]:
        """Each must be read before the next."""
        paths = format.paths(self._cluster.uid)
        yield paths.start, [_ENCODER.encode(self._start) + b"\n"]
        yield paths.chain, self._entries()
        yield paths.documents, self._documents()

    def holds(self, key: str) -> bool:
        return key in self._used and key not in self.erased

    def _starting(self, start: int) -> Start:
        db, cluster = self._db, self._cluster
        needed = snapshots.first_needed(db, cluster.id, start)
        first = snapshots.numbered(db, cluster.id, needed or cluster.first)
        if first is None or first.number == 1:
            return Start(0, chain.BEFORE_FIRST.hex(), 0, False, [])
        values = {"cluster": cluster.id, "seq": first.seq - 1, "first": first.number}
        before = db.execute("SELECT lower(hex(hash)) FROM chain WHERE cluster = :cluster AND seq = :seq", values)
        previous = self._base.previous if self._base and first.number == cluster.first else before.fetchone()[0]
        slots, findings, waivers = (
            db.execute(query, values).fetchall() if first.seq <= self._last else []  # else all of it was pruned
            for query in (_SLOTS, _FINDINGS, _WAIVERS)
        )
        events = [event for at, event in self._scope.events if at <= first.at]
        return Start(
            first.seq - 1,
            previous,
            first.number - 1,
            needed is None,
            slots,
            [StandingFinding(*row) for row in findings],
            [StandingWaiver(*row) for row in waivers],
            identity_after(events),
            is_retired_after(events),
        )

    def _entries(self) -> Iterator[bytes]:
        query = "SELECT * FROM chain WHERE cluster = ? AND seq > ? AND seq <= ? ORDER BY seq"
        cursor = self._db.execute(query, (self._cluster.id, self._start.seq, self._last))
        while rows := cursor.fetchmany(_ROWS_AT_ONCE):
            for row in rows:
                if row[2] != "snapshot" or '"set"' in row[6]:
                    self._note(Link._make(row[:-1]))
            yield _ENCODER.encode_lines(
                Entry(seq, kind, at, snapshot, root and root.hex(), Raw(payload.encode()), own.hex())
                for _, seq, kind, at, snapshot, root, payload, own in rows
            )

    def _note(self, link: Link) -> None:
        payload = link.decoded()
        self._used.update(dict.fromkeys(uses.by_entry(payload), link.seq))
        if isinstance(payload, Redaction):
            self.remarks.append(payload.reason)
        elif isinstance(payload, WaiverEvent):
            self._waivers.add(payload.document)
        elif isinstance(payload, SnapshotTaken):
            self._reads |= _coverage_in(payload.set)

    def _documents(self) -> Iterator[bytes]:
        erasures, hashes = self._erasures(), sorted(self._used)
        for start in range(0, len(hashes), _ROWS_AT_ONCE // 10):
            some = hashes[start : start + _ROWS_AT_ONCE // 10]
            yield _ENCODER.encode_lines(self._stored(item, erasures.get(item)) for item in some)

    def _erasures(self) -> dict[str, Erasure]:
        """By this cluster's own chain. A body that another cluster has since recorded again stays out."""
        carried = {row[0]: row[2] for row in self._base.carried} if self._base else {}
        rows = self._db.execute(
            """SELECT lower(hex(r.hash)), r.seq, c.at FROM redactions r LEFT JOIN chain c USING (cluster, seq)
            WHERE r.cluster = ? ORDER BY r.seq DESC""",
            (self._cluster.id,),
        )
        return {
            key: Erasure(seq, carried.get(seq, at))
            for key, seq, at in rows
            if key in self._used and (seq > self._used[key] or not self._body(key))
        }

    def _body(self, key: str) -> bytes | None:
        query = "SELECT CAST(body AS BLOB) FROM documents WHERE hash = ?"
        row = self._db.execute(query, (bytes.fromhex(key),)).fetchone()
        return row[0] if row else None

    def _stored(self, key: str, erasure: Erasure | None) -> Stored:
        if erasure:
            self.erased.add(key)
            return Stored(key, redacted=erasure)
        body = self._body(key)
        if body is None or digest(body).hex() != key:
            raise damaged(self._cluster, "a document does not match its hash")
        if key in self._waivers:
            self.remarks.append(" ".join(map(str, msgspec.json.decode(body).values())))
        elif key in self._reads:
            self.remarks.append(msgspec.json.decode(body, type=Coverage).detail)
        return Stored(key, Raw(body))


def _coverage_in(slots: Iterable[tuple[str, str, str, str, str]]) -> set[str]:
    return {slot[4] for slot in slots if slot[1] == "coverage" and slot[2] == META}


def damaged(cluster: ClusterRow, problem: str) -> DamagedError:
    return DamagedError(
        f"{cluster.name}: the record fails verification ({problem}), so nothing was signed. Run `cprec verify`."
    )
