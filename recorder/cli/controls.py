"""`controls`: which controls held, at an instant or over a period."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Annotated

import msgspec
import typer

from recorder.cli import answers, formats, options, terminal
from recorder.clock import wall_clock
from recorder.controls.loading import controls_for
from recorder.controls.period import at_snapshot, over_period
from recorder.forensics import cautions, instants, periods
from recorder.store import clusters, database
from recorder.store.clusters import ClusterRow
from schemas import times
from schemas.controls.frameworks import CAVEAT, FRAMEWORKS
from schemas.controls.model import RESULTS, Control, ControlPeriod, Result, Stretch
from schemas.errors import CprecError, suggestion
from schemas.records import Json
from schemas.waivers import Acceptance, Waiver

_ABOUT = ("cluster", "id", "title", "why", "benchmark", "version", "number", "mappings")
_OUTCOME = ("result", "subjects", "count", "detail", "waiver")
_STYLES: dict[Result, str] = {"breached": "bold red", "unobserved": "yellow", "held": "green"}
_LISTED: tuple[Result, ...] = ("breached", "unobserved", "held")
_STRETCHES, _SUBJECTS, _INDENT = 8, 3, 16


def controls(
    context: typer.Context,
    name: options.OneCluster,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="CONTROL", help="Ids or globs, such as 'cis-1.2.*'.")
    ] = None,
    at: options.At = None,
    start: options.From = None,
    end: options.To = None,
    results: Annotated[
        list[str] | None,
        typer.Option(
            "--result", metavar="RESULT", help=f"Any of {', '.join(RESULTS)}.", autocompletion=lambda: RESULTS
        ),
    ] = None,
    framework: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help=f"One of {', '.join(FRAMEWORKS)}, or such as soc2:CC6.1.",
            autocompletion=lambda: FRAMEWORKS,
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="In a table: leave nothing out.")] = False,
    form: options.ListFormat = "table",
) -> None:
    """Show which controls held, at an instant or over a period.

    Only `held` is a pass. JSON and CSV have a row for each control, or over a period for each of its stretches.

    Examples:
        cprec controls prod
        cprec controls prod --from 2026-01-01 --to 2026-04-01 --result breached
    """
    is_period = start is not None or end is not None
    if is_period and at is not None:
        raise CprecError("--at is for an instant, and --from and --to are for a period. Give one or the other.")
    wanted = _results(results or [])
    setup, now = options.setup_of(context), wall_clock()
    chosen = _mapped(_named(controls_for(setup), ids or []), framework)
    with database.readable(setup.database) as db:
        cluster = clusters.named(db, name)
        answers.tell_end(context, db, [cluster])
        if is_period:
            found = _over(db, cluster, start, end, now, chosen, form)
        else:
            found = _at(db, cluster, at, now, chosen, form)
    if framework:
        terminal.tell(CAVEAT)
    if form == "table":
        _print(found, wanted or (RESULTS if everything or ids else _LISTED), bool(wanted), is_period, everything)
        return
    rows = [_row(cluster, item.control, part) for item in found for part in item.stretches]
    keys = (*_ABOUT, *(("from", "to", "seconds") if is_period else ("at",)), *_OUTCOME)
    formats.print_rows(form, keys, [row for row in rows if not wanted or row["result"] in wanted])


def _results(given: Sequence[str]) -> list[Result]:
    words = [word.strip().lower() for text in given for word in text.split(",")]
    for word in words:
        if word not in RESULTS:
            raise CprecError(f"--result: {word!r} is no result.{suggestion(word, RESULTS)} Use {', '.join(RESULTS)}.")
    return [result for result in RESULTS if result in words]


def _named(known: Sequence[Control], patterns: Sequence[str]) -> Sequence[Control]:
    for pattern in patterns:
        if not any(fnmatchcase(control.id, pattern) for control in known):
            hint = suggestion(pattern, (control.id for control in known)) or " --all lists those that there are."
            raise CprecError(f"no control is called {pattern!r}.{hint}")
    return [item for item in known if not patterns or any(fnmatchcase(item.id, pattern) for pattern in patterns)]


def _mapped(known: Sequence[Control], framework: str | None) -> Sequence[Control]:
    if framework is None:
        return known
    key, _, requirement = framework.lower().partition(":")
    if key not in FRAMEWORKS:
        raise CprecError(
            f"--framework: {key!r} is not known.{suggestion(key, FRAMEWORKS)} Use {', '.join(FRAMEWORKS)}."
        )
    found = [item for item in known if any(requirement in ("", name.lower()) for name in item.mappings.get(key, ()))]
    if not found:
        mapped = sorted({name for item in known for name in item.mappings.get(key, ())})
        raise CprecError(f"--framework: no control is mapped to {framework}. There are: {', '.join(mapped) or 'none'}.")
    return found


def _at(
    db: sqlite3.Connection, cluster: ClusterRow, at: str | None, now: int, chosen: Sequence[Control], form: str
) -> list[ControlPeriod]:
    instant = instants.resolve(db, cluster, at, now)
    if at is not None and instant.is_present:
        instant = instant._replace(asked=now)
    answers.heading(form, instants.described(cluster, instant, now))
    answers.warn(cautions.at_instant(db, cluster, instant, now, None, "running", ()))
    if instant.asked is not None:
        return over_period(db, cluster, instant.asked, instant.asked + 1, chosen)
    # What has been waived since the last snapshot counts for it.
    moment = max(now, instant.snapshot.at) if at is None else instant.snapshot.at
    found = at_snapshot(db, cluster, instant.snapshot.number, moment, chosen)
    taken = {"start": instant.snapshot.at, "end": instant.snapshot.at + 1}
    return [ControlPeriod(item.control, (msgspec.structs.replace(item.stretches[0], **taken),)) for item in found]


def _over(
    db: sqlite3.Connection,
    cluster: ClusterRow,
    start: str | None,
    end: str | None,
    now: int,
    chosen: Sequence[Control],
    form: str,
) -> list[ControlPeriod]:
    period = periods.resolve(db, cluster, start, end, now)
    low = period.first.at if period.start is None else period.start
    high = period.end or (now if end and end.strip().lower() == "now" else period.last.at + 1)
    answers.heading(form, f"{cluster.name} from {times.readable(low)} to {times.readable(high)}")
    return over_period(db, cluster, low, high, chosen)


def _row(cluster: ClusterRow, control: Control, stretch: Stretch) -> dict[str, Json]:
    when = {"at": times.iso(stretch.start), "from": times.iso(stretch.start), "to": times.iso(stretch.end)}
    about = {key: getattr(control, key, None) for key in _ABOUT} | {"cluster": cluster.name}
    return {**about, **msgspec.to_builtins(stretch), **when, "seconds": (stretch.end - stretch.start) / 1000}


def _print(
    found: Sequence[ControlPeriod], listed: Sequence[Result], at_any_time: bool, is_period: bool, everything: bool
) -> None:
    shown = [item for item in found if item.result in listed or (at_any_time and any(map(item.time_in, listed)))]
    terminal.line()
    for item in shown:
        control = item.control
        terminal.line((control.id, "bold"), f"  {control.title}", indent=_INDENT, label=item.result)
        if len(item.stretches) > 1 and is_period:
            _print_stretches(item, len(item.stretches) if everything else _STRETCHES)
        elif text := _said(item.stretches[0]):
            terminal.line((text, _STYLES.get(item.result, "dim")), indent=_INDENT + 2)
    counts = Counter(item.result for item in found)
    if shown:
        terminal.line()
    terminal.line(", ".join(f"{counts[result]} {result}" for result in RESULTS if counts[result]))
    if len(shown) < len(found) and not at_any_time:
        terminal.line(("Those that are hidden, manual or not applicable are left out: --all lists them.", "dim"))


def _print_stretches(item: ControlPeriod, most: int) -> None:
    totals = (f"{result} for {_length(time)}" for result in RESULTS if (time := item.time_in(result)))
    terminal.line((", ".join(totals), "dim"), indent=_INDENT + 2)
    # Where not all fit, breaches come before the rest.
    kept = sorted(item.stretches, key=lambda stretch: stretch.result != "breached")[:most]
    for stretch in sorted(kept, key=lambda stretch: stretch.start):
        result = (f"{stretch.result} for {_length(stretch.end - stretch.start)}", _STYLES.get(stretch.result, ""))
        said = _said(stretch)
        terminal.line(f"{times.readable(stretch.start)}  ", result, f": {said}" if said else "", indent=_INDENT + 2)
    if len(kept) < len(item.stretches):
        terminal.line((f"and {len(item.stretches) - len(kept)} more: --all lists them.", "dim"), indent=_INDENT + 2)


def _length(milliseconds: int) -> str:
    return times.age(milliseconds) if milliseconds >= 1000 else "an instant"


def _said(stretch: Stretch) -> str:
    more = f" and {stretch.count - _SUBJECTS} more" if stretch.count > _SUBJECTS else ""
    who = f" ({', '.join(stretch.subjects[:_SUBJECTS])}{more})" if stretch.subjects else ""
    return f"{stretch.detail}{who}{_accepted(stretch.waiver) if stretch.waiver else ''}"


def _accepted(entry: Acceptance) -> str:
    how = f"Waived by {entry.owner} until {entry.until}" if isinstance(entry, Waiver) else "Excluded"
    return f". {how}: {entry.reason}"
