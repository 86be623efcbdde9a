"""What each chain entry does to the index tables. Recording and `verify` share it, so they cannot disagree.

So this is part of the stored format, down to the wording of a note: with other rows, older files would fail `verify`.
"""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from recorder.store.chain import (
    AckEvent,
    ClusterEvent,
    FindingEvent,
    Link,
    Payload,
    Redaction,
    SnapshotTaken,
    WaiverEvent,
    WritesLogged,
)
from recorder.store.documents import ROWS_AT_ONCE
from schemas.audit import Write

TABLES = (
    *("cluster_index", "slots", "versions", "tags", "finding_versions", "waiver_versions"),
    *("writes", "redactions", "remnants", "landmarks"),
)


class Reference(NamedTuple):
    """A column that holds a document's id. Pruning, redaction and `verify` know of no others."""

    table: str
    column: str
    counted_in: str  # what the row's `since` is: a snapshot's number or an entry's
    in_force: str  # the condition under which the row is about the present


_STANDING = "until IS NULL AND state IN ('open', 'waived')"
REFERENCES = {
    "state": Reference("versions", "document", "snapshot", "until IS NULL"),
    "finding": Reference("finding_versions", "document", "seq", _STANDING),
    "finding's waiver": Reference("finding_versions", "waiver", "seq", _STANDING),
    "acknowledgement": Reference("finding_versions", "reason", "seq", "false"),
    "waiver": Reference("waiver_versions", "document", "seq", "until IS NULL AND state != 'withdrawn'"),
    "write": Reference("writes", "document", "seq", "false"),
}
# The ids of the documents that `:cluster` has used.
USED = " UNION ".join(
    f"SELECT {item.column} FROM {item.table} WHERE cluster = :cluster" for item in REFERENCES.values()
)
# Of a row of `documents`.
UNUSED = " AND ".join(
    f"NOT EXISTS (SELECT 1 FROM main.{item.table} WHERE {item.column} = documents.id)" for item in REFERENCES.values()
)

_CLUSTER_STATEMENTS = {
    "create": "INSERT INTO cluster_index VALUES (:id, :uid, :name, :seed, NULL, NULL, 1, 0, 0, 1)",
    "pin": "UPDATE cluster_index SET identity = :identity, refused = NULL WHERE id = :id",
    "refuse": "UPDATE cluster_index SET refused = :identity WHERE id = :id",
    "confirm": "UPDATE cluster_index SET identity = :identity, refused = NULL, epoch = :next WHERE id = :id",
    "rename": "UPDATE cluster_index SET name = :name WHERE id = :id",
    "retire": "UPDATE cluster_index SET retired = 1 WHERE id = :id",
    "resume": "UPDATE cluster_index SET retired = 0 WHERE id = :id",
}
_SLOTS = """n CROSS JOIN slots s
    ON s.cluster = ?2 AND (s.source, s.subject, s.view, s.part) = (n.column1, n.column2, n.column3, n.column4)"""
_NEW_SLOTS = """INSERT OR IGNORE INTO slots (cluster, source, subject, view, part)
    SELECT ?2, column1, column2, column3, column4 FROM n"""
_ITS_DOCUMENT = "(SELECT id FROM documents WHERE hash = n.column5)"
_DOCUMENT = "(SELECT id FROM documents WHERE hash = ?)"
_WRITE = ("at", "subject", "verb", "actor", "acting_as", "operation", "address", "agent")
_LAST_EVENT = """
    SELECT since, first_seen, document FROM finding_versions
    WHERE cluster = ? AND id = ? AND episode = ? AND until IS NULL
"""


def apply(db: sqlite3.Connection, link: Link, payload: Payload) -> None:
    match payload:
        case ClusterEvent():
            values = {name: getattr(payload, name) for name in ("uid", "name", "seed", "identity")}
            values |= {"id": link.cluster, "next": link.snapshot + 1}
            db.execute(_CLUSTER_STATEMENTS[payload.action], values)
        case SnapshotTaken():
            _snapshot(db, link, payload)
        case FindingEvent():
            _finding(db, link, payload, payload.state, payload.note, document_id(db, payload.document))
        case WaiverEvent():
            _waiver(db, link, payload)
        case AckEvent():
            _finding(db, link, payload, "resolved", f"acknowledged by {payload.by}", None)
        case WritesLogged():
            _writes(db, link, payload)
        case Redaction():
            _redaction(db, link, payload)
    db.execute("UPDATE cluster_index SET head = ? WHERE id = ?", (link.seq, link.cluster))


def document_id(db: sqlite3.Connection, content_hash: str) -> int:
    (number,) = db.execute(f"SELECT {_DOCUMENT}", (bytes.fromhex(content_hash),)).fetchone()
    if number is None:
        raise sqlite3.IntegrityError(f"document {content_hash} is missing")
    return int(number)


