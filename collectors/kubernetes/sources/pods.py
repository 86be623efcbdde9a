"""api:pods: the flags of control-plane components, from their mirror pods."""

from collections.abc import Callable
from functools import cache

from collectors.deadline import Deadline
from collectors.kubernetes import mirrors
from collectors.kubernetes.installers import of_cluster
from collectors.kubernetes.inventory import NodeState
from collectors.kubernetes.mirrors import Mirror
from collectors.kubernetes.sources.kubeadm import etcd_is_external
from collectors.kubernetes.survey import Survey, grouped
from collectors.staticpods import POD_COMPONENTS, subjects
from schemas.catalogue.stock import TITLES
from schemas.records import FLAGS, PROCESS, Document, Json, Observation, Reading, Unread, component_of

PODS = "api:pods"
_ROLES = {"control-plane": POD_COMPONENTS, "api-server": ("kube-apiserver",), "etcd": ("etcd",)}
_SILENT = "the node has stopped reporting, so its mirror pods may be out of date. Check its kubelet."
_MISSING = "the mirror pod is missing. If that lasts, check the node's kubelet and manifests."
_TWICE = "two mirror pods claim to run it. Remove any backup from the manifests folder."
_IDLE = "a second copy of a component, not running. Remove any backup from the manifests folder."
_HIDDEN = "API-server flags and etcd are hidden by the provider: no control-plane node is in the cluster."
_NOT_PODS = "the control plane does not run as static pods, so its flags need SSH. Add `ssh` to the config."
_NONE_YET = "{} runs the control plane as static pods, and no mirror pod is there. Check the nodes' kubelets."
_EMBEDDED = "{} runs the control plane in one process, whose flags the API does not show. Only `ssh` reads them."
_Found = dict[str, list[tuple[Mirror, Document]]]


def read(survey: Survey, deadline: Deadline) -> Reading:
    before = {node.name: _previous_subjects(survey, node) for node in survey.nodes}
    likely = [node.name for node in survey.nodes if before[node.name] or _expected(node)]
    on_node: dict[str, list[Mirror]] = {}
    for mirror in sorted(mirrors.find(survey, likely, deadline), key=lambda mirror: mirror.name):
        on_node.setdefault(mirror.node, []).append(mirror)

    external = cache(lambda: etcd_is_external(survey.api, deadline))
    observations: list[Observation] = []
    troubles: dict[str, str] = {}
    for node in survey.nodes:
        found = _by_subject(survey, node, on_node.get(node.name, []))
        missing = _missing(node, found, before[node.name], external)
        troubles |= dict.fromkeys(missing, _SILENT if node.silent else _MISSING)
        for subject, candidates in found.items():
            running = [(mirror, flags) for mirror, flags in candidates if not mirror.trouble]
            if subject in missing:
                continue
            if node.silent or len(running) != 1:
                troubles[subject] = _SILENT if node.silent else _TWICE if running else str(candidates[0][0].trouble)
                continue
            mirror, flags = running[0]
            facts = _facts(subject, mirror, node, found, before[node.name].get(subject))
            observations.append(Observation(subject, "running", FLAGS, flags))
            observations.append(Observation(subject, "running", PROCESS, Document(facts=facts)))

    if troubles:
        unread = tuple(Unread(subject) for subject in sorted(troubles))
        return Reading(PODS, "partial", grouped(troubles.items(), "component"), tuple(observations), unread)
    if observations:
        idle = [pod for node in survey.nodes for pod in on_node.get(node.name, ()) if pod.trouble]
        return Reading(PODS, "ok", grouped(((pod.name, _IDLE) for pod in idle), "pod"), tuple(observations))
    if survey.installer in ("k3s", "microk8s"):
        return Reading(PODS, "off", _EMBEDDED.format(TITLES[survey.installer]))
    if survey.installer in ("rke2", "kops", "talos") and any(_expected(node) for node in survey.nodes):
        return Reading(PODS, "partial", _NONE_YET.format(TITLES[survey.installer]))
    if any(_expected(node) for node in survey.nodes):
        return Reading(PODS, "off", _NOT_PODS)
    return Reading(PODS, "hidden", _HIDDEN)


def _expected(node: NodeState) -> set[str]:
    return {component for role in node.roles for component in _ROLES.get(role, ())}


def _previous_subjects(survey: Survey, node: NodeState) -> dict[str, Document]:
    """The PROCESS part of each component that the node had."""
    names = [f"{component}/{node.name}" for component in POD_COMPONENTS]
    found = {}
    while names:
        subject = names.pop()
        if document := survey.previous(PODS, subject, PROCESS) or survey.previous(PODS, subject, FLAGS):
            found[subject] = document
            names.extend(document.facts.get("beside", ()))
    return found


def _by_subject(survey: Survey, node: NodeState, pods: list[Mirror]) -> _Found:
    documents = [pod.found.document(survey.parsing) if pod.found else Document() for pod in pods]
    names = subjects(node.name, [(pod.component, flags) for pod, flags in zip(pods, documents, strict=True)])
    found: _Found = {}
    for subject, pod, flags in zip(names, pods, documents, strict=True):
        found.setdefault(subject, []).append((pod, flags))
    return found


def _missing(node: NodeState, found: _Found, before: dict[str, Document], external: Callable[[], bool]) -> set[str]:
    """Subjects that the node should still have. Kubelets delete and recreate mirror pods."""
    missing = {
        subject
        for subject, process in before.items()
        if subject not in found
        if component_of(subject) in _expected(node) or process.facts.get("without_role")
        if component_of(subject) != "etcd" or not external()
    }
    if any(component_of(subject) == "etcd" for subject in missing):
        # With one of two gone, the other may now go by its name.
        missing |= {subject for subject in before if component_of(subject) == "etcd"}
    return missing


def _facts(subject: str, mirror: Mirror, node: NodeState, found: _Found, before: Document | None) -> dict[str, Json]:
    never_had_role = before is None or before.facts.get("without_role")
    facts = {
        "version": mirror.found and mirror.found.version,
        "instance": mirror.container_id,
        "runs_as": "static-pod",
        "installer": _installer(mirror, found, before) or of_cluster([node.installer]),
        # The next read needs these two to tell a missing pod from a removed one.
        "beside": sorted(other for other in found if other.startswith(f"{subject}/")),
        "without_role": bool(never_had_role) and mirror.component not in _expected(node),
    }
    return {name: value for name, value in facts.items() if value}


def _installer(mirror: Mirror, found: _Found, before: Document | None) -> str | None:
    """kubeadm marks only the API server and etcd, so the other two go by the API server beside them."""
    if mirror.component not in ("kube-controller-manager", "kube-scheduler"):
        return mirror.found.installer if mirror.found else None
    beside = [mirror, *(pod for pod, _ in found.get(f"kube-apiserver/{mirror.node}", ()))]
    if len(beside) == 1 and before:
        return before.facts.get("installer")
    return next((pod.found.installer for pod in beside if pod.found and pod.found.installer), None)
