"""The subjects whose values may change when some slots get other documents."""

from collections.abc import Collection, Iterator, Mapping

from recorder.forensics.focus import INSTALLER_VIEWS, SERVERS, is_background
from schemas.clouds.subjects import PROVIDERS
from schemas.records import COMPONENTS, PROCESS, View, component_of, node_of
from schemas.state import META, Coverage, Entry, Slot

Subjects = Mapping[str, Mapping[Slot, Entry]]


def affected(
    moved: Collection[Slot],
    views: Collection[View],
    subjects: Subjects,
    background: Mapping[Slot, Entry],
    coverage: tuple[Mapping[str, Coverage], Mapping[str, Coverage]],
) -> set[str]:
    """`coverage` is that from before the move and from after it. The rest is from after it."""
    found, (before, after) = set[str](), coverage
    for slot in moved:
        kind = component_of(slot.subject)
        if slot.view == META:
            if slot.subject == "coverage" and (was := before.get(slot.source)):
                found.update(_seen_twice(subjects, was, after.get(slot.source, was)))
        elif slot.view in views or kind in COMPONENTS:  # in any view, defaults follow the running version
            found.add(slot.subject)
            if kind in PROVIDERS:
                found.add(f"{kind}/cluster")
        if kind == "Node" and "declared" in views:  # it may have moved to another pool
            found |= {f"{name}/{node_of(slot.subject)}" for name in COMPONENTS} & subjects.keys()
    if any(is_background(slot, views) for slot in moved):
        derived = any(view in INSTALLER_VIEWS for view in views)
        components = (name for name in subjects if component_of(name) in COMPONENTS)
        found.update(components if derived else _unversioned(background))
    return found


def _unversioned(background: Mapping[Slot, Entry]) -> Iterator[str]:
    """Their defaults follow the versions of the others."""
    facts: dict[str, bool] = {}
    for slot, entry in background.items():
        if slot.part == PROCESS and component_of(slot.subject) in SERVERS:
            facts[slot.subject] = facts.get(slot.subject) or "version" in entry.document.facts
    return (subject for subject, known in facts.items() if not known)


def _seen_twice(subjects: Subjects, was: Coverage, now: Coverage) -> Iterator[str]:
    """Fresh beats stale, so where two sources see one part, its values can move when either fails or recovers."""
    for subject in subjects if now.last_read != was.last_read else {item.subject for item in (*was.stale, *now.stale)}:
        slots = subjects.get(subject, {})
        shared = len({(slot.view, slot.part) for slot in slots}) < len(slots)
        if shared and any(slot.source == was.source for slot in slots):
            yield subject
