"""The objects that it takes to say what a change to one of them does, kept up to date as a replay goes on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.rbac.access import grants_of
from recorder.compare.objects.meaning.rbac.subjects import Principal
from schemas.objects import kinds
from schemas.records import Document
from schemas.state import Entry, Slot, State

_CLUSTER_BINDING = "ClusterRoleBinding"


class Surroundings:
    def __init__(self) -> None:
        self.kinds: dict[str, kinds.KindInfo] = {}
        self._objects: dict[str, dict[str | None, dict[str, Entry]]] = defaultdict(dict)  # by source and namespace
        self._holders: dict[Principal, dict[str, Document]] | None = None

    def put(self, slot: Slot, entry: Entry | None) -> None:
        label, namespace, _ = kinds.parts(slot.subject)
        place = self._objects[slot.source].setdefault(namespace, {})
        if entry:
            place[slot.subject] = entry
        else:
            place.pop(slot.subject, None)
        if label == _CLUSTER_BINDING:
            self._holders = None

    def of_kind(self, label: str, namespace: str | None) -> dict[str, Document]:
        """What a change in a namespace does never depends on the objects of another."""
        places = self._objects.get(self.kinds[label].source, {}) if label in self.kinds else {}
        wanted = [places.get(name, {}) for name in (None, namespace)] if namespace else places.values()
        return {subject: entry.document for place in wanted for subject, entry in place.items()}

    def cluster_bindings(self, bindings: Iterable[tuple[str, Document]]) -> dict[str, Document]:
        """Those that name anyone whom these bindings name."""
        if self._holders is None:
            self._holders = {}
            for name, document in self.of_kind(_CLUSTER_BINDING, None).items():
                for grant in grants_of(name, document):
                    self._holders.setdefault(grant.principal, {})[name] = document
        named = (grant.principal for binding in bindings for grant in grants_of(*binding))
        return {name: document for who in named for name, document in self._holders.get(who, {}).items()}


class Around(Inventory):
    """For a change to one subject, which was `before`. It is good until the replay's next step."""

    def __init__(self, state: State, objects: Surroundings, subject: str, before: Document | None) -> None:
        super().__init__(state)
        self.kinds, self._objects, self._subject, self._before = objects.kinds, objects, subject, before

    def of_kind(self, label: str) -> Mapping[str, Document]:
        own, namespace, _ = kinds.parts(self._subject)
        if label == _CLUSTER_BINDING and own in ("Role", "RoleBinding"):  # they only say whether access is really lost
            was = [(self._subject, self._before)] if self._before and own == "RoleBinding" else []
            return self._objects.cluster_bindings([*self.of_kind("RoleBinding").items(), *was])
        return self._objects.of_kind(label, namespace if own in self.kinds and own != "ConfigMap" else None)
