"""The clusters in a database."""

import sqlite3
from typing import NamedTuple

from schemas.errors import CprecError, suggestion


class ClusterRow(NamedTuple):
    id: int
    uid: str
    name: str
    seed: str  # the first name, which finding ids go on using after a rename
    identity: str | None
    refused: str | None  # the identity of another cluster that answered under this name
    epoch: int  # the first snapshot of the cluster that has the present identity
    retired: bool
    head: int
    first: int  # the first snapshot that has not been pruned

    @property
    def state(self) -> str:
        return "retired" if self.retired else "unconfirmed" if self.refused else "active"


def every(db: sqlite3.Connection) -> list[ClusterRow]:
    return [ClusterRow(*row) for row in db.execute("SELECT * FROM cluster_index ORDER BY name")]


def find(db: sqlite3.Connection, name: str) -> ClusterRow | None:
    row = db.execute("SELECT * FROM cluster_index WHERE name = ?", (name,)).fetchone()
    return ClusterRow(*row) if row else None


def named(db: sqlite3.Connection, name: str) -> ClusterRow:
    if cluster := find(db, name):
        return cluster
    hint = suggestion(name, (cluster.name for cluster in every(db))) or " `cprec cluster list` names those that are."
    raise CprecError(f"no cluster called {name!r} is recorded in this database.{hint}")
