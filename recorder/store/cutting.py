"""Removing the start of a cluster's chain. The caller holds the cluster's lock and a transaction."""

import json
import sqlite3

from recorder.store import base, chain, indexes, keepsakes, writer
from recorder.store.chain import Prune
from recorder.store.clusters import ClusterRow
from recorder.store.snapshots import Snapshot
from schemas.state import canonical, digest

# The rows that go from each table. `first` is the boundary's snapshot, and `through` the entry before it.
_GOING = {
    "chain": "seq <= :through",
    "versions": """until <= :first
        AND NOT EXISTS (SELECT 1 FROM json_each(:states) WHERE value >= since AND value < until)""",
    "slots": "NOT EXISTS (SELECT 1 FROM versions WHERE slot = slots.id)",
    "tags": "snapshot < :first",
    "finding_versions": "since <= :through AND (until <= :through OR state NOT IN ('open', 'waived'))",
    "waiver_versions": "since <= :through AND (until <= :through OR state = 'withdrawn')",
    "writes": "since <= :through",
    "remnants": "true",
    "landmarks": "true",
}


def cut(db: sqlite3.Connection, cluster: ClusterRow, boundary: Snapshot, at: int, by: str) -> int:
    """Put a base in the place of all entries before that snapshot. Returns how many documents went."""
    through = boundary.seq - 1
    (previous,) = db.execute("SELECT hash FROM chain WHERE cluster = ? AND seq = ?", (cluster.id, through)).fetchone()
    kept, carried = keepsakes.chosen(db, cluster, boundary), _carried(db, cluster.id, through)
    values = {"cluster": cluster.id, "through": through, "first": boundary.number, "states": json.dumps(kept.states)}
    candidates = db.execute(indexes.USED, values).fetchall()
    for table, condition in _GOING.items():
        db.execute(f"DELETE FROM {table} WHERE cluster = :cluster AND {condition}", values)
    removed = db.executemany(f"DELETE FROM documents WHERE id = ? AND {indexes.UNUSED}", candidates).rowcount
    base.add_keepsakes(db, cluster.id, boundary.number, kept.remnants, kept.landmarks)
    body = canonical(base.of_indexes(db, cluster.id, through, previous, boundary.number, carried))
    db.execute("INSERT OR REPLACE INTO bases VALUES (?, ?)", (cluster.id, body.decode()))
    writer.append(db, cluster.id, at, Prune(through, boundary.number, digest(body).hex(), by))
    return removed


def _carried(db: sqlite3.Connection, cluster: int, through: int) -> list[base.Carried]:
    types = [name for name, kind in chain.TYPES.items() if kind.when_pruned == "carried"]
    rows = db.execute(
        """SELECT seq, type, at, snapshot, payload FROM chain
        WHERE cluster = ? AND seq <= ? AND type IN (SELECT value FROM json_each(?)) ORDER BY seq""",
        (cluster, through, json.dumps(types)),
    )
    return [*base.carried(db, cluster), *rows]
