"""`backup`, `prune` and `redact`: looking after the database."""

import sys
from collections import Counter
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recorder.cli import formats, options, terminal
from recorder.clock import wall_clock
from recorder.forensics import instants
from recorder.store import clusters, database
from schemas import times
from schemas.errors import CprecError
from schemas.records import Json
from schemas.wording import counted

if TYPE_CHECKING:
    from recorder.upkeep.prune import Pruned

DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would go, and change nothing.")]
_PRUNE_KEYS = ("cluster", "snapshots", "documents", "first_snapshot", "first_at", "dry_run")
_LONGEST_TEXT = 2**20


def backup(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where the copy goes.")],
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    form: options.Format = "table",
) -> None:
    """Copy the database into one verified file.

    Recording can go on meanwhile.

    Examples:
        cprec backup history-copy.db
    """
    from recorder.upkeep.backup import back_up

    setup = options.setup_of(context)
    with terminal.progress("backing up") as progress:
        verdict = back_up(setup, file, force, progress)
    size = file.stat().st_size
    if form == "json":
        formats.print_json({"file": str(file), "bytes": size, "heads": list(map(asdict, verdict.heads))})
    else:
        terminal.line(f"Backed up and verified: {counted(len(verdict.heads), 'cluster')}, {size / 1e6:.1f} MB, {file}")
    terminal.tell(f"The fingerprint key is not in it. Keep a copy of {setup.key_file} in another place.")


def prune(
    context: typer.Context,
    names: options.Clusters = None,
    before: Annotated[str | None, options.time_option("--before", "The first instant to keep.")] = None,
    keep: Annotated[str | None, typer.Option(metavar="SPAN", help="Counted back from now, such as 90d.")] = None,
    dry_run: DryRun = False,
    form: options.ListFormat = "table",
) -> None:
    """Drop the history before an instant, for good.

    What was in force then stays, and so does the last snapshot.

    Examples:
        cprec prune prod --keep 400d --dry-run
    """
    from recorder.upkeep.prune import Pruner

    path, now = options.setup_of(context).database, wall_clock()
    cutoff = _cutoff(before, keep, now)
    with database.readable(path) as db:  # a mistake about any cluster costs none its history
        chosen = [clusters.named(db, name) for name in dict.fromkeys(names)] if names else clusters.every(db)
        if cutoff is None and len(chosen) > 1 and not names:
            raise CprecError(f"--before: {before!r} is not a time. For a snapshot's number or tag, name the cluster.")
        numbers = {row.name: instants.resolve(db, row, before, now).snapshot.number for row in chosen if cutoff is None}
    rows = []
    for row in chosen:
        with terminal.progress("pruning") as progress:
            pruner = Pruner(path, options.user_name(), wall_clock, progress)
            if cutoff is None:
                done = pruner.prune_to(row.name, numbers[row.name], dry_run)
            else:
                done = pruner.prune(row.name, cutoff, dry_run)
        number, at = (done.first.number, times.iso(done.first.at)) if done.first else (None, None)
        rows.append(
            dict(zip(_PRUNE_KEYS, (row.name, done.snapshots, done.documents, number, at, dry_run), strict=True))
        )
        if form == "table":
            terminal.line((row.name, "bold"), f": {_told(done, dry_run)}")
    if form != "table":
        formats.print_rows(form, _PRUNE_KEYS, rows)


def _cutoff(before: str | None, keep: str | None, now: int) -> int | None:
    """None for a snapshot's number or tag, which is each cluster's own."""
    if (before is None) == (keep is None):
        raise CprecError("give either --before T or --keep SPAN, such as --keep 400d.")
    if before is None:
        if not (seconds := times.span(keep or "")):
            raise CprecError(f"--keep: {keep!r} is not a span. Give one such as 90d or 52w.")
        return now - round(seconds * 1000)
    cutoff = times.instant(before, now)
    if cutoff is not None and cutoff > now:
        raise CprecError(f"--before: {times.readable(cutoff)} is in the future. To keep only the present, give `now`.")
    return cutoff


