"""The writes that audit logs showed, and how far each log has been read."""

import sqlite3
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from recorder.store import documents, remnants, writer
from recorder.store.chain import WritesLogged
from recorder.store.clusters import ClusterRow
from schemas.audit import Write
from schemas.records import Json, component_of
from schemas.state import canonical, digest

_BODY = documents.body_or_outline("d")
_WRITES = "writes w INDEXED BY writes_by_time JOIN documents d ON d.id = w.document"
_PERIOD = "w.cluster = ? AND w.at BETWEEN ? AND ?"
_BY_TIME = f"SELECT {_BODY}, w.source, w.subject FROM {_WRITES} WHERE {_PERIOD} ORDER BY w.at, w.document"
_TOUCHING = f"""
    SELECT {_BODY}, w.source, (SELECT snapshot FROM chain WHERE cluster = w.cluster AND seq = w.since)
    FROM {_WRITES} WHERE {_PERIOD} AND (w.subject = ? OR w.subject GLOB '*[*]') ORDER BY w.at, w.document
"""
_KNOWN = "SELECT 1 FROM writes WHERE cluster = ? AND document = (SELECT id FROM documents WHERE hash = ?)"


def between(
    db: sqlite3.Connection, cluster_id: int, start_ms: int, end_ms: int, subject_glob: str | None = None
) -> Iterator[tuple[Write, str]]:
    """Each write from one time to the other, both included, with its source, oldest first.

    A bare kind stands for its subjects. A write whose subject ends in `*` counts for every subject that it may be.
    """
    for body, source, subject in db.execute(_BY_TIME, (cluster_id, start_ms, end_ms)):
        if (
            subject_glob in (None, subject, component_of(subject))
            or fnmatchcase(subject, subject_glob)
            or (subject.endswith("*") and subject_glob.startswith(subject[:-1]))
        ):
            yield documents.decode(body, Write), source


def touching(
    db: sqlite3.Connection, cluster_id: int, subject: str, start_ms: int, end_ms: int
) -> Iterator[tuple[Write, str, int]]:
    """Likewise, those that may be to one subject, each also with the snapshot that found it."""
    for body, source, snapshot in db.execute(_TOUCHING, (cluster_id, start_ms, end_ms, subject)):
        if (write := documents.decode(body, Write)).may_be(subject):
            yield write, source, snapshot


def any_kept(db: sqlite3.Connection, cluster_id: int) -> bool:
    return db.execute("SELECT 1 FROM writes WHERE cluster = ? LIMIT 1", (cluster_id,)).fetchone() is not None


def watched_since(db: sqlite3.Connection, cluster: ClusterRow) -> int:
    """When the cluster that now has the name was first recorded or, if that is pruned, where the record starts."""
    if cluster.epoch > 1:  # a redaction starts an epoch too, but of the same cluster
        query = """SELECT at FROM chain WHERE cluster = ? AND type = 'cluster'
            AND json_extract(payload, '$.action') = 'confirm' ORDER BY seq DESC LIMIT 1"""
        if confirmed := db.execute(query, (cluster.id,)).fetchone():
            return int(confirmed[0])
    return int(db.execute("SELECT at FROM chain WHERE cluster = ? ORDER BY seq LIMIT 1", (cluster.id,)).fetchone()[0])


def unknown(db: sqlite3.Connection, cluster_id: int, writes: Iterable[Write]) -> list[Write]:
    """Those that are not recorded yet. All of a write counts, since a client can choose its audit ID."""
    pruned = remnants.get(db, cluster_id, "written") or -1
    return [
        write
        for write in dict.fromkeys(writes)
        if write.at > pruned and not db.execute(_KNOWN, (cluster_id, digest(canonical(write)))).fetchone()
    ]


def add(db: sqlite3.Connection, cluster_id: int, at: int, source: str, writes: Iterable[Write]) -> None:
    """The caller holds the cluster's lock and a transaction. Nothing is entered when none is new."""
    if hashes := tuple(documents.put(db, write).hex() for write in unknown(db, cluster_id, writes)):
        writer.append(db, cluster_id, at, WritesLogged(source, hashes))


def cursors(db: sqlite3.Connection, cluster_id: int) -> dict[str, Json]:
    """An altered one could pass over writes, so it is left out, and its log is read again."""
    rows = db.execute("SELECT * FROM cursors WHERE cluster = ?", (cluster_id,))
    return {row[1]: documents.decode(row[2], object) for row in rows if _cursor_hash(*row[:3]) == row[3]}


def set_cursor(db: sqlite3.Connection, cluster_id: int, source: str, cursor: Json) -> None:
    row = (cluster_id, source, canonical(cursor).decode())
    db.execute("INSERT OR REPLACE INTO cursors VALUES (?, ?, ?, ?)", (*row, _cursor_hash(*row)))


def altered_cursors(db: sqlite3.Connection) -> list[tuple[int, str]]:
    """Each one's cluster and source."""
    return [row[:2] for row in db.execute("SELECT * FROM cursors") if _cursor_hash(*row[:3]) != row[3]]


def _cursor_hash(cluster_id: int, source: str, body: str) -> bytes:
    return digest(f"{cluster_id} {source}\n{body}".encode())
