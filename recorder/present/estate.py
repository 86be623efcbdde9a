"""How a cluster stands, as a row and in words."""

from collections import Counter
from collections.abc import Sequence

from recorder.gaps import Gap
from recorder.overview import Standing
from recorder.present.coverage import coverage_row
from recorder.present.text import Span
from recorder.store.snapshots import Snapshot
from schemas import times
from schemas.findings import SEVERITIES
from schemas.records import Json
from schemas.wording import counted


def standing_row(cluster: Standing) -> dict[str, Json]:
    def snapshot(item: Snapshot | None) -> Json:
        return {"snapshot": item.number, "at": times.iso(item.at)} if item else None

    counts = open_counts(cluster)
    return {
        "cluster": cluster.name,
        "state": cluster.state,
        "last_snapshot": snapshot(cluster.last),
        "last_complete": snapshot(cluster.last_complete),
        "open": {severity: counts[severity] for severity in SEVERITIES} if cluster.last else None,
        "waived": len(cluster.findings) - counts.total() if cluster.last else None,
        "incomplete": [coverage_row(cluster.name, item) for item in cluster.incomplete],
        "objects": cluster.objects,
        "schedule": {"interval": cluster.schedule.interval, "cron": cluster.schedule.cron},
        "trend": [
            {"from": times.iso(start), "to": times.iso(end), "open_before": before, "opened": new, "resolved": ended}
            for start, end, before, new, ended in cluster.weeks
        ],
        "gaps": [{"from": times.iso(g.start), "to": times.iso(g.end), "lasting": g.lasting} for g in cluster.gaps],
        "unchecked": [{"what": item.what, "detail": item.detail} for item in cluster.unchecked],
    }


def open_counts(cluster: Standing) -> Counter[str]:
    return Counter(episode.finding.severity for episode in cluster.findings if episode.state == "open")


def gap_lines(gaps: Sequence[Gap]) -> list[Span]:
    lines: list[Span] = [(f"nothing recorded since {times.readable(gap.start)}", "red") for gap in gaps if gap.lasting]
    if past := [gap for gap in gaps if not gap.lasting]:
        start, end, _ = max(past, key=lambda gap: gap.end - gap.start)
        which = f"{len(past)} in the last week; the longest" if past[1:] else "1 in the last week:"
        lines.append((f"{which} {times.age(end - start)}, from {times.readable(start)}", "yellow"))
    return lines


def trend_lines(cluster: Standing) -> list[str]:
    lines = []
    after: int | None = open_counts(cluster).total()
    for number, week in enumerate(week for week in cluster.weeks if week.resolved is not None):
        which = f"{counted(number, 'week')} ago" if number else "this week"
        course = f"{after} open" if week.open_before is None else f"from {week.open_before} to {after} open"
        rest = (week.open_before or 0) + (week.opened or 0) - (week.resolved or 0) - (after or 0)
        others = f", {rest} superseded or waived" if rest > 0 else ""
        counts = f"{course} ({week.opened} opened, {week.resolved} resolved{others})"
        lines.append(f"{which}: {'not recorded' if week.opened is None else counts}")
        after = week.open_before
    return lines
