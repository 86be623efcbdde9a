"""What a bundle holds. This is a stored format: see docs/reference/bundles.md."""

from typing import Annotated, NamedTuple

from msgspec import Meta, Raw, Struct

from recorder.evidence.trust import Signatory
from recorder.store.chain import Hash, Time

VERSION = 1
INDEX = "bundle.json"
MANIFEST = "manifest.sha256"  # as `sha256sum` writes it, of every member but itself and its signature
SIGNATURE = "manifest.sig"


class Excerpted(Struct, frozen=True):
    uid: str
    name: str


class Versioned(Struct, frozen=True):
    """What every later format will have too."""

    format: Annotated[int, Meta(ge=1)]
    signer: Signatory


class Index(Versioned, frozen=True):
    start: Time
    end: Time
    clusters: tuple[Excerpted, ...]
    cprec: str  # the version that made it, which is needed to make it again


class StandingFinding(Struct, frozen=True):
    id: str
    episode: int
    state: str
    detected: Time
    document: str
    waiver: str | None


class StandingWaiver(Struct, frozen=True):
    document: str
    state: str
    at: Time | None  # when it got that state, unless that entry was pruned


class Start(Struct, frozen=True):
    """Where an excerpt of a chain begins."""

    seq: int  # of the entry before it, or 0
    previous: Hash  # that entry's hash
    snapshot: int  # the last one before it
    pruned: bool  # whether a prune has removed part of the period
    slots: list[tuple[str, str, str, str, str]]  # the state at its first snapshot, which that one's root proves
    findings: list[StandingFinding] = []
    waivers: list[StandingWaiver] = []
    identity: str | None = None  # the cluster's, as it was last pinned or confirmed
    retired: bool = False


class Entry(Struct, frozen=True, gc=False):
    seq: int
    type: str
    at: Time
    snapshot: int
    root: str | None
    payload: Raw  # the very bytes that were hashed
    hash: str


class Erasure(Struct, frozen=True):
    """The redaction that took a body. Its reason is left out, since one redaction can span clusters."""

    seq: int
    at: int


class Stored(Struct, frozen=True, omit_defaults=True):
    hash: str
    body: Raw = Raw()
    redacted: Erasure | None = None


class Paths(NamedTuple):
    start: str
    chain: str
    documents: str


def paths(uid: str) -> Paths:
    return Paths(f"record/{uid}/start.json", f"record/{uid}/chain.ndjson", f"record/{uid}/documents.ndjson")
