"""What tools and controllers write into an object after it is applied."""

import re
from fnmatch import translate
from functools import lru_cache

from recorder.compare.objects.meaning.selectors import ANNOTATIONS, LABELS, key_of
from schemas.loose import mappings
from schemas.records import Json

# Bookkeeping only. A key that asks a tool to do something, such as cert-manager.io/inject-ca-from, is not here.
_TOOL_LABELS = (
    "app.kubernetes.io/managed-by",
    "app.kubernetes.io/instance",
    "argocd.argoproj.io/instance",
    "kustomize.toolkit.fluxcd.io/name",
    "kustomize.toolkit.fluxcd.io/namespace",
    "helm.toolkit.fluxcd.io/name",
    "helm.toolkit.fluxcd.io/namespace",
    "applyset.kubernetes.io/*",
    "kapp.k14s.io/*",
    "objectset.rio.cattle.io/*",
    "field.cattle.io/projectId",
    "k8slens-edit-resource-version",
    "configsync.gke.io/declared-version",
    "olm.operatorgroup.uid/*",
    "kubernetes.io/bootstrapping",
)
_TOOL_ANNOTATIONS = (
    "meta.helm.sh/*",
    "argocd.argoproj.io/tracking-id",
    "argocd.argoproj.io/installation-id",
    "reconcile.fluxcd.io/*",
    "kustomize.toolkit.fluxcd.io/checksum",
    "config.k8s.io/owning-inventory",
    "config.kubernetes.io/origin",
    "configmanagement.gke.io/*",
    "configsync.gke.io/*",
    "applyset.kubernetes.io/*",
    "kapp.k14s.io/identity",
    "kapp.k14s.io/original*",
    "objectset.rio.cattle.io/*",
    "cattle.io/status",
    "lifecycle.cattle.io/*",
    "field.cattle.io/projectId",
    "field.cattle.io/publicEndpoints",
    "pulumi.com/autonamed",
    "policies.kyverno.io/last-applied-patches",
    "openshift.io/sa.scc.*",
    "kubernetes.io/change-cause",
    "kubectl.kubernetes.io/restartedAt",
    "deprecated.daemonset.template.generation",
    "cloud.google.com/neg-status",
)
_TOOL_KEYS = {
    prefix: re.compile("|".join(map(translate, patterns)))
    for prefix, patterns in (
        (LABELS, _TOOL_LABELS),
        (ANNOTATIONS, _TOOL_ANNOTATIONS),
        (f"spec.template.{ANNOTATIONS}", _TOOL_ANNOTATIONS),
    )
}
AGGREGATORS = frozenset(("clusterrole-aggregation-controller", "kube-controller-manager"))  # as field managers
# No opinion where the code leaves them out: an autoscaler or the server chooses them.
CHOSEN_LATER = {
    "Deployment": ("spec.replicas",),
    "StatefulSet": ("spec.replicas",),
    "Service": ("spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies", "spec.healthCheckNodePort"),
    "ServiceAccount": ("secrets",),
}
_CA_BUNDLES = {
    "APIService": "spec.caBundle",
    "CustomResourceDefinition": "spec.conversion.webhook.clientConfig.caBundle",
}
# Istio installs these as Ignore, and istiod switches them to Fail once it is ready.
_HARDENED_WHEN_READY = tuple(
    f'webhooks."{name}".failurePolicy' for name in ("validation.istio.io", "rev.validation.istio.io")
)
_AKS_EXPRESSIONS = (
    {"key": "control-plane", "operator": "DoesNotExist"},
    {"key": "control-plane", "operator": "NotIn", "values": ["true"]},
    {"key": "kubernetes.azure.com/managedby", "operator": "NotIn", "values": ["aks"]},
)


@lru_cache(maxsize=1024)
def is_bookkeeping(setting: str) -> bool:
    return any(setting.startswith(prefix) and keys.match(key_of(setting)) for prefix, keys in _TOOL_KEYS.items())


def is_ca_bundle(label: str, setting: str) -> bool:
    if label.endswith("WebhookConfiguration"):
        return setting.startswith("webhooks.") and setting.endswith(".clientConfig.caBundle")
    return _CA_BUNDLES.get(label) == setting


def routine(label: str, setting: str) -> str:
    """What a change that others wrote amounts to."""
    if is_ca_bundle(label, setting):
        return "The CA that the API server trusts here was injected or rotated."
    if setting == "rules":
        return "Aggregation copied these rules from other roles, whose own changes are judged."
    return "A known tool or controller keeps this up to date."


def is_hardened_by_its_controller(setting: str, after: Json) -> bool:
    return after == "Fail" and setting in _HARDENED_WHEN_READY


def without_allocated_ports(ports: Json, asked: Json) -> list[Json]:
    """A Service's ports, less the node ports that the server picked because none was asked for."""
    pinned = [port.get("port") for port in mappings(asked) if port.get("nodePort")]
    return [port if port.get("port") in pinned else port | {"nodePort": None} for port in mappings(ports)]


def without_aks_expressions(expressions: Json, keep: Json) -> list[Json]:
    """A webhook's namespace expressions, less those that AKS appends and that are not among `keep`."""
    kept = mappings(keep)
    return [item for item in mappings(expressions) if item not in _AKS_EXPRESSIONS or item in kept]
