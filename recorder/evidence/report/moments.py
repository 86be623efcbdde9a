"""A subject as it ran and as it was declared, at each snapshot in which either moved."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple, Protocol

from recorder.compare.clouds.resources import declared_slots, version_parts
from recorder.compare.effective import Settings, Value
from recorder.compare.objects.case import overlap, place
from recorder.compare.objects.declarations import Declarations
from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.compare import differences
from recorder.compare.views import Views
from recorder.evidence.report.scope import Scope
from recorder.forensics.focus import spans_about
from recorder.forensics.register import Entry
from recorder.forensics.replay import Replay
from recorder.store import spans, states
from recorder.store.spans import Choice
from schemas import state
from schemas.clouds.subjects import provider_of
from schemas.objects import kinds
from schemas.records import Document, Json, View, component_of
from schemas.state import Slot, State

_VIEWS: tuple[View, ...] = ("running", "declared")


class Ask(NamedTuple):
    location: str | None
    written: bool = True  # False: the code asks for it by leaving something out


class Moment(Protocol):
    @property
    def snapshot(self) -> int: ...

    @property
    def code(self) -> dict[Slot, Document]:
        """The declarations. A Terraform state is none: it echoes the cluster."""

    def asks(self, change: Entry) -> Ask | None:
        """Whether the code wants what the change brought, rather than what was there before."""

    def has(self, change: Entry) -> bool:
        """Whether the cluster has what the change brought."""


@dataclass(frozen=True)
class _OfSettings:
    snapshot: int
    subject: str
    views: Views

    @property
    def code(self) -> dict[Slot, Document]:
        held = self.views.state
        slots = [*declared_slots(held, self.subject), *held.slots(f"{component_of(self.subject)}/*", "declared")]
        return {slot: document for slot in slots if (document := held.entries[slot].document).origin != "api"}

    def asks(self, change: Entry) -> Ask | None:
        if change.setting is None:
            return _asks_for_existence(change, list(self.code.values())) if provider_of(self.subject) else None
        declared = self.views.of(self.subject, "declared")
        value = declared.get(change.setting) if declared.layers(change.setting) else None
        if value is None or value.origin == "api":
            return None
        agrees = partial(_agrees, declared, change.setting, value)
        if not agrees(change.after) or agrees(change.before):
            return None
        return Ask(value.location or value.layer.document.facts.get("at"), value.explicit)

    def has(self, change: Entry) -> bool:
        running = self.views.of(self.subject)
        if change.setting is None:
            return bool(running.parts) == (change.change == "added")
        value = running.get(change.setting)
        return value is not None and running.same(change.setting, value.value, change.after)


@dataclass(frozen=True)
class _OfObject:
    snapshot: int
    code: dict[Slot, Document]
    live: Document | None
    inventory: Inventory
    every: list["_OfObject"]

    def asks(self, change: Entry) -> Ask | None:
        before, after = (self._live_at(number) for number in change.snapshots)
        if change.setting is None:
            fitting = [item for item in self.code.values() if not after or not self._differ(change, item, after)]
            return _asks_for_existence(change, fitting)
        for document in self.code.values() if before and after else ():
            assert before and after
            if not self._differ(change, document, after) and self._differ(change, document, before):
                return Ask(place(document, change.setting), change.after is not None)
        return None

    def has(self, change: Entry) -> bool:
        if change.setting is None:
            return (self.live is not None) == (change.change == "added")
        after = self._live_at(change.snapshots[1])
        return self.live is not None and after is not None and not self._differ(change, self.live, after, False)

    def _live_at(self, number: int) -> Document | None:
        return next((moment.live for moment in reversed(self.every) if moment.snapshot <= number), None)

    def _differ(self, change: Entry, one: Document, live: Document, declared: bool = True) -> bool:
        found = differences(change.subject, one, live, self.inventory, mode="declared" if declared else "observed")
        return any(change.setting is None or overlap(change.setting, item.setting) for item in found)


def _agrees(declared: Settings, setting: str, wanted: Value, value: Json) -> bool:
    """Code may give only the start of a provider's version."""
    if declared.same(setting, wanted.value, value):
        return True
    if not (provider_of(declared.subject) and setting.lower().endswith("version") and isinstance(value, str)):
        return False
    asked = version_parts(str(wanted.value))
    return bool(asked) and version_parts(value)[: len(asked)] == asked


def _asks_for_existence(change: Entry, code: list[Document]) -> Ask | None:
    if change.change == "added":
        return Ask(code[0].facts.get("at")) if code else None
    return Ask(None, written=False) if change.change == "removed" and not code else None


def of_settings(scope: Scope, last: int, subjects: Collection[str]) -> dict[str, list[Moment]]:
    """Of components and cloud resources. One replay serves them all, since a pool's kubelets change together."""
    db, cluster, first = scope.db, scope.cluster.id, scope.cluster.first
    samples = {"kubelet" if name.startswith("kubelet/") else name: name for name in sorted(subjects)}.values()
    rows = [span for name in samples for span in spans_about(db, cluster, first, last, name, _VIEWS)]
    rows += spans.chosen(db, cluster, first, last, map(Choice, [*subjects, "coverage"]))
    replay = Replay(db, dict.fromkeys(rows), first, last, _VIEWS)
    at_first = replay.views(None)
    found: dict[str, list[Moment]] = {name: [_OfSettings(first, name, at_first)] for name in subjects}
    for step in replay.steps(None):
        # Code can name many subjects at once, and then it alone has moved.
        for name in subjects if any(name.endswith("*") for name in step.now.focus) else found.keys() & step.now.focus:
            views = step.now if name in step.now.focus else replay.views(name)
            found[name].append(_OfSettings(replay.snapshot, name, views))
    return found


def of_objects(scope: Scope, last: int, subjects: Collection[str]) -> Iterator[tuple[str, list[Moment]]]:
    """One at a time, so that a year's documents are never all held."""
    db, cluster, first = scope.db, scope.cluster.id, scope.cluster.first
    inventory = Inventory(states.load_subjects(db, cluster, last, [kinds.KINDS_SUBJECT, "Cluster"]))
    for subject in subjects:
        document = cache(partial(spans.content, db, shape=Document))
        rows = spans.chosen(db, cluster, first, last, map(Choice, names_in_code(subject)))
        moves: dict[int, dict[Slot, state.Entry | None]] = defaultdict(dict, {first: {}})
        for span in sorted(rows, key=lambda span: span.since):
            # What was redacted was there, and says nothing.
            content = Document(complete=False) if span.erased else partial(document, span.document)
            moves[max(span.since, first)][span.slot] = state.Entry(content, span.hash, span.since)
            if span.until is not None and span.until <= last:
                moves[span.until][span.slot] = None
        held: dict[Slot, state.Entry] = {}
        every: list[_OfObject] = []
        for number in sorted(moves):
            held = {slot: entry for slot, entry in (held | moves[number]).items() if entry is not None}
            small = Inventory(State(number, held))
            small.kinds = inventory.kinds
            declared = {slot: held[slot].document for slot in Declarations(small).slots.get(subject, ())}
            code = {slot: item for slot, item in declared.items() if item.facts.get("format") != "terraform-state"}
            live = next((held[slot].document for slot in small.state.slots(subject, "running")), None)
            every.append(_OfObject(number, code, live, inventory, every))
        yield subject, list(every)


def names_in_code(subject: str) -> list[str]:
    """Code cannot always know whether a kind lives in namespaces."""
    label, namespace, name = kinds.parts(subject)
    return [subject, kinds.subject(label, None, name)] if namespace and label not in kinds.STANDARD else [subject]
