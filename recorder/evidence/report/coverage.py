"""How much of the period was seen, and what was not."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from recorder.controls.watches import watches_over
from recorder.evidence.report import model
from recorder.evidence.report.scope import Scope
from recorder.gaps import GAP
from recorder.store import snapshots
from recorder.unchecked import unchecked
from schemas import times
from schemas.records import Outcome
from schemas.state import META
from schemas.wording import counted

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
    "gap": "No snapshot was taken for too long. A change that was undone in this time went unseen.",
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
    holes = sorted({hole for hole in _holes(scope) if hole.start < hole.end})
    unrecorded, lacking = _length(hole for hole in holes if not hole.source), _length(holes)
    schedules = [series.schedule for series in scope.schedules]
    last = scope.last.number if scope.last else 0
    standing = [item for span, item in scope.reads if span.since <= last < (span.until or last + 1)]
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
        sources=_sources(scope),
        unchecked=[item.detail for item in blind_to],
    )


def _holes(scope: Scope) -> Iterator[_Hole]:
    """By the same times as the controls, so that the two sections agree."""
    watches = watches_over(scope.db, scope.cluster, scope.start, scope.end)
    reached = scope.start
    for low, high in (*sorted((watch.times[0], watch.end) for watch in watches), (scope.end, scope.end)):
        if reached < low:
            yield from _silence(scope, reached, min(low, scope.end))
        reached = max(reached, high)
    for first, last, hole in _lapses(scope):
        for watch in watches:
            if first <= watch.last and last >= watch.first:
                low, high = watch.around(max(first, watch.first), min(last, watch.last))
                yield hole._replace(start=max(low, scope.start), end=min(high, scope.end))


def _silence(scope: Scope, start: int, end: int) -> Iterator[_Hole]:
    """A time without snapshots, in parts by cause."""
    cluster, latest = scope.cluster, snapshots.latest(scope.db, scope.cluster.id)
    begun = scope.time(cluster.first) if latest else end
    created = scope.events[0][0] if scope.events and cluster.first > 1 else begun
    moves = [(at, event.action) for at, event in scope.events if event.action in ("retire", "resume")]

    def cause(at: int) -> model.Lapse:
        if at < begun:
            return "before-first" if at < created else "pruned"
        if [action for moved, action in moves if moved <= at][-1:] == ["retire"]:
            return "retired"
        return "after-last" if latest and at > latest.at else "gap"

    cuts = sorted({start, end, *(at for at in (created, *(at for at, _ in moves)) if start < at < end)})
    for kind, parts in groupby(pairwise(cuts), key=lambda part: cause(part[0])):
        joined = list(parts)
        yield _Hole(joined[0][0], joined[-1][1], kind)


def _lapses(scope: Scope) -> Iterator[tuple[int, int, _Hole]]:
    """Each run of snapshots in which a source was not wholly known. One that only followed from another is left out."""
    if scope.period is None:
        return
    last = scope.period.last.number
    followers = Counter((span.since, item.cause) for span, item in scope.reads)
    runs: list[tuple[int, int, _Hole]] = []
    for span, item in sorted(scope.reads, key=lambda pair: (pair[0].slot, pair[0].since)):
        if item.complete or item.cause:
            continue
        until = (span.until or last + 1) - 1
        if runs and (runs[-1][1] + 1, runs[-1][2].source) == (span.since, item.source):
            runs[-1] = (runs[-1][0], until, runs[-1][2])
        else:
            others = followers[span.since, item.source]
            so = f" So {counted(others, 'other source')} could not be tried." if others else ""
            runs.append((span.since, until, _Hole(0, 0, "blind", item.source, f"({item.outcome}) {item.detail}{so}")))
    yield from runs
    values = {"cluster": scope.cluster.id, "first": scope.period.first.number, "last": last}
    for source, since, ended in scope.db.execute(_ERASED, values):
        yield since, (ended or last + 1) - 1, _Hole(0, 0, "redacted", source)


def _length(holes: Iterable[_Hole]) -> int:
    """Of their union. They are in order."""
    total, reached = 0, 0
    for hole in holes:
        total += max(hole.end - max(hole.start, reached), 0)
        reached = max(reached, hole.end)
    return total


def _sources(scope: Scope) -> list[model.Source]:
    spent: dict[str, Counter[Outcome]] = {}
    details: dict[str, str] = {}
    for span, item in scope.reads:
        start, end = scope.lasted(span)
        if item.source != GAP and start <= end:
            spent.setdefault(item.source, Counter())[item.outcome] += end - start
            details[item.source] = item.detail or details.get(item.source, "")
    return [model.Source(name, dict(sorted(spent[name].items())), details[name]) for name in sorted(spent)]
