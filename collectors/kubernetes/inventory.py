"""What the sources need to know about each node, out of its Node object."""

from dataclasses import dataclass
from datetime import datetime

from collectors.kubernetes import installers
from collectors.kubernetes.api import KubeletAddress
from schemas.loose import at, items, mapping, text
from schemas.records import Json, Node, Reading

_POOL_LABELS = (
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "karpenter.sh/nodepool",
    "karpenter.sh/provisioner-name",
    "eks.amazonaws.com/fargate-profile",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "kops.k8s.io/instancegroup",
    "doks.digitalocean.com/node-pool",
    "lke.linode.com/pool-id",
    "k8s.scaleway.com/pool-name",
    "worker.gardener.cloud/pool",
)
_ROLE_PREFIX = "node-role.kubernetes.io/"
_ROLE_LABELS = ("kubernetes.io/role",)
_MICROK8S_SERVER = "node.kubernetes.io/microk8s-controlplane"
_ROLE_NAMES = {"master": "control-plane", "controlplane": "control-plane", "node": "worker"}
_TYPE_LABELS = ("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type")
_LEAVING_TAINTS = {
    "ToBeDeletedByClusterAutoscaler",  # not DeletionCandidate…, which a node may carry for days
    "karpenter.sh/disrupted",
    "karpenter.sh/disruption",
    "cloud.google.com/impending-node-termination",
}
_VIRTUAL_TAINTS = {"virtual-kubelet.io/provider", "kwok.x-k8s.io/node"}
_VIRTUAL_LABELS = (
    ("type", "virtual-kubelet"),
    ("type", "kwok"),
    ("eks.amazonaws.com/compute-type", "fargate"),
)
_SYSTEM = (
    "kubeletVersion",
    "containerRuntimeVersion",
    "osImage",
    "kernelVersion",
    "architecture",
    "operatingSystem",
)


@dataclass(frozen=True, kw_only=True)
class NodeState:
    node: Node
    uid: str | None
    roles: tuple[str, ...]
    pool: str
    instance_type: str | None
    system: dict[str, str]
    kubelet: KubeletAddress | None
    created: datetime | None
    silent: bool  # its kubelet has stopped reporting, so what the API says about its pods is old
    leaving: bool
    virtual: bool
    provider: str | None = None  # only where the version string does not tell
    installer: str | None = None

    @property
    def name(self) -> str:
        return self.node.name


@dataclass(frozen=True)
class NodeList:
    reading: Reading
    states: tuple[NodeState, ...] | None = None  # None when the list could not be read

    @property
    def nodes(self) -> tuple[Node, ...] | None:
        return None if self.states is None else tuple(state.node for state in self.states)


def node_state(item: Json) -> NodeState:
    name = item["metadata"]["name"]
    labels, info = mapping(item, "metadata", "labels"), mapping(item, "status", "nodeInfo")
    taints = {text(taint, "key") for taint in items(item, "spec", "taints")}
    addresses = {text(one, "type"): text(one, "address") for one in reversed(items(item, "status", "addresses"))}
    address = addresses.get("InternalIP") or addresses.get("ExternalIP")
    hostname = addresses.get("Hostname") or text(labels, "kubernetes.io/hostname")
    host = address or addresses.get("InternalDNS") or addresses.get("Hostname")
    port = at(item, "status", "daemonEndpoints", "kubeletEndpoint", "Port")
    # A self-signed kubelet certificate has the host name only; others have the addresses too.
    names = tuple(dict.fromkeys(filter(None, (hostname, host, name))))
    roles = _roles(labels)
    windows = (text(info, "operatingSystem") or labels.get("kubernetes.io/os")) == "windows"
    conditions = [(at(one, "type"), at(one, "status")) for one in items(item, "status", "conditions")]
    return NodeState(
        node=Node(name, address, hostname, text(info, "machineID")),
        uid=text(item, "metadata", "uid"),
        roles=roles,
        pool=_first(labels, _POOL_LABELS) or _role_pool(roles) + (":windows" if windows else ""),
        instance_type=_first(labels, _TYPE_LABELS),
        system={key: value for key in _SYSTEM if (value := text(info, key))},
        kubelet=KubeletAddress(host, port if type(port) is int and port else 10250, names) if host else None,
        created=_instant(text(item, "metadata", "creationTimestamp")),
        silent=("Ready", "Unknown") in conditions,
        leaving=bool(at(item, "metadata", "deletionTimestamp") or taints & _LEAVING_TAINTS),
        virtual=bool(taints & _VIRTUAL_TAINTS) or any(labels.get(key) == value for key, value in _VIRTUAL_LABELS),
        provider="aks" if _on_aks(text(item, "spec", "providerID"), labels) else None,
        installer=installers.of_node(item),
    )


def _on_aks(provider_id: str | None, labels: dict[str, Json]) -> bool:
    """A machine on Azure is not enough: people run their own clusters there."""
    machine = (provider_id or "azure://").lower()
    managed = "kubernetes.azure.com/cluster" in labels or "/resourcegroups/mc_" in machine
    return managed and machine.startswith("azure://")


def _first(labels: dict[str, Json], keys: tuple[str, ...]) -> str | None:
    return next(filter(None, (text(labels, key) for key in keys)), None)


def _roles(labels: dict[str, Json]) -> tuple[str, ...]:
    named = [key.removeprefix(_ROLE_PREFIX) for key in labels if key.startswith(_ROLE_PREFIX)]
    roles = filter(
        None, [*named, _first(labels, _ROLE_LABELS), "control-plane" if _MICROK8S_SERVER in labels else None]
    )
    return tuple(sorted({_ROLE_NAMES.get(role, role) for role in roles}))


def _role_pool(roles: tuple[str, ...]) -> str:
    if "control-plane" in roles:
        return "control-plane"
    return ",".join(role for role in roles if role != "worker") or "worker"


def _instant(stamp: str | None) -> datetime | None:
    try:
        instant = datetime.fromisoformat(stamp or "")
    except ValueError:
        return None
    return instant if instant.tzinfo else None
