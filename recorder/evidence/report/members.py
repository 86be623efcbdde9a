"""The report's files."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from recorder.controls.loading import controls_for
from recorder.evidence.report.gather import gather
from recorder.evidence.report.oscal import oscal
from recorder.evidence.report.page import page
from recorder.evidence.report.tables import tables
from recorder.setup import Setup
from recorder.store.clusters import ClusterRow


def members(
    db: sqlite3.Connection, clusters: Sequence[ClusterRow], start_ms: int, end_ms: int, setup: Setup
) -> Iterator[tuple[str, Iterable[bytes]]]:
    """Each one's name in the zip, and its content in chunks."""
    report = gather(db, clusters, start_ms, end_ms, controls_for(setup))
    yield "report.html", [page(report)]
    yield "report.json", [msgspec.json.encode(report), b"\n"]
    yield from tables(report)
    yield "oscal.json", [oscal(report), b"\n"]
