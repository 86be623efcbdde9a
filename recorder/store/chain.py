"""The entries of a cluster's chain, and the hashes that bind them. This is the stored format: see docs/storage.md."""

from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from schemas.findings import FindingState
from schemas.state import Slot, canonical, digest
from schemas.waivers import Force

BEFORE_FIRST = bytes(32)
TIMES = range(-62_135_596_800_000, 253_402_300_800_000)  # the milliseconds that a date can show
Time = Annotated[int, Meta(ge=TIMES.start, lt=TIMES.stop)]
Hash = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]


class ClusterEvent(Struct, frozen=True, omit_defaults=True):
    action: Literal["create", "pin", "refuse", "confirm", "rename", "retire", "resume"]
    uid: str | None = None
    name: str | None = None
    seed: str | None = None
    identity: str | None = None
    by: str | None = None


class SnapshotTaken(Struct, frozen=True, omit_defaults=True):
    took: int  # milliseconds from the first read to the entry's time
    tag: str | None = None
    set: tuple[tuple[str, str, str, str, str], ...] = ()  # a slot, and its document's hash in hex
    drop: tuple[tuple[str, str, str, str], ...] = ()


class FindingEvent(Struct, frozen=True, omit_defaults=True):
    id: str
    episode: int
    state: FindingState
    document: str
    note: str | None = None
    waiver: str | None = None  # the hash of the waiver or exclusion that covers it


class WaiverEvent(Struct, frozen=True, omit_defaults=True):
    """A waiver or an exclusion came into force for the cluster, or went out of it."""

    state: Force
    document: str
    by: str | None = None  # who ran `waive`; None for what was found in the file
    note: str | None = None


class Acknowledgement(Struct, frozen=True):
    """As a person gives it. It is stored as an `AckEvent`, since free text in a payload could never be redacted."""

    id: str
    episode: int
    reason: str
    by: str


class AckEvent(Struct, frozen=True):
    id: str
    episode: int
    reason: str  # the hash of the document that holds it
    by: str


class Prune(Struct, frozen=True):
    through: int  # the last entry that was removed
    first: int  # the first snapshot that was kept
    base: str  # the hash of what stands in for the removed entries
    by: str


class Redaction(Struct, frozen=True, omit_defaults=True):
    documents: dict[str, str | None]  # each erased one's hash, and its outline if it has one
    reason: str
    by: str
    afresh: bool = False  # part of the last state went, so the next snapshot is compared with nothing


class AlertSent(Struct, frozen=True):
    """A route's receiver accepted a notification of these episodes."""

    route: str  # its name, and never its address
    event: Literal["opened", "updated", "resolved", "joined"]  # the last: they came under a ticket that it has
    episodes: tuple[tuple[str, int], ...]  # each a finding's id and the episode's number


class WritesLogged(Struct, frozen=True):
    """Writes that a log showed for the first time. Each is a document, so that it can be redacted by itself."""

    source: str
    writes: tuple[str, ...]  # their hashes


Payload = (
    AlertSent | ClusterEvent | SnapshotTaken | FindingEvent | WaiverEvent | AckEvent | Prune | Redaction | WritesLogged
)


class EntryType(NamedTuple):
    shape: type[Payload]
    # Before a prune's boundary, an entry is either copied into the base, or leaves only the index rows still in force.
    when_pruned: Literal["carried", "dropped"]


TYPES = {
    "cluster": EntryType(ClusterEvent, "carried"),
    "snapshot": EntryType(SnapshotTaken, "dropped"),
    "finding": EntryType(FindingEvent, "dropped"),
    "waiver": EntryType(WaiverEvent, "dropped"),
    "ack": EntryType(AckEvent, "dropped"),
    "alert": EntryType(AlertSent, "dropped"),
    "attribution": EntryType(WritesLogged, "dropped"),
    "prune": EntryType(Prune, "dropped"),
    "redaction": EntryType(Redaction, "carried"),
}


class Link(NamedTuple):
    """An entry as it is stored, less its hash."""

    cluster: int
    seq: int
    type: str
    at: int
    snapshot: int  # the latest one, at this entry
    root: bytes | None  # on a snapshot: the hash of the whole state
    payload: str

    def hash(self, previous: bytes) -> bytes:
        root = self.root.hex() if self.root else "-"
        return digest(previous + f"{self.seq} {self.type} {self.at} {self.snapshot} {root}\n{self.payload}".encode())

    def decoded(self) -> Payload:
        payload: Payload = msgspec.json.decode(self.payload, type=TYPES[self.type].shape)
        return payload


def type_of(payload: Payload) -> str:
    return next(name for name, kind in TYPES.items() if isinstance(payload, kind.shape))


def leaf(slot: Slot, document_hash: bytes) -> bytes:
    return digest(canonical(slot) + document_hash)


def root(leaves: Iterable[bytes]) -> bytes:
    return digest(b"".join(sorted(leaves)))
