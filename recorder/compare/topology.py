"""What a state says about its subjects beyond their settings: versions, processes, pools and installers."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from schemas import versions
from schemas.catalogue.stock import WITH_OWN_FILE
from schemas.records import COMPONENTS, CONFIG, CONTROL_PLANE, OBJECT, PROCESS, Document, Json, component_of, node_of
from schemas.state import Entry, Slot, State, Upgrade

_RANKS = {"api:configz": 3, "ssh": 2}
_UPGRADES_KEPT = 50
_SERVERS = (*CONTROL_PLANE, "etcd")
_OF_CLUSTERS = set(WITH_OWN_FILE) - {"bottlerocket"}  # which sets up a node, and no control plane
_WRITE_UNITS = ("kubespray", "microk8s")


def rank(source: str) -> int:
    return _RANKS.get(source) or _RANKS.get(source.partition(":")[0], 1)


class Topology:
    def __init__(self, state: State) -> None:
        self.state = state

    def best_first(self, subject: str, view: str) -> list[Slot]:
        """Fresh beats stale, and then the process beats its mirror pod."""
        slots = self.state.slots(subject, view)
        return sorted(slots, key=lambda slot: (-self.state.last_read(slot), -rank(slot.source)))

    def processes(self, subject: str) -> dict[Slot, Entry]:
        slots = self.best_first(subject, "running")
        return {slot: self.state.entries[slot] for slot in slots if slot.part == PROCESS}

    def process_fact(self, subject: str, name: str) -> Json:
        facts = (entry.document.facts.get(name) for entry in self.processes(subject).values())
        return next((fact for fact in facts if fact), None)

    def version(self, subject: str) -> str | None:
        """The version that a subject was seen to have."""
        if subject == "Cluster":
            found = [slot for slot in self.state.slots(subject, "running") if slot.part != PROCESS]
            return self.state.entries[found[0]].document.facts.get("version") if found else None
        # While /configz cannot be read, its last answer is that of the kubelet's version then, not the node's now.
        configs = (
            self.state.entries[slot].document for slot in self.best_first(subject, "running") if slot.part == CONFIG
        )
        version: str | None = next(configs, Document()).facts.get("version") or self.process_fact(subject, "version")
        return version

    def kubernetes_version(self, node: str | None) -> str | None:
        """The best guess for a Kubernetes component on a node whose own version was not seen."""
        seen = (self.version(f"{component}/{node}") for component in (*CONTROL_PLANE, "kubelet"))
        return next((version for version in seen if version), None) or self.cluster_version

    @cached_property
    def components(self) -> list[str]:
        return self.state.subjects("running", COMPONENTS)

    @cached_property
    def control_plane_versions(self) -> dict[str, str]:
        subjects = [subject for subject in self.components if component_of(subject) != "kubelet"] or ["Cluster"]
        return {subject: version for subject in subjects if (version := self.version(subject))}

    @cached_property
    def cluster_version(self) -> str | None:
        seen = [version for subject, version in self.control_plane_versions.items() if component_of(subject) != "etcd"]
        return max(seen, key=versions.order, default=None) or self.version("Cluster")

    def _named(self, kinds: Iterable[str], *views: str) -> Iterator[str]:
        facts = (entry.document.facts for slot, entry in self.state.of_kinds(kinds) if slot.view in views)
        return (name for each in facts if (name := each.get("under") or each.get("installer")) and name != "none")

    @cached_property
    def _configured(self) -> str | None:
        found = (entry.document.facts for slot, entry in self.state.of_kinds(["Cluster"]) if slot.part == PROCESS)
        return next((facts["installer"] for facts in found), None)

    @cached_property
    def seen_installer(self) -> str | None:
        """That of the control plane, by its marks or the config. Any other's marks say more than kubeadm's."""
        if self._configured:
            return self._configured
        named = set(self._named(_SERVERS, "running", "regenerated"))
        of_kubelets = (name for name in self._named(["kubelet"], "running", "regenerated") if name != "bottlerocket")
        return min(named & _OF_CLUSTERS or named, default=None) or next(of_kubelets, None)

    @cached_property
    def _cluster_installer(self) -> str | None:
        may_be_kubespray = self.seen_installer in (None, "kubeadm") and not self._configured
        return (
            "kubespray"
            if may_be_kubespray and "kubespray" in self._named(COMPONENTS, "declared")
            else self.seen_installer
        )

    def installer(self, subject: str) -> str | None:
        """Most write static pods and the kubelet's config, so another kind of unit is not their work."""
        if component_of(subject) == "kubelet":
            facts = (entry.document.facts.get("installer") for entry in self.processes(subject).values())
            own = None if self._configured else next((name for name in facts if name in WITH_OWN_FILE), None)
            return own or self._cluster_installer
        own_unit = self.process_fact(subject, "runs_as") == "unit" and self._cluster_installer not in _WRITE_UNITS
        return None if own_unit else self._cluster_installer

    def follows_kubeadm(self, subject: str, view: str) -> bool:
        """Whether kubeadm's configuration bears on it. Kubespray's kubelets load a file of its own, not kubeadm's."""
        installer = self.installer(subject)
        if component_of(subject) == "kubelet":
            return view == "declared" or installer in (None, "kubeadm")
        in_pod = self.process_fact(subject, "runs_as") not in ("unit", "embedded")
        return in_pod and (view == "declared" or installer in (None, "kubeadm", "kubespray"))

    def node(self, name: str | None) -> dict[str, Json]:
        """A node's settings and facts together; empty when the API does not list it."""
        for slot in self.state.slots(f"Node/{name}", "running"):
            if slot.part == OBJECT:
                document = self.state.entries[slot].document
                return document.facts | document.settings
        return {}

    @cached_property
    def host_nodes(self) -> dict[str, str]:
        """Each host's subject by the name of the node that it is, less the hosts that have left."""
        return {
            entry.document.facts["node"]: slot.subject
            for slot, entry in self.state.of_kinds(["Host"])
            if "node" in entry.document.facts
            if self.state.coverage[slot.source].outcome != "off"
        }

    def role(self, subject: str) -> str:
        name = node_of(subject)
        serves = any(self.state.slots(f"{component}/{name}", "running") for component in _SERVERS)
        return (
            "control-plane" if serves or {"control-plane", "etcd"} & set(self.node(name).get("roles", ())) else "worker"
        )

    def pool(self, subject: str) -> str:
        name = node_of(subject)
        by_role = "control-plane" if self.state.slots(f"kube-apiserver/{name}", "running") else "worker"
        return str(self.node(name).get("pool") or by_role)


def upgrades(before: Topology, after: Topology) -> tuple[Upgrade, ...]:
    """The upgrades known so far, and one more if a control-plane version has just moved."""
    old, new = before.control_plane_versions, after.control_plane_versions
    moves = [
        (subject, old[subject], version) for subject, version in new.items() if old.get(subject, version) != version
    ]
    if before.cluster_version and after.cluster_version and before.cluster_version != after.cluster_version:
        moves.insert(0, ("Cluster", before.cluster_version, after.cluster_version))  # also by replacing nodes
    if not moves:
        return before.state.upgrades
    _, was, now = min(moves, key=lambda move: component_of(move[0]) == "etcd")
    return (*before.state.upgrades, Upgrade(after.state.snapshot, was, now))[-_UPGRADES_KEPT:]
