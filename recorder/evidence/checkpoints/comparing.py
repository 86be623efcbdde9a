"""Holding a record, or an excerpt of one, against the checkpoints that were signed while it grew."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from recorder.evidence.checkpoints.signed import Checkpoint, Head
from schemas import times
from schemas.wording import counted

_TO_COMMIT = 15 * 60_000  # longer than it takes for an entry to be committed, once it has its time
_UNLESS = "unless the recorder's clock was wrong"


class Held(NamedTuple):
    """The part of a chain that is at hand, and has been found whole."""

    uid: str
    name: str
    first: int
    last: int
    first_at: int | None  # None if it has no entries
    hash_of: Callable[[int], str | None]  # of the entry before the first too


@dataclass
class Comparison:
    checkpoints: int
    confirmed: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def with_database(db: sqlite3.Connection, checkpoints: Sequence[Checkpoint]) -> Comparison:
    chains = list(_chains(db))
    result = _compare(chains, checkpoints, None)
    present = {held.uid for held in chains}
    lost = {head.uid: (item, head) for item in checkpoints for head in item.heads if head.uid not in present}
    result.problems += (
        f"{head.name}: its chain is gone, or was made anew. It had {head.seq} entries at {times.readable(item.at)}"
        for item, head in lost.values()
    )
    return result


def with_excerpts(chains: Sequence[Held], checkpoints: Sequence[Checkpoint], end: int) -> Comparison:
    result = _compare(chains, checkpoints, end)
    present = {held.uid for held in chains}
    if others := {head.uid for item in checkpoints for head in item.heads} - present:
        result.unchecked.append(f"the checkpoints name {counted(len(others), 'cluster')} that the bundle does not hold")
    return result


def _compare(chains: Sequence[Held], checkpoints: Sequence[Checkpoint], end: int | None) -> Comparison:
    result, heads = Comparison(len(checkpoints)), defaultdict(list)
    for item in checkpoints:
        for head in item.heads:
            heads[head.uid].append((item.at, head))
    for held in chains:
        own = heads[held.uid]
        faults = (_fault(held, at, head, end) for at, head in own)
        if problem := next(filter(None, faults), None) or _invented(held, checkpoints, {at for at, _ in own}):
            result.problems.append(f"{held.name}: {problem}")
        else:
            _account(held, own, "pruned" if end is None else "from before the bundle's record", result)
    return result


def _fault(held: Held, at: int, head: Head, end: int | None) -> str | None:
    then = f"the checkpoint of {times.readable(at)}"
    if held.hash_of(head.seq) not in (None, head.hash):
        return f"its history was rewritten: entry {head.seq} is not the one in {then}"
    if head.seq > held.last and (end is None or head.at <= end):
        return f"its history was cut short: it ends at entry {held.last}, and {then} has entry {head.seq}"
    # Or a rewritten history could hide behind a prune that claims to have removed all that was signed.
    if head.seq < held.first and held.first_at is not None and held.first_at < head.at:
        return f"its history was rewritten, {_UNLESS}: entry {held.first} is dated before entry {head.seq} in {then}"
    return None


def _invented(held: Held, checkpoints: Sequence[Checkpoint], listed: set[int]) -> str | None:
    """A checkpoint lists every chain, so one that it lacks was begun later."""
    for item in checkpoints:
        if held.first_at is not None and item.at > held.first_at and item.at not in listed:
            namesake = any(head.name == held.name for head in item.heads)
            if namesake or item.at > held.first_at + _TO_COMMIT:
                return (
                    f"its history was made afterwards, {_UNLESS}: it is dated from {times.readable(held.first_at)}, "
                    f"and the checkpoint of {times.readable(item.at)} does not have this chain"
                )
    return None


def _account(held: Held, own: Sequence[tuple[int, Head]], earlier: str, result: Comparison) -> None:
    if before := sum(head.seq < held.first for _, head in own):
        result.unchecked.append(f"{held.name}: {counted(before, 'checkpoint')}, whose entries are {earlier}")
    matched = [(at, head) for at, head in own if held.first <= head.seq <= held.last]
    if not matched:
        result.unchecked.append(f"{held.name}: all of its history, since no checkpoint has an entry of it")
        return
    at, head = max(matched, key=lambda pair: (pair[1].seq, -pair[0]))
    result.confirmed.append(f"{held.name}: up to entry {head.seq}, as signed at {times.readable(at)}")
    if head.seq < held.last:
        later = f"entries {head.seq + 1} to {held.last}" if head.seq + 1 < held.last else f"entry {held.last}"
        result.unchecked.append(f"{held.name}: {later}, after the last checkpoint that applies")


def _chains(db: sqlite3.Connection) -> Iterator[Held]:
    rows = db.execute(
        """SELECT i.id, uid, name, seq, head, at FROM main.cluster_index i JOIN chain c ON c.cluster = i.id
        AND seq = (SELECT min(seq) FROM chain WHERE cluster = i.id) ORDER BY name"""
    )
    for cluster, uid, name, first, last, at in rows:
        yield Held(uid, name, first, last, at, partial(_hash_of, db, cluster, first))


def _hash_of(db: sqlite3.Connection, cluster: int, first: int, seq: int) -> str | None:
    if seq == first - 1:
        row = db.execute("SELECT json_extract(body, '$.previous') FROM bases WHERE cluster = ?", (cluster,))
    else:
        row = db.execute("SELECT lower(hex(hash)) FROM chain WHERE cluster = ? AND seq = ?", (cluster, seq))
    return next((str(found) for (found,) in row), None)