def _told(done: "Pruned", dry_run: bool) -> str:
    start = f"@{done.first.number}, taken {times.readable(done.first.at)}" if done.first else "no snapshot"
    if not done.snapshots:
        return f"nothing to prune. The record starts at {start}."
    verb, starts = ("would prune", "would start") if dry_run else ("pruned", "starts")
    going = f"{counted(done.snapshots, 'snapshot')} and {counted(done.documents, 'document')}"
    return f"{verb} {going}. The record {starts} at {start}."


def redact(
    context: typer.Context,
    reason: options.Reason,
    name: Annotated[str | None, options.cluster_argument("The cluster's name.")] = None,
    subject: Annotated[str | None, options.subject_argument("What held the value.")] = None,
    setting: Annotated[str | None, typer.Argument(metavar="SETTING", help="By default, all of them.")] = None,
    text_from: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Erase the text in this file everywhere; - is stdin.")
    ] = None,
    dry_run: DryRun = False,
    form: options.Format = "table",
) -> None:
    """Erase a leaked value from the record, for good.

    It erases a subject's or a setting's past values, or a text wherever it is. Remove the value where it is set and
    take a snapshot first, or it would be recorded again.

    Examples:
        cprec redact --text-from leaked.txt --reason 'SEC-112' --dry-run
    """
    from recorder.upkeep import leaks
    from recorder.upkeep.redact import Redactor

    if text_from is not None and name is None:
        find = partial(leaks.by_text, text=_text(text_from, leaks.SHORTEST))
    elif text_from is None and name is not None and subject is not None:
        find = partial(leaks.by_name, name=name, subject=subject, setting=setting)
    else:
        raise CprecError("give either CLUSTER SUBJECT [SETTING], or --text-from FILE. Never give the value itself.")
    setup = options.setup_of(context)
    with terminal.progress("redacting") as progress:
        leak = Redactor(setup.database, options.user_name(), wall_clock, progress).redact(find, reason, dry_run)
    rows: list[dict[str, Json]] = [
        {"cluster": use.cluster, "kind": use.kind, "name": use.name, "view": use.view, "document": holder.hash.hex()}
        for holder in leak.holders
        for use in dict.fromkeys(use._replace(in_force=False) for use in holder.uses)
    ]
    if form == "json":
        formats.print_json({"dry_run": dry_run, "documents": len(leak.holders), "places": rows})
    elif rows:
        terminal.line(f"{'Would erase' if dry_run else 'Erased'} {counted(len(leak.holders), 'document')}:")
        places = Counter(tuple(row[key] or "" for key in ("cluster", "kind", "name", "view")) for row in rows)
        cells = [(*place, str(count)) for place, count in sorted(places.items())]
        terminal.table(("cluster", "kind", "of", "view", "documents"), cells, indent=2)
    else:
        terminal.line("No document holds it, so nothing was erased.")
    if leak.present:
        terminal.warn(f"what {' '.join(filter(None, (subject, setting)))} holds now is not erased, only its past.")
    if rows and not dry_run:
        terminal.tell(f"Backups and exports still hold it, as may the cache in {setup.cache}. Rotate the secret.")


def _text(file: Path, shortest: int) -> str:
    if str(file) == "-" and sys.stdin.isatty():
        import getpass

        data = getpass.getpass("The text to erase (not shown): ").encode()
    elif str(file) == "-":
        data = sys.stdin.buffer.read(_LONGEST_TEXT + 1)
    else:
        with file.open("rb") as stream:
            data = stream.read(_LONGEST_TEXT + 1)
    try:
        text = data.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        text = ""
    if len(text) < shortest or len(data) > _LONGEST_TEXT:
        raise CprecError(f"--text-from: give UTF-8 text of at least {shortest} characters, and at most 1 MiB.")
    return text
