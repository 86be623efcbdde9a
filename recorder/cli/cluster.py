"""`cluster`: a cluster's life cycle."""

from typing import Annotated

import typer

from recorder.cli import formats, options, terminal
from recorder.cli.decide import decider
from recorder.store import clusters, database, snapshots
from schemas import times

_KEYS = ("name", "state", "identity", "refused", "snapshots", "last_snapshot")


def cluster() -> None:
    """List, confirm, rename or retire clusters.

    None of these loses any history.

    Examples:
        cprec cluster list
    """


def list_(context: typer.Context, form: options.ListFormat = "table") -> None:
    """List the recorded clusters.

    Examples:
        cprec cluster list
    """
    rows = []
    with database.readable(options.setup_of(context).database) as db:
        for cluster in clusters.every(db):
            last = snapshots.latest(db, cluster.id)
            values = (
                cluster.name,
                cluster.state,
                cluster.identity,
                cluster.refused,
                last and last.number,
                last and times.iso(last.at),
            )
            rows.append(dict(zip(_KEYS, values, strict=True)))
    if form == "table":
        keys = ("name", "state", "snapshots", "last_snapshot")
        terminal.table([key.replace("_", " ") for key in keys], [[str(row[key]) for key in keys] for row in rows])
    else:
        formats.print_rows(form, _KEYS, rows)


def confirm(context: typer.Context, name: options.OneCluster) -> None:
    """Accept another cluster that now answers under this name.

    The old one's history stays, and the next snapshot starts afresh.

    Examples:
        cprec cluster confirm staging
    """
    identity = decider(context).confirm(name)
    terminal.line(f"{name} is now pinned to {identity}. Its next snapshot starts afresh.")


def rename(
    context: typer.Context,
    name: options.OneCluster,
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME", help="The name from now on.")],
) -> None:
    """Rename a cluster.

    It keeps its history and its findings' ids.

    Examples:
        cprec cluster rename prod prod-eu
    """
    decider(context).rename(name, new_name)
    terminal.line(f"{name} is now {new_name}. Give it that name in the config too, or a new record starts.")
    terminal.line("Waivers and exclusions that name it need the new name as well.")


def retire(context: typer.Context, name: options.OneCluster) -> None:
    """Stop recording a cluster, and close its findings.

    Its history stays.

    Examples:
        cprec cluster retire staging
    """
    decider(context).set_retired(name, True)
    terminal.line(f"{name} is retired. Its history stays, and it can be removed from the config.")


def resume(context: typer.Context, name: options.OneCluster) -> None:
    """Record a retired cluster again.

    Examples:
        cprec cluster resume staging
    """
    decider(context).set_retired(name, False)
    terminal.line(f"{name} is recorded again from its next snapshot.")
