"""Why a drift is there, and whose it is. Both are worked out when asked for, so they cover the whole record."""

import sqlite3
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import asdict, replace

from recorder.compare.pools import is_pool
from recorder.forensics import triage_movers
from recorder.forensics.triage_moves import Record
from recorder.store import clusters, database, documents, states, waivers
from recorder.store.clusters import ClusterRow
from schemas.clouds.subjects import provider_of
from schemas.config import Cluster, owner_of
from schemas.findings import Episode, Finding, Kind
from schemas.records import COMPONENTS, component_of
from schemas.state import State
from schemas.waivers import Waiver

Triage = Literal["unapplied-merge", "out-of-band", "controller", "provider", "waived-emergency"]

_CARRIERS: tuple[Kind, ...] = ("reset", "pending", "at-risk", "drift")  # a drift, and what can stand in for one
_ROWS = f"""
    SELECT f.state, e.snapshot, {documents.body_or_outline("d")}, {documents.body_or_outline("w")}
    FROM finding_versions f JOIN documents d ON d.id = f.document LEFT JOIN documents w ON w.id = f.waiver
    LEFT JOIN chain e ON e.cluster = f.cluster AND e.seq = f.since
    WHERE f.cluster = ? AND f.id = ? AND f.episode = ? AND f.since <= ? ORDER BY f.since
"""
# An acknowledgement comes between snapshots, and the next one opens what the finding stood in for.
_HANDED_OVER = """
    SELECT f.episode FROM finding_versions f JOIN chain e ON e.cluster = f.cluster AND e.seq = f.since
    WHERE f.cluster = ? AND f.id = ? AND f.state IN ('resolved', 'superseded')
    AND e.snapshot + (f.reason IS NOT NULL) = ?
"""
_END = 2**62


class Triaged(Episode, frozen=True, kw_only=True):
    triage: Triage | None
    owner: str | None


class _Sighting(NamedTuple):
    snapshot: int | None  # None: it was pruned
    drift: Finding
    reset: bool  # a reset stood in for it
    waived: bool


def triaged(db: sqlite3.Connection, cluster: ClusterRow, episodes: Iterable[Episode], seq: int = _END) -> list[Triaged]:
    """As far as the chain could tell at that entry. The owners are those of the last config."""
    record, owners = Record(db, cluster), states.config(db, cluster.id).get("owners") or ()
    return [_labelled(episode, _triage(record, episode, seq), owners) for episode in episodes]


def as_recorded(path: Path, episodes: Iterable[Episode]) -> list[Triaged]:
    """Those of any clusters."""
    with database.readable(path) as db:
        by_cluster = groupby(episodes, lambda episode: episode.cluster)
        return [item for name, own in by_cluster for item in triaged(db, clusters.named(db, name), own)]


def checked(path: Path, config: Cluster, episodes: Sequence[Episode], state: State) -> list[Episode]:
    """Those of a check that has just read this state, whether or not it recorded it."""
    owners = config.owners.items()
    if state.snapshot > 1 and any(_drift(item.finding) for item in episodes):
        with database.readable(path) as db:
            record = Record(db, clusters.named(db, config.name), state)
            unrecorded = state.snapshot if state.snapshot > record.latest else None
            return [_labelled(item, _triage(record, item, _END, unrecorded), owners) for item in episodes]
    return [_labelled(item, None, owners) for item in episodes]


def _labelled(episode: Episode, triage: Triage | None, owners: Iterable[tuple[str, str]]) -> Triaged:
    return Triaged(**asdict(episode), triage=triage, owner=owner_of(episode.finding.subject, owners))


def _triage(record: Record, episode: Episode, seq: int, unrecorded: int | None = None) -> Triage | None:
    if _drift(episode.finding) is None:
        return None
    seen = _sightings(record, episode.id, episode.number, seq)
    if unrecorded:
        seen += _sighting(unrecorded, episode.finding, False)
    if not seen:
        return None
    cause = _cause(record, seen, unrecorded or record.latest)
    waived = isinstance(episode.waiver, Waiver) if episode.state in ("open", "waived") else seen[-1].waived
    return "waived-emergency" if waived and cause in ("out-of-band", None) else cause


