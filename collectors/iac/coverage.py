"""What an entry's files add up to: its reading, in which a broken file keeps what it declared before."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cached_property

from msgspec.structs import asdict

from collectors.iac import manifests
from collectors.iac.layout import folder_of
from collectors.iac.model import CloudCode
from collectors.iac.reader import Found
from schemas.errors import FileError
from schemas.records import OBJECT, PATCH, Observation, Reading, Unread

Previous = Callable[[str], Sequence[tuple[str, str]]]
_SHOWN_FAULTS = 3


class Before:
    """What a source last declared. It is not even asked for while every file can be read."""

    def __init__(self, source: str, previous: Previous) -> None:
        self._source, self._previous = source, previous

    def files(self) -> Collection[str]:
        return self.by_file.keys()

    @cached_property
    def by_file(self) -> dict[str, list[tuple[str, str]]]:
        files: dict[str, list[tuple[str, str]]] = {}
        for pair in self._previous(self._source):
            name = pair[1]
            while name := name.partition("@")[2]:
                files.setdefault(name, []).append(pair)
                if "#" in name and (bare := re.sub(r"#[0-9]+$", "", name)) != name:
                    files.setdefault(bare, []).append(pair)
                if not pair[1].startswith(PATCH):  # only there can the part's own name hold an @ too
                    break
        return files


def reading_of(source: str, found: Found, before: Before, notes: list[str]) -> Reading:
    reading = _reading(source, found, before, notes)
    several = [result.gaps for result in found.results.values() if result.gaps is not None]
    gaps = dict.fromkeys(gap for some in several for gap in some if gap not in reading.detail)
    return CloudCode(**asdict(reading), gaps=tuple(gaps)) if several else reading


def _reading(source: str, found: Found, before: Before, notes: list[str]) -> Reading:
    observations: list[Observation] = []
    broken = {fault.path: fault for fault in found.unlisted}
    folders = [f"{name}/" for name in broken]
    for name, result in found.results.items():
        if result.empty and _used_to_declare(name, found, before):  # as a failed `command > file` leaves it
            state = "encrypted" if result.encrypted else "empty"
            problem = f"it is {state} now. Restore it, or remove it if it is meant to be."
            broken[name] = FileError(result.culprit or name, 1, problem)
        elif result.problem is None:
            observations += result.observations
        elif not result.foreign or found.single or _used_to_declare(name, found, before):
            broken[name] = FileError(result.culprit or name, result.line, result.problem)
            # Its files may have been plain manifests until now.
            folders += [folder_of(name)] if name in found.rendered else []
        elif name not in found.quiet:
            notes.append(f"{result.culprit or name}:{result.line or 1}: skipped: {result.problem}")
    faults = list(dict.fromkeys(map(str, broken.values())))  # root modules may share a broken file
    if not faults and (observations or found.shared):
        return Reading(source, "ok", "", tuple(observations))
    if not faults:
        silent = (
            name for name, result in found.results.items() if not (result.notes or result.skipped or result.problem)
        )
        notes += [f"{name}:1: nothing in it is compared." for name in silent]
        return Reading(source, "ok", "declares no setting. `cprec declared` says why.")
    detail = " ".join(faults[:_SHOWN_FAULTS])
    if len(faults) > _SHOWN_FAULTS:
        detail += f" And {len(faults) - _SHOWN_FAULTS} more, which `cprec declared` lists."
        notes += faults[_SHOWN_FAULTS:]
    if found.single or (not observations and broken.keys() <= found.rendered):
        return Reading(source, "failed", detail)
    inside = tuple(folders)
    unread = dict.fromkeys(
        Unread(subject, "declared", part)
        for name, pairs in before.by_file.items()
        if name in broken or (name.startswith(inside) and not _was_read(found, name))
        for subject, part in pairs
    )
    return Reading(source, "partial", detail, tuple(observations), tuple(unread))


def _used_to_declare(name: str, found: Found, before: Before) -> bool:
    """Not counting a manifest that a new kustomization now speaks for."""
    taken_over = name in found.quiet and name.endswith(manifests.SUFFIXES)
    return any(not (taken_over and part.startswith(f"{OBJECT}@")) for _, part in before.by_file.get(name, ()))


def _was_read(found: Found, name: str) -> bool:
    result = found.results.get(name) or found.results.get(name.rpartition("#")[0])
    return result is not None and result.problem is None
