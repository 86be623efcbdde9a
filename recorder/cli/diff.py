"""`diff`: what changed between two instants, or how two clusters differ."""

import sqlite3
from collections.abc import Sequence
from itertools import groupby
from typing import Annotated

import typer

from recorder.cli import answers, formats, options, terminal
from recorder.clock import wall_clock
from recorder.compare.changes import Change
from recorder.compare.changes import changes as compared
from recorder.forensics import cautions, instants
from recorder.forensics.contrast import contrast
from recorder.forensics.difference import difference
from recorder.forensics.register import Entry
from recorder.forensics.settings import views_at
from recorder.present import changes
from recorder.present.changes import DIFF_KEYS
from recorder.store import clusters, database
from recorder.store.clusters import ClusterRow
from schemas.errors import CprecError
from schemas.records import View
from schemas.wording import counted, some

_OTHER_VIEWS: tuple[View, ...] = ("on-disk", "regenerated", "declared")


def diff(
    context: typer.Context,
    name: options.OneCluster,
    other: Annotated[str | None, options.cluster_argument("Another cluster to compare it with.", "OTHER")] = None,
    start: Annotated[str | None, options.time_option("--from", "By default, the snapshot before --to.")] = None,
    end: options.To = None,
    at: Annotated[str | None, options.time_option("--at", "With OTHER: the instant to compare them at.")] = None,
    view: options.ViewOption = "running",
    everything: Annotated[bool, typer.Option("--all", help="In a table: list moved feature gates too.")] = False,
    form: options.ListFormat = "table",
) -> None:
    """Show what changed, or how two clusters differ.

    By default it compares the last two snapshots.

    Examples:
        cprec diff prod --from pre-upgrade
        cprec diff staging prod
    """
    if at is not None and (other is None or start is not None or end is not None):
        raise CprecError("--at is for two clusters at one instant. For one cluster, give --from and --to instead.")
    with database.readable(options.setup_of(context).database) as db:
        named = [clusters.named(db, each) for each in (name, other) if each is not None]
        answers.tell_end(context, db, named)
        if other is None:
            _over_time(db, named[0], start, end, view, everything, form)
        else:
            _across(db, named, (start or at, end or at), view, everything, form)


def _over_time(
    db: sqlite3.Connection,
    cluster: ClusterRow,
    start: str | None,
    end: str | None,
    view: View,
    everything: bool,
    form: str,
) -> None:
    now = wall_clock()
    first, last, then, later, found, told = difference(db, cluster, start, end, view, now)
    answers.heading(form, f"from {instants.described(cluster, first, now)}")
    answers.heading(form, f"to   {instants.described(cluster, last, now)}")
    answers.warn(told)
    if form != "table":
        formats.print_rows(form, DIFF_KEYS, [changes.row(entry) for entry in found])
        return
    whole = all(item.complete for views in (then, later) for item in views.state.coverage.values())
    terminal.line(_count(found, "change") + ("" if whole else " in what could be read"))
    _print(found, everything, {})
    for other in _OTHER_VIEWS if view == "running" else ():
        if count := sum(not change.by_default for change in compared(then, later, other)):
            terminal.line((f"{counted(count, 'change')} in another view: --view {other}", "dim"))


def _across(
    db: sqlite3.Connection,
    named: Sequence[ClusterRow],
    asked: Sequence[str | None],
    view: View,
    everything: bool,
    form: str,
) -> None:
    now, sides = wall_clock(), []
    resolved = [instants.resolve(db, cluster, text, now) for cluster, text in zip(named, asked, strict=True)]
    for label, cluster, instant in zip(("from", "to  "), named, resolved, strict=True):
        sides += views_at(db, cluster.id, instant.snapshot.number)
        answers.heading(form, f"{label} {instants.described(cluster, instant, now)}")
        answers.warn(cautions.at_instant(db, cluster, instant, now, None, view, sides[-1].state.coverage.values()))
    found, uncompared = contrast(sides[0], sides[1], view)
    if uncompared:
        terminal.warn(f"known of only one of them, and so not compared in full: {some(uncompared)}")
    if form == "table":
        only = {"removed": f"only in {named[0].name}", "added": f"only in {named[1].name}"}
        terminal.line(_count(found, "difference") + (" in what could be compared" if uncompared else ""))
        _print(found, everything, only)
    else:
        rows = [dict.fromkeys(DIFF_KEYS) | change._asdict() | {"between": None} for change in found]
        formats.print_rows(form, DIFF_KEYS, rows)


def _count(found: Sequence[object], noun: str) -> str:
    return counted(len(found), noun) if found else f"no {noun}s"


def _print(found: Sequence[Change | Entry], everything: bool, words: dict[str, str]) -> None:
    listed = [change for change in found if everything or not changes.is_routine(change)]
    for subject, grouped in groupby(listed, lambda change: change.subject):
        group = list(grouped)
        terminal.line()
        terminal.line((subject, "bold"), "" if group[0].setting else f"  {words.get(group[0].change, group[0].change)}")
        for _, alike in groupby(group, _credit):
            for change in alike:
                if change.setting:
                    why = " (defaults differ)" if words else " (its default moved)"
                    told = f"{change.setting}: {changes.in_brief(change)}"
                    terminal.line(told, (why if change.by_default else "", "dim"), indent=4, label="  ")
                if change.effect:
                    terminal.line(change.effect, indent=4)
            if credit := _credit(change):
                terminal.line((credit, "dim"), indent=4, label="  ")
    if len(listed) < len(found):
        answers.left_out(f"{counted(len(found) - len(listed), 'change')} of feature gates")


def _credit(change: Change | Entry) -> str | None:
    if not isinstance(change, Entry) or change.is_turnover:
        return None
    return f"at {change.location}" if change.location else changes.by_whom(change.attribution)
