"""The numbers that outlive a prune. Each is kept under a digest, so that a pruned name is really gone."""

import sqlite3
from typing import Literal

from schemas.state import canonical, digest

Kind = Literal[
    "away",  # the last snapshot that had a component, whose whole state is kept
    "gone",  # the last snapshot that had any other subject in a view
    "episode",  # a finding's last episode
    "tag",  # the last snapshot that had a tag
    "complete",  # the last complete snapshot
    "horizon",  # the latest time of a pruned snapshot
    "written",  # the latest time of a pruned write, up to which a log that is read again has nothing new
]


def key(*names: str) -> str:
    return digest(canonical(names)).hex()[:20]


def get(db: sqlite3.Connection, cluster: int, kind: Kind, *names: str) -> int | None:
    query = "SELECT number FROM remnants WHERE cluster = ? AND kind = ? AND key = ?"
    row = db.execute(query, (cluster, kind, key(*names))).fetchone()
    return row[0] if row else None


def absence(subject: str, view: str) -> Kind:
    """A component that returns is compared with what it was. Of an object, whose kind has a capital, only when."""
    return "away" if view == "running" and subject[:1].islower() else "gone"
