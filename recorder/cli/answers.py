"""What every answer about the past starts with: the snapshots that it rests on, and its warnings."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import typer

from recorder.cli import options, terminal
from recorder.clock import wall_clock
from recorder.forensics.instants import NotRecordedError
from recorder.setup import Setup
from recorder.store import clusters, snapshots
from recorder.store.clusters import ClusterRow
from schemas import times

T = TypeVar("T")


def heading(form: str, text: str) -> None:
    if form == "table":
        terminal.line((text, "bold"))
    else:
        terminal.tell(text)


def warn(cautions: Iterable[str]) -> None:
    for text in dict.fromkeys(cautions):
        terminal.warn(text)


def tell_end(context: typer.Context, db: sqlite3.Connection, rows: Iterable[ClusterRow]) -> None:
    """A file that was named with --db may be a copy, however recent it looks."""
    path = options.globals_of(context).db
    for cluster in rows if path else ():
        if last := snapshots.latest(db, cluster.id):
            ends = f"@{last.number}, {times.readable(last.at)}, {times.age(wall_clock() - last.at)} ago"
            terminal.tell(f"{path}: its record of {cluster.name} ends at {ends}")


def left_out(what: str, flag: str = "--all") -> None:
    terminal.line()
    terminal.line((f"{what} left out: {flag} lists them.", "dim"))


def of_each(
    db: sqlite3.Connection, setup: Setup, names: Sequence[str], resolve: Callable[[ClusterRow], T], retired_too: bool
) -> list[tuple[ClusterRow, T]]:
    """Named clusters must have a record of the time in question. Of all clusters, one at least must."""
    if names:
        named = [clusters.named(db, name) for name in dict.fromkeys(names)]
        return [(cluster, resolve(cluster)) for cluster in named]
    every = clusters.every(db)
    for name in sorted({cluster.name for cluster in setup.config.clusters} - {cluster.name for cluster in every}):
        terminal.warn(f"{name} is configured, but not recorded yet.")
    found = []
    for cluster in every:
        try:
            if retired_too or not cluster.retired:
                found.append((cluster, resolve(cluster)))
        except NotRecordedError as error:
            if len(every) == 1:
                raise
            terminal.warn(str(error))
    if not found:
        raise NotRecordedError("no active cluster is recorded at that time. `cprec cluster list` shows what is.")
    return found
