"""Objects that a version which the stock lacks has added or widened. No single piece of evidence is enough."""

from collections.abc import Callable
from functools import cache
from typing import Literal

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.rbac.access import BINDINGS, ROLES, role_of
from recorder.compare.objects.meaning.rbac.rules import EVERYTHING, beyond, permissions
from recorder.compare.objects.ownership import managers, rbac, upstream
from schemas import versions
from schemas.objects import kinds
from schemas.objects.stock.recorded import StockObject, recorded
from schemas.records import Document

_KUBEADM = frozenset({"kubeadm"})
_AUTOUPDATE_SPEC = 'metadata.annotations."apf.kubernetes.io/autoupdate-spec"'
_FLOW_CONTROL = ("FlowSchema", "PriorityLevelConfiguration")
_SYSTEM_ACCOUNT = "ServiceAccount/kube-system/"
_COMPONENTS = {
    "User/system:kube-controller-manager",
    "User/system:kube-scheduler",
    "User/system:kube-proxy",
    "User/kube-apiserver-kubelet-client",
    "Group/system:monitoring",
    "Group/system:nodes",
    "Group/system:bootstrappers:kubeadm:default-node-token",
}
_SENSITIVE_VERBS = {"bind", "escalate", "impersonate"}
_SENSITIVE_GROUPS = {"*", "", kinds.STANDARD["Role"].group}
_SENSITIVE_RESOURCES = {"*", "secrets", "serviceaccounts/token", "pods/exec", "pods/attach", "nodes/proxy"}
_SENSITIVE_RESOURCES |= {kinds.STANDARD[kind].plural for kind in ROLES + BINDINGS}
# A powerful role for an identity that already has it: the API server's own way in to the kubelets.
_KUBELET_CLIENT = ("ClusterRole/system:kubelet-api-admin", {"User/kube-apiserver-kubelet-client"})


def maker(subject: str, document: Document, inventory: Inventory, dangerous: Callable[[], bool]) -> str | None:
    name = signed_by(subject, document)
    if name is None or (gap := distance(inventory.version)) == "recorded":
        return None
    kind, stock = subject.partition("/")[0], recorded().objects.get(subject)
    if kind in BINDINGS:
        given = rbac.identities(subject, document.settings.get("subjects"))
        if name == "kubeadm" and (role_of(subject, document), given) == _KUBELET_CLIENT:
            return name
        if stock and not upstream.same_role(document, stock):
            return None
        added = given - rbac.identities(subject, stock.known("subjects") if stock else ())
        if not all(_component(identity, subject) for identity in added):
            return None
        if not _new_role(role_of(subject, document), inventory) and dangerous():
            return None
    elif kind in ROLES:
        unlimited = EVERYTHING in permissions(document.settings.get("rules"))
        if unlimited or not upstream.same_aggregation(document, stock):
            return None
        # An upgrade that adds a rule takes over the whole list, and with it any rule that a person had added.
        if stock and _adds_sensitive(document, stock) and dangerous():
            return None
    return None if gap == "near" and dangerous() else name


def signed_by(subject: str, document: Document) -> str | None:
    """The maker that an object's managers, marks and name all point to."""
    if managers.only(document, managers.API_SERVER):
        kind, _, name = kinds.parts(subject)
        if kind in _FLOW_CONTROL:
            marked = _AUTOUPDATE_SPEC in document.settings
        elif kind in ROLES + BINDINGS:
            named = name.startswith("system:") or subject in recorded().objects
            marked = named and document.settings.get(rbac.BOOTSTRAP_LABEL) == "rbac-defaults"
        else:
            marked = kind == "PriorityClass" and name.startswith("system-")  # the server reserves this prefix
        return "Kubernetes" if marked else None
    if managers.only(document, _KUBEADM):
        kind, _, name = kinds.parts(subject)
        stock = recorded().objects.get(subject)
        named = stock.maker == "kubeadm" if stock else name.startswith("kubeadm:")
        return "kubeadm" if named and kind in ROLES + BINDINGS else None
    return None


@cache
def distance(version: str | None) -> Literal["recorded", "near", "far"]:
    """`near` is a later patch of a recorded minor, or an unknown version; `far` is another minor."""
    if version is None:
        return "near"
    wanted = versions.order(version)
    same_minor = [known for known in map(versions.order, recorded().builds) if known[:2] == wanted[:2]]
    if not same_minor:
        return "far"
    return "near" if wanted > max(same_minor) else "recorded"


def _component(identity: str, binding: str) -> bool:
    if not identity.startswith(_SYSTEM_ACCOUNT):
        return identity in _COMPONENTS
    account = identity.removeprefix(_SYSTEM_ACCOUNT)
    return account != "default" and (account.endswith("-controller") or binding.endswith(f":controller:{account}"))


def _adds_sensitive(document: Document, stock: StockObject) -> bool:
    """Real upgrades do add verbs on sensitive resources that a role already reaches, so those do not count."""
    held = permissions(stock.known("rules"))
    reached = {(grant.group, grant.resource) for grant in held if not grant.name}
    added = beyond(permissions(document.settings.get("rules")), held)
    return any(
        grant.verb in _SENSITIVE_VERBS
        or (
            grant.group in _SENSITIVE_GROUPS
            and grant.resource in _SENSITIVE_RESOURCES
            and (grant.group, grant.resource) not in reached
        )
        for grant in added
    )


def _new_role(role: str, inventory: Inventory) -> bool:
    """Whether a role came with the unrecorded version too."""
    document = inventory.get(role)
    if role in recorded().objects or document is None:
        return False
    return maker(role, document, inventory, lambda: False) is not None
