"""Which permissions are dangerous, where, and in whose hands."""

from functools import cache, lru_cache
from typing import NamedTuple

from recorder.compare.objects.meaning.rbac.rules import URL, Permission, allows, permissions
from recorder.compare.objects.meaning.rbac.subjects import Principal
from schemas.access.model import built_in
from schemas.findings import Severity, weight
from schemas.objects import kinds


class Power(NamedTuple):
    verbs: str
    group: str
    resources: str
    everywhere: Severity | None
    in_system: Severity | None = None  # in kube-system, whose service accounts are as good as cluster-admin
    in_namespace: Severity | None = None


_READ, _WRITE, _REMOVE = "get list watch", "create update patch", "delete deletecollection"
_ALTER = f"{_WRITE} {_REMOVE}"
_RBAC, _ADMISSION = "rbac.authorization.k8s.io", "admissionregistration.k8s.io"
_WEBHOOKS = "mutatingwebhookconfigurations validatingwebhookconfigurations"
_POLICIES = " ".join(
    f"{kind}admissionpolic{end}" for kind in ("mutating", "validating") for end in ("ies", "ybindings")
)
_POWERS = (
    Power(f"{_READ} {_WRITE}", "", "secrets", "critical", "critical", "high"),
    Power(_REMOVE, "", "secrets", "high", "high", "medium"),
    Power("create", "", "serviceaccounts/token", "critical", "critical", "high"),
    Power("get create", "", "pods/exec pods/attach", "critical", "critical", "high"),
    Power("get create", "", "pods/portforward pods/proxy services/proxy", "high", "high", "high"),
    Power(_WRITE, "", "pods pods/ephemeralcontainers replicationcontrollers", "critical", "critical", "high"),
    Power(_WRITE, "apps", "deployments daemonsets statefulsets replicasets", "critical", "critical", "high"),
    Power(_WRITE, "batch", "jobs cronjobs", "critical", "critical", "high"),
    Power("impersonate", "", "serviceaccounts", "critical", "critical", "high"),
    Power("impersonate", "", "users groups", "critical"),
    Power("escalate bind", _RBAC, "roles", "critical", "critical", "high"),
    Power("bind", _RBAC, "clusterroles", "critical", "critical", "high"),
    Power("escalate", _RBAC, "clusterroles", "critical"),
    Power(_ALTER, _RBAC, "roles rolebindings", "high", "high", "high"),
    Power(_ALTER, _RBAC, "clusterroles clusterrolebindings", "high"),
    Power("get create", "", "nodes/proxy", "critical"),
    Power("update patch", "certificates.k8s.io", "certificatesigningrequests/approval", "critical"),
    Power("approve sign", "certificates.k8s.io", "signers", "critical"),
    Power("create", "certificates.k8s.io", "certificatesigningrequests/nodeclient", "high"),
    Power(_ALTER, _ADMISSION, f"{_WEBHOOKS} {_POLICIES}", "critical"),
    Power(_WRITE, "apiregistration.k8s.io", "apiservices", "critical"),
    Power("update patch", "", "configmaps", "high", "high"),
    Power("update patch", "", "namespaces", "high", "high", "high"),  # Pod Security is a label
    Power("delete", "", "namespaces", "high"),
    Power(_ALTER, "", "nodes nodes/status", "high"),
    Power(_WRITE, "", "persistentvolumes", "high"),  # which can be a host path
    Power(_WRITE, "", "services endpoints serviceaccounts", "medium", "medium"),
    Power(_REMOVE, "", "pods", "medium", "medium"),
    Power(_ALTER, "networking.k8s.io", "networkpolicies", "high", "high", "medium"),
    Power(f"update patch {_REMOVE}", "apiextensions.k8s.io", "customresourcedefinitions", "high"),
    Power(_ALTER, "flowcontrol.apiserver.k8s.io", "flowschemas prioritylevelconfigurations", "medium"),
    Power(_ALTER, "kyverno.io", "clusterpolicies", "high"),
    Power(_ALTER, "templates.gatekeeper.sh", "constrainttemplates", "high"),
    Power("get", URL, "/debug/pprof/profile /logs/", "medium"),
)
_EACH = tuple(
    (verb, resource, power) for power in _POWERS for verb in power.verbs.split() for resource in power.resources.split()
)
# A cluster-wide permission for one named object is a step less grave, unless it is one of these.
_KEY_NAMES = ("cluster-admin", "system:masters", "kubeadm:cluster-admins", "kubernetes.io/kube-apiserver-client")
_STEP_DOWN: dict[Severity | None, Severity | None] = {"critical": "high", "high": "medium"}
# Outside namespaces, but a RoleBinding reaches its own namespace, and may allow binding a ClusterRole.
_REACHED = ("namespaces", "clusterroles")
ANONYMOUS = (Principal("User", "", "system:anonymous"), Principal("Group", "", "system:unauthenticated"))
EVERYONE = (Principal("Group", "", "system:authenticated"), Principal("Group", "", "system:serviceaccounts"))
SUPERUSERS = Principal("Group", "", "system:masters")  # who are never asked for a role
# What Kubernetes gives to everyone who has signed in.
_TRIVIAL = permissions(
    [
        {
            "verbs": ["get"],
            "nonResourceURLs": [
                *("/api", "/api/*", "/apis", "/apis/*", "/openapi", "/openapi/*", "/version", "/version/"),
                *("/healthz", "/livez", "/readyz", "/.well-known/openid-configuration*", "/openid/v1/jwks*"),
            ],
        },
        {
            "verbs": ["create"],
            "apiGroups": ["authorization.k8s.io", "authentication.k8s.io"],
            "resources": ["selfsubjectaccessreviews", "selfsubjectrulesreviews", "selfsubjectreviews"],
        },
        {"verbs": _READ.split(), "apiGroups": ["certificates.k8s.io"], "resources": ["clustertrustbundles"]},
    ]
)


