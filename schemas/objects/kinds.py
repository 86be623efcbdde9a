"""The kinds that are recorded, and how an object's subject is spelled."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from schemas.objects.awsauth import AWS_AUTH
from schemas.records import Json

DISCOVERY = "api:discovery"
KINDS_SUBJECT = "Kinds"  # its document's facts are {label: KindInfo} for each recorded kind that is served


class Resource(NamedTuple):
    kind: str
    group: str
    plural: str
    namespaced: bool = False


class KindInfo(Struct, frozen=True, omit_defaults=True):
    source: str  # whose coverage says whether all its objects were listed
    api_version: str
    plural: str
    namespaced: bool = False
    only: tuple[str, ...] = ()  # if not all objects are recorded: the subjects that are
    defaults: dict[str, Json] = {}  # from its schema: by dotted path, in which * stands for any item or key
    schema_hash: str = ""  # of the schema that the defaults are from

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]


_RBAC, _ADMISSION = "rbac.authorization.k8s.io", "admissionregistration.k8s.io"
STANDARD = {
    resource.kind: resource
    for resource in (
        Resource("ClusterRole", _RBAC, "clusterroles"),
        Resource("ClusterRoleBinding", _RBAC, "clusterrolebindings"),
        Resource("Role", _RBAC, "roles", True),
        Resource("RoleBinding", _RBAC, "rolebindings", True),
        Resource("MutatingWebhookConfiguration", _ADMISSION, "mutatingwebhookconfigurations"),
        Resource("ValidatingWebhookConfiguration", _ADMISSION, "validatingwebhookconfigurations"),
        Resource("MutatingAdmissionPolicy", _ADMISSION, "mutatingadmissionpolicies"),
        Resource("MutatingAdmissionPolicyBinding", _ADMISSION, "mutatingadmissionpolicybindings"),
        Resource("ValidatingAdmissionPolicy", _ADMISSION, "validatingadmissionpolicies"),
        Resource("ValidatingAdmissionPolicyBinding", _ADMISSION, "validatingadmissionpolicybindings"),
        Resource("NetworkPolicy", "networking.k8s.io", "networkpolicies", True),
        Resource("Namespace", "", "namespaces"),
        Resource("ResourceQuota", "", "resourcequotas", True),
        Resource("LimitRange", "", "limitranges", True),
        Resource("APIService", "apiregistration.k8s.io", "apiservices"),
        Resource("FlowSchema", "flowcontrol.apiserver.k8s.io", "flowschemas"),
        Resource("PriorityLevelConfiguration", "flowcontrol.apiserver.k8s.io", "prioritylevelconfigurations"),
        Resource("PriorityClass", "scheduling.k8s.io", "priorityclasses"),
        Resource("StorageClass", "storage.k8s.io", "storageclasses"),
        Resource("RuntimeClass", "node.k8s.io", "runtimeclasses"),
    )
}
# Each with the add-on that writes it on EKS, which keeps kube-proxy's settings apart from its kubeconfig.
EKS_ADDONS = {
    "ConfigMap/kube-system/coredns": "eks/addon/coredns",
    "ConfigMap/kube-system/kube-proxy": "eks/addon/kube-proxy",
    "ConfigMap/kube-system/kube-proxy-config": "eks/addon/kube-proxy",
}
CONFIGMAPS = (AWS_AUTH, *EKS_ADDONS)
# Secrets are never read. The others are recorded in their own way, under these same subjects.
NEVER = ("Secret", "Node")
KUBEADM_CONFIGMAPS = ("ConfigMap/kube-system/kubeadm-config", "ConfigMap/kube-system/kubelet-config")


def label(api_version: str, kind: str) -> str:
    """`NetworkPolicy` for Kubernetes' own kinds, and `NetworkPolicy.projectcalico.org` for anyone else's."""
    group = api_version.rpartition("/")[0]
    own = "." not in group or (group.endswith(".k8s.io") and group.count(".") == 2) or group in _DEEPER_GROUPS
    return kind if own else f"{kind}.{group}"


_DEEPER_GROUPS = {resource.group for resource in STANDARD.values()}


def subject(kind_label: str, namespace: str | None, name: str) -> str:
    return f"{kind_label}/{namespace}/{name}" if namespace else f"{kind_label}/{name}"


def parts(object_subject: str) -> tuple[str, str | None, str]:
    """The label, namespace and name. No name holds a slash."""
    kind_label, *rest = object_subject.split("/", 2)
    return kind_label, rest[0] if len(rest) == 2 else None, rest[-1] if rest else ""


SHORT_NAMES = {
    "CertificateSigningRequest": "csr",
    "ConfigMap": "cm",
    "CronJob": "cj",
    "CustomResourceDefinition": "crd",
    "DaemonSet": "ds",
    "Deployment": "deploy",
    "HorizontalPodAutoscaler": "hpa",
    "Ingress": "ing",
    "LimitRange": "limits",
    "Namespace": "ns",
    "NetworkPolicy": "netpol",
    "Node": "no",
    "PersistentVolume": "pv",
    "PersistentVolumeClaim": "pvc",
    "Pod": "po",
    "PodDisruptionBudget": "pdb",
    "PriorityClass": "pc",
    "ResourceQuota": "quota",
    "Service": "svc",
    "ServiceAccount": "sa",
    "StatefulSet": "sts",
    "StorageClass": "sc",
    "CiliumClusterwideNetworkPolicy.cilium.io": "ccnp",
    "CiliumNetworkPolicy.cilium.io": "cnp",
    "ClusterPolicy.kyverno.io": "cpol",
    "Policy.kyverno.io": "pol",
}


def is_named(kind_label: str, names: Sequence[str]) -> bool:
    """Whether a user's name, such as `Deployment`, `clusterpolicies` or `ClusterPolicy.kyverno.io`, means a kind."""
    kind, _, group = kind_label.lower().partition(".")
    spellings = {kind, kind + "s", kind + "es", kind[:-1] + "ies", SHORT_NAMES.get(kind_label)}
    for name in names:
        word, _, its_group = name.lower().partition(".")
        if word in spellings and (
            not its_group or its_group == group or (not group and label(f"{its_group}/v", "") == "")
        ):
            return True
    return False
