"""How much of the period was seen, and what was not."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from recorder.evidence.report import model
from recorder.evidence.report.scope import Scope
from recorder.forensics.blindspots import blind_spots
from recorder.gaps import GAP
from recorder.schedule import Schedule
from recorder.store import spans
from recorder.store.spans import Span
from recorder.unchecked import unchecked
from schemas import times
from schemas.records import Outcome
from schemas.state import META, Coverage, Slot

_TIMES = """SELECT at FROM chain INDEXED BY chain_by_number
    WHERE cluster = ? AND type = 'snapshot' AND snapshot BETWEEN ? AND ? ORDER BY snapshot"""
_ERASED = f"""
    SELECT DISTINCT s.source, v.since, v.until FROM redactions r JOIN documents d ON d.hash = r.hash
    JOIN versions v ON v.document = d.id AND v.cluster = r.cluster JOIN slots s ON s.id = v.slot
    WHERE r.cluster = :cluster AND d.body IS NULL AND s.view != '{META}'
    AND v.since <= :last AND coalesce(v.until > :first, true)
"""
_DETAILS: dict[model.Lapse, str] = {
    "before-first": "This is before the cluster's first snapshot.",
    "pruned": "The history of this time was pruned.",
    "gap": "Snapshots were due, and none was taken. A change that was undone in this time went unseen.",
    "retired": "The cluster was retired from recording. The record cannot show that it was shut down.",
    "after-last": "This is after the cluster's last snapshot.",
    "redacted": "Some of what it saw was redacted, and is unknown.",
}


class _Hole(NamedTuple):
    start: int
    end: int
    kind: model.Lapse
    source: str = ""
    detail: str = ""


def snapshot_times(scope: Scope) -> list[int]:
    """Of those that the period rests on, which can include one before it and one after."""
    if scope.period is None:
        return []
    numbers = scope.period.first.number, scope.period.last.number
    return [at for (at,) in scope.db.execute(_TIMES, (scope.cluster.id, *numbers))]


def coverage(scope: Scope, taken: list[int]) -> model.Coverage:
    holes = sorted(_within(scope, _holes(scope)))
    unrecorded, lacking = _length(hole for hole in holes if not hole.source), _length(holes)
    schedules = [Schedule(config.get("interval"), config.get("cron")) for _, config in scope.configs]
    read = [(span, spans.content(scope.db, span.document, Coverage)) for span in scope.own("coverage")]
    standing = [item for span, item in read if scope.last and (span.until is None or span.until > scope.last.number)]
    blind_to = unchecked(scope.config, standing, {"unmanaged": 0}, all(schedules)) if scope.config else ()
    # The wait for the first snapshot after the period counts only up to the end.
    intervals = (min(later, scope.end) - earlier for earlier, later in pairwise(taken))
    return model.Coverage(
        snapshots=sum(scope.start <= at <= scope.end for at in taken),
        schedule=", then ".join(dict.fromkeys(map(str, schedules))) if schedules and all(schedules) else None,
        longest_interval=max(intervals, default=None),
        complete=scope.end - scope.start - lacking,
        partial=lacking - unrecorded,
        unrecorded=unrecorded,
        uncovered=[
            model.Uncovered(kind, times.iso(start), times.iso(end), end - start, source or None, said or _DETAILS[kind])
            for start, end, kind, source, said in holes
        ],
        sources=_sources(scope, read),
        unchecked=[item.detail for item in blind_to],
    )


def _holes(scope: Scope) -> Iterator[_Hole]:
    cluster, period = scope.cluster, scope.period
    begun = period.first.at if period else scope.end
    created = min(scope.events[0][0], begun) if scope.events and cluster.first > 1 else begun
    yield _Hole(scope.start, created, "before-first")
    yield _Hole(created, begun, "pruned")
    if period is None:
        return
    retirements = list(_retirements(scope))
    yield from retirements
    # What follows a retirement is put down to that alone.
    yield _Hole(period.last.at, _cut_short(period.last.at, scope.end, retirements), "after-last")
    for spot in blind_spots(scope.db, cluster.id, period.first.number, period.last.number):
        end = period.last.at if spot.end is None else spot.end
        if spot.is_gap:
            yield _Hole(spot.start, _cut_short(spot.start, end, retirements), "gap")
            yield from (_Hole(item.end, end, "gap") for item in retirements if spot.start <= item.start < end)
        else:
            detail = f"{spot.coverage.outcome.capitalize()}: {spot.coverage.detail}"
            yield _Hole(spot.start, end, "blind", spot.coverage.source, detail)
    values = {"cluster": cluster.id, "first": period.first.number, "last": period.last.number}
    for source, since, until in scope.db.execute(_ERASED, values):
        yield _Hole(*scope.lasted(Span(Slot(source, "", "", ""), since, until, 0, b"", True)), "redacted", source)


def _retirements(scope: Scope) -> Iterator[_Hole]:
    moves = [(at, event.action) for at, event in scope.events if event.action in ("retire", "resume")]
    for (at, action), (until, _) in pairwise([*moves, (scope.end, "resume")]):
        if action == "retire":
            yield _Hole(at, until, "retired")


def _cut_short(start: int, end: int, retirements: list[_Hole]) -> int:
    return min([end, *(item.start for item in retirements if item.start >= start)])


def _within(scope: Scope, holes: Iterable[_Hole]) -> set[_Hole]:
    clipped = (hole._replace(start=max(hole.start, scope.start), end=min(hole.end, scope.end)) for hole in holes)
    # A last snapshot that failed has lasted no time yet, and must be told all the same.
    return {hole for hole in clipped if hole.start < hole.end or (hole.kind == "blind" and hole.start == hole.end)}


def _length(holes: Iterable[_Hole]) -> int:
    """Of their union. They are in order."""
    total, reached = 0, 0
    for hole in holes:
        total += max(hole.end - max(hole.start, reached), 0)
        reached = max(reached, hole.end)
    return total


def _sources(scope: Scope, read: list[tuple[Span, Coverage]]) -> list[model.Source]:
    spent: dict[str, Counter[Outcome]] = {}
    details: dict[str, str] = {}
    for span, item in read:
        start, end = scope.lasted(span)
        if item.source != GAP and start <= end:
            spent.setdefault(item.source, Counter())[item.outcome] += end - start
            details[item.source] = item.detail or details.get(item.source, "")
    return [model.Source(name, dict(sorted(spent[name].items())), details[name]) for name in sorted(spent)]
