"""Checking one cluster's excerpt: each entry's hash, each snapshot's root, and each document."""

from collections.abc import Collection
from dataclasses import dataclass

import msgspec

from recorder.evidence.bundle import format, uses
from recorder.evidence.bundle.archive import Archive
from recorder.evidence.bundle.format import Entry, Excerpted, Index, Start, Stored
from recorder.evidence.checkpoints.comparing import Held
from recorder.store import chain
from recorder.store.chain import ClusterEvent, Link, Redaction
from recorder.store.replay import BrokenError, Tree, Walk
from schemas.state import digest

_ENTRY, _STORED = msgspec.json.Decoder(Entry), msgspec.json.Decoder(Stored)


@dataclass
class Checked:
    held: Held
    head: str
    first_snapshot: int
    last_snapshot: int
    pruned: bool
    documents: int = 0
    redacted: int = 0
    redacted_outside: int = 0  # by entries that the excerpt does not reach


def check_excerpt(archive: Archive, cluster: Excerpted, index: Index, wanted: Collection[int]) -> Checked:
    try:
        return _Reader(archive, cluster, wanted).checked(index)
    except (ValueError, RecursionError) as error:  # msgspec's errors too
        raise BrokenError("its record cannot be read") from error


class _Reader:
    def __init__(self, archive: Archive, cluster: Excerpted, wanted: Collection[int]) -> None:
        self._archive, self._cluster, self._wanted = archive, cluster, wanted
        self._paths = format.paths(cluster.uid)
        self._start = start = msgspec.json.decode(archive.read(self._paths.start), type=Start)
        tree = Tree(start.slots)
        self._first_root = tree.root  # before the first entry's changes, which would hide false slots
        self._walk = Walk(bytes.fromhex(start.previous), start.seq, start.snapshot, tree)
        self._used = uses.at_start(start)
        self._redactions: set[tuple[int, str]] = set()
        self._reaches_back = False  # to the period's start; after a step of the clock, not with its first entry

    def checked(self, index: Index) -> Checked:
        start, walk = self._start, self._walk
        if start.seq <= 0 and start != Start(0, chain.BEFORE_FIRST.hex(), 0, False, []):
            raise BrokenError("its chain does not start as a chain does")
        held = self._follow(index.start)
        if len({slot[:4] for slot in start.slots}) < len(start.slots) or (start.slots and held.first_at is None):
            raise BrokenError("no root hash proves the state at its start")
        if start.seq and not (start.pruned or self._reaches_back):
            raise BrokenError("its chain starts later than the period, and no prune accounts for that")
        result = Checked(held, walk.previous.hex(), start.snapshot + 1, walk.snapshot, start.pruned)
        self._count_documents(result)
        return result

    def _follow(self, period_start: int) -> Held:
        start, walk, first_at = self._start, self._walk, None
        hashes = {start.seq: start.previous}
        for line in self._archive.lines(self._paths.chain):
            entry = _ENTRY.decode(line)
            root = None if entry.root is None else bytes.fromhex(entry.root)
            link = Link(0, entry.seq, entry.type, entry.at, entry.snapshot, root, bytes(entry.payload).decode())
            payload = walk.step(link, bytes.fromhex(entry.hash))
            if first_at is None:
                first_at = entry.at
                if start.seq and root != self._first_root:
                    raise BrokenError("no root hash proves the state at its start")
                if not start.seq and not (isinstance(payload, ClusterEvent) and payload.uid == self._cluster.uid):
                    raise BrokenError("its chain is another cluster's")
            self._reaches_back |= entry.at <= period_start
            self._used.update(dict.fromkeys(uses.by_entry(payload), entry.seq))
            if isinstance(payload, Redaction):
                self._redactions.update((entry.seq, key) for key in payload.documents)
            if entry.seq in self._wanted:
                hashes[entry.seq] = walk.previous.hex()
        return Held(self._cluster.uid, self._cluster.name, start.seq + 1, walk.seq, first_at, hashes.get)

    def _count_documents(self, result: Checked) -> None:
        for line in self._archive.lines(self._paths.documents):
            item = _STORED.decode(line)
            name = f"the document {item.hash[:12]}"
            if self._used.pop(item.hash, None) is None:
                raise BrokenError(f"{name} belongs to no entry, or is there twice")
            result.documents += 1
            if item.redacted is None or len(item.body):
                if digest(bytes(item.body)).hex() != item.hash:
                    raise BrokenError(f"{name} does not match its hash")
                continue
            result.redacted += 1
            if not result.held.first <= item.redacted.seq <= result.held.last:
                result.redacted_outside += 1
            elif (item.redacted.seq, item.hash) not in self._redactions:
                raise BrokenError(f"{name} is erased, and no redaction accounts for that")
        if self._used:
            raise BrokenError(f"the document {min(self._used)[:12]} is missing")
