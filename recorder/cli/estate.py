"""How `status` prints clusters: a few in full, many as a table."""

from collections import Counter
from collections.abc import Sequence

from recorder.cli import reports, terminal
from recorder.cli.terminal import Span
from recorder.compare.notes import some
from recorder.gaps import Gap
from recorder.overview import Standing
from recorder.store.snapshots import Snapshot
from recorder.unchecked import REASONS
from schemas import times
from schemas.findings import SEVERITIES
from schemas.records import Json
from schemas.wording import counted

_OBJECTS = {
    "codified": "codified",
    "managed_elsewhere": "managed elsewhere (not compared)",
    "built_in": "built-in",
    "unmanaged": "unmanaged",
}
_INDENT = 4


def row(cluster: Standing) -> dict[str, Json]:
    def snapshot(item: Snapshot | None) -> Json:
        return {"snapshot": item.number, "at": times.iso(item.at)} if item else None

    counts = _open(cluster)
    return {
        "cluster": cluster.name,
        "state": cluster.state,
        "last_snapshot": snapshot(cluster.last),
        "last_complete": snapshot(cluster.last_complete),
        "open": {severity: counts[severity] for severity in SEVERITIES} if cluster.last else None,
        "waived": len(cluster.findings) - counts.total() if cluster.last else None,
        "incomplete": [reports.coverage_row(cluster.name, item) for item in cluster.incomplete],
        "objects": cluster.objects,
        "schedule": {"interval": cluster.schedule.interval, "cron": cluster.schedule.cron},
        "trend": [
            {"from": times.iso(start), "to": times.iso(end), "open_before": before, "opened": new, "resolved": ended}
            for start, end, before, new, ended in cluster.weeks
        ],
        "gaps": [{"from": times.iso(g.start), "to": times.iso(g.end), "lasting": g.lasting} for g in cluster.gaps],
        "unchecked": [{"what": item.what, "detail": item.detail} for item in cluster.unchecked],
    }


def print_cluster(cluster: Standing, now: int) -> None:
    def snapshot(item: Snapshot) -> str:
        return f"@{item.number}, {times.readable(item.at)}, {times.age(now - item.at)} ago"

    terminal.line((cluster.name, "bold"), "" if cluster.state == "active" else f" ({cluster.state})")
    if cluster.last is None:
        terminal.line("Nothing is known of it. Run `cprec snapshot`.", indent=_INDENT)
        return
    due = f"; due {cluster.schedule}" if cluster.schedule else ""
    coverage: Span = "complete"
    if cluster.incomplete:
        holes = some([f"{item.source} ({item.outcome})" for item in cluster.incomplete])
        last = f"the last complete one is {snapshot(cluster.last_complete)}" if cluster.last_complete else None
        coverage = (f"incomplete: {holes}; {last or 'no snapshot has been complete'}", "yellow")
    counts = cluster.objects if cluster.objects and any(cluster.objects.values()) else None
    rows: dict[str, Sequence[Span]] = {
        "snapshot": [snapshot(cluster.last) + due],
        "coverage": [coverage],
        "gaps": gap_lines(cluster.gaps),
        "findings": [reports.tally(cluster.findings)],
        "trend": trend_lines(cluster),
        "objects": [", ".join(f"{counts[key]} {words}" for key, words in _OBJECTS.items())] if counts else [],
        "unchecked": [item.detail for item in cluster.unchecked],
    }
    for label, lines in rows.items():
        for index, text in enumerate(lines):
            terminal.labelled("" if index else label, text, indent=_INDENT)


def print_table(listed: Sequence[Standing], now: int) -> None:
    headers = ("cluster", "last good", *SEVERITIES[:-1], "week", "trouble")
    terminal.table(headers, [_cells(cluster, now) for cluster in listed])
    lacking = {what: [each.name for each in listed if any(u.what == what for u in each.unchecked)] for what in REASONS}
    if any(lacking.values()):
        terminal.line()
        terminal.line(("Nobody is checking", "bold"))
        rows = [(REASONS[what][0], some(names)) for what, names in lacking.items() if names]
        terminal.table(("", ""), rows, indent=_INDENT)
    terminal.line()
    terminal.line(("week: findings opened and resolved. `cprec status CLUSTER` has the details.", "dim"))


def _open(cluster: Standing) -> Counter[str]:
    return Counter(episode.finding.severity for episode in cluster.findings if episode.state == "open")


def _cells(cluster: Standing, now: int) -> list[Span]:
    if cluster.last is None:
        return [cluster.name, "never", *("?" for _ in SEVERITIES[:-1]), "", ("unrecorded", "yellow")]
    counts, week, past = _open(cluster), cluster.weeks[0], sum(not gap.lasting for gap in cluster.gaps)
    troubles = {
        cluster.state: cluster.state != "active",
        "overdue": len(cluster.gaps) > past,
        "incomplete": bool(cluster.incomplete),
        counted(past, "gap"): past > 0,
    }
    return [
        cluster.name,
        f"{times.age(now - cluster.last_complete.at)} ago" if cluster.last_complete else "never",
        *(str(counts[severity]) if counts[severity] else ("0", "dim") for severity in SEVERITIES[:-1]),
        "?" if week.opened is None else f"+{week.opened} -{week.resolved}",
        (", ".join(word for word, holds in troubles.items() if holds), "yellow"),
    ]


def gap_lines(gaps: Sequence[Gap]) -> list[Span]:
    lines: list[Span] = [(f"nothing recorded since {times.readable(gap.start)}", "red") for gap in gaps if gap.lasting]
    if past := [gap for gap in gaps if not gap.lasting]:
        start, end, _ = max(past, key=lambda gap: gap.end - gap.start)
        which = f"{len(past)} in the last week; the longest" if past[1:] else "1 in the last week:"
        lines.append((f"{which} {times.age(end - start)}, from {times.readable(start)}", "yellow"))
    return lines


def trend_lines(cluster: Standing) -> list[str]:
    lines = []
    after: int | None = _open(cluster).total()
    for number, week in enumerate(week for week in cluster.weeks if week.opened is not None):
        which = f"{counted(number, 'week')} ago" if number else "this week"
        course = f"{after} open" if week.open_before is None else f"from {week.open_before} to {after} open"
        lines.append(f"{which}: {course} ({week.opened} opened, {week.resolved} resolved)")
        after = week.open_before
    return lines
