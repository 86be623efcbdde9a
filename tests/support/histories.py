"""Histories written through the real store, with no cluster behind them."""

from recorder.compare.advance import advance
from recorder.store import clusters, database, snapshots, states, writer
from schemas.records import OBJECT, Document, Observation, Reading
from schemas.rules.model import shipped
from schemas.state import State

DAY = 86_400_000


def seen(source="api:things", outcome="ok", **values):
    """A reading with a subject `Thing/NAME` for each value."""
    items = (Observation(f"Thing/{k}", "running", OBJECT, Document(settings={"x": v})) for k, v in values.items())
    return Reading(source, outcome, observations=tuple(items))


def add(db, name, at, *readings, tag=None):
    """One snapshot, inside the caller's transaction."""
    row = clusters.find(db, name) or writer.create_cluster(db, name, at)
    last = snapshots.latest(db, row.id)
    state = advance(states.load(db, row.id, last.number) if last else State(), readings)
    writer.add_snapshot(db, row.id, state, started=at - 1234, at=at, tag=tag, config={}, rules=shipped(), catalogue=[])
    return state


def record(path, name, steps):
    """A snapshot for each time and reading."""
    with database.writable(path) as db, database.transaction(db):
        for at, reading in steps:
            add(db, name, at, reading)
