"""Controls, and their results over time."""

from typing import Literal, get_args

from msgspec import Struct

from schemas.records import Json
from schemas.waivers import Acceptance

Result = Literal["held", "breached", "unobserved", "hidden", "not-applicable", "manual"]
Platform = Literal["self-managed", "eks", "gke", "aks"]
RESULTS: tuple[Result, ...] = get_args(Result)
PLATFORMS: tuple[Platform, ...] = get_args(Platform)
OF_NODE = ("Node", "Permissions")  # kinds, of which the subject's node has one
RELATIVES = (*OF_NODE, "eks/cluster", "gke/cluster", "aks/cluster")
FILE_ROLES = (
    *("kube-apiserver-manifest", "kube-controller-manager-manifest", "kube-scheduler-manifest", "etcd-manifest"),
    *("cni", "etcd-data", "admin-kubeconfig", "scheduler-kubeconfig", "controller-manager-kubeconfig"),
    *("pki", "pki-certificates", "pki-keys"),
    *("kubelet-unit", "kubelet-kubeconfig", "kubelet-ca", "kubelet-config", "proxy-kubeconfig"),
)
_BINDINGS, _ROLES = ("ClusterRoleBinding", "RoleBinding"), ("ClusterRole", "Role")
# The built-in questions, and the kinds of subject that each is asked of.
QUERIES = {
    **dict.fromkeys(
        (
            *("cluster-admin", "read-secrets", "create-pods", "escalate", "create-volumes"),
            *("node-proxy", "approve-certificates", "edit-webhooks", "create-tokens"),
        ),
        (*_BINDINGS, *_ROLES),
    ),
    "wildcards": _ROLES,
    "default-accounts": (*_BINDINGS, "ServiceAccount/*/default"),
    "network-policies": ("Namespace", "NetworkPolicy"),
}


class Test(Struct, frozen=True):
    """What one setting must be."""

    setting: str
    operator: str
    operand: Json
    of: str | None = None  # whose setting it is, if not the subject's: one of RELATIVES


class Group(Struct, frozen=True):
    needs: Literal["all", "any"]
    conditions: tuple["Test | Group", ...]


Condition = Test | Group


class Control(Struct, frozen=True, kw_only=True):
    """It has one of `require`, `query` and `manual`."""

    id: str
    title: str
    why: str = ""
    benchmark: str | None = None  # its name, such as "CIS Kubernetes Benchmark"
    version: str | None = None  # of the benchmark
    number: str | None = None  # in the benchmark
    mappings: dict[str, tuple[str, ...]] = {}  # a framework's key, and the requirements that this is evidence for
    platforms: tuple[Platform, ...] = PLATFORMS
    subjects: tuple[str, ...] = ()  # kinds or globs
    must_exist: bool = False  # it is a breach to have no such subject
    when: Condition | None = None  # a subject that does not meet it is not concerned
    require: Condition | None = None
    query: str | None = None  # a built-in question, for what no single setting answers
    manual: str | None = None  # why the record cannot decide it


class Stretch(Struct, frozen=True):
    """From `start` up to, but without, `end`. Times are milliseconds since 1970."""

    start: int
    end: int
    result: Result
    subjects: tuple[str, ...] = ()  # those that were breached, or else unobserved, at any time in it: the first 20
    detail: str = ""
    waiver: Acceptance | None = None  # it covered the breach, which is still a breach
    count: int = 0  # of all those subjects


class ControlPeriod(Struct, frozen=True):
    control: Control
    stretches: tuple[Stretch, ...]  # in order, and covering the period exactly

    def time_in(self, result: Result) -> int:
        return sum(stretch.end - stretch.start for stretch in self.stretches if stretch.result == result)

    @property
    def result(self) -> Result:
        """Of the whole period. It is `held` only if there was no time at which it might not have."""
        seen = {stretch.result for stretch in self.stretches}
        order: tuple[Result, ...] = ("breached", "manual", "hidden", "unobserved", "held")
        return next((result for result in order if result in seen), "not-applicable")
