"""`history`: each value that a subject's settings held, with its period and its author."""

from collections.abc import Sequence
from itertools import groupby
from typing import Annotated

import typer

from recorder.cli import answers, formats, options, terminal
from recorder.clock import wall_clock
from recorder.forensics import cautions, periods
from recorder.forensics.history import Held
from recorder.forensics.history import history as history_of
from recorder.forensics.register import Filter
from recorder.present import changes
from recorder.present.changes import HISTORY_KEYS, history_row
from recorder.present.text import brief_text
from recorder.store import clusters, database
from recorder.store.snapshots import Snapshot
from schemas import times
from schemas.wording import counted


def history(
    context: typer.Context,
    name: options.OneCluster,
    subject: Annotated[str, options.subject_argument()],
    setting: Annotated[
        str | None, typer.Argument(metavar="SETTING", help="A name, the start of a path, or a glob.")
    ] = None,
    start: options.From = None,
    end: options.To = None,
    view: options.ViewOption = "running",
    severity: options.LeastSeverity = None,
    actor: options.Actor = None,
    explain: Annotated[bool, typer.Option("--explain", help="Say what each change did, and how severe it is.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="In a table: list moved feature gates too.")] = False,
    form: options.ListFormat = "table",
) -> None:
    """List each value that a setting held, and who set it.

    Without SETTING, it lists the subject's settings that changed.

    Examples:
        cprec history prod kube-apiserver/cp1 audit-log-path
        cprec history prod kubelet --from '30d ago' --explain
    """
    with database.readable(options.setup_of(context).database) as db:
        cluster, now = clusters.named(db, name), wall_clock()
        answers.tell_end(context, db, [cluster])
        period = periods.resolve(db, cluster, start, end, now)
        values, blind = history_of(db, cluster, period, subject, setting, view=view, explain=explain or bool(severity))
        answers.heading(form, periods.described(cluster, period, now))
        answers.warn(cautions.over_period(db, cluster, period, now, blind))
        if view == "running" and setting is None:
            made = (item.entry for item in values if item.entry)
            answers.warn(cautions.of_traceless(db, cluster, period, subject, made))
    if severity or actor:
        wanted = Filter(severity, actor)
        values = [item for item in values if (one := item.entry) and wanted.admits(one.severity, one.attribution.actor)]
        answers.warn(wanted.cautions(bool(values)))
    if form == "table":
        _print(values, everything or setting is not None)
    else:
        formats.print_rows(form, HISTORY_KEYS, [history_row(item) for item in values if item.entry or setting])


def _print(values: Sequence[Held], everything: bool) -> None:
    made = [item.entry for item in values if item.entry]
    worth = {(entry.subject, entry.setting) for entry in made if not changes.is_routine(entry)}
    listed = [item for item in values if everything or (item.subject, item.setting) in worth]
    terminal.line(counted(len(made), "change") if made else "no changes")
    listed.sort(key=lambda item: (item.subject, item.setting or ""))
    for (subject, setting), group in groupby(listed, lambda item: (item.subject, item.setting)):
        terminal.line()
        terminal.line(f"{subject}  ", (setting or "", "bold"))
        for item in group:
            _print_value(item)
    if hidden := len(made) - sum(item.entry is not None for item in listed):
        answers.left_out(f"{counted(hidden, 'change')} of feature gates")


def _print_value(held: Held) -> None:
    entry = held.entry
    value = entry.change if entry and held.setting is None else brief_text(held.value)
    moved = " (its default moved)" if entry and entry.by_default else ""
    terminal.line((value, "bold"), (moved, "dim"), indent=4, label="  ")
    begun = f"from {_at(held.since)} " if held.since else ""
    terminal.line(f"seen {begun}{f'until {_at(held.until)}' if held.until else 'on'}", indent=6)
    if held.location:
        terminal.line((f"at {held.location}", "dim"), indent=6)
    elif entry:
        who = entry.attribution
        why = f": {who.evidence}" if who.evidence else ""
        terminal.line((changes.by_whom(who) + why, "dim"), indent=6)
    elif held.since:
        terminal.line(("already so when first seen", "dim"), indent=6)
    if entry and entry.effect:
        terminal.line(f"{entry.severity}: {entry.effect}" if entry.severity else entry.effect, indent=6)


def _at(snapshot: Snapshot) -> str:
    return f"{times.readable(snapshot.at).removesuffix(' UTC')} (@{snapshot.number})"
