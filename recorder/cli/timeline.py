"""`timeline`: what happened across clusters, in the order of time."""

from collections.abc import Sequence
from itertools import groupby
from typing import Annotated

import typer

from recorder.cli import answers, completion, formats, options, terminal
from recorder.clock import wall_clock
from recorder.forensics import cautions, periods
from recorder.forensics.register import Filter
from recorder.forensics.timeline import DAY, Event, events, lacking
from recorder.present import changes
from recorder.present.changes import TIMELINE_KEYS, timeline_row
from recorder.store import database
from schemas import times
from schemas.errors import CprecError
from schemas.records import component_of, node_of
from schemas.state import canonical
from schemas.wording import counted, some

_STYLES = {"critical": "bold red reverse", "high": "bold red", "medium": "yellow", "info": "dim", "nodes": "dim"}
_ROWS = 200
_INDENT = 12


def timeline(
    context: typer.Context,
    names: options.Clusters = None,
    start: options.From = None,
    end: options.To = None,
    subject: Annotated[
        str | None,
        typer.Option(
            "--subject", metavar="SUBJECT", help="A name, a kind or a glob.", autocompletion=completion.subjects
        ),
    ] = None,
    severity: options.LeastSeverity = None,
    actor: options.Actor = None,
    view: options.ViewOption = "running",
    each_node: Annotated[bool, typer.Option("--nodes", help="List each node that came or went.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="In a table: leave nothing out.")] = False,
    form: options.ListFormat = "table",
) -> None:
    """List changes, upgrades and gaps across clusters.

    It also lists audited writes that left no change.

    Examples:
        cprec timeline --from '2d ago' --severity high
    """
    setup, now = options.setup_of(context), wall_clock()
    found: list[Event] = []
    with database.readable(setup.database) as db:
        asked = answers.of_each(db, setup, names or [], lambda row: periods.resolve(db, row, start, end, now), True)
        answers.tell_end(context, db, (cluster for cluster, _ in asked))
        for cluster, period in asked:
            found += events(db, cluster, period, subject, Filter(severity, actor), views=(view,), each_node=each_node)
        if subject and all(event.type in ("gap", "blind") for event in found):
            hints = [lacking(db, cluster, period, subject, view) for cluster, period in asked]
            if None not in hints:
                raise CprecError(f"{subject!r} is not recorded in that time.{next(filter(None, hints), '')}")
        for cluster, period in asked:
            answers.heading(form, periods.described(cluster, period, now))
            answers.warn(cautions.over_period(db, cluster, period, now))
    answers.warn(Filter(severity, actor).cautions(any(event.attribution for event in found)))
    found.sort(key=lambda event: event.at)
    if form == "table":
        _print(found, everything, len(asked) > 1)
    else:
        formats.print_rows(form, TIMELINE_KEYS, [timeline_row(event) for event in found])


def _print(found: Sequence[Event], everything: bool, several: bool) -> None:
    listed = [event for event in found if everything or not (event.entry and changes.is_routine(event.entry))]
    groups: dict[object, list[Event]] = {}
    for place, event in enumerate(listed):
        groups.setdefault(place if everything else _likeness(event) or place, []).append(event)
    rows = list(groups.values())[0 if everything else -_ROWS :]
    terminal.line(counted(len(found), "event") if found else "no events")
    for day, of_day in groupby(rows, lambda group: group[0].at // DAY):
        terminal.line()
        terminal.line((f"{times.moment(day * DAY):%A %Y-%m-%d}, UTC", "bold"))
        for group in of_day:
            _print_group(group, several)
    earlier = len(listed) - sum(map(len, rows))
    hidden = [f"{counted(len(found) - len(listed), 'change')} of feature gates"] if len(listed) < len(found) else []
    if hidden := hidden + ([counted(earlier, "earlier event")] if earlier else []):
        answers.left_out(" and ".join(hidden))


def _likeness(event: Event) -> bytes | None:
    """Equal for one change that reaches many nodes in a day, and for a source that fails again and again."""
    subject, day = event.subject or "", event.at // DAY
    if event.type in ("blind", "upgrade"):
        return canonical([day, event.cluster, subject, event.before, event.after])
    if event.type != "change" or event.setting is None or not node_of(subject):
        return None
    actor = event.attribution and event.attribution.actor
    return canonical([day, event.cluster, component_of(subject), event.setting, event.before, event.after, actor])


def _print_group(group: Sequence[Event], several: bool) -> None:
    event, subjects = group[0], sorted({event.subject or "" for event in group})
    label = (event.severity or "unknown") if event.type == "change" else event.type
    subject = subjects[0] if len(subjects) == 1 else f"{len(subjects)} of {component_of(subjects[0])}"
    what = {"write": f"{subject}  {event.change}", "upgrade": f"{event.before} -> {event.after}", "blind": subject}
    told = what.get(event.type, event.effect or "")
    if entry := event.entry:
        told = f"{subject}  {f'{entry.setting}: {changes.in_brief(entry)}' if entry.setting else entry.change}"
    again = f" ({len(group)} times)" if len(subjects) < len(group) else ""
    terminal.line(
        f"{event.cluster}  " if several else "",
        (label.upper(), _STYLES.get(label, "cyan")),
        f"  {told}{again}",
        indent=_INDENT,
        label=f"  {times.moment(event.at):%H:%M:%S}",
    )
    if event.effect and event.type not in ("gap", "nodes"):
        terminal.line(event.effect, indent=_INDENT)
    if event.attribution:
        notes = [f"at {entry.location}" if entry and entry.location else changes.by_whom(event.attribution)]
        if entry and not event.attribution.at:
            notes.append(f"in the {times.age(entry.between[1] - entry.between[0])} before @{event.snapshot}")
        notes += [some(subjects)] if len(subjects) > 1 else []
        terminal.line(("; ".join(notes), "dim"), indent=_INDENT)
