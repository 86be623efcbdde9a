"""The estate at a glance: what `status` prints."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field

from recorder import trend
from recorder.censuses import Censuses
from recorder.gaps import Gap, past_gaps, present_gap, recorded_schedule
from recorder.schedule import Schedule
from recorder.setup import Setup
from recorder.store import clusters, episodes, snapshots, states
from recorder.store.clusters import ClusterRow
from recorder.store.snapshots import Snapshot
from recorder.unchecked import Unchecked, unchecked
from recorder.waivers.matching import Accepted, as_of
from schemas.findings import Episode
from schemas.state import Coverage
from schemas.waivers import Acceptance


@dataclass(frozen=True)
class Standing:
    """One cluster. Without `last`, it is configured and has never been recorded."""

    name: str
    state: str = "unrecorded"
    last: Snapshot | None = None
    last_complete: Snapshot | None = None
    findings: Sequence[Episode] = ()
    incomplete: Sequence[Coverage] = ()
    objects: dict[str, int] | None = None
    schedule: Schedule = field(default_factory=Schedule)
    weeks: Sequence[trend.Week] = ()
    gaps: Sequence[Gap] = ()  # of the last week
    unchecked: Sequence[Unchecked] = (Unchecked("unrecorded"),)


def standings(db: sqlite3.Connection, setup: Setup, names: Sequence[str], now: int) -> list[Standing]:
    """By default, of those that are configured or recorded, and not retired."""
    recorded = {row.name: row for row in clusters.every(db)}
    unrecorded = {cluster.name for cluster in setup.config.clusters} - recorded.keys()
    active = unrecorded | {name for name, row in recorded.items() if not row.retired}
    censuses = Censuses(setup.cache)
    listed = [
        Standing(name) if name in unrecorded else _standing(db, setup, clusters.named(db, name), censuses, now)
        for name in dict.fromkeys(names or sorted(active))
    ]
    censuses.save()
    return listed


def schedule_of(db: sqlite3.Connection, setup: Setup, cluster: ClusterRow) -> Schedule:
    """The one that its last snapshot was taken under, else the config's."""
    configured = (Schedule(each.interval, each.cron) for each in setup.config.clusters if each.name == cluster.name)
    return recorded_schedule(db, cluster.id) or next(configured, Schedule())


def _standing(db: sqlite3.Connection, setup: Setup, cluster: ClusterRow, censuses: Censuses, now: int) -> Standing:
    last = snapshots.latest(db, cluster.id)
    if last is None:
        return Standing(cluster.name)
    coverage = list(states.load_subjects(db, cluster.id, last.number, []).coverage.values())
    complete = states.last_complete(db, cluster.id, last.number)
    objects, schedule = censuses.of(db, cluster, last.number), schedule_of(db, setup, cluster)
    lasting = None if cluster.retired else present_gap(db, cluster.id, now, schedule)
    lacking = list(unchecked(states.config(db, cluster.id), coverage, objects, bool(schedule)))
    if setup.config_file and all(each.name != cluster.name for each in setup.config.clusters):
        lacking.insert(0, Unchecked("unconfigured"))
    return Standing(
        name=cluster.name,
        state=cluster.state,
        last=last,
        last_complete=snapshots.numbered(db, cluster.id, complete) if complete else None,
        findings=[as_of(episode, now) for episode in episodes.still_open(db, cluster)],
        incomplete=[item for item in coverage if not item.complete],
        objects=objects,
        schedule=schedule,
        weeks=trend.weeks(db, cluster.id, now),
        gaps=[*past_gaps(db, cluster.id, now - trend.WEEK, now), *([lasting] if lasting else [])],
        unchecked=[] if cluster.retired else lacking,
    )


def unused(db: sqlite3.Connection, entries: Sequence[Acceptance], now: int) -> list[Acceptance]:
    """Those that have not expired, and cover no finding of any cluster. One that names a control needs none."""
    entries = [entry for entry in entries if not entry.setting.startswith("control:")]
    used: set[bytes] = set()
    for cluster in clusters.every(db) if entries else ():
        accepted = Accepted(entries, cluster.name, now)
        for episode in episodes.still_open(db, cluster) if accepted.entries else ():
            if covering := [entry.hash for entry in accepted.covering(episode.finding)]:
                used.update(covering)
                used.update(entry.hash for item in episode.finding.covers for entry in accepted.excluding(item))
    return [entry for entry in entries if entry.hash not in used and not entry.expired(now)]
