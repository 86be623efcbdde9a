"""`show`: the settings that were in force at an instant."""

from collections.abc import Sequence
from itertools import groupby
from typing import Annotated, Literal

import typer

from recorder.cli import answers, formats, options, terminal
from recorder.clock import wall_clock
from recorder.compare.views import Views
from recorder.forensics import cautions, instants
from recorder.forensics.settings import Shown, commits, settings_at, worth_a_row
from recorder.present.text import Span, value_text
from recorder.store import clusters, database
from schemas.errors import CprecError
from schemas.records import View
from schemas.wording import counted

_ORIGIN_WIDTH = len("  default")
_Format = Annotated[
    Literal["table", "json", "csv", "yaml"], typer.Option("--format", help="yaml gives objects that kubectl takes.")
]


def show(
    context: typer.Context,
    name: options.OneCluster,
    subject: Annotated[str | None, options.subject_argument()] = None,
    at: options.At = None,
    view: options.ViewOption = "running",
    everything: Annotated[bool, typer.Option("--all", help="In a table: leave nothing out.")] = False,
    form: _Format = "table",
) -> None:
    """Show the settings that were in force at an instant.

    A table of the whole cluster lists what is set or customised; a table of one subject lists all but the feature gates
    at their defaults. JSON and CSV always have everything.

    Examples:
        cprec show prod kube-apiserver/cp1 --at 2026-03-04T03:12Z
        cprec show prod kubelet --format csv
    """
    with database.readable(options.setup_of(context).database) as db:
        cluster, now = clusters.named(db, name), wall_clock()
        answers.tell_end(context, db, [cluster])
        instant = instants.resolve(db, cluster, at, now)
        views, rows = settings_at(db, cluster, instant.snapshot.number, view, subject)
        answers.heading(form, instants.described(cluster, instant, now))
        if view == "declared":
            known = ", ".join(commits(rows))
            answers.heading(form, f"code as of commit {known}" if known else "the code's commit is not known")
        if not rows:
            answers.heading(form, f"{subject or 'each subject'} exists, and has no settings")
        about = [subject] if subject else None
        answers.warn(cautions.at_instant(db, cluster, instant, now, about, view, views.state.coverage.values()))
        if form == "yaml":
            _print_manifests(views, view, subject)
        elif form == "table":
            with_defaults = subject is not None and view != "declared"
            _print_table(rows, [row for row in rows if everything or worth_a_row(row, with_defaults)])
        else:
            formats.print_rows(form, Shown._fields, [row._asdict() for row in rows])


def _print_manifests(views: Views, view: View, subject: str | None) -> None:
    from recorder.forensics.manifests import manifests

    text, faults, others = manifests(views, view, subject)
    if not text:
        raise CprecError(
            f"{subject or f'the {view} view'} has settings, but no Kubernetes object that kubectl would take. "
            "Use --format json."
        )
    answers.warn(faults)
    if others:
        terminal.tell(f"left out, as no Kubernetes objects: {counted(len(others), 'subject')}, such as {others[-1]}")
    print(text, end="")


def _print_table(rows: Sequence[Shown], listed: Sequence[Shown]) -> None:
    for heading, group in groupby(listed, lambda row: row.subject):
        terminal.line()
        terminal.line((heading, "bold"))
        for row in group:
            _print_row(row)
    if len(listed) < len(rows):
        answers.left_out(f"{counted(len(rows) - len(listed), 'default')} and feature gates")


def _print_row(row: Shown) -> None:
    """A name is never folded, so that it can be copied. Nor is there a table to lay out, which takes long."""
    style, column = "dim" if row.origin == "default" else "", terminal.width() // 2
    origin = row.origin if row.origin == "default" or not row.location else row.location.rsplit("@", 1)[0]
    origin += f", stale since @{row.snapshot}" if row.stale else ""
    value = value_text(row.value).ljust(column - _ORIGIN_WIDTH)
    rest: list[Span] = [(value, style), (f"  {origin}", "yellow" if row.stale else "dim")]
    if len(row.setting) + 4 <= column and len(value) + len(origin) + 2 <= column:
        terminal.line((row.setting.ljust(column - 2), style), *rest, indent=2)
    else:
        terminal.line((row.setting, style), indent=2)
        terminal.line(*rest, indent=column)
