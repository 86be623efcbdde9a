"""Finding the mirror pods of control-plane components, without listing all of a large kube-system."""

from collections.abc import Iterable
from dataclasses import dataclass

from collectors.deadline import Deadline
from collectors.kubernetes.objects import get_list
from collectors.kubernetes.survey import Survey
from collectors.staticpods import POD_COMPONENTS, PodComponent, component_in
from schemas.loose import at, items, mapping, text
from schemas.records import Json

SMALL_CLUSTER = 50  # nodes
_PATH = "/api/v1/namespaces/kube-system/pods"
_MIRROR = "kubernetes.io/config.mirror"
_LABELS = ("component", "k8s-app")  # kubeadm and RKE2; kOps and Talos


@dataclass(frozen=True)
class Mirror:
    name: str
    node: str
    component: str
    found: PodComponent | None  # None: it has a component's name, but a command that is not understood
    container_id: str | None
    trouble: str | None  # why it is no evidence of what runs


def find(survey: Survey, likely: Iterable[str], deadline: Deadline) -> list[Mirror]:
    """In a large cluster: all on the `likely` nodes, and on any node with a pod labelled as a component."""

    def listed(**selectors: str) -> list[Mirror]:
        return get_list(survey.api, _PATH, "Pod", deadline, _mirror, selectors=selectors)

    if len(survey.nodes) <= SMALL_CLUSTER:
        return listed()
    selectors = [f"{label} in ({','.join(POD_COMPONENTS)})" for label in _LABELS]
    labelled = {mirror.node for selector in selectors for mirror in listed(labelSelector=selector)}
    nodes = sorted(labelled.union(likely))
    return [mirror for node in nodes for mirror in listed(fieldSelector=f"spec.nodeName={node}")]


def _mirror(pod: Json) -> Mirror | None:
    name, node = pod["metadata"]["name"], text(pod, "spec", "nodeName")
    if not node or _MIRROR not in mapping(pod, "metadata", "annotations"):
        return None
    found = component_in(pod)
    if found is None:
        component = name.removesuffix(f"-{node}")
        trouble = "the mirror pod's command is not understood. Read the node over SSH."
        return Mirror(name, node, component, None, None, trouble) if component in POD_COMPONENTS else None
    statuses = items(pod, "status", "containerStatuses")
    status = next((one for one in statuses if at(one, "name") == found.container.get("name")), None)
    container_id = (text(status, "containerID") or "").rpartition("://")[2] or None
    return Mirror(name, node, found.component, found, container_id, _trouble(pod, status))


def _trouble(pod: Json, status: Json) -> str | None:
    if at(pod, "metadata", "deletionTimestamp"):
        return "the mirror pod is being deleted. If that lasts, check the node's kubelet."
    if at(status, "state", "running") is None:
        return "the container is not running. If that lasts, check its log."
    return None
