"""Each entry of a chain as events that need nothing else to be understood. Their keys are in docs/reference/sql.md."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import UNSET

from recorder.forensics.register import Entry
from recorder.store import chain, documents, states, waivers
from recorder.store.chain import Link
from recorder.store.clusters import ClusterRow
from schemas import times
from schemas.audit import Write
from schemas.findings import Finding
from schemas.records import Json
from schemas.waivers import Waiver

_ABOUT = ("kind", "severity", "subject", "setting", "message")
_VALUES = ("value", "previous", "expected", "declared", "declared_at", "default", "trigger")
_TERMS = ("kind", "subject", "setting", "value", "reason", "owner", "ticket", "approver")
_WRITE = ("subject", "verb", "actor", "acting_as", "operation", "address", "agent")
_BODY = f"SELECT {documents.body_or_outline('d')} FROM documents d WHERE hash = ?"
_FINDING_AT = f"""SELECT {documents.body_or_outline("d")}, first_seen FROM finding_versions f
    JOIN documents d ON d.id = f.document WHERE cluster = ? AND f.id = ? AND since <= ? AND episode = ?
    ORDER BY since DESC LIMIT 1"""
_SHORT = 12  # the characters of a waiver's hash that name it, as in the views


class Event(NamedTuple):
    type: str
    at: int
    key: Json  # what sets it apart in its cluster, also from what was entered under its number before a restore
    fields: dict[str, Json]


class Teller:
    """Of one cluster's entries, taken in order."""

    def __init__(self, db: sqlite3.Connection, cluster: ClusterRow) -> None:
        self._db, self._cluster = db, cluster
        self._coverage: dict[str, Json] | None = None

    def events(self, link: Link, payload: chain.Payload) -> Iterator[Event]:
        def event(kind: str, fields: dict[str, Json], *more: Json) -> Event:
            return Event(kind, link.at, [link.seq, link.at, link.payload, *more], fields)

        told: dict[str, Json]
        match payload:
            case chain.SnapshotTaken():
                yield event("snapshot", self._snapshot(link, payload))
            case chain.FindingEvent():
                told = {"state": payload.state, "note": payload.note, "document": payload.document}
                waiver = payload.waiver and payload.waiver[:_SHORT]
                yield event("finding", self._finding(link, payload.id, payload.episode) | told | {"waiver": waiver})
            case chain.AckEvent():
                body = self._body(payload.reason)
                reason = documents.decode(body, str) if body else documents.REDACTED
                told = {"state": "resolved", "actor": payload.by, "reason": reason, "document": payload.reason}
                yield event("ack", self._finding(link, payload.id, payload.episode) | told)
            case chain.WaiverEvent():  # a prune keeps neither the time nor the author of one that still stands
                yield Event("waiver", link.at, [link.seq, payload.document, payload.state], self._waiver(payload))
            case chain.AlertSent():
                for finding, episode in payload.episodes:
                    told = {"route": payload.route, "event": payload.event}
                    yield event("alert", self._finding(link, finding, episode) | told, finding, episode)
            case chain.WritesLogged():
                yield from (self._write(payload.source, content_hash) for content_hash in payload.writes)
            case chain.ClusterEvent():
                told = {"action": payload.action, "name": payload.name, "identity": payload.identity}
                yield event("cluster", told | {"actor": payload.by})
            case chain.Prune():
                yield event("prune", {"through": payload.through, "first": payload.first, "actor": payload.by})
            case chain.Redaction():
                told = {"documents": list(payload.documents), "reason": payload.reason, "actor": payload.by}
                yield event("redaction", told)

    def _snapshot(self, link: Link, payload: chain.SnapshotTaken) -> dict[str, Json]:
        if self._coverage is None or any(slot[1] == "coverage" for slot in (*payload.set, *payload.drop)):
            found = states.load_subjects(self._db, self._cluster.id, link.snapshot, []).coverage.values()
            listed = [{"source": item.source, "outcome": item.outcome, "detail": item.detail or None} for item in found]
            self._coverage = {"complete": all(item.complete for item in found), "coverage": listed}
        return {"started": times.iso(link.at - payload.took), "tag": payload.tag} | self._coverage

    def _finding(self, link: Link, finding_id: str, episode: int) -> dict[str, Json]:
        """Only its name, if an alert tells of an episode that was pruned."""
        row = self._db.execute(_FINDING_AT, (self._cluster.id, finding_id, link.seq, episode)).fetchone()
        finding = documents.decode(row[0], Finding) if row else None
        named = {"finding": finding_id, "episode": episode, "first_seen": times.iso(row[1]) if row else None}
        return named | {key: getattr(finding, key, None) for key in (*_ABOUT, *_VALUES)}

    def _waiver(self, payload: chain.WaiverEvent) -> dict[str, Json]:
        entry = waivers.decode(self._body(payload.document))
        terms = {key: value if (value := getattr(entry, key, None)) is not UNSET else None for key in _TERMS}
        return terms | {
            "waiver": payload.document[:_SHORT],
            "exclusion": not isinstance(entry, Waiver),
            "expires": times.iso(entry.last_instant) if isinstance(entry, Waiver) else None,
            "state": payload.state,
            "actor": payload.by,
            "note": payload.note,
            "document": payload.document,
        }

    def _write(self, source: str, content_hash: str) -> Event:
        write = documents.decode(self._body(content_hash), Write)
        told = {"actor_groups": write.groups, "audit_id": write.id, "source": source, "document": content_hash}
        return Event("write", write.at, content_hash, {key: getattr(write, key) for key in _WRITE} | told)

    def _body(self, content_hash: str) -> str | None:
        row = self._db.execute(_BODY, (bytes.fromhex(content_hash),)).fetchone()
        return row[0] if row else None


def change_event(entry: Entry) -> Event:
    told = ("subject", "setting", "view", "change", "before", "after", "by_default", "effect", "severity", "location")
    fields = {key: getattr(entry, key) for key in told}
    fields |= {"change_id": entry.id, "recreated": entry.recreated}
    fields |= {"earliest": times.iso(entry.between[0]), "latest": times.iso(entry.between[1])}
    fields |= {key: getattr(entry.attribution, key) for key in ("actor", "confidence", "evidence")}
    return Event("change", entry.between[1], [entry.id, entry.between[1], entry.before, entry.after], fields)
