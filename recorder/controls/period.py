"""Each control's results over a period, or at one snapshot."""

import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from recorder.controls.overlay import Layer, Seen, stretches, united
from recorder.controls.reach import ELSEWHERE
from recorder.controls.runs import Run, runs_of
from recorder.controls.verdicts import Verdict
from recorder.controls.waived import Cover, Covers
from recorder.controls.watches import Watch, silence, watches_over
from recorder.store.clusters import ClusterRow
from schemas.controls.model import Control, ControlPeriod, Stretch
from schemas.waivers import Acceptance


def over_period(
    db: sqlite3.Connection, cluster: ClusterRow, start_ms: int, end_ms: int, controls: Sequence[Control]
) -> list[ControlPeriod]:
    """From the start up to, but without, the end. The time between two snapshots gets the worse of their results."""
    end_ms = max(end_ms, start_ms + 1)  # in no time at all, nothing would be breached
    return _over(db, cluster, start_ms, end_ms, controls, watches_over(db, cluster, start_ms, end_ms))


def at_snapshot(
    db: sqlite3.Connection, cluster: ClusterRow, number: int, at: int, controls: Sequence[Control]
) -> list[ControlPeriod]:
    """What one snapshot saw, with the waivers of the instant `at`."""
    return _over(db, cluster, at, at + 1, controls, [Watch(number, [at], at + 1)])


def _over(
    db: sqlite3.Connection, cluster: ClusterRow, start: int, end: int, controls: Sequence[Control], watches: list[Watch]
) -> list[ControlPeriod]:
    layers: list[list[Layer]] = [[] for _ in controls]
    runs = runs_of(db, cluster.id, watches[0].first, watches[-1].last, controls) if watches else {}
    lasts = [watch.last for watch in watches]
    for verdicts, its_runs in runs.items():
        if seen := sorted(item for run in its_runs for item in _timed(run, watches, lasts, start, end)):
            times = united(seen)
            for position, verdict in verdicts:
                layers[position].append(Layer(verdict, seen, times))
    watched = united(sorted((max(watch.times[0], start), min(watch.end, end), "") for watch in watches))
    silences = [
        Layer(Verdict("unobserved", silence(db, cluster, low)), [(low, high, "")], [(low, high)], is_silence=True)
        for low, high in _outside(watched, start, end)
    ]
    covers = Covers(db, cluster.id)
    found = []
    alike: dict[tuple[object, ...], tuple[Stretch, ...]] = {}  # as when each control on files lacks the same nodes
    for control, own in zip(controls, layers, strict=True):
        if own and all(layer.verdict == ELSEWHERE for layer in own):  # looking would have made no difference
            found.append(ControlPeriod(control, (Stretch(start, end, ELSEWHERE.result, detail=ELSEWHERE.detail),)))
        elif control.manual:
            found.append(ControlPeriod(control, (Stretch(start, end, "manual", detail=control.manual),)))
        else:
            named = covers.naming(control)
            split = [part for layer in own for part in _by_waiver(layer, covers, named)]
            if any(layer.waiver for layer in split):
                found.append(ControlPeriod(control, stretches(split + silences)))
                continue
            if (key := tuple((layer.verdict, id(layer.seen)) for layer in own)) not in alike:
                alike[key] = stretches(own + silences)
            found.append(ControlPeriod(control, alike[key]))
    return found


def _timed(run: Run, watches: list[Watch], lasts: list[int], start: int, end: int) -> Iterator[Seen]:
    index = bisect_left(lasts, run.first)
    while index < len(watches) and watches[index].first <= run.last:
        low, high = watches[index].around(run.first, run.last)
        if low < end and high > start:
            yield max(low, start), min(high, end), run.subject
        index += 1


def _outside(times: Iterable[tuple[int, int]], start: int, end: int) -> Iterator[tuple[int, int]]:
    for low, high in (*times, (end, end)):
        if start < low:
            yield start, low
        start = max(start, high)


def _by_waiver(layer: Layer, covers: Covers, named: list[Cover]) -> list[Layer]:
    verdict = layer.verdict
    if verdict.result != "breached" or not (named or covers.has_any(verdict.faults)):
        return [layer]
    entries: dict[bytes, Acceptance] = {}
    parts: dict[bytes, list[Seen]] = defaultdict(list)
    for start, end, subject in layer.seen:
        for fault in verdict.faults or ((),):
            covered = []
            for low, high, entry in covers.of(named, subject, fault):
                if max(low, start) < min(high, end):
                    covered.append((max(low, start), min(high, end)))
                    entries[entry.hash] = entry
                    parts[entry.hash].append((*covered[-1], subject))
            for low, high in _outside(sorted(covered), start, end):
                parts[b""].append((low, high, subject))
    return [Layer(verdict, seen, united(sorted(seen)), entries.get(key)) for key, seen in parts.items()]
