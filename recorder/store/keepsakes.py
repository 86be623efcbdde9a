"""What a prune keeps from before its boundary, so that recording and queries go on as if nothing were gone."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from recorder.store import documents, remnants, snapshots, states
from recorder.store.clusters import ClusterRow
from recorder.store.snapshots import Snapshot
from schemas.records import node_of
from schemas.state import META, Coverage

# For each pool and each other kind of component. A node that returns after more than these counts as a new one.
_DEPARTURES_KEPT = 5
_RECENT = 30 * 86_400_000  # longer than a deletion is ever put down to a change of the code
_LATEST = 2**62

Remnant = tuple[remnants.Kind, str, int]


class Keepsakes(NamedTuple):
    states: list[int]  # the snapshots whose whole state is kept, because a later one may be compared with it
    remnants: list[Remnant]
    landmarks: list[Snapshot]


def chosen(db: sqlite3.Connection, cluster: ClusterRow, boundary: Snapshot) -> Keepsakes:
    older = db.execute(
        "SELECT kind, key, number FROM remnants WHERE cluster = ? AND kind NOT IN ('away', 'complete')", (cluster.id,)
    )
    found = (*older, *_absences(db, cluster, boundary), *_counts(db, cluster.id, boundary))
    kept: list[Remnant] = list({item[:2]: item for item in sorted(found)}.values())  # the highest number of each

    def taken(numbers: set[int]) -> list[Snapshot]:
        pruned = (number for number in sorted(numbers) if number < boundary.number)
        return [item for number in pruned if (item := snapshots.numbered(db, cluster.id, number))]

    def numbers(kind: remnants.Kind) -> set[int]:
        return {number for its_kind, _, number in kept if its_kind == kind}

    stale_now = set(_last_reads(db, cluster.id, _LATEST))
    whole = numbers("away") | stale_now
    # How long a source has been stale is counted from the snapshot after its last read.
    named = {*whole, *(number + 1 for number in stale_now), *_last_reads(db, cluster.id, boundary.number)}
    landmarks = {item for item in taken(numbers("gone")) if boundary.at - item.at < _RECENT}
    landmarks.update(taken(named | numbers("complete")))
    return Keepsakes(sorted(whole), kept, sorted(landmarks))


def _absences(db: sqlite3.Connection, cluster: ClusterRow, boundary: Snapshot) -> Iterator[Remnant]:
    absent = db.execute(
        """SELECT subject, view FROM slots s CROSS JOIN versions v ON v.slot = s.id
        WHERE s.cluster = :cluster AND view IN ('running', 'declared')
        GROUP BY subject, view HAVING max(coalesce(until, :first + 1)) <= :first""",
        {"cluster": cluster.id, "first": boundary.number},
    ).fetchall()
    groups: dict[tuple[str, str], dict[int, list[str]]] = {}
    for subject, view in absent:
        if not (number := states.last_present(db, cluster.id, subject, cluster.epoch, view)):
            continue
        if remnants.absence(subject, view) == "away":
            kind = "/".join(subject.split("/")[:-1][:2])  # `kubelet`, or `eks/addon`
            group = (kind, _pool(db, cluster.id, number, subject))
            groups.setdefault(group, {}).setdefault(number, []).append(subject)
        elif not node_of(subject):  # nodes come and go without end
            yield "gone", remnants.key(view, subject), number
    for departures in groups.values():
        for number in sorted(departures)[-_DEPARTURES_KEPT:]:
            yield from (("away", remnants.key("running", subject), number) for subject in departures[number])


def _pool(db: sqlite3.Connection, cluster: int, snapshot: int, subject: str) -> str:
    entries = states.load_subjects(db, cluster, snapshot, [f"Node/{node_of(subject)}"]).entries
    return str(next((entry.document.settings.get("pool") for entry in entries.values()), None))


def _counts(db: sqlite3.Connection, cluster: int, boundary: Snapshot) -> Iterator[Remnant]:
    episodes = "SELECT id, max(episode) FROM finding_versions WHERE cluster = ? AND since < ? GROUP BY id"
    for finding_id, episode in db.execute(episodes, (cluster, boundary.seq)):
        yield "episode", remnants.key(finding_id), episode
    for tag, number in snapshots.tags(db, cluster).items():
        if number < boundary.number:
            yield "tag", remnants.key(tag), number
    if complete := states.last_complete(db, cluster, boundary.number):
        yield "complete", remnants.key(), complete
    latest = "SELECT max(at) FROM chain WHERE cluster = ? AND type = 'snapshot' AND seq < ?"
    yield "horizon", remnants.key(), db.execute(latest, (cluster, boundary.seq)).fetchone()[0]

    # Not beyond the boundary, or one line from a clock that ran ahead would hide the writes that follow.
    pruned = "SELECT max(at) FROM writes WHERE cluster = ? AND since < ? AND at <= ?"
    if written := db.execute(pruned, (cluster, boundary.seq, boundary.at)).fetchone()[0]:
        yield "written", remnants.key(), written


def _last_reads(db: sqlite3.Connection, cluster: int, since: int) -> Iterator[int]:
    """The snapshots that stale values are from: a change is dated from the read of the value that it replaced."""
    bodies = db.execute(
        f"""SELECT {documents.body_or_outline("d")}
        FROM slots s CROSS JOIN versions v ON v.slot = s.id JOIN documents d ON d.id = v.document
        WHERE s.cluster = ? AND s.subject = 'coverage' AND s.view = '{META}' AND (v.until IS NULL OR v.until > ?)""",
        (cluster, since),
    )
    for (body,) in bodies:
        coverage = documents.decode(body, Coverage)
        yield from filter(None, (coverage.last_read, *(stale.last_read for stale in coverage.stale)))
