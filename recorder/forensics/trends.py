"""Findings over time. Each episode counts once: as opened when it was first seen, and as resolved when it was."""

import math
import sqlite3
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from recorder.forensics import trends_weeks
from recorder.forensics.trends_weeks import monday, week_of
from recorder.forensics.triage import Triaged, triaged
from recorder.store import episodes, snapshots
from recorder.store.clusters import ClusterRow
from schemas import times
from schemas.findings import Episode
from schemas.records import Json

Row = dict[str, Json]
_GROUPINGS: dict[str, Callable[[Triaged], str | None]] = {
    "kind": lambda episode: episode.finding.kind,
    "severity": lambda episode: episode.finding.severity,
    "owner": lambda episode: episode.owner,
    "triage": lambda episode: episode.triage,
}


def trends(db: sqlite3.Connection, chosen: Sequence[ClusterRow], start: int, end: int) -> Row:
    opened: list[Triaged] = []
    resolved: list[Triaged] = []
    recurring: list[Row] = []
    for cluster in chosen:
        first = snapshots.numbered(db, cluster.id, cluster.first)
        # Of the findings from before a prune only the lasting ones are left, which would make a false sample.
        since = max(start, first.at) if first and cluster.first > 1 else start
        every = episodes.at_entry(db, cluster, cluster.head, ended_too=True)
        touching = [item for item in every if item.first_seen <= end and max(item.first_seen, item.changed) >= since]
        for item in triaged(db, cluster, touching):
            if item.first_seen >= since:
                opened.append(item)
            if item.state == "resolved" and item.changed <= end:
                resolved.append(item)
        recurring += _recurrences(every, since, end)
    hours = Counter(times.moment(item.first_seen).hour for item in opened)
    return {
        "from": times.iso(start),
        "to": times.iso(end),
        "clusters": [cluster.name for cluster in chosen],
        **_counts(opened, resolved),
        "weeks": list(_weeks(db, chosen, start, end, opened, resolved)),
        **{f"by_{name}": _grouped(name, opened, resolved) for name in _GROUPINGS},
        "by_hour": [{"hour": hour, "opened": hours[hour]} for hour in range(24)],
        "recurring": sorted(recurring, key=lambda row: -row["times"]),
    }


def _counts(opened: Sequence[Triaged], resolved: Sequence[Triaged]) -> Row:
    """The 90th percentile is by nearest rank, so it is a time that some finding really took."""
    seconds = sorted(max(item.changed - item.first_seen, 0) / 1000 for item in resolved)
    return {
        "opened": len(opened),
        "resolved": len(resolved),
        "median_seconds": round(statistics.median(seconds), 3) if seconds else None,
        "p90_seconds": seconds[math.ceil(len(seconds) * 9 / 10) - 1] if seconds else None,
    }


def _grouped(name: str, opened: Sequence[Triaged], resolved: Sequence[Triaged]) -> list[Row]:
    groups: dict[str | None, tuple[list[Triaged], list[Triaged]]] = defaultdict(lambda: ([], []))
    for side, found in enumerate((opened, resolved)):
        for item in found:
            if name != "triage" or any(part.kind == "drift" for part in item.finding.unstacked()):
                groups[_GROUPINGS[name](item)][side].append(item)
    order = sorted(groups, key=lambda key: (-len(groups[key][0]), key is None, key))
    return [{name: key} | _counts(*groups[key]) for key in order]


def _weeks(
    db: sqlite3.Connection,
    chosen: Sequence[ClusterRow],
    start: int,
    end: int,
    opened: Sequence[Triaged],
    resolved: Sequence[Triaged],
) -> Iterator[Row]:
    each = [trends_weeks.watches(db, cluster, start, end) for cluster in chosen]
    began, ended = Counter(week_of(i.first_seen) for i in opened), Counter(week_of(i.changed) for i in resolved)
    for week in range(week_of(start), week_of(end) + 1):
        watch = trends_weeks.together([watches[week] for watches in each if week in watches])
        unknown = 0 if watch.snapshots else None  # an `ack` needs no snapshot
        counts = {"opened": began[week] or unknown, "resolved": ended[week] or unknown}
        yield {"week": times.iso(monday(week))[:10], **watch._asdict(), **counts}


def _recurrences(every: Sequence[Episode], start: int, end: int) -> Iterator[Row]:
    """The settings that went wrong again after being put right. A finding that takes over from another is no return."""
    by_setting: dict[tuple[str, str | None], list[Episode]] = defaultdict(list)
    for item in sorted(every, key=lambda item: item.first_seen):
        if item.finding.kind != "blind" and item.first_seen <= end:
            by_setting[item.finding.subject, item.finding.setting].append(item)
    for (subject, setting), found in by_setting.items():
        bouts, last = [found[0]], found[0]
        for item in found[1:]:
            if last.state == "resolved" and last.changed < item.first_seen and not _acknowledged_over(last, item):
                bouts.append(item)
            last = max(item, last, key=lambda one: math.inf if one.state in ("open", "waived") else one.changed)
        if len(bouts := [item for item in bouts if item.first_seen >= start]) > 1:
            yield {
                "cluster": found[0].cluster,
                "subject": subject,
                "setting": setting,
                "times": len(bouts),
                "kinds": sorted({item.finding.kind for item in bouts}),
                "last_opened": times.iso(bouts[-1].first_seen),
            }


def _acknowledged_over(ended: Episode, following: Episode) -> bool:
    """Whether an `ack` only uncovered what the finding had stood in for."""
    covered = any(item.kind == following.finding.kind for item in ended.finding.covers)
    return covered and (ended.note or "").startswith("acknowledged")
