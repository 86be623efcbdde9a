"""Making a checkpoint, and reading them back. This is a stored format: see docs/reference/bundles.md."""

import json
import re
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from recorder.evidence import trust
from recorder.evidence.signing import Signer
from recorder.evidence.trust import Signatory
from recorder.store.chain import Time
from schemas.errors import FileError
from schemas.state import canonical

_VERSION = 1
_MOST_FAULTS = 100  # in one file. Each takes time by its place in the file, and more would tell nothing new.
_PREFIX = b"cprec checkpoint\n"  # so that no other signed text can pass for one
_BETWEEN = re.compile(r"[\s,\[\]]*")  # a receiver may keep them as lines, indented, or in an array
_HEADS = """
    SELECT uid, name, seq, lower(hex(hash)), at FROM cluster_index i JOIN chain c ON c.cluster = i.id
    AND seq = (SELECT max(seq) FROM chain WHERE cluster = i.id) ORDER BY name
"""


class Head(Struct, frozen=True, gc=False):
    uid: str
    name: str
    seq: Annotated[int, Meta(ge=1, lt=2**62)]
    hash: str
    at: Time  # the entry's


class _Versioned(Struct, frozen=True):
    format: Annotated[int, Meta(ge=1)]


class Checkpoint(_Versioned, frozen=True):
    at: Time
    heads: tuple[Head, ...]  # all of them under one signature, so that none can be left out


class _Envelope(Struct, frozen=True):
    checkpoint: dict[str, object]
    signer: Signatory
    signature: bytes


@dataclass
class Found:
    checkpoints: list[Checkpoint] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def take(db: sqlite3.Connection, now: int) -> Checkpoint:
    return Checkpoint(_VERSION, now, tuple(Head(*row) for row in db.execute(_HEADS)))


def line(checkpoint: Checkpoint, signer: Signer) -> bytes:
    signature = signer.sign(_PREFIX + canonical(checkpoint))
    return canonical(_Envelope(msgspec.to_builtins(checkpoint), signer.signatory, signature)) + b"\n"


def read(paths: Sequence[Path], trusted: Collection[bytes]) -> Found:
    """From files, or folders of them. With no keys, any signer will do."""
    found = Found()
    for path in paths:
        before = len(found.checkpoints) + len(found.problems)
        listed = (item for item in path.rglob("[!.]*") if item.is_file())
        for file in sorted(listed) if path.is_dir() else [path]:
            values = _values(file.read_text("utf-8-sig", errors="replace"))
            faults = (
                f"{file}:{line}: {fault}" for line, value in values if (fault := _add(found, file, value, trusted))
            )
            found.problems += islice(faults, _MOST_FAULTS)
        if before == len(found.checkpoints) + len(found.problems):
            raise FileError(str(path), None, "there is no checkpoint in it. Name the copy that the receiver kept.")
    found.checkpoints.sort(key=lambda item: item.at)
    return found


def _values(text: str) -> Iterator[tuple[int, object]]:
    """Each with its line's number. A line that is not JSON gives None."""
    decoder, place, counted, number = json.JSONDecoder(), 0, 0, 1
    while (gap := _BETWEEN.match(text, place)) and (place := gap.end()) < len(text):
        number, counted = number + text.count("\n", counted, place), place
        try:
            value, place = decoder.raw_decode(text, place)
        except (ValueError, RecursionError):
            value, place = None, text.find("\n", place) + 1 or len(text)
        yield number, value


def _add(found: Found, file: Path, value: object, trusted: Collection[bytes]) -> str | None:
    try:
        envelope = msgspec.convert(value, _Envelope)
        if not trust.holds(envelope.signer.key, envelope.signature, _PREFIX + canonical(envelope.checkpoint)):
            return "the checkpoint does not match its signature"
        if trusted and not envelope.signer.voucher(trusted):
            return f"the checkpoint is {trust.stranger(envelope.signer.key)}"
        if (version := msgspec.convert(envelope.checkpoint, _Versioned).format) > _VERSION:
            newer = f"a checkpoint's format ({version}) is newer than this cprec knows ({_VERSION}). Upgrade cprec."
            raise FileError(str(file), None, newer)
        found.checkpoints.append(msgspec.convert(envelope.checkpoint, Checkpoint))
    except (ValueError, RecursionError):
        return "this is not a checkpoint"
    return None
