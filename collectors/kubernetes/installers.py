"""Telling from the API which installer made a node or a cluster. kubeadm is told by its pods and ConfigMaps."""

from collections.abc import Iterable

from schemas.loose import mapping, text
from schemas.records import Json

# In the order in which they count: a k3s node may well run on another's system.
_IN_VERSION = {"+k3s": "k3s", "+rke2": "rke2"}
_KEYS = {
    "k3s.io/node-args": "k3s",
    "rke2.io/node-args": "rke2",
    "microk8s.io/cluster": "microk8s",
    "kops.k8s.io/instancegroup": "kops",
}
_SYSTEMS = {"Talos ": "talos", "Bottlerocket ": "bottlerocket"}


def of_node(node: Json) -> str | None:
    info = mapping(node, "status", "nodeInfo")
    version, system = text(info, "kubeletVersion") or "", text(info, "osImage") or ""
    keys = {*mapping(node, "metadata", "labels"), *mapping(node, "metadata", "annotations")}
    found = [
        *(name for mark, name in _IN_VERSION.items() if mark in version),
        *(name for key, name in _KEYS.items() if key in keys),
        *(name for start, name in _SYSTEMS.items() if system.startswith(start)),
    ]
    return found[0] if found else None


def of_cluster(installers: Iterable[str | None]) -> str | None:
    """From those of the nodes that speak for it. Bottlerocket's join the clusters of others."""
    distinct = set(installers)
    return distinct.pop() if len(distinct) == 1 and "bottlerocket" not in distinct else None


def is_kubespray(settings: dict[str, Json]) -> bool:
    """By a ClusterConfiguration's settings: Kubespray gives the scheduler a file, and moves the certificates."""
    marks = (
        str(settings.get("scheduler.extraArgs.config")).endswith("/kubescheduler-config.yaml"),
        settings.get("certificatesDir") == "/etc/kubernetes/ssl",
        "apiServer.extraArgs.apiserver-count" in settings,
    )
    return sum(marks) >= 2
