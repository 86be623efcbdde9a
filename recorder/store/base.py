"""The base of a pruned chain: what stands in for its removed entries. This is the stored format."""

import sqlite3
from collections.abc import Iterable, Sequence

from msgspec import Struct

from recorder.store import documents, indexes
from recorder.store.chain import Hash, Link
from recorder.store.documents import hash_of

Carried = tuple[int, str, int, int, str]  # a whole entry: seq, type, at, snapshot and payload


class Base(Struct, frozen=True):
    through: int  # the last entry that was removed
    previous: Hash  # its hash
    first: int  # the snapshot with which the chain goes on
    carried: Sequence[Carried]
    # Index rows as they stood after entry `through`, with documents by their hashes.
    versions: Sequence[tuple[str, str, str, str, int, int | None, str]]
    findings: Sequence[tuple[str, int, int, str, int, int, str | None, str, str | None]]
    waivers: Sequence[tuple[str, int, str]]
    remnants: Sequence[tuple[str, str, int]]
    landmarks: Sequence[tuple[int, int, int, int, str | None]]


_ROWS = {
    "versions": f"""SELECT source, subject, view, part, since, iif(until <= :first, until, NULL),
        {hash_of("v.document")} FROM versions v JOIN slots s ON s.id = v.slot
        WHERE v.cluster = :cluster AND since < :first""",
    "findings": f"""SELECT id, since, episode, state, first_seen, changed, note, {hash_of("f.document")},
        {hash_of("f.waiver")} FROM finding_versions f WHERE cluster = :cluster AND since <= :through""",
    "waivers": f"""SELECT {hash_of("w.document")}, since, state
        FROM waiver_versions w WHERE cluster = :cluster AND since <= :through""",
    "remnants": "SELECT kind, key, number FROM remnants WHERE cluster = :cluster",
    "landmarks": "SELECT snapshot, seq, at, started, tag FROM landmarks WHERE cluster = :cluster",
}


def stored(db: sqlite3.Connection, cluster: int) -> str | None:
    row = db.execute("SELECT body FROM bases WHERE cluster = ?", (cluster,)).fetchone()
    return row[0] if row else None


def load(db: sqlite3.Connection, cluster: int) -> Base | None:
    body = stored(db, cluster)
    return None if body is None else documents.decode(body, Base)


def carried(db: sqlite3.Connection, cluster: int) -> Sequence[Carried]:
    found = load(db, cluster)
    return found.carried if found else ()


def of_indexes(
    db: sqlite3.Connection,
    cluster: int,
    through: int,
    previous: bytes,
    first: int,
    carried: Sequence[Carried],
) -> Base:
    """From indexes that have been pruned: each of their rows from before the cut is one that must stay."""
    values = {"cluster": cluster, "through": through, "first": first}
    rows = {name: db.execute(query, values).fetchall() for name, query in _ROWS.items()}
    return Base(through, previous.hex(), first, carried, **rows)


def restore(db: sqlite3.Connection, cluster: int, base: Base) -> None:
    """Fill empty indexes, so that the rest of the chain can be replayed on them."""

    def document(content_hash: str | None) -> int | None:
        return indexes.document_id(db, content_hash) if content_hash else None

    for seq, kind, at, snapshot, payload in base.carried:
        link = Link(cluster, seq, kind, at, snapshot, None, payload)
        indexes.apply(db, link, link.decoded())
    add_keepsakes(db, cluster, base.first, base.remnants, base.landmarks)
    slots = [(cluster, *row[:4]) for row in base.versions]
    db.executemany("INSERT OR IGNORE INTO slots (cluster, source, subject, view, part) VALUES (?, ?, ?, ?, ?)", slots)
    db.executemany(
        """INSERT INTO versions SELECT id, ?, ?, cluster, ? FROM slots
        WHERE cluster = ? AND source = ? AND subject = ? AND view = ? AND part = ?""",
        [(*row[4:6], document(row[6]), *slot) for row, slot in zip(base.versions, slots, strict=True)],
    )
    db.executemany(
        "INSERT INTO finding_versions VALUES (?, ?, ?, NULL, ?, ?, ?, ?, ?, ?, ?, NULL)",
        [(cluster, *row[:7], document(row[7]), document(row[8])) for row in base.findings],
    )
    db.executemany(
        "INSERT INTO waiver_versions VALUES (?, ?, ?, NULL, ?)",
        [(cluster, document(content_hash), since, state) for content_hash, since, state in base.waivers],
    )


def add_keepsakes(
    db: sqlite3.Connection,
    cluster: int,
    first: int,
    remnants: Iterable[Iterable[object]],
    landmarks: Iterable[Iterable[object]],
) -> None:
    db.execute("UPDATE cluster_index SET first = ? WHERE id = ?", (first, cluster))
    db.executemany("INSERT INTO remnants VALUES (?, ?, ?, ?)", [(cluster, *row) for row in remnants])
    db.executemany("INSERT INTO landmarks VALUES (?, ?, ?, ?, ?, ?)", [(cluster, *row) for row in landmarks])
