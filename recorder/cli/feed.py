"""`feed`: the history as NDJSON."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Annotated, TextIO, get_args

import typer

from recorder.cli import options, terminal
from recorder.clock import wall_clock
from recorder.store import database
from schemas.errors import CprecError, suggestion
from schemas.records import View
from schemas.wording import counted


def feed(
    context: typer.Context,
    names: options.Clusters = None,
    given: Annotated[str | None, typer.Option("--cursor", metavar="CURSOR", help="Go on from this cursor.")] = None,
    cursor_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Go on from the cursor in this file, and keep the next there.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Append to this file, not to stdout.")
    ] = None,
    view: Annotated[
        list[str] | None,
        typer.Option(
            "--view",
            metavar="VIEW",
            help="Whose changes to export. By default, running.",
            autocompletion=lambda: get_args(View),
        ),
    ] = None,
) -> None:
    """Export the history as NDJSON, for a SIEM or a warehouse.

    Exits with 3 when a prune or a restored backup has overtaken the cursor.

    Examples:
        cprec feed --cursor-file feed.cursor --output events.ndjson
    """
    from recorder.forensics import feed_cursor, feed_files
    from recorder.forensics.feed import Feed

    if given is not None and cursor_file is not None:
        raise CprecError("--cursor and --cursor-file both say where to start. Give one of them.")
    path = options.setup_of(context).database
    _keep_apart(path, cursor_file, output)
    views, start = _views(view or ["running"]), feed_cursor.decoded(given, "--cursor") if given else {}
    with feed_files.kept_cursor(cursor_file) if cursor_file else nullcontext(start) as cursor:
        count = 0
        with database.readable(path) as db:
            export = Feed(db, cursor, views, wall_clock())
            events = export.events(names or [])
            with feed_files.appended(output) if output and str(output) != "-" else _stdout() as stream:
                for event in events:
                    stream.write(json.dumps(event, separators=(",", ":")) + "\n")
                    count += 1
    for gap in export.gaps:
        terminal.warn(gap)
    terminal.tell(f"{counted(count, 'event')} exported.")
    if cursor_file is None:
        terminal.tell(f"cursor: {feed_cursor.encoded(cursor)}")
    if export.gaps:
        raise typer.Exit(options.EXIT_INCOMPLETE)


def _views(names: list[str]) -> list[View]:
    known: tuple[View, ...] = get_args(View)
    for name in names:
        if name not in known:
            raise CprecError(f"--view: {name!r} is not a view.{suggestion(name, known)} Give {', '.join(known)}.")
    return [view for view in known if view in names]


def _keep_apart(record: Path, cursor_file: Path | None, output: Path | None) -> None:
    """An empty WAL would pass for an empty cursor file or export."""
    taken = {Path(f"{record.resolve()}{suffix}") for suffix in ("", "-wal", "-shm", "-journal", ".id", ".key")}
    for path in filter(None, (cursor_file, output)):
        if path.resolve() in taken:
            raise CprecError(f"{path}: the record or the cursor needs this file. Name another.")
        taken.add(path.resolve())


@contextmanager
def _stdout() -> Iterator[TextIO]:
    yield sys.stdout
    sys.stdout.flush()
    with suppress(OSError):  # only a file can be synced
        os.fsync(sys.stdout.fileno())
