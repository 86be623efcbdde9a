"""The report's files."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence

from recorder.setup import Setup
from recorder.store.clusters import ClusterRow
from schemas.state import canonical


def members(
    db: sqlite3.Connection, clusters: Sequence[ClusterRow], start_ms: int, end_ms: int, setup: Setup
) -> Iterator[tuple[str, Iterable[bytes]]]:
    """Each one's name in the zip, and its content in chunks."""
    yield "report.json", [canonical({"clusters": [row.name for row in clusters], "from": start_ms, "to": end_ms})]
