"""`status`: the estate at a glance."""

import sqlite3
from collections.abc import Mapping, Sequence

import typer

from recorder.cli import formats, options, reports, terminal
from recorder.clock import wall_clock
from recorder.present.estate import standing_row
from recorder.present.findings import waiver_row, waiver_text
from recorder.setup import Setup
from recorder.store import clusters, database, waivers
from schemas.errors import FileError
from schemas.waivers import PATTERNS, Acceptance
from schemas.wording import some

_MOST_IN_FULL = 3
_INDENT = 4


def status(context: typer.Context, names: options.Clusters = None, form: options.Format = "table") -> None:
    """Show the estate at a glance, and what nobody is checking.

    That is each cluster's last good snapshot, findings, trend and gaps. More than three clusters make a table, unless
    they are named. Waivers that need tidying come last. It reads no cluster, and does not gate.

    Examples:
        cprec status
    """
    from recorder import overview
    from recorder.cli import estate

    setup, now = options.setup_of(context), wall_clock()
    with database.readable(setup.database) as db:
        listed = overview.standings(db, setup, names or [], now)
        places = _entries(db, setup)
        entries = [entry for entry, _ in places.values() if not names or any(map(entry.names, names))]
        stale = {"expired": [entry for entry in entries if entry.expired(now)]}
        stale["unused"] = overview.unused(db, entries, now)
    for cluster in listed:
        reports.warn_if_old(cluster.name, cluster.gaps[-1] if cluster.gaps else None, cluster.schedule)
    where = {key: place for key, (_, place) in places.items()}
    if form == "json":
        rows = {
            label: [waiver_row(entry) | {"written_at": where[entry.hash]} for entry in found]
            for label, found in stale.items()
        }
        formats.print_json({"clusters": [standing_row(cluster) for cluster in listed], **rows})
        return
    if not listed:
        terminal.line("Every recorded cluster is retired.")
    if not names and len(listed) > _MOST_IN_FULL:
        estate.print_table(listed, now)
    else:
        for index, cluster in enumerate(listed):
            if index:
                terminal.line()
            estate.print_cluster(cluster, now)
    for label, found in stale.items():
        _print_entries(label, found, where)


def _entries(db: sqlite3.Connection, setup: Setup) -> dict[bytes, tuple[Acceptance, str | None]]:
    """Those of the file, each with its line. Without the file, as beside a copy of the database, the recorded ones."""
    from recorder.waivers.reading import read_waivers

    active = [row for row in clusters.every(db) if not row.retired]
    known = {row.name: {item.entry.hash: item.entry for item in waivers.known(db, row.id)} for row in active}
    path = setup.waivers_file
    try:
        written = read_waivers(path) if setup.config_file or path.exists() else None
    except FileError as error:
        terminal.warn(f"{error} No waiver applies to a snapshot until then.")
        written = None
    if written is None:
        return {key: (entry, None) for entries in known.values() for key, entry in entries.items()}
    if behind := [name for name in known if known[name].keys() != {e.hash for e, _ in written if e.names(name)}]:
        terminal.warn(f"{path} differs from what is recorded for {some(behind)}. The next snapshot takes it in.")
    return {entry.hash: (entry, f"{path}:{line}") for entry, line in written}


def _print_entries(label: str, entries: Sequence[Acceptance], where: Mapping[bytes, str | None]) -> None:
    if entries:
        terminal.line()
        terminal.line((label.title(), "bold"))
    for entry in entries:
        row = waiver_row(entry)
        terminal.labelled(row["type"], " ".join(row[key] for key in PATTERNS if row[key] != "*") or "*", _INDENT)
        terminal.labelled("", waiver_text(entry), _INDENT)
        if place := where[entry.hash]:
            terminal.labelled("", (place, "dim"), _INDENT)
