"""The actor of a change."""

import sqlite3
from collections.abc import Sequence
from typing import Literal, NamedTuple

from recorder.compare.changes import Change
from recorder.store.clusters import ClusterRow

UNKNOWN = "unknown"


class Attribution(NamedTuple):
    actor: str = UNKNOWN
    confidence: Literal["certain", "likely", "tool-only", "none"] = "none"
    evidence: str | None = None  # a sentence
    at: int | None = None  # when it was done, if the evidence says


def attribute(db: sqlite3.Connection, cluster: ClusterRow, changes: Sequence[Change]) -> list[Attribution]:
    """One for each, from all the evidence that is recorded by now."""
    return [Attribution() for _ in changes]