def _waiver(db: sqlite3.Connection, link: Link, event: WaiverEvent) -> None:
    key = (link.cluster, document_id(db, event.document))
    db.execute(
        "UPDATE waiver_versions SET until = ? WHERE cluster = ? AND document = ? AND until IS NULL", (link.seq, *key)
    )
    db.execute("INSERT INTO waiver_versions VALUES (?, ?, ?, NULL, ?)", (*key, link.seq, event.state))


def _snapshot(db: sqlite3.Connection, link: Link, payload: SnapshotTaken) -> None:
    ended = [slot[:4] for slot in (*payload.set, *payload.drop)]
    begun = [(*item[:4], bytes.fromhex(item[4])) for item in payload.set]
    ending = f"UPDATE versions SET until = ?1 WHERE +until IS NULL AND slot IN (SELECT s.id FROM {_SLOTS})"
    _with_rows(db, link, ended, ending)
    _with_rows(db, link, begun, _NEW_SLOTS)
    _with_rows(db, link, begun, f"INSERT INTO versions SELECT s.id, ?1, NULL, ?2, {_ITS_DOCUMENT} FROM {_SLOTS}")
    if payload.tag:
        db.execute("INSERT INTO tags VALUES (?, ?, ?)", (link.cluster, payload.tag, link.snapshot))


def _with_rows(db: sqlite3.Connection, link: Link, rows: Sequence[Sequence[object]], statement: str) -> None:
    """Runs a statement in which ?1 is the snapshot, ?2 the cluster and `n` the rows, many of them at a time."""
    for start in range(0, len(rows), ROWS_AT_ONCE):
        some = rows[start : start + ROWS_AT_ONCE]
        values = ", ".join([f"({', '.join('?' * len(rows[0]))})"] * len(some))
        db.execute(
            f"WITH first_two AS (SELECT ?1, ?2), n AS (VALUES {values}) {statement}",
            [link.snapshot, link.cluster, *(column for row in some for column in row)],
        )


def _finding(
    db: sqlite3.Connection,
    link: Link,
    event: FindingEvent | AckEvent,
    state: str,
    note: str | None,
    document: int | None,
) -> None:
    key = (link.cluster, event.id)
    waiver = document_id(db, event.waiver) if isinstance(event, FindingEvent) and event.waiver else None
    reason = document_id(db, event.reason) if isinstance(event, AckEvent) else None
    since, first_seen, earlier = db.execute(_LAST_EVENT, (*key, event.episode)).fetchone() or (0, link.at, None)
    db.execute(
        "UPDATE finding_versions SET until = ? WHERE cluster = ? AND id = ? AND since = ?",
        (link.seq, *key, since),
    )
    db.execute(
        "INSERT INTO finding_versions VALUES (?, ?, ?, NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
        (*key, link.seq, event.episode, state, first_seen, link.at, note, document or earlier, waiver, reason),
    )


def _writes(db: sqlite3.Connection, link: Link, event: WritesLogged) -> None:
    for content_hash in event.writes:
        document = document_id(db, content_hash)
        (body,) = db.execute("SELECT body FROM documents WHERE id = ?", (document,)).fetchone()
        row = (document, link.cluster, link.seq, event.source, *_write_columns(body))
        db.execute(f"INSERT INTO writes VALUES ({', '.join('?' * len(row))})", row)


def _write_columns(body: str | None) -> list[object]:
    """An erased one's are blank until the replay comes to its redaction, which has its outline."""
    if body is None:
        return [""] * len(_WRITE)
    write = msgspec.json.decode(body, type=Write)
    return [getattr(write, name) for name in _WRITE]


def _redaction(db: sqlite3.Connection, link: Link, event: Redaction) -> None:
    db.executemany(
        "INSERT INTO redactions VALUES (?, ?, ?, ?, ?)",
        [(bytes.fromhex(key), link.cluster, link.seq, link.snapshot, text) for key, text in event.documents.items()],
    )
    its_row = f"cluster = ? AND document = {_DOCUMENT}"
    for content_hash, outline in event.documents.items():
        key = (link.cluster, bytes.fromhex(content_hash))
        if db.execute(f"SELECT 1 FROM writes WHERE {its_row}", key).fetchone():
            columns = ", ".join(f"{name} = ?" for name in _WRITE)
            db.execute(f"UPDATE writes SET {columns} WHERE {its_row}", (*_write_columns(outline), *key))
    if event.afresh:
        db.execute("UPDATE cluster_index SET epoch = ? WHERE id = ?", (link.snapshot + 1, link.cluster))
