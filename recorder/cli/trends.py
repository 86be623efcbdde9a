"""`trends`: findings over time."""

import sqlite3
from collections.abc import Sequence
from itertools import groupby
from typing import Annotated

import typer

from recorder.cli import formats, options, terminal
from recorder.clock import wall_clock
from recorder.forensics import instants
from recorder.forensics.instants import NotRecordedError
from recorder.present.text import Span
from recorder.store import clusters, database, snapshots
from recorder.store.clusters import ClusterRow
from schemas import times
from schemas.errors import CprecError
from schemas.records import Json
from schemas.wording import counted

_BAR = 24
_MOST_RECURRING = 10
_UNNAMED = {"kind": "", "severity": "", "owner": "(no owner)", "triage": "(cannot tell)"}


def trends(
    context: typer.Context,
    names: options.Clusters = None,
    start: options.From = None,
    end: Annotated[str | None, options.time_option("--to", "The period's end. By default, now.")] = None,
    form: options.Format = "table",
) -> None:
    """Count findings over time.

    They are counted by week, kind, owner, triage and hour, with their time to resolve and what keeps coming back.

    Examples:
        cprec trends prod --from '90d ago'
    """
    from recorder.forensics import trends as counting
    from recorder.forensics.trends_weeks import created

    now = wall_clock()
    with database.readable(options.setup_of(context).database) as db:
        chosen = [clusters.named(db, name) for name in dict.fromkeys(names or ())] or clusters.every(db)
        ends = [last.at for cluster in chosen if (last := snapshots.latest(db, cluster.id))]
        if not ends:
            raise NotRecordedError("no snapshot is recorded yet. Run `cprec snapshot`.")
        latest = max(now, *ends)
        first = min(created(db, cluster) for cluster in chosen) if start is None else _time(db, chosen, start, now)
        last_time = latest if end is None else min(_time(db, chosen, end, now), latest)
        if start is not None and first > last_time:
            raise CprecError(
                f"--from ({times.readable(first)}) is after --to ({times.readable(last_time)}). Swap them."
            )
        found = counting.trends(db, chosen, max(first, 0), last_time) if first <= last_time else None
    if found is None or all(week["opened"] is week["resolved"] is None for week in found["weeks"]):
        pruned = found and any(week["status"] == "pruned" for week in found["weeks"])
        raise NotRecordedError(
            f"{'that period was pruned' if pruned else 'nothing is recorded in that period'}. "
            "`cprec sql 'SELECT * FROM clusters'` says which one each cluster's record covers."
        )
    if form == "json":
        formats.print_json(found)
    else:
        _print(found, max(first, 0), last_time)


def _time(db: sqlite3.Connection, chosen: Sequence[ClusterRow], text: str, now: int) -> int:
    if (at := times.instant(text, now)) is not None:
        return at
    if len(chosen) > 1:
        raise CprecError(f"{text!r} is not a time, and a number or a tag needs one cluster. Give {times.FORMS}.")
    return instants.resolve(db, chosen[0], text, now).snapshot.at


def _print(found: dict[str, Json], start: int, end: int) -> None:
    names = found["clusters"]
    whose = names[0] if len(names) == 1 else counted(len(names), "cluster")
    terminal.line((f"{whose}, {times.readable(start)} to {times.readable(end)}", "bold"))
    took = f"; median {_span(found['median_seconds'])}, 90% within {_span(found['p90_seconds'])}"
    terminal.line(
        f"{counted(found['opened'], 'finding')} opened, {found['resolved']} resolved", took if found["resolved"] else ""
    )
    _section(("week of", "opened", "resolved", "snapshots", ""), _week_cells(found["weeks"]))
    for name, unnamed in _UNNAMED.items():
        if any(row[name] for row in found[f"by_{name}"]) or name == "triage":
            rows = [[row[name] or unnamed, *_count_cells(row)] for row in found[f"by_{name}"]]
            _section((name, "opened", "resolved", "median", "90% within"), rows)
    most = max(row["opened"] for row in found["by_hour"])
    hours = [(row["hour"], row["opened"]) for row in found["by_hour"] if row["opened"]]
    bars = [[f"{hour:02}:00", str(count), "#" * max(count * _BAR // most, 1)] for hour, count in hours]
    _section(("hour (UTC)", "opened", ""), bars)
    again = [
        [row["cluster"], row["subject"], row["setting"] or "", str(row["times"]), row["last_opened"][:10]]
        for row in found["recurring"]
    ]
    _section(("keeps coming back", "subject", "setting", "times", "last"), again[:_MOST_RECURRING])
    if len(again) > _MOST_RECURRING:
        terminal.line((f"and {len(again) - _MOST_RECURRING} more: --format json lists them.", "dim"))


def _week_cells(weeks: Sequence[dict[str, Json]]) -> list[list[Span]]:
    """A run of weeks with nothing to tell is one row."""
    rows: list[list[Span]] = []
    for unknown, run in groupby(weeks, lambda week: week["opened"] is week["resolved"] is None and week["status"]):
        group = list(run)
        for week in group[:1] if unknown else group:
            notes = [] if week["status"] == "recorded" else [week["status"].replace("-", " ")]
            notes += [counted(len(group), "week")] if unknown and len(group) > 1 else []
            notes += [f"{week['incomplete']} incomplete"] if week["incomplete"] else []
            counts = ("-" if week[key] is None else str(week[key]) for key in ("opened", "resolved"))
            rows.append([week["week"], *counts, str(week["snapshots"] or "-"), (", ".join(notes), "yellow")])
    return rows


def _count_cells(row: dict[str, Json]) -> list[str]:
    return [str(row["opened"]), str(row["resolved"]), _span(row["median_seconds"]), _span(row["p90_seconds"])]


def _span(seconds: float | None) -> str:
    return "-" if seconds is None else times.age(round(seconds * 1000))


def _section(headers: Sequence[str], rows: Sequence[Sequence[Span]]) -> None:
    if rows:
        terminal.line()
        terminal.table(headers, rows)
