"""The history as a stream of events, from a cursor to the end of one consistent read."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from recorder.forensics import feed_cursor
from recorder.forensics.feed_cursor import Cursor, Position, Resumption
from recorder.forensics.feed_events import Event, Teller, change_event
from recorder.forensics.periods import Period
from recorder.forensics.register import Entry, changes_over
from recorder.store import chain, clusters, snapshots
from recorder.store.chain import Link
from recorder.store.clusters import ClusterRow
from schemas import times
from schemas.errors import CprecError
from schemas.records import Json, View
from schemas.state import canonical, digest

_LINKS = "SELECT cluster, seq, type, at, snapshot, root, payload FROM chain WHERE cluster = ? AND seq > ? ORDER BY seq"
_GAPS = {
    "pruned": "history after entry {seq} was pruned before it was exported. It is only in older backups. "
    "Export more often than you prune.",
    "restored": "the record no longer has entry {seq} as it was exported, as when a backup was restored. "
    "The export goes on after entry {after}, and what it repeats has the same ids.",
}
_LOST = "the record no longer has this cluster, as when a backup from before it was restored."


@dataclass
class Feed:
    db: sqlite3.Connection
    cursor: Cursor  # it has moved on once the events have all been taken
    views: Collection[View]
    now: int
    gaps: list[str] = field(default_factory=list)

    def events(self, names: Sequence[str]) -> Iterator[dict[str, Json]]:
        """Its arguments are checked at once, before anything is written."""
        every = clusters.every(self.db)
        chosen = [clusters.named(self.db, name) for name in dict.fromkeys(names)] or every
        lost = self.cursor.keys() - {cluster.uid for cluster in every}
        if lost and lost == self.cursor.keys():
            raise CprecError(
                "the cursor names none of this database's clusters: it is another record's, or a backup from before "
                "them was restored. Keep one cursor for each database, or start again without one."
            )
        return self._events(chosen, sorted(lost))

    def _events(self, chosen: Sequence[ClusterRow], lost: Sequence[str]) -> Iterator[dict[str, Json]]:
        for uid in lost:
            yield self._gap(uid, None, self.cursor.pop(uid), Resumption(0, "restored"), _LOST)
        for cluster in chosen:
            position = self.cursor.get(cluster.uid)
            start = feed_cursor.resumption(self.db, cluster, position)
            if position and start.overtaken:
                message = _GAPS[start.overtaken].format(seq=position.seq, after=start.after)
                yield self._gap(cluster.uid, cluster.name, position, start, message)
            for link, event in self._of_cluster(cluster, start.after):
                yield _enveloped(event, cluster.uid, cluster.name, link.seq, link.snapshot or None)
            self.cursor[cluster.uid] = feed_cursor.at_head(self.db, cluster)

    def _gap(self, uid: str, name: str | None, position: Position, start: Resumption, message: str) -> dict[str, Json]:
        self.gaps.append(f"{name or uid}: {message}")
        fields = {"cause": start.overtaken, "exported_through": position.seq, "resumed_after": start.after}
        event = Event("gap", self.now, [position, start], fields | {"message": message[0].upper() + message[1:]})
        return _enveloped(event, uid, name, None, None)

    def _of_cluster(self, cluster: ClusterRow, after: int) -> Iterator[tuple[Link, Event]]:
        teller = Teller(self.db, cluster)
        for link in _carried(self.db, cluster, after):
            yield from ((link, event) for event in teller.events(link, link.decoded()))
        last = snapshots.latest(self.db, cluster.id)
        changes: Iterator[Entry] | None = None
        waiting: Entry | None = None
        for link in map(Link._make, self.db.execute(_LINKS, (cluster.id, after))):
            payload = link.decoded()
            yield from ((link, event) for event in teller.events(link, payload))
            if not isinstance(payload, chain.SnapshotTaken) or link.snapshot <= cluster.first:
                continue
            if changes is None and (payload.set or payload.drop):  # most runs have nothing to replay
                first = snapshots.numbered(self.db, cluster.id, link.snapshot - 1)
                assert first and last
                changes = changes_over(self.db, cluster, Period(first, last), None, self.views)
                waiting = next(changes, None)
            while changes and waiting and waiting.snapshots[1] <= link.snapshot:
                yield link, change_event(waiting)
                waiting = next(changes, None)


def _carried(db: sqlite3.Connection, cluster: ClusterRow, after: int) -> list[Link]:
    """What a prune kept of the entries that it removed, such as the findings that were open at the cut."""
    start = snapshots.numbered(db, cluster.id, cluster.first)
    if start is None or after >= start.seq - 1 or (cut := feed_cursor.base_of(db, cluster)) is None:
        return []

    def link(seq: int, at: int, payload: chain.Payload) -> Link:
        return Link(cluster.id, seq, chain.type_of(payload), at, 0, None, canonical(payload).decode())

    links = [Link(cluster.id, seq, kind, at, snapshot, None, text) for seq, kind, at, snapshot, text in cut.carried]
    for finding, seq, episode, state, _, changed, note, document, waiver in cut.findings:
        event = chain.FindingEvent(finding, episode, "waived" if state == "waived" else "open", document, note, waiver)
        links.append(link(seq, changed, event))
    for document, seq, state in cut.waivers:
        links.append(link(seq, start.at, chain.WaiverEvent("expired" if state == "expired" else "in-force", document)))
    return sorted(item for item in links if item.seq > after)


def _enveloped(event: Event, uid: str, name: str | None, seq: int | None, snapshot: int | None) -> dict[str, Json]:
    return {
        "id": digest(canonical([uid, event.type, event.key])).hex()[:32],
        "type": event.type,
        "at": times.iso(event.at),
        "cluster": name,
        "cluster_uid": uid,
        "entry": seq,
        "snapshot": snapshot,
        **event.fields,
    }
