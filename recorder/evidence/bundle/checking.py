"""Checking a bundle by itself: its signature, its members, and the chains inside it."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from recorder.evidence import trust
from recorder.evidence.bundle import format
from recorder.evidence.bundle.archive import Archive, RefusedError
from recorder.evidence.bundle.excerpt_check import Checked, check_excerpt
from recorder.evidence.bundle.format import INDEX, MANIFEST, SIGNATURE, Index
from recorder.store.replay import BrokenError
from schemas.errors import CprecError

_LINE = re.compile(rb"([0-9a-f]{64})  ([!-~]+)")
_LONGEST_UNSIGNED = 2**23  # of what is read before the signature holds: enough for 20,000 clusters


@dataclass
class Verdict:
    index: Index | None = None  # None unless the signature and the members hold
    voucher: bytes | None = None  # the given key that the signature goes back to
    members: int = 0
    excerpts: list[Checked] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def check(path: Path, trusted: Collection[bytes], wanted: Collection[int], progress: Callable[[str], None]) -> Verdict:
    """With no keys, any signer will do. `wanted`: the numbers of the entries whose hashes to keep."""
    verdict = Verdict()
    with path.open("rb") as file:
        try:
            archive = Archive(file)
            listed, signed = _signed(archive, trusted, verdict)
            progress("checking the members")
            verdict.members = len(archive.members)
            verdict.problems += _differing(archive, listed)
            if verdict.problems:
                return verdict
            if signed.format > format.VERSION:
                raise CprecError(
                    f"{path}: its format ({signed.format}) is newer than this cprec knows ({format.VERSION}). "
                    "Upgrade cprec."
                )
            verdict.index = index = msgspec.json.decode(archive.read(INDEX), type=Index)
            _check_record(archive, index, wanted, verdict, progress)
        except RefusedError as error:
            verdict.problems.append(str(error))
        except (ValueError, RecursionError):
            verdict.problems.append(f"{INDEX} cannot be read")
    return verdict


def _signed(archive: Archive, trusted: Collection[bytes], verdict: Verdict) -> tuple[dict[str, str], format.Versioned]:
    """The manifest, once it is known to be the signer's. No large member is unpacked before that."""
    if lacking := [name for name in (INDEX, MANIFEST, SIGNATURE) if name not in archive.members]:
        raise RefusedError(f"it lacks {', '.join(lacking)}")
    index, manifest, signature = (archive.read(name, _LONGEST_UNSIGNED) for name in (INDEX, MANIFEST, SIGNATURE))
    signed = msgspec.json.decode(index, type=format.Versioned)
    if not trust.holds(signed.signer.key, signature, manifest):
        raise RefusedError(f"the signature does not match {MANIFEST}")
    verdict.voucher = signed.signer.voucher(trusted)
    if trusted and not verdict.voucher:
        raise RefusedError(f"it is {trust.stranger(signed.signer.key)}")
    lines = manifest.splitlines()
    listed = {match[2].decode(): match[1].decode() for line in lines if (match := _LINE.fullmatch(line))}
    if len(listed) != len(lines):
        raise RefusedError(f"{MANIFEST} cannot be read")
    return listed, signed


def _differing(archive: Archive, listed: dict[str, str]) -> Iterator[str]:
    for name in sorted((listed.keys() | archive.members) - {MANIFEST, SIGNATURE}):
        if name not in listed:
            yield f"{name} was added"
        elif name not in archive.members:
            yield f"{name} was removed"
        else:
            hasher = hashlib.sha256()
            for chunk in archive.chunks(name):
                hasher.update(chunk)
            if hasher.hexdigest() != listed[name]:
                yield f"{name} was changed"


def _check_record(
    archive: Archive, index: Index, wanted: Collection[int], verdict: Verdict, progress: Callable[[str], None]
) -> None:
    expected = sorted(name for cluster in index.clusters for name in format.paths(cluster.uid))
    if not expected or expected != sorted(name for name in archive.members if name.startswith("record/")):
        raise RefusedError(f"its records are not those of the clusters in {INDEX}")
    for cluster in index.clusters:
        progress(f"following the chain of {cluster.name}")
        try:
            verdict.excerpts.append(check_excerpt(archive, cluster, index, wanted))
        except BrokenError as error:
            verdict.problems.append(f"{cluster.name}: {error}")
