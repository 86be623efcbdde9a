"""A cluster's running state as it moves through its version rows, with the subjects that each step may have changed."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.rbac.access import BINDINGS, role_of
from recorder.compare.views import Views
from recorder.forensics.focus import SERVERS
from recorder.forensics.replay import Entries, Replay
from recorder.store import spans
from recorder.store.spans import Span
from schemas.clouds.subjects import PROVIDERS, provider_of
from schemas.controls.model import Platform
from schemas.objects import kinds
from schemas.records import COMPONENTS, Document, View, component_of, node_of
from schemas.state import META, Coverage, State

_VIEWS: tuple[View, ...] = ("running",)
_ON_NODE = frozenset((*COMPONENTS, "Node", "Permissions"))
_BACKGROUND = frozenset((*SERVERS, *PROVIDERS, "Cluster"))  # versions and defaults follow from these
_SERVING_ROLES = {"control-plane": SERVERS, "api-server": ("kube-apiserver",), "etcd": ("etcd",)}


class Move(NamedTuple):
    number: int
    subjects: set[str]  # that may be judged otherwise now, those that have gone included
    broad: bool  # more than single subjects moved: coverage, versions, defaults or the control plane's nodes


class Scene(Replay):
    def __init__(self, db: sqlite3.Connection, cluster: int, first: int, last: int) -> None:
        rows = [span for span in spans.every(db, cluster, first, last) if span.slot.view in ("running", META)]
        super().__init__(db, rows, first, last, _VIEWS)
        self.of_kind: dict[str, set[str]] = defaultdict(set)
        self.serving: dict[str, frozenset[str]] = {}  # by node: the servers that its roles promise
        self.platform: Platform | None = None
        self.redacted: set[str] = set()
        self._bindings: dict[str, set[str]] = defaultdict(set)  # by role
        self._roles: dict[str, str] = {}  # by binding
        self._on_node: dict[str, set[str]] = defaultdict(set)
        self._aks_nodes: set[str] = set()
        self._reads = State()
        self._makers: tuple[object, ...] = ()
        self.inventory = _Objects(self, State())

    def moves(self) -> Iterator[Move]:
        yield self._moved(set(), everything=True)
        for number in sorted(self._moves):
            ending, starting = self._moves.pop(number)
            before = self._frame
            touched, self.snapshot = set(self._apply(ending, starting)), number
            own = [span for span in (*ending, *starting) if span.slot.view == META]
            if before.erased != self._frame.erased or kinds.KINDS_SUBJECT in touched or any(map(_is_basis, own)):
                yield self._moved(touched, everything=True)
                continue
            sources = {span.slot.source for span in own if span.slot.subject == "coverage"}
            pairs = [(before.coverage.get(source), self.coverage.get(source)) for source in sources]
            pairs = [(was, now) for was, now in pairs if _sight(was) != _sight(now)]
            for was, now in pairs:
                touched.update(self._seen_through(was, now))
            if touched or pairs:
                yield self._moved(touched, reread=bool(pairs))

    @property
    def coverage(self) -> Mapping[str, Coverage]:
        return self._frame.coverage

    def entries(self, subject: str) -> Entries:
        return self._subjects.get(subject, {})

    def document(self, subject: str) -> Document | None:
        """Of a subject that has one part."""
        for entry in self.entries(subject).values():
            return entry.document
        return None

    def fresh(self, subject: str) -> bool:
        return all(map(self._reads.fresh, self.entries(subject)))

    def whole(self, source: str) -> bool:
        """Whether a source was read in full, so that what it does not list is not there."""
        found = self.coverage.get(source)
        return bool(found and found.outcome == "ok") and all(slot.source != source for slot in self._frame.erased)

    def beside_server(self, subject: str) -> bool:
        """Then, for want of its own, it may take that server's version."""
        return any(component_of(other) in SERVERS for other in self._on_node.get(node_of(subject) or "", ()))

    def views_of(self, subjects: Iterable[str]) -> Views:
        return self._views(self.snapshot, self._frame, {}, set(subjects))

    def _seen_through(self, was: Coverage | None, now: Coverage | None) -> Iterator[str]:
        both = [item for item in (was, now) if item]
        source, policies = both[0].source, self.objects.kinds.get("NetworkPolicy")
        yield from (stale.subject for item in both for stale in item.stale)
        if (was and was.last_read) != (now and now.last_read):
            yield from (slot.subject for slot in self._entries if slot.source == source)
        if policies and policies.source == source:
            yield from self.of_kind["Namespace"]

    def _moved(self, touched: set[str], everything: bool = False, reread: bool = False) -> Move:
        if everything:
            touched |= self.redacted
            self.redacted = {slot.subject for slot in self._frame.erased}
            touched |= self.redacted | self._subjects.keys()
        if everything or reread:
            self._reads = State(self.snapshot, {}, self._frame.coverage)
        nodes = (dict(self.serving), bool(self._aks_nodes), bool(self.of_kind["Node"]))
        subjects = touched.union(*map(self._indexed, touched))
        in_background = everything or any(component_of(subject) in _BACKGROUND for subject in touched)
        broad = in_background or reread or nodes != (self.serving, bool(self._aks_nodes), bool(self.of_kind["Node"]))
        if in_background:
            subjects.update(*(self.of_kind[kind] for kind in (*COMPONENTS, *PROVIDERS)))
        if broad and self._took_bearings():
            subjects.update(*self.of_kind.values())
        return Move(self.snapshot, subjects, broad)

    def _indexed(self, subject: str) -> Iterable[str]:
        """Brings the indexes up to date for a subject, and returns the others that it has a bearing on."""
        kind, present = component_of(subject), subject in self._subjects or subject in self.redacted
        _keep(self.of_kind, kind, subject, present)
        if kind in _ON_NODE:
            node = node_of(subject) or subject.partition("/")[2]
            if kind == "Node":
                self._index_node(node, self.document(subject) or Document())
            return _keep(self._on_node, node, subject, present)
        if kind in BINDINGS:
            return self._index_binding(subject)
        if kind == "NetworkPolicy":
            return (f"Namespace/{kinds.parts(subject)[1]}",)
        return tuple(self._bindings.get(subject, ()))

    def _index_node(self, name: str, node: Document) -> None:
        self.serving.pop(name, None)
        if servers := [kind for role in node.settings.get("roles", ()) for kind in _SERVING_ROLES.get(role, ())]:
            self.serving[name] = frozenset(servers)
        (self._aks_nodes.add if node.facts.get("provider") == "aks" else self._aks_nodes.discard)(name)

    def _index_binding(self, binding: str) -> list[str]:
        roles = [self._roles.pop(binding)] if binding in self._roles else []
        for role in roles:
            _keep(self._bindings, role, binding, False)
        if document := self.document(binding):
            roles.append(self._roles.setdefault(binding, role_of(binding, document)))
            self._bindings[roles[-1]].add(binding)
        # Whether a role is the provider's depends on who holds it.
        managed = roles if self.platform in PROVIDERS else ()
        return [subject for role in managed for subject in (role, *self._bindings.get(role, ()))]

    def _took_bearings(self) -> bool:
        """Whether the platform, the version or the installer moved. They decide which objects are built in."""
        views = self.views_of(["Cluster"])
        configured = (name for name in PROVIDERS if f"{name}:cluster" in self.coverage)
        apparent = Inventory(views.state).provider or ("aks" if self._aks_nodes else None)
        provider = next(configured, None) or provider_of(apparent or "")
        shown = self.of_kind["kube-apiserver"] or (self.of_kind["Cluster"] and self.of_kind["Node"])
        self.platform = provider or ("self-managed" if shown else None)
        self.inventory = _Objects(self, views.state)
        self.inventory.provider = provider
        was, self._makers = self._makers, (self.platform, self.inventory.version, views.topology.installer("Cluster"))
        return was != self._makers


class _Objects(Inventory):
    def __init__(self, scene: Scene, background: State) -> None:
        super().__init__(background)
        self._scene, self.kinds = scene, scene.objects.kinds

    def get(self, subject: str) -> Document | None:
        return self._scene.document(subject)

    def of_kind(self, label: str) -> Mapping[str, Document]:
        return self._scene.objects.of_kind(label, None)

    def listed(self, label: str) -> bool:
        return label in self.kinds and self._scene.whole(self.kinds[label].source)


def _is_basis(span: Span) -> bool:
    return span.slot.subject in ("catalogue", "rules")


def _sight(coverage: Coverage | None) -> tuple[object, ...] | None:
    """All that matters of it here. Its wording may change with each snapshot."""
    if coverage is None or coverage.source.startswith(("note:", "declared:")):
        return None
    return coverage.outcome, coverage.last_read, coverage.stale


def _keep(index: dict[str, set[str]], key: str, subject: str, present: bool) -> tuple[str, ...] | set[str]:
    if present:
        index[key].add(subject)
    elif key in index:
        index[key].discard(subject)
        if not index[key]:
            del index[key]
    return index.get(key, ())
