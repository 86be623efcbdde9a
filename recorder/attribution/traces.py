"""The evidence that a change carries by itself, which names a tool, a time or a commit, and never a person."""

from recorder.attribution.model import Attribution, Case
from recorder.compare.changes import VERSION
from schemas import times
from schemas.audit import FILE_TIMES
from schemas.records import COMPONENTS, component_of

_MANAGER_FACTS = ("managers", "wrote_last")


def from_managers(case: Case) -> Attribution | None:
    """Whoever only takes something away gets no entry in managedFields, and the last one there is innocent."""
    change = case.change
    if case.view != "running" or len(case.moves) != 1 or change.change == "removed":
        return None
    _, _, before, after = case.moves[0]
    facts = after.facts if after else {}
    tools = (facts.get("wrote_last") if change.setting else None) or facts.get("managers") or []
    as_before = before is not None and all(before.facts.get(key) == facts.get(key) for key in _MANAGER_FACTS)
    shrank = isinstance(change.after, list | dict) and len(change.after) < len(change.before or ())
    if len(tools) != 1 or not tools[0] or (shrank and as_before):
        return None
    return Attribution(
        tools[0], "tool-only", f"managedFields names {tools[0]} as the last to write: a tool, not a person."
    )


def from_files(case: Case) -> Attribution | None:
    subject, record = case.change.subject, case.record
    if case.view not in ("running", "on-disk") or component_of(subject) not in COMPONENTS:
        return None
    interval = case.intervals[-1]
    # Only a file whose content changed has a new time here.
    parts = {move.slot.part for move in record.moves(subject, (interval.old.number, interval.new.number))}
    sources = {slot.source for slot, _ in record.held(subject, interval.new.number) if slot.view == "on-disk"}
    files = sorted(
        {
            (file["modified"] * 1000, file["path"] + (f", which UID {file['owner']} owns," if file["owner"] else ""))
            for source in sources
            for slot, document in record.held(f"Host/{source.removeprefix('ssh:')}", interval.new.number)
            if slot.part == FILE_TIMES
            for part, file in document.facts.get(subject, {}).items()
            if part in ({move.slot.part for move in case.moves} or parts) and interval.near(file["modified"] * 1000)
        }
    )
    if not files:
        return None
    said = " ".join(f"{path} was modified at {times.readable(at)}, by the host's clock." for at, path in files)
    upgrade = from_upgrade(case)
    return Attribution(evidence=f"{said} {upgrade.evidence}" if upgrade else said, at=files[-1][0])


def from_code(case: Case) -> Attribution | None:
    after = case.moves[-1].after if case.view == "declared" and case.moves else None
    place = after and (after.locations.get(case.change.setting or "") or after.facts.get("at"))
    return Attribution(evidence=f"The code that says so is at {place}.") if place else None


def from_upgrade(case: Case) -> Attribution | None:
    if case.view == "declared" or case.change.setting == VERSION:
        return None
    old, new = case.intervals[-1]
    for move in case.record.moves(case.change.subject, (old.number, new.number)):
        was, now = (document.facts.get("version") if document else None for document in (move.before, move.after))
        if was and now and was != now:
            return Attribution(evidence=f"It came with the upgrade from {was} to {now}.")
    return None
