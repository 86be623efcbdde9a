"""Finding snapshots by number, time or tag."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from recorder.store.clusters import ClusterRow

_SELECT = """
    SELECT snapshot, seq, at, at - json_extract(payload, '$.took'), json_extract(payload, '$.tag')
    FROM chain INDEXED BY {index} WHERE cluster = ? AND type = 'snapshot'
"""
_BY_NUMBER = _SELECT.format(index="chain_by_number")
_BY_TIME = _SELECT.format(index="chain_by_time")
_LANDMARK = "SELECT snapshot, seq, at, started, tag FROM landmarks WHERE cluster = ? AND snapshot = ?"


class Snapshot(NamedTuple):
    number: int
    seq: int
    at: int  # when its reads had ended
    started: int
    tag: str | None


def latest(db: sqlite3.Connection, cluster: int) -> Snapshot | None:
    return _one(db, f"{_BY_NUMBER} ORDER BY snapshot DESC LIMIT 1", cluster)


def last_root(db: sqlite3.Connection, cluster: int) -> bytes | None:
    last = latest(db, cluster)
    row = last and db.execute("SELECT root FROM chain WHERE cluster = ? AND seq = ?", (cluster, last.seq)).fetchone()
    return row[0] if row else None


def numbered(db: sqlite3.Connection, cluster: int, number: int) -> Snapshot | None:
    """A pruned one too, if the rest of the record names it. Then only its times are known."""
    return _one(db, f"{_BY_NUMBER} AND snapshot = ?", cluster, number) or _one(db, _LANDMARK, cluster, number)


def with_next(db: sqlite3.Connection, cluster: int, number: int) -> list[Snapshot]:
    """That one and the one after it, as far as they are kept."""
    rows = db.execute(f"{_BY_NUMBER} AND snapshot BETWEEN ? AND ?", (cluster, number, number + 1))
    return list(map(Snapshot._make, rows))


def in_force(db: sqlite3.Connection, cluster: int, at: int) -> Snapshot | None:
    """The last one taken by that time. Order comes from the numbers, since clocks step backwards."""
    last = latest(db, cluster)
    if last is None or last.at <= at:
        return last
    return _one(db, f"{_BY_TIME} AND at <= ? ORDER BY at DESC, seq DESC LIMIT 1", cluster, at)


def clock_stepped(db: sqlite3.Connection, cluster: int, found: Snapshot, at: int) -> Snapshot | None:
    """The next one by the clock, if that is not the next by number. Then the clock showed that time twice."""
    following = _one(db, f"{_BY_TIME} AND at > ? ORDER BY at, seq LIMIT 1", cluster, at)
    return following if following and following.number != found.number + 1 else None


def recreations(db: sqlite3.Connection, cluster: ClusterRow, first: int, last: int) -> list[int]:
    """Each first snapshot of another cluster under the name, after the one snapshot and up to the other."""
    if cluster.epoch <= first:
        return []
    start, end = (numbered(db, cluster.id, number) for number in (first, last))
    rows = db.execute(
        """SELECT DISTINCT snapshot + 1 FROM chain WHERE cluster = ? AND seq BETWEEN ? AND ? AND type = 'cluster'
        AND json_extract(payload, '$.action') = 'confirm' ORDER BY 1""",
        (cluster.id, start.seq if start else 0, end.seq if end else 2**62),
    )
    return [number for (number,) in rows]


def is_unchanged(db: sqlite3.Connection, cluster: int, snapshot: Snapshot) -> bool:
    """Whether it has the very state of the one before it."""
    query = """SELECT coalesce(json_extract(payload, '$.set'), json_extract(payload, '$.drop')) IS NULL
        FROM chain WHERE cluster = ? AND seq = ?"""
    return bool(db.execute(query, (cluster, snapshot.seq)).fetchone()[0])


def first_needed(db: sqlite3.Connection, cluster: int, at: int) -> int | None:
    """The earliest snapshot that this instant or a later one may rest on, however the clock has stepped."""
    found = _one(db, f"{_BY_TIME} AND at <= ? ORDER BY at DESC, seq DESC LIMIT 1", cluster, at)
    if found is None:
        return None
    (number,) = db.execute(
        """SELECT min(snapshot) FROM chain INDEXED BY chain_by_time
        WHERE cluster = ? AND type = 'snapshot' AND at > ?""",
        (cluster, at),
    ).fetchone()
    return min(found.number, number or found.number)


def times_backwards(db: sqlite3.Connection, cluster: int) -> Iterator[tuple[int, int]]:
    """Each snapshot's number and time, from the last one back."""
    query = "SELECT snapshot, at FROM chain WHERE cluster = ? AND type = 'snapshot' ORDER BY seq DESC"
    return db.execute(query, (cluster,))


def tags(db: sqlite3.Connection, cluster: int) -> dict[str, int]:
    """Each tag, and the latest snapshot that has it."""
    return dict(db.execute("SELECT tag, max(snapshot) FROM tags WHERE cluster = ? GROUP BY tag", (cluster,)))


def last_entry(db: sqlite3.Connection, cluster: int, snapshot: Snapshot, at: int) -> int:
    """The last chain entry that was made by that time, from this snapshot up to the next one. Upkeep is left out."""
    following = numbered(db, cluster, snapshot.number + 1)
    (seq,) = db.execute(
        """SELECT max(seq) FROM chain WHERE cluster = ? AND seq >= ? AND seq < ? AND at <= ?
        AND type NOT IN ('prune', 'redaction')""",
        (cluster, snapshot.seq, following.seq if following else 2**62, max(at, snapshot.at)),
    ).fetchone()
    return int(seq)


def _one(db: sqlite3.Connection, query: str, *parameters: int) -> Snapshot | None:
    row = db.execute(query, parameters).fetchone()
    return Snapshot(*row) if row else None
