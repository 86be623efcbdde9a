"""How `status` prints clusters: a few in full, many as a table."""

from collections.abc import Sequence

from recorder.cli import terminal
from recorder.overview import Standing
from recorder.present.estate import gap_lines, open_counts, trend_lines
from recorder.present.findings import tally
from recorder.present.text import Span
from recorder.store.snapshots import Snapshot
from recorder.unchecked import REASONS
from schemas import times
from schemas.findings import SEVERITIES
from schemas.wording import counted, some

_OBJECTS = {
    "codified": "codified",
    "managed_elsewhere": "managed elsewhere (not compared)",
    "built_in": "built-in",
    "unmanaged": "unmanaged",
}
_INDENT = 4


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
        "findings": [tally(cluster.findings)],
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


def _cells(cluster: Standing, now: int) -> list[Span]:
    if cluster.last is None:
        return [cluster.name, "never", *("?" for _ in SEVERITIES[:-1]), "", ("unrecorded", "yellow")]
    counts, week, past = open_counts(cluster), cluster.weeks[0], sum(not gap.lasting for gap in cluster.gaps)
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
