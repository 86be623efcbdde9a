"""The times in a period at which the recorder did not look, or could not see."""

import sqlite3
from collections.abc import Collection
from typing import NamedTuple

from recorder.gaps import GAP
from recorder.store import snapshots, spans
from recorder.store.spans import Choice
from schemas.state import Coverage


class BlindSpot(NamedTuple):
    coverage: Coverage  # of a gap, its note
    first: int  # the first snapshot that lacked the source, or the one that ended the gap
    start: int
    end: int | None  # None: it lasts beyond the period

    @property
    def is_gap(self) -> bool:
        return self.coverage.source == GAP


def blind_spots(
    db: sqlite3.Connection, cluster: int, first: int, last: int, sources: Collection[str] | None = None
) -> list[BlindSpot]:
    """Gaps, and unbroken runs in which a source was incomplete. One that only followed from another is left out."""

    def time(number: int, started: bool = False) -> int:
        found = snapshots.numbered(db, cluster, number)
        return (found.started if started else found.at) if found else 0

    choices = [Choice("coverage")] if sources is None else [Choice("coverage", "", name) for name in {GAP, *sources}]
    spots, runs = [], list[tuple[Coverage, int, int | None]]()
    for span in sorted(spans.chosen(db, cluster, first, last, choices), key=lambda span: (span.slot, span.since)):
        coverage = spans.content(db, span.document, Coverage)
        if coverage.source == GAP and span.since > first:
            spots.append(BlindSpot(coverage, span.since, time(span.since - 1), time(span.since, started=True)))
        elif not coverage.complete and not coverage.cause:
            if runs and runs[-1][0].source == coverage.source and runs[-1][2] == span.since:
                runs[-1] = (*runs[-1][:2], span.until)
            else:
                runs.append((coverage, max(span.since, first), span.until))
    for coverage, since, until in runs:
        spots.append(BlindSpot(coverage, since, time(since), time(until) if until and until <= last else None))
    return sorted(spots, key=lambda spot: (spot.first, spot.coverage.source))
