"""`findings`, `show` and `diff`: the commands that read only the database."""

import sqlite3
from collections.abc import Sequence
from itertools import groupby
from typing import Annotated

import typer

from recorder.cli import formats, options, reports, terminal
from recorder.cli.terminal import Span, value_text
from recorder.clock import wall_clock
from recorder.compare.changes import Change, changes
from recorder.compare.views import Views
from recorder.forensics import instants
from recorder.forensics.instants import Instant, NotRecordedError
from recorder.forensics.settings import Shown, shown, views_at
from recorder.gaps import present_gap
from recorder.overview import schedule_of
from recorder.setup import Setup
from recorder.store import clusters, database, episodes, snapshots, states
from recorder.store.clusters import ClusterRow
from recorder.waivers.matching import as_of
from schemas import times
from schemas.records import Json, View
from schemas.wording import counted

_CHANGE_KEYS = ("subject", "setting", "change", "before", "after", "between", "actor", "by_default", "effect")
_SHORT_LIST = 3
_GATES = ("feature-gates.", "featureGates.")


def findings(
    context: typer.Context,
    names: options.Clusters = None,
    at: options.At = None,
    ended_too: Annotated[bool, typer.Option("--all", help="Waived, resolved and superseded ones too.")] = False,
    form: options.ListFormat = "table",
) -> None:
    """List the open findings, as of the last snapshot or an earlier instant.

    Example: cprec findings prod --at '2h ago'
    """
    setup, now = options.setup_of(context), wall_clock()
    rows: list[dict[str, Json]] = []
    with database.readable(setup.database) as db:
        for cluster, instant in _instants(db, setup, names or [], at, ended_too):
            seq = snapshots.last_entry(db, cluster.id, instant.snapshot, instant.until)
            latest = at is None or at.strip().lower() == "now"
            when = now if latest else instant.until
            stood = [as_of(item, when) for item in episodes.at_entry(db, cluster, seq, ended_too)]
            found = reports.ordered(item for item in stood if ended_too or item.state == "open")
            _heading(form, instants.described(cluster, instant, now))
            if at is None and not cluster.retired:
                schedule = schedule_of(db, setup, cluster)
                reports.warn_if_old(cluster.name, present_gap(db, cluster.id, now, schedule), schedule)
            rows += map(reports.finding_row, found)
            if form == "table":
                coverage = states.load_subjects(db, cluster.id, instant.snapshot.number, []).coverage
                terminal.line(f"{reports.tally(stood)}; {reports.coverage_summary(coverage.values())}")
                reports.print_findings(found)
    if form != "table":
        formats.print_rows(form, reports.FINDING_KEYS, rows)


def show(
    context: typer.Context,
    name: options.OneCluster,
    subject: Annotated[str | None, typer.Argument(metavar="SUBJECT", help="Such as 'kubelet/*'.")] = None,
    at: options.At = None,
    view: options.ViewOption = "running",
    everything: Annotated[bool, typer.Option("--all", help="In a table: leave nothing out.")] = False,
    form: options.ListFormat = "table",
) -> None:
    """Show the settings that were in force at an instant, defaults included.

    A table of the whole cluster lists what is set or customised; a table of one subject lists all but the
    feature gates at their defaults. JSON and CSV always have everything.

    Example: cprec show prod kube-apiserver/cp1 --at 2026-03-04T03:12Z
    """
    with database.readable(options.setup_of(context).database) as db:
        cluster, now = clusters.named(db, name), wall_clock()
        instant = instants.resolve(db, cluster, at, now)
        (views,) = views_at(db, cluster.id, instant.snapshot.number)
        rows = shown(views, view, subject)
    _heading(form, instants.described(cluster, instant, now))
    reports.warn_of_gaps(name, views.state.coverage.values())
    if form != "table":
        formats.print_rows(form, Shown._fields, [row._asdict() for row in rows])
        return
    listed = rows if everything else [row for row in rows if _worth_a_row(row, subject is not None)]
    for heading, group in groupby(listed, lambda row: row.subject):
        terminal.line()
        terminal.line((heading, "bold"))
        terminal.table(("", "", ""), [_shown_cells(row) for row in group], indent=2)
    if len(listed) < len(rows):
        terminal.line()
        terminal.line(
            (
                f"{counted(len(rows) - len(listed), 'default')} and feature gates left out: --all lists them.",
                "dim",
            )
        )


