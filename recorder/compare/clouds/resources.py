"""Which subjects a managed cluster has at one snapshot, and how well that is known."""

import re

import msgspec

from schemas.clouds import subjects
from schemas.clouds.subjects import PROVIDERS, RESOURCE, Provider, Update
from schemas.records import Json
from schemas.state import Coverage, Slot, State

_FACTS_ONLY = (subjects.UPDATES, subjects.PUBLISHED)


def running(state: State) -> dict[str, Slot]:
    return {
        slot.subject: slot
        for slot, _ in state.of_kinds(PROVIDERS)
        if slot.view == "running" and subjects.kind_of(slot.subject) not in _FACTS_ONLY
    }


def declared_slots(state: State, subject: str) -> list[Slot]:
    """Also those of code that gives only the start of a name, which Terraform completes with a time and a counter."""
    stems = (subject[:end] for end in range(len(subject) - 8, 0, -1) if re.fullmatch(r"[0-9a-f]+", subject[end:]))
    return [slot for name in (subject, *(f"{stem}*" for stem in stems)) for slot in state.slots(name, "declared")]


def coverage_of(state: State, subject: str) -> Coverage | None:
    """Of the source that lists such subjects."""
    return state.coverage.get(subjects.source_of(subject))


def is_known(state: State, subject: str) -> bool:
    """Whether this snapshot saw the subject, or saw that it is not there."""
    if slots := state.slots(subject, "running"):
        return state.fresh(slots[0])
    coverage = coverage_of(state, subject)
    return coverage is not None and coverage.outcome in ("ok", "partial")  # which lists even what it cannot read


def published(state: State, provider: Provider) -> dict[str, Json]:
    return _facts(state, provider, subjects.PUBLISHED).get("defaults") or {}


def updates(state: State, provider: Provider) -> list[Update]:
    return msgspec.convert(_facts(state, provider, subjects.UPDATES).get("updates", []), list[Update])


def _facts(state: State, provider: Provider, kind: str) -> dict[str, Json]:
    slots = state.slots(subjects.subject(provider, kind), "running")
    return next((state.entries[slot].document.facts for slot in slots if slot.part == RESOURCE), {})


def version_parts(version: str) -> list[int]:
    """All the numbers of `1.35.6-gke.1127000` or `v1.11.4-eksbuild.2`."""
    return [int(number) for number in re.findall(r"[0-9]{1,18}", version)]
