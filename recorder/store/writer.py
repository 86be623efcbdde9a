"""Appending to a cluster's chain. The caller holds the cluster's lock and a transaction."""

import secrets
import sqlite3
from collections.abc import Collection, Iterable, Mapping
from itertools import count

from recorder.store import chain, clusters, documents, episodes, indexes, snapshots, states, waivers
from recorder.store.chain import (
    AckEvent,
    Acknowledgement,
    ClusterEvent,
    FindingEvent,
    Link,
    Payload,
    SnapshotTaken,
    WaiverEvent,
)
from recorder.store.clusters import ClusterRow
from schemas.catalogue.model import Defaults
from schemas.clouds.model import ProviderDefaults
from schemas.findings import Transition
from schemas.rules.model import Rules
from schemas.state import Slot, State, canonical, digest
from schemas.waivers import Acceptance, Force


def append(
    db: sqlite3.Connection, cluster: int, at: int, payload: Payload | Acknowledgement, root: bytes | None = None
) -> None:
    if isinstance(payload, Acknowledgement):
        payload = AckEvent(payload.id, payload.episode, documents.put(db, payload.reason).hex(), payload.by)
    seq, snapshot, previous = db.execute(
        "SELECT seq, snapshot, hash FROM chain WHERE cluster = ? ORDER BY seq DESC LIMIT 1", (cluster,)
    ).fetchone() or (0, 0, chain.BEFORE_FIRST)
    snapshot += isinstance(payload, SnapshotTaken)
    link = Link(cluster, seq + 1, chain.type_of(payload), at, snapshot, root, canonical(payload).decode())
    db.execute("INSERT INTO chain VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*link, link.hash(previous)))
    indexes.apply(db, link, payload)


def create_cluster(db: sqlite3.Connection, name: str, at: int) -> ClusterRow:
    existing = clusters.every(db)
    seeds = {cluster.seed for cluster in existing}
    seed = next(seed for n in count() if (seed := f"{name}#{n}" if n else name) not in seeds)
    number = max((cluster.id for cluster in existing), default=0) + 1
    append(db, number, at, ClusterEvent("create", uid=secrets.token_hex(16), name=name, seed=seed))
    return clusters.named(db, name)


def add_snapshot(
    db: sqlite3.Connection,
    cluster: int,
    state: State,
    *,
    started: int,
    at: int,
    tag: str | None,
    config: object,
    rules: Rules,
    catalogue: Iterable[Defaults | ProviderDefaults],
    last: State | None = None,
) -> None:
    """Record a state, as its difference from the last one, with what it takes to read it back.

    `last` is the last state, if it is at hand: that saves reading it again.
    """
    own: dict[Slot, object] = {states.CONFIG_SLOT: config, states.RULES_SLOT: rules}
    own[states.UPGRADES_SLOT] = state.upgrades
    own |= {states.coverage_slot(source): coverage for source, coverage in state.coverage.items()}
    own |= {states.catalogue_slot(item): item for item in catalogue}
    after = {slot: entry.hash for slot, entry in state.entries.items()}
    after |= {slot: digest(canonical(value)) for slot, value in own.items()}
    before = states.hashes(db, cluster, last)
    changed = sorted(slot for slot, content_hash in after.items() if before.get(slot) != content_hash)
    stored = documents.put_all(db, [own[slot] if slot in own else state.entries[slot].document for slot in changed])
    after.update(zip(changed, stored, strict=True))
    payload = SnapshotTaken(
        took=max(at - started, 0),
        tag=tag,
        set=tuple((*slot, after[slot].hex()) for slot in changed),
        drop=tuple(sorted(before.keys() - after.keys())),
    )
    root = None if payload.set or payload.drop else snapshots.last_root(db, cluster)
    append(db, cluster, at, payload, root or chain.root(chain.leaf(*item) for item in after.items()))


def add_transitions(db: sqlite3.Connection, cluster: ClusterRow, at: int, transitions: Iterable[Transition]) -> None:
    for transition in transitions:
        finding_id = transition.finding.id(cluster.seed)
        episode = episodes.next_number(db, cluster.id, finding_id)
        document = documents.put(db, transition.finding).hex()
        waiver = transition.waiver.hash.hex() if transition.waiver else None
        append(
            db, cluster.id, at, FindingEvent(finding_id, episode, transition.state, document, transition.note, waiver)
        )


def set_waivers(
    db: sqlite3.Connection,
    cluster: int,
    at: int,
    entries: Collection[Acceptance],
    *,
    authors: Mapping[bytes, str] | None = None,
    note: str | None = None,
) -> None:
    """Enter how the cluster's waivers and exclusions differ from those that its chain knows. `note` is for the gone."""
    # A redacted one that is still in the file is entered anew.
    before = {item.hash: item.state if item.hash == item.entry.hash else None for item in waivers.known(db, cluster)}
    for gone in sorted(before.keys() - {entry.hash for entry in entries}):
        append(db, cluster, at, WaiverEvent("withdrawn", gone.hex(), note=note))
    for entry in entries:
        state: Force = "expired" if entry.expired(at) else "in-force"
        if before.get(entry.hash) != state:
            append(db, cluster, at, WaiverEvent(state, documents.put(db, entry).hex(), (authors or {}).get(entry.hash)))
