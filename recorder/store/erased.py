"""How a state reads when some of its documents were redacted: as unknown, never as absent or at a default."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from schemas.records import COMPONENTS, Document, component_of
from schemas.state import Coverage, Entry, Slot, Stale, State
from schemas.wording import counted

UNKNOWN = Document(complete=False, facts={"mode": "unknown"})  # as a patch, it may have changed anything
_NAMED = 3


@dataclass
class _Redacted(State):
    redacted: tuple[Slot, ...] = ()


def with_unknown(state: State, redacted: Mapping[Slot, Entry]) -> State:
    """Their sources read as partial. An object is left out, since comparisons take any object's document as whole."""
    kept = {slot: entry for slot, entry in redacted.items() if component_of(slot.subject) in COMPONENTS}
    entries, coverage = state.entries | kept, dict(state.coverage)
    for source in {slot.source for slot in redacted}:
        names = sorted({slot.subject for slot in redacted if slot.source == source})
        more = f" and {counted(len(names) - _NAMED, 'other')}" if len(names) > _NAMED else ""
        named = ", ".join(names[:_NAMED]) + more
        was = coverage.get(source, Coverage(source, "ok"))
        stale = (slot for slot in entries if slot.source == source and not state.fresh(slot))
        coverage[source] = replace(
            was,
            outcome="partial" if was.complete else was.outcome,
            detail=f"what it saw of {named} was redacted, and is unknown. {was.detail}".strip(),
            cause=None,
            # A last read would vouch that what is not listed was not there.
            last_read=None,
            stale=tuple(Stale(slot.subject, slot.view, slot.part, state.last_read(slot)) for slot in stale),
        )
    return _Redacted(state.snapshot, entries, coverage, state.upgrades, tuple(redacted))


def subjects(state: State) -> Iterator[tuple[str, str]]:
    """Each subject and view of which something was redacted."""
    return ((slot.subject, slot.view) for slot in (state.redacted if isinstance(state, _Redacted) else ()))
