"""The objects that it takes to say what a change to one of them does, kept up to date as a replay goes on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from recorder.compare.objects.meaning.rbac.access import Access, Grant, KeepsAccess, grants_of
from recorder.compare.objects.meaning.rbac.subjects import Principal
from schemas.objects import kinds
from schemas.records import Document
from schemas.state import Entry, Slot, State, canonical

_CLUSTER_BINDING, _POLICY = "ClusterRoleBinding", "NetworkPolicy"
Place = tuple[str, str | None]  # a source, and a namespace or none


class Surroundings:
    def __init__(self) -> None:
        self.kinds: dict[str, kinds.KindInfo] = {}
        self._objects: dict[str, dict[str | None, dict[str, Entry]]] = defaultdict(dict)  # by source and namespace
        self._documents: dict[Place, dict[str, Document]] = {}
        self._grants: dict[str, list[Grant]] = {}
        self._holders: dict[Principal, set[str]] | None = None
        self._unsorted: dict[Slot, Entry | None] = {}  # the NetworkPolicies that moved since `selecting` was asked
        self._selecting: dict[Slot, Document] = {}

    def put(self, slot: Slot, entry: Entry | None) -> None:
        label, namespace, _ = kinds.parts(slot.subject)
        place = self._objects[slot.source].setdefault(namespace, {})
        if entry:
            place[slot.subject] = entry
        else:
            place.pop(slot.subject, None)
        self._documents.pop((slot.source, namespace), None)
        self._grants.pop(slot.subject, None)
        if label == _CLUSTER_BINDING:
            self._holders = None
        elif label == _POLICY and slot.view == "running":
            self._unsorted[slot] = entry

    def selecting(self) -> dict[str, Document]:
        """The NetworkPolicies that may select on a namespace's labels."""
        while self._unsorted:
            slot, entry = self._unsorted.popitem()
            if entry and b"namespaceSelector" in canonical(entry.document.settings):
                self._selecting[slot] = entry.document
            else:
                self._selecting.pop(slot, None)
        return {slot.subject: document for slot, document in self._selecting.items()}

    def of_kind(self, label: str, namespace: str | None) -> dict[str, Document]:
        """What a change in a namespace does never depends on the objects of another."""
        found: dict[str, Document] = {}
        if kind := self.kinds.get(label):
            places = self._objects.get(kind.source, {})
            for name in (None, namespace) if namespace else places:
                if (kind.source, name) not in self._documents:
                    held = places.get(name, {}).items()
                    self._documents[kind.source, name] = {subject: entry.document for subject, entry in held}
                found |= self._documents[kind.source, name]
        return found

    def grants(self, label: str, namespace: str | None, only: Iterable[str] | None = None) -> list[Grant]:
        bindings = self.of_kind(label, namespace)
        found = []
        for name in sorted(bindings if only is None else only):
            if name not in self._grants:
                self._grants[name] = grants_of(name, bindings[name])
            found += self._grants[name]
        return found

    def cluster_grants(self, beside: Iterable[Grant]) -> list[Grant]:
        """Of the ClusterRoleBindings that name anyone whom these grants name."""
        if self._holders is None:
            self._holders = {}
            for grant in self.grants(_CLUSTER_BINDING, None):
                self._holders.setdefault(grant.principal, set()).add(grant.binding)
        named = {name for grant in beside for name in self._holders.get(grant.principal, ())}
        return self.grants(_CLUSTER_BINDING, None, named) if named else []


class Around(KeepsAccess):
    """For a change to one subject, which was `before`. It is good until the replay's next step."""

    def __init__(self, state: State, objects: Surroundings, subject: str, before: Document | None) -> None:
        super().__init__(state)
        self.kinds, self._objects, self._subject, self._before = objects.kinds, objects, subject, before
        self._label, namespace, _ = kinds.parts(subject)
        self._namespace = namespace if self._label in self.kinds and self._label != "ConfigMap" else None

    def of_kind(self, label: str) -> Mapping[str, Document]:
        if label == _POLICY and self._namespace is None:
            return self._objects.selecting()
        return self._objects.of_kind(label, self._namespace)

    def access(self) -> Access:
        near = self._objects.grants("RoleBinding", self._namespace)
        if self._label in ("Role", "RoleBinding"):  # cluster-wide grants only say whether access is really lost
            was = grants_of(self._subject, self._before) if self._before and self._label == "RoleBinding" else []
            wide = self._objects.cluster_grants([*near, *was])
        else:
            wide = self._objects.grants(_CLUSTER_BINDING, None)
        return Access({**self.of_kind("ClusterRole"), **self.of_kind("Role")}, wide + near)
