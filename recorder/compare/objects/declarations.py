"""What the code says about each object, under the subject that the cluster has it by."""

from functools import cached_property

from recorder.compare.objects.inventory import Inventory
from schemas.objects import kinds
from schemas.records import OBJECT, Document
from schemas.state import Slot

_PART = OBJECT + "@"


class Declarations:
    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self._state = inventory.state

    def of(self, subject: str) -> list[Document]:
        return [self._state.entries[slot].document for slot in self.slots.get(subject, ())]

    def stale(self, subject: str) -> bool:
        return not all(map(self._state.fresh, self.slots.get(subject, ())))

    @cached_property
    def slots(self) -> dict[str, list[Slot]]:
        found: dict[str, list[Slot]] = {}
        for slot in self._state.entries:
            if slot.view == "declared" and slot.part.startswith(_PART):
                found.setdefault(self._scoped(slot), []).append(slot)
        for several in found.values():
            several.sort()
        return found

    @cached_property
    def all_known(self) -> bool:
        """False while some code cannot be read, since it might declare anything."""
        return all(
            coverage.complete for source, coverage in self._state.coverage.items() if source.startswith("declared:")
        )

    def _scoped(self, slot: Slot) -> str:
        """Only the cluster knows whether a kind that is not a standard one lives in namespaces."""
        if slot.subject.partition("/")[0] in kinds.STANDARD:
            return slot.subject
        label, namespace, name = kinds.parts(slot.subject)
        if (kind := self.inventory.kinds.get(label)) is None:
            return slot.subject
        namespace = namespace or self._state.entries[slot].document.facts.get("namespace") or "default"
        return kinds.subject(label, namespace if kind.namespaced else None, name)