def takes_effect(permission: Permission, namespace: str | None) -> bool:
    """A RoleBinding grants neither URLs nor what is outside namespaces."""
    resource = permission.group, permission.resource.partition("/")[0]
    return namespace is None or (permission.group != URL and resource not in _cluster_scoped())


@cache
def _cluster_scoped() -> set[tuple[str, str]]:
    return {
        (spelling, plural)
        for group, resources in built_in().items()
        for plural, resource in resources.items()
        if resource.cluster and plural not in _REACHED
        for spelling in (group, "*")
    }


@lru_cache(maxsize=8192)
def danger(permission: Permission, namespace: str | None, principal: Principal) -> Severity | None:
    """None for ordinary access."""
    severity = _power(permission, namespace if namespace in (None, "kube-system") else "other")
    if principal in ANONYMOUS or (principal in EVERYONE and not allows(_TRIVIAL, permission)):
        return "critical" if severity in ("critical", "high") else "high"
    return None if principal == SUPERUSERS else severity


@lru_cache(maxsize=8192)
def _whatever_the_name(action: tuple[str, str, str], namespace: str | None) -> Severity | None:
    held = frozenset([permission := Permission(*action)])
    found = [
        power.everywhere if namespace is None else power.in_system if namespace == "kube-system" else power.in_namespace
        for verb, resource, power in _EACH
        if permission.group in ("*", power.group) and allows(held, Permission(verb, power.group, resource))
    ]
    return max(filter(None, found), key=weight, default=None)


def _power(permission: Permission, namespace: str | None) -> Severity | None:
    severity = _whatever_the_name(permission[:3], namespace)
    if severity and permission.name and permission.resource == "configmaps":
        # Controllers keep locks and state in ConfigMaps of their own.
        recorded = f"ConfigMap/kube-system/{permission.name}" in kinds.CONFIGMAPS + kinds.KUBEADM_CONFIGMAPS
        return "critical" if permission.name == "aws-auth" else severity if recorded else None
    if permission.name and permission.name not in _KEY_NAMES and namespace is None:
        return _STEP_DOWN.get(severity)
    return severity
