"""How far each cluster's chain has been exported, and what has happened to the chain since."""

import base64
import sqlite3
import zlib
from typing import Annotated, Literal, NamedTuple

import msgspec

from recorder.store import base, documents
from recorder.store.base import Base
from recorder.store.clusters import ClusterRow
from schemas.errors import CprecError

_PREFIX = "c1."
# The last entry, and the last multiples of these before it: after a restore, one of them may still be in the chain.
_STRIDES = (1, 16, 256, 4096, 65536)
_HASH_BYTES = 8
_MOST_BYTES = 2**23  # unpacked


class Position(NamedTuple):
    seq: Annotated[int, msgspec.Meta(ge=0, le=2**62)]
    hashes: tuple[bytes, ...]  # the start of the hash at each stride; empty where that entry is gone


Cursor = dict[str, Position]  # by the cluster's uid, which no rename changes


class Resumption(NamedTuple):
    after: int
    overtaken: Literal["pruned", "restored"] | None = None


def encoded(cursor: Cursor) -> str:
    packed = zlib.compress(msgspec.msgpack.encode(cursor, order="sorted"))  # for its checksum too
    return _PREFIX + base64.urlsafe_b64encode(packed).decode().rstrip("=")


def decoded(text: str, origin: str) -> Cursor:
    try:
        if (text := text.strip()).startswith(_PREFIX):
            packed = base64.urlsafe_b64decode(text.removeprefix(_PREFIX) + "===")
            unpacker = zlib.decompressobj()
            body = unpacker.decompress(packed, _MOST_BYTES)
            if unpacker.eof and not unpacker.unused_data:
                return msgspec.msgpack.decode(body, type=Cursor)
    except (ValueError, zlib.error, msgspec.DecodeError):
        pass
    raise CprecError(
        f"{origin}: this is not a whole cursor of `cprec feed`. Give the last one that it wrote, or none to export "
        "everything again under the same ids."
    )


def base_of(db: sqlite3.Connection, cluster: ClusterRow) -> Base | None:
    body = base.stored(db, cluster.id)
    return documents.decode(body, Base) if body else None


def at_head(db: sqlite3.Connection, cluster: ClusterRow) -> Position:
    return Position(cluster.head, tuple(_hash(db, cluster, seq) for seq in _anchors(cluster.head)))


def resumption(db: sqlite3.Connection, cluster: ClusterRow, position: Position | None) -> Resumption:
    if position is None:
        return Resumption(0)
    for seq, expected in zip(_anchors(position.seq), position.hashes, strict=False):
        if expected and expected == _hash(db, cluster, seq):
            return Resumption(seq, None if seq == position.seq else "restored")
    cut = base_of(db, cluster)
    if cut is None or position.seq > cut.through:
        return Resumption(0, "restored")
    if position.seq == cut.through and position.hashes[:1] != (bytes.fromhex(cut.previous)[:_HASH_BYTES],):
        return Resumption(0, "restored")
    # Even with no entry missing, what the first kept snapshot changed can no longer be worked out.
    return Resumption(position.seq, "pruned")


def _anchors(seq: int) -> list[int]:
    return [seq - seq % stride for stride in _STRIDES]


def _hash(db: sqlite3.Connection, cluster: ClusterRow, seq: int) -> bytes:
    row = db.execute("SELECT hash FROM chain WHERE cluster = ? AND seq = ?", (cluster.id, seq)).fetchone()
    return bytes(row[0][:_HASH_BYTES]) if row else b""
