"""Version rows over a range of snapshots: which document each slot held, from when until when."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

from recorder.store import documents
from schemas.state import META, Slot

T = TypeVar("T")
_COLUMNS = "s.source, s.subject, s.view, s.part, v.since, v.until, d.id, d.hash, typeof(d.body) = 'null'"
_EVERY = f"""
    SELECT {_COLUMNS} FROM versions v JOIN slots s ON s.id = v.slot JOIN documents d ON d.id = v.document
    WHERE v.cluster = :cluster AND v.since <= :last AND v.until
"""
# Each slot's rows are one range of the primary key, however long the rest of its history is.
_CHOSEN = f"""
    SELECT {_COLUMNS} FROM slots s CROSS JOIN versions v ON v.slot = s.id JOIN documents d ON d.id = v.document
    WHERE s.cluster = :cluster AND s.subject BETWEEN :low AND :high
    AND (:part IS NULL OR s.part = :part) AND (:source IS NULL OR s.source = :source)
    AND v.since BETWEEN coalesce((SELECT max(since) FROM versions WHERE slot = s.id AND since <= :first), 0) AND :last
    AND (v.until IS NULL OR v.until > :first)
"""


class Span(NamedTuple):
    slot: Slot
    since: int
    until: int | None  # the first snapshot without it
    document: int
    hash: bytes
    erased: bool


class Choice(NamedTuple):
    """Some slots. A subject that ends in a slash stands for all that start so."""

    subject: str
    part: str | None = None
    source: str | None = None


def every(db: sqlite3.Connection, cluster: int, first: int, last: int) -> list[Span]:
    values = {"cluster": cluster, "first": first, "last": last}
    return list(_spans(db.execute(f"{_EVERY} IS NULL UNION ALL {_EVERY} > :first", values)))


def chosen(db: sqlite3.Connection, cluster: int, first: int, last: int, choices: Iterable[Choice]) -> list[Span]:
    found: list[Span] = []
    for subject, part, source in choices:
        high = subject + "\U0010ffff" if subject.endswith("/") else subject
        values = {"cluster": cluster, "first": first, "last": last, "part": part, "source": source}
        found += _spans(db.execute(_CHOSEN, values | {"low": subject, "high": high}))
    return found


def content(db: sqlite3.Connection, document: int, shape: type[T]) -> T:
    query = f"SELECT {documents.body_or_outline('d')} FROM documents d WHERE id = ?"
    return documents.decode(db.execute(query, (document,)).fetchone()[0], shape)


def subjects(db: sqlite3.Connection, cluster: int) -> Iterator[tuple[str, str]]:
    """Each subject that the record has at any time, with each of its views."""
    return db.execute("SELECT DISTINCT subject, view FROM slots WHERE cluster = ? AND view != ?", (cluster, META))


def holding(db: sqlite3.Connection, cluster: int, text: str) -> set[str]:
    """The subjects whose running documents now have that text, which is given in lower case, anywhere in them."""
    query = """SELECT s.subject FROM versions v JOIN slots s ON s.id = v.slot JOIN documents d ON d.id = v.document
        WHERE v.cluster = ? AND v.until IS NULL AND s.view = 'running' AND instr(lower(d.body), ?)"""
    return {subject for (subject,) in db.execute(query, (cluster, json.dumps(text, ensure_ascii=False)[1:-1]))}


def before_replacements(db: sqlite3.Connection, cluster: int, last: int, count: int) -> int | None:
    """The snapshot after which so many, up to `last`, replaced or dropped a document. None if no more ever did."""
    query = "SELECT DISTINCT until FROM versions WHERE cluster = ? AND until <= ? ORDER BY until DESC LIMIT 1 OFFSET ?"
    row = db.execute(query, (cluster, last, count)).fetchone()
    return row[0] if row else None


def _spans(rows: sqlite3.Cursor) -> Iterator[Span]:
    return (Span(Slot(*row[:4]), *row[4:]) for row in rows)