def _cause(record: Record, seen: Sequence[_Sighting], known: int) -> Triage | None:
    """The cluster's last move decides. Where it has not moved, what opened the drift does."""
    for index, (earlier, later) in reversed(list(enumerate(pairwise(seen), 1))):
        if later.drift.value != earlier.drift.value and later.snapshot:
            if later.drift.value is not None and any(item.drift.declared == later.drift.value for item in seen[:index]):
                return "unapplied-merge"  # one merge was applied, and the code is further on
            if _by_flags(later.drift) or record.cluster_move(later.drift.subject, later.drift.setting, later.snapshot):
                return _mover(record, later, known)
    first = seen[0]
    drift, number = first.drift, first.snapshot
    if drift.code_moved:
        return "unapplied-merge"
    moved = drift.previous is not None or drift.adopted
    if number is None:
        return "out-of-band" if moved and _by_flags(drift) and not provider_of(drift.subject) else None
    if record.is_first_look(number) and not moved:
        return None
    moved = moved or record.cluster_move(drift.subject, drift.setting, number) is not None
    if not moved and (before := _handed_over(record, drift, number)):
        return _cause(record, before, known)
    # A state only echoes the cluster, so its moving is no merge.
    merged = not drift.echoed_by and record.code_moved(drift.subject, drift.setting, number)
    if merged:
        return None if moved else "unapplied-merge"
    return _mover(record, first, known) if moved or first.reset else None


def _mover(record: Record, sighting: _Sighting, known: int) -> Triage | None:
    drift, number = sighting.drift, sighting.snapshot
    assert number is not None
    if provider := provider_of(drift.subject):
        return triage_movers.of_resource(record, provider, drift, number, known)
    if _by_flags(drift):
        return "out-of-band"
    move = record.cluster_move(drift.subject, drift.setting, number)
    return triage_movers.of_object(drift, move) if move else None


def _by_flags(drift: Finding) -> bool:
    """Whether its `value` is all the cluster's. An object's is cut to what the code speaks of, and moves with that."""
    subject = drift.subject
    return component_of(subject) in COMPONENTS or is_pool(subject) or provider_of(subject) is not None


def _handed_over(record: Record, drift: Finding, number: int) -> list[_Sighting]:
    """The drift as it was under another finding, which ended as this one opened."""
    for kind in _CARRIERS:
        finding_id = replace(drift, kind=kind).id(record.cluster.seed)
        for (episode,) in record.db.execute(_HANDED_OVER, (record.cluster.id, finding_id, number)).fetchall():
            seen = _sightings(record, finding_id, episode, _END)
            if seen and (seen[0].snapshot or 0) < number:
                return seen
    return []


def _sightings(record: Record, finding_id: str, episode: int, seq: int) -> list[_Sighting]:
    """Since the drift last appeared in the episode."""
    seen: list[_Sighting] = []
    for state, snapshot, body, waiver in record.db.execute(_ROWS, (record.cluster.id, finding_id, episode, seq)):
        if state in ("open", "waived"):
            waived = waiver is not None and isinstance(waivers.decode(waiver), Waiver)
            found = _sighting(snapshot, documents.decode(body, Finding), waived)
            seen = seen + found if found else []
    return seen


def _sighting(snapshot: int | None, finding: Finding, waived: bool) -> list[_Sighting]:
    drift = _drift(finding)
    if drift is None or drift.value == documents.REDACTED:
        return []
    return [_Sighting(snapshot, drift, finding.kind == "reset" and finding.snapshot == snapshot, waived)]


def _drift(finding: Finding) -> Finding | None:
    return next((item for item in (finding, *finding.covers) if item.kind == "drift"), None)
