"""Replaying one cluster's chain into empty indexes, and checking each hash on the way."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec

from recorder.store import base, chain, indexes
from recorder.store.base import Base
from recorder.store.chain import Link, Prune, SnapshotTaken
from schemas.state import Slot, digest


@dataclass(frozen=True)
class Head:
    cluster: str
    entries: int  # the pruned ones too, and likewise of snapshots
    snapshots: int
    hash: str
    first_snapshot: int


class BrokenError(Exception):
    pass


def replay(db: sqlite3.Connection, cluster: int, name: str) -> Head:
    previous, seq, first = chain.BEFORE_FIRST, 0, 1
    leaves: dict[Slot, bytes] = {}
    if start := _base(db, cluster):
        previous, seq, first = bytes.fromhex(start.previous), start.through, start.first
        held = ((Slot(*row[:4]), row[6]) for row in start.versions if row[5] is None)
        leaves = {slot: chain.leaf(slot, bytes.fromhex(content_hash)) for slot, content_hash in held}
    root, snapshot = chain.root(leaves.values()), first - 1
    for *columns, stored_hash in db.execute("SELECT * FROM chain WHERE cluster = ? ORDER BY seq", (cluster,)):
        link, seq = Link(*columns), seq + 1
        if link.seq != seq:
            raise BrokenError(f"entry {seq} is missing, and no prune accounts for that")
        if not isinstance(link.root, bytes | None) or link.hash(previous) != stored_hash:
            raise BrokenError(f"entry {seq} does not match its hash")
        with _reading(f"entry {seq}"):
            payload = link.decoded()
            indexes.apply(db, link, payload)
        if isinstance(payload, SnapshotTaken):
            snapshot += 1
            if payload.set or payload.drop:
                root = _advance(leaves, payload)
            if link.root != root:
                raise BrokenError(f"the state at @{snapshot} does not match its root hash")
        if link.snapshot != snapshot:
            raise BrokenError(f"entry {seq} has the wrong snapshot number")
        previous = stored_hash
    return Head(name, seq, snapshot, previous.hex(), first)


def _base(db: sqlite3.Connection, cluster: int) -> Base | None:
    """Only the one that the last prune entry commits to. That entry's own hash is checked in its turn."""
    body = base.stored(db, cluster)
    query = "SELECT payload FROM chain WHERE cluster = ? AND type = 'prune' ORDER BY seq DESC LIMIT 1"
    entry = db.execute(query, (cluster,)).fetchone()
    if body is None and entry is None:
        return None
    if body is None or entry is None:
        raise BrokenError("the base of its pruned part is missing" if entry else "no prune entry accounts for its base")
    with _reading("the base of its pruned part"):
        prune, start = msgspec.json.decode(entry[0], type=Prune), msgspec.json.decode(body, type=Base)
        if (prune.base, prune.through, prune.first) != (digest(body.encode()).hex(), start.through, start.first):
            raise BrokenError("the base of its pruned part does not match its prune entry")
        base.restore(db, cluster, start)
    return start


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError, msgspec.DecodeError) as error:
        raise BrokenError(f"{what} cannot be read") from error
    except sqlite3.IntegrityError as error:
        raise BrokenError(f"{what} refers to a document that is missing") from error


def _advance(leaves: dict[Slot, bytes], payload: SnapshotTaken) -> bytes:
    for dropped in payload.drop:
        leaves.pop(Slot(*dropped), None)
    for *key, content_hash in payload.set:
        leaves[Slot(*key)] = chain.leaf(Slot(*key), bytes.fromhex(content_hash))
    return chain.root(leaves.values())
