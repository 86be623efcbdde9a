"""The first page's figures and warnings, and the results by framework."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

from recorder.evidence.report import model
from recorder.look.wording import duration
from schemas.controls.frameworks import CHANGE_RECORD, FRAMEWORKS
from schemas.controls.model import RESULTS, Control, Result
from schemas.findings import FindingState
from schemas.wording import counted, some

_LAPSES: dict[model.Lapse, str] = {
    "before-first": "nothing was recorded for {time} before the first snapshot",
    "pruned": "{time} of history was pruned",
    "gap": "nothing was recorded for {time}, in {gaps}",
    "retired": "nothing was recorded for {time} after retirement",
    "after-last": "nothing was recorded for {time} after the last snapshot",
    "blind": "{sources} could not be read in full {lasting}",
    "redacted": "some of what {sources} saw was redacted",
}


def summary(clusters: Sequence[model.Cluster]) -> model.Summary:
    results = Counter(item.result for cluster in clusters for item in cluster.controls)
    changes = Counter("routine" if item.routine else item.code.match for each in clusters for item in each.changes)
    states = Counter(item.state for cluster in clusters for item in cluster.findings)
    return model.Summary(
        coverage="partial" if any(cluster.coverage.uncovered for cluster in clusters) else "complete",
        warnings=list(_warnings(clusters)),
        controls={result: results[result] for result in RESULTS},
        changes={name: changes[name] for name in (*get_args(model.Match), "routine")},
        findings={state: states[state] for state in get_args(FindingState)},
        waivers=len({item.id for cluster in clusters for item in cluster.waivers}),
        recorder_changes=sum(len(cluster.recorder_changes) for cluster in clusters),
    )


def in_order(counts: Mapping[Result, int]) -> dict[Result, int]:
    return {result: counts[result] for result in RESULTS if result in counts}


def _warnings(clusters: Sequence[model.Cluster]) -> Iterator[str]:
    """One for each kind of lapse, so that those of any estate fit on the first page."""
    for kind, wording in _LAPSES.items():
        lapses = {each.name: [item for item in each.coverage.uncovered if item.kind == kind] for each in clusters}
        if names := [name for name, found in lapses.items() if found]:
            every = [item for found in lapses.values() for item in found]
            spent = {sum(item.milliseconds for item in lapses[name]) for name in names}
            time = ("up to " if len(spent) > 1 else "") + duration(max(spent))
            sources = sorted({item.source for item in every if item.source})
            lasting = f"for {time}{' in all' if len(every) > len(names) else ''}"
            told = wording.format(time=time, gaps=counted(len(every), "gap"), sources=some(sources), lasting=lasting)
            yield f"{some(names)}: {told}."
    if idle := [each for each in clusters if each.coverage.snapshots and not each.coverage.schedule]:
        longest = max(each.coverage.longest_interval or 0 for each in idle)
        between = f" The longest time between two was {duration(longest)}." if longest else ""
        who = some([each.name for each in idle])
        yield f"{who}: snapshots had no schedule, so only a long silence is a gap.{between}"


def frameworks(clusters: Sequence[model.Cluster], controls: Sequence[Control]) -> list[model.Requirement]:
    """A user's control can name further requirements of a framework."""
    mapped: dict[tuple[str, str], list[str]] = {
        (key, name): [] for key, framework in FRAMEWORKS.items() for name in framework.requirements
    }
    for control in controls:
        for key, names in control.mappings.items():
            for name in names:
                mapped.setdefault((key, name), []).append(control.id)
    results: dict[str, Counter[Result]] = {control.id: Counter() for control in controls}
    for cluster in clusters:
        for item in cluster.controls:
            results[item.control][item.result] += 1
    return [
        model.Requirement(
            framework=FRAMEWORKS[key].name,
            requirement=name,
            summary=FRAMEWORKS[key].requirements.get(name, ""),
            evidence=[part.evidence for part in CHANGE_RECORD if name in part.mappings.get(key, ())],
            controls=ids,
            results=in_order(sum((results[control] for control in ids), Counter[Result]())),
        )
        for (key, name), ids in sorted(mapped.items(), key=lambda item: list(FRAMEWORKS).index(item[0][0]))
    ]
