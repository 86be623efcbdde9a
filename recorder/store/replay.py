"""Replaying one cluster's chain into empty indexes, and checking each hash on the way."""

import sqlite3
from bisect import bisect_left, insort
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec

from recorder.store import base, chain, indexes
from recorder.store.base import Base
from recorder.store.chain import Link, Payload, Prune, SnapshotTaken
from schemas.state import Slot, digest

_UNREADABLE = (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError, sqlite3.IntegrityError)
_MANY = 200  # changes at once, beyond which sorting anew is the faster


@dataclass(frozen=True)
class Head:
    cluster: str
    entries: int  # the pruned ones too, and likewise of snapshots
    snapshots: int
    hash: str
    first_snapshot: int


class BrokenError(Exception):
    pass


class Tree:
    """The root of a state, kept up to date from one snapshot to the next."""

    def __init__(self, held: Iterable[tuple[str, str, str, str, str]]) -> None:
        self._leaves: dict[tuple[str, ...], bytes] = {}
        self._sorted: list[bytes] = []
        self.advance(SnapshotTaken(0, set=tuple(held)))

    def advance(self, change: SnapshotTaken) -> None:
        few = len(change.set) + len(change.drop) < _MANY
        for item in (*change.drop, *change.set):
            if (old := self._leaves.pop(item[:4], None)) and few:
                del self._sorted[bisect_left(self._sorted, old)]
            if len(item) == 5:
                self._leaves[item[:4]] = new = chain.leaf(Slot(*item[:4]), bytes.fromhex(item[4]))
                if few:
                    insort(self._sorted, new)
        if not few:
            self._sorted = sorted(self._leaves.values())
        self.root = digest(b"".join(self._sorted))


@dataclass
class Walk:
    """Along a chain, from just after an entry. It needs no database, so an excerpt is checked the same way."""

    previous: bytes = chain.BEFORE_FIRST
    seq: int = 0
    snapshot: int = 0
    tree: Tree | None = None  # without one, the roots are taken on the word of the entries' hashes

    def step(self, link: Link, stored_hash: bytes) -> Payload:
        self.seq += 1
        if link.seq != self.seq:
            raise BrokenError(f"entry {self.seq} is missing, and no prune accounts for that")
        shape = bytes if link.type == "snapshot" else type(None)
        if not isinstance(link.root, shape) or link.hash(self.previous) != stored_hash:
            raise BrokenError(f"entry {self.seq} does not match its hash")
        if not isinstance(link.at, int) or link.at not in chain.TIMES:
            raise BrokenError(f"entry {self.seq} has no valid time")
        try:
            payload = link.decoded()
            if self.tree and isinstance(payload, SnapshotTaken) and (payload.set or payload.drop):
                self.tree.advance(payload)
        except _UNREADABLE as error:
            raise _unreadable(f"entry {self.seq}", error) from error
        if link.root is not None:
            self.snapshot += 1
            if self.tree and link.root != self.tree.root:
                raise BrokenError(f"the state at @{self.snapshot} does not match its root hash")
        if link.snapshot != self.snapshot:
            raise BrokenError(f"entry {self.seq} has the wrong snapshot number")
        self.previous = stored_hash
        return payload


def replay(db: sqlite3.Connection, cluster: int, name: str, roots: bool = True) -> Head:
    start = _base(db, cluster)
    walk = Walk(bytes.fromhex(start.previous), start.through, start.first - 1) if start else Walk()
    if roots:
        walk.tree = Tree((*row[:4], row[6]) for row in (start.versions if start else ()) if row[5] is None)
    for row in db.execute("SELECT * FROM chain WHERE cluster = ? ORDER BY seq", (cluster,)):
        link = Link._make(row[:-1])
        payload = walk.step(link, row[-1])
        # Most entries are unchanged snapshots, which move only the head.
        if not isinstance(payload, SnapshotTaken) or payload.set or payload.drop or payload.tag:
            try:
                indexes.apply(db, link, payload)
            except _UNREADABLE as error:
                raise _unreadable(f"entry {link.seq}", error) from error
    db.execute("UPDATE cluster_index SET head = ? WHERE id = ?", (walk.seq, cluster))
    return Head(name, walk.seq, walk.snapshot, walk.previous.hex(), start.first if start else 1)


def _base(db: sqlite3.Connection, cluster: int) -> Base | None:
    """Only the one that the last prune entry commits to. That entry's own hash is checked in its turn."""
    body = base.stored(db, cluster)
    query = "SELECT payload FROM chain WHERE cluster = ? AND type = 'prune' ORDER BY seq DESC LIMIT 1"
    entry = db.execute(query, (cluster,)).fetchone()
    if body is None and entry is None:
        return None
    if body is None or entry is None:
        raise BrokenError("the base of its pruned part is missing" if entry else "no prune entry accounts for its base")
    try:
        prune, start = msgspec.json.decode(entry[0], type=Prune), msgspec.json.decode(body, type=Base)
        if (prune.base, prune.through, prune.first) != (digest(body.encode()).hex(), start.through, start.first):
            raise BrokenError("the base of its pruned part does not match its prune entry")
        base.restore(db, cluster, start)
    except _UNREADABLE as error:
        raise _unreadable("the base of its pruned part", error) from error
    return start


def _unreadable(what: str, error: Exception) -> BrokenError:
    missing = isinstance(error, sqlite3.IntegrityError)
    return BrokenError(f"{what} refers to a document that is missing" if missing else f"{what} cannot be read")
