"""What the record already says of the clusters that the daemon takes on."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from recorder.daemon.health import Health
from recorder.gaps import recorded_schedule
from recorder.schedule import Schedule
from recorder.store import clusters, database, episodes, snapshots, states
from schemas.config import Cluster
from schemas.errors import CprecError

_ONCE_CALLED = """SELECT name FROM cluster_index c WHERE name != seed AND (seed = ?1 OR EXISTS (
    SELECT 1 FROM chain WHERE cluster = c.id AND type = 'cluster' AND json_extract(payload, '$.name') = ?1))"""


def recall(path: Path, wanted: Iterable[Cluster], health: Health, now: int) -> set[str]:
    """Tells `health` of their last snapshots, and returns those that can wait for their cron.

    One that was recorded under another schedule cannot: by that one, the wait would be a gap.
    """
    waiting = set()
    with suppress(Exception), database.readable(path) as db:  # whatever is wrong, the first snapshot says so
        for cluster in wanted:
            row = clusters.find(db, cluster.name)
            if row and (last := snapshots.latest(db, row.id)):
                complete = snapshots.numbered(db, row.id, states.last_complete(db, row.id, last.number) or 0)
                health.recall(cluster.name, last.at, complete.at if complete else None, episodes.still_open(db, row))
                cron = Schedule(cron=cluster.cron)
                if cron and cron == recorded_schedule(db, row.id) and last.at <= now < cron.due(last.at):
                    waiting.add(cluster.name)
    return waiting


def refuse_if_renamed(path: Path, name: str) -> None:
    """A new record under the old name would have none of the findings, and nothing to measure a reset against."""
    with database.readable(path) as db:
        if not clusters.find(db, name) and (found := db.execute(_ONCE_CALLED, (name,)).fetchone()):
            raise CprecError(
                f"it was renamed to {found[0]}. Give it that name in the config, and reload. "
                f"To start a new record instead, run `cprec snapshot {name}`."
            )