def diff(
    context: typer.Context,
    name: options.OneCluster,
    start: Annotated[
        str | None, typer.Option("--from", metavar="T", help="By default, the snapshot before --to.")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="T", help=options.TIME_HELP)] = None,
    view: options.ViewOption = "running",
    everything: Annotated[bool, typer.Option("--all", help="In a table: list moved feature gates too.")] = False,
    form: options.ListFormat = "table",
) -> None:
    """Show what changed; by default between the last two snapshots.

    Example: cprec diff prod --from pre-upgrade
    """
    with database.readable(options.setup_of(context).database) as db:
        cluster, now = clusters.named(db, name), wall_clock()
        last = instants.resolve(db, cluster, end, now)
        if start is None and last.snapshot.number == 1:
            raise NotRecordedError(f"{name}: nothing is recorded before @1, so there is nothing to compare it with.")
        first = instants.resolve(db, cluster, f"@{last.snapshot.number - 1}" if start is None else start, now)
        numbers = (first.snapshot.number, last.snapshot.number)
        if numbers[0] > numbers[1]:
            raise NotRecordedError(f"{name}: --from (@{numbers[0]}) is after --to (@{numbers[1]}). Swap them.")
        then, later = views_at(db, cluster.id, *numbers)
        found = list(changes(then, later, view))
        rows = [_change_row(db, cluster, change) for change in found]
        _heading(form, f"from {instants.described(cluster, first, now)}")
        _heading(form, f"to   {instants.described(cluster, last, now)}")
        if numbers[0] < cluster.epoch <= numbers[1]:
            terminal.warn(f"{name} was recreated before @{cluster.epoch}, so these are two different clusters.")
        for views in (then, later):
            reports.warn_of_gaps(f"{name} @{views.state.snapshot}", views.state.coverage.values())
        if form == "table":
            _print_changes(found, everything)
            _point_to_other_views(then, later, view)
        else:
            formats.print_rows(form, _CHANGE_KEYS, rows)


def _instants(
    db: sqlite3.Connection, setup: Setup, names: Sequence[str], at: str | None, retired_too: bool
) -> list[tuple[ClusterRow, Instant]]:
    """Named clusters must have a record at that instant. Of all clusters, one at least must."""
    now = wall_clock()
    if names:
        named = [clusters.named(db, name) for name in dict.fromkeys(names)]
        return [(cluster, instants.resolve(db, cluster, at, now)) for cluster in named]
    every = clusters.every(db)
    for name in sorted({cluster.name for cluster in setup.config.clusters} - {cluster.name for cluster in every}):
        terminal.warn(f"{name} is configured, but not recorded yet.")
    found = []
    for cluster in every:
        try:
            if retired_too or at is not None or not cluster.retired:
                found.append((cluster, instants.resolve(db, cluster, at, now)))
        except NotRecordedError as error:
            if len(every) == 1:
                raise
            terminal.warn(str(error))
    if not found:
        raise NotRecordedError("no active cluster is recorded at that instant. `cprec cluster list` shows what is.")
    return found


def _heading(form: str, text: str) -> None:
    if form == "table":
        terminal.line((text, "bold"))
    else:
        terminal.tell(text)


def _is_gate(subject: str, setting: str | None) -> bool:
    return subject.startswith("FeatureGates/") or (setting or "").startswith(_GATES)


def _worth_a_row(row: Shown, asked_for_subject: bool) -> bool:
    if row.subject.startswith("FeatureGates/"):
        return asked_for_subject
    is_set = row.customised or row.origin not in ("default", "api")
    return is_set or (asked_for_subject and not _is_gate(row.subject, row.setting))


def _shown_cells(row: Shown) -> list[Span]:
    style = "dim" if row.origin == "default" else ""
    origin = f"{row.origin}, stale since @{row.snapshot}" if row.stale else row.origin
    return [(row.setting, style), (value_text(row.value), style), (origin, "yellow" if row.stale else "dim")]


def _change_row(db: sqlite3.Connection, cluster: ClusterRow, change: Change) -> dict[str, Json]:
    """It happened after the earlier read began and before the later one ended."""
    earlier, later = (snapshots.numbered(db, cluster.id, number) for number in change.between)
    between = [times.iso(earlier.started), times.iso(later.at)] if earlier and later else None
    return change._asdict() | {"between": between, "actor": None}


def _print_changes(found: Sequence[Change], everything: bool) -> None:
    def is_churn(change: Change) -> bool:
        unset = change.by_default or change.subject.startswith("FeatureGates/")
        return unset and change.setting is not None and _is_gate(change.subject, change.setting)

    listed = [change for change in found if everything or not is_churn(change)]
    terminal.line(counted(len(found), "change") if found else "no changes")
    for subject, grouped in groupby(listed, lambda change: change.subject):
        group = list(grouped)
        terminal.line()
        terminal.line((subject, "bold"), "" if group[0].setting else f"  {group[0].change}")
        for change in group:
            if change.setting:
                why = (" (its default moved)" if change.by_default else "", "dim")
                terminal.line(f"{change.setting}: {_in_brief(change)}", why, indent=4, label="  ")
            if change.effect:
                terminal.line(change.effect, indent=4)
    if len(listed) < len(found):
        terminal.line()
        terminal.line(
            (
                f"{counted(len(found) - len(listed), 'change')} of feature gates left out: --all lists them.",
                "dim",
            )
        )


def _in_brief(change: Change) -> str:
    before, after = change.before, change.after
    if change.effect and isinstance(after or before, list | dict):
        return change.change  # the effect says more than two long structures would
    if isinstance(before, list) and isinstance(after, list) and len(before) > _SHORT_LIST:
        moves = {
            "lost": [item for item in before if item not in after],
            "gained": [item for item in after if item not in before],
        }
        if told := [f"{word} {value_text(items)}" for word, items in moves.items() if items]:
            return "; ".join(told)
    return f"{value_text(before)} -> {value_text(after)}"


def _point_to_other_views(then: Views, later: Views, view: View) -> None:
    others: tuple[View, ...] = ("on-disk", "regenerated", "declared") if view == "running" else ()
    for other in others:
        if count := sum(not change.by_default for change in changes(then, later, other)):
            terminal.line((f"{counted(count, 'change')} in another view: --view {other}", "dim"))
