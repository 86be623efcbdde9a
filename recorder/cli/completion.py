"""What Tab offers for clusters, subjects, findings, tags and routes. It reads the config and the record, no cluster."""

import re
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import suppress

import typer

from recorder.setup import Setup
from recorder.store import clusters, database, episodes, snapshots, spans
from recorder.store.clusters import ClusterRow
from schemas.errors import CprecError

# The shells evaluate what they are offered, and names from a cluster are untrusted.
_HARMLESS = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:/@-]*")
_Lookup = Callable[[sqlite3.Connection, ClusterRow], Iterable[str]]


def cluster_names(context: typer.Context) -> list[str]:
    configured = _offered(context, lambda setup: (cluster.name for cluster in setup.config.clusters))
    return sorted({*configured, *_recorded(context, lambda _, cluster: [cluster.name])})


def routes(context: typer.Context) -> list[str]:
    return _offered(context, lambda setup: (route.label for route in setup.config.alerts.routes))


def finding_ids(context: typer.Context) -> list[str]:
    return _recorded(context, lambda db, cluster: (episode.id for episode in episodes.still_open(db, cluster)))


def tags(context: typer.Context) -> list[str]:
    return _recorded(context, lambda db, cluster: snapshots.tags(db, cluster.id), context.params.get("name"))


def subjects(context: typer.Context) -> list[str]:
    def of(db: sqlite3.Connection, cluster: ClusterRow) -> Iterable[str]:
        return (subject for subject, _ in spans.subjects(db, cluster.id))

    return _recorded(context, of, context.params.get("name"))


def _recorded(context: typer.Context, lookup: _Lookup, only: str | None = None) -> list[str]:
    def words(setup: Setup) -> list[str]:
        with database.readable(setup.database) as db:
            return [word for row in clusters.every(db) if only in (None, row.name) for word in lookup(db, row)]

    return _offered(context, words)


def _offered(context: typer.Context, words: Callable[[Setup], Iterable[str]]) -> list[str]:
    from recorder.cli.options import setup_of

    with suppress(CprecError, OSError):  # the command itself will say what is wrong
        return sorted(set(filter(_HARMLESS.fullmatch, words(setup_of(context)))))
    return []
