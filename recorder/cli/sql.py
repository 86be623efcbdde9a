"""`sql`: a SELECT over the views."""

import json
import math
import os
import sqlite3
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import chain
from typing import Annotated

import typer

from recorder.cli import formats, options, terminal
from recorder.forensics.sql import Cell, Query, misspelt, views
from recorder.present.text import safe
from recorder.store import database
from schemas.records import Json
from schemas.state import INCOMPLETE
from schemas.wording import counted, some

_GRACE_SECONDS = 1
_UNREAD = (
    f"SELECT cluster, source FROM coverage WHERE until_snapshot IS NULL AND outcome IN {INCOMPLETE} AND cause IS NULL"
)
# A table's widths come from its first rows. A longer cell pushes its row out of line, and is never cut.
_SAMPLE_ROWS, _SAMPLE_CHARACTERS, _WIDEST = 500, 2**20, 60


def sql(
    context: typer.Context,
    text: Annotated[
        str | None, typer.Argument(metavar="QUERY", help="One SELECT, or - for stdin. Leave it out to list the views.")
    ] = None,
    timeout: Annotated[str, typer.Option(metavar="SPAN", help="How long it may run, such as 30s or 5m.")] = "10s",
    form: options.ListFormat = "table",
) -> None:
    """Run read-only SQL over the documented views.

    Examples:
        cprec sql
        cprec sql "SELECT cluster, subject FROM findings WHERE kind = 'reset'"
    """
    seconds = options.timeout_seconds(timeout)
    if text == "-":
        text = sys.stdin.read().removeprefix("\ufeff")
    with database.readable(options.setup_of(context).database) as db:
        if text is None:
            _print_views(views(db), form)
            return
        limits, doubts = list(_limits(db)), list(misspelt(db, text))
        query = Query(db, seconds)
        with _watched(query):
            columns, rows = query.run(text)
            count = _PRINTERS[form](columns, (list(map(_plain, row)) for row in rows))
    sys.stdout.flush()
    terminal.tell(f"{counted(count, 'row')}. {limits[0]}")
    for warning in (*limits[1:], *doubts):
        terminal.warn(warning)


def _limits(db: sqlite3.Connection) -> Iterator[str]:
    """Where the record ends, and then where no row does not mean that nothing was there."""
    rows = db.execute("SELECT cluster, recorded_from, recorded_to, pruned, redacted FROM clusters").fetchall()
    end = max((row[2] for row in rows if row[2]), default=None)
    yield f"The record ends at {end}." if end else "No snapshot is recorded."
    if pruned := [f"{name} before {start}" for name, start, _, is_pruned, _ in rows if is_pruned]:
        yield f"pruned, and so unknown: {some(pruned)}."
    if redacted := [name for name, *_, is_redacted in rows if is_redacted]:
        yield f"part of the history of {some(redacted)} was redacted, and `changes` has no rows for that part."
    if ended := [f"{name} at {last}" for name, _, last, *_ in rows if last and end and _is_long_before(last, end)]:
        yield f"the record of some clusters ends earlier: {some(ended)}."
    if stale := [f"{source} of {name}" for name, source in db.execute(_UNREAD)]:
        yield f"the last snapshot did not read {some(stale)} in full, so values may be stale or missing."


def _is_long_before(one: str, other: str) -> bool:
    return datetime.fromisoformat(other) - datetime.fromisoformat(one) > timedelta(days=1)


@contextmanager
def _watched(query: Query) -> Iterator[None]:
    """SQLite cannot be interrupted inside one function, and instr() of two long texts can take hours."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_GRACE_SECONDS / 4):
            if query.overdue() > _GRACE_SECONDS:
                terminal.tell(f"cprec: {query.too_slow}")
                os._exit(options.EXIT_ERROR)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _plain(cell: Cell) -> Json:
    if isinstance(cell, bytes):
        return cell.hex()
    return str(cell) if isinstance(cell, float) and not math.isfinite(cell) else cell


def _print_views(found: dict[str, list[str]], form: str) -> None:
    if form == "table":
        terminal.table(("view", "columns"), [((name, "bold"), ", ".join(found[name])) for name in found])
    else:
        formats.print_rows(form, ("view", "columns"), [{"view": name, "columns": found[name]} for name in found])


def _print_json(columns: Sequence[str], rows: Iterable[Sequence[Json]]) -> int:
    """After an error the array stays open, so that no parser takes a part for the whole."""
    count = 0
    for count, row in enumerate(rows, 1):
        print("[" if count == 1 else ",", json.dumps(dict(zip(columns, row, strict=True))), sep="\n  ", end="")
    print("\n]" if count else "[]")
    return count


def _print_csv(columns: Sequence[str], rows: Iterable[Sequence[Json]]) -> int:
    count = 0

    def named() -> Iterator[dict[str, Json]]:
        nonlocal count
        for row in rows:
            count += 1
            yield dict(zip(columns, row, strict=True))

    formats.print_rows("csv", columns, named())
    return count


def _print_table(columns: Sequence[str], rows: Iterable[Sequence[Json]]) -> int:
    texts = (["" if cell is None else safe(str(cell)) for cell in row] for row in rows)
    sample, size = [list(map(safe, columns))], 0
    for row in texts:
        sample.append(row)
        size += sum(map(len, row))
        if len(sample) > _SAMPLE_ROWS or size > _SAMPLE_CHARACTERS:
            break
    widths = [min(max(map(len, column)), _WIDEST) for column in zip(*sample, strict=True)]
    count = -1
    for row in chain(sample, texts):
        count += 1
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    return count


_PRINTERS = {"table": _print_table, "json": _print_json, "csv": _print_csv}
