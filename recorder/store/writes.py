"""The writes that audit logs showed, and how far each log has been read."""

import sqlite3
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from recorder.store import documents, remnants, writer
from recorder.store.chain import WritesLogged
from schemas.audit import Write
from schemas.records import Json, component_of
from schemas.state import canonical, digest

_SELECT = f"""
    SELECT {documents.body_or_outline("d")}, w.source, w.subject
    FROM writes w INDEXED BY {{index}} JOIN documents d ON d.id = w.document
    WHERE w.cluster = ? AND w.at BETWEEN ? AND ? {{more}} ORDER BY w.at, w.document
"""
_BY_TIME = _SELECT.format(index="writes_by_time", more="")
_BY_SUBJECT = _SELECT.format(index="writes_by_subject", more="AND w.subject = ?")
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


def to_subject(
    db: sqlite3.Connection, cluster_id: int, subject: str, start_ms: int, end_ms: int
) -> Iterator[tuple[Write, str]]:
    """Likewise, of exactly that subject."""
    for body, source, _ in db.execute(_BY_SUBJECT, (cluster_id, start_ms, end_ms, subject)):
        yield documents.decode(body, Write), source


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
    rows = db.execute("SELECT source, body FROM cursors WHERE cluster = ?", (cluster_id,))
    return {source: documents.decode(body, object) for source, body in rows}


def set_cursor(db: sqlite3.Connection, cluster_id: int, source: str, cursor: Json) -> None:
    db.execute("INSERT OR REPLACE INTO cursors VALUES (?, ?, ?)", (cluster_id, source, canonical(cursor).decode()))
