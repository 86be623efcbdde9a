"""Who wrote what, as logs tell it; and the config's `audit` block, without which no log is read."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Text = Annotated[str, Meta(min_length=1)]
Verb = Literal["create", "update", "patch", "delete", "deletecollection"]

CLOUD_LOGS = {"cloudwatch": "eks", "cloudtrail": "eks", "cloud_logging": "gke", "activity_log": "aks"}
OF_CALLS, OF_BOTH = ("audit:cloudtrail", "audit:activity_log"), ("audit:cloud_logging",)  # the rest are of objects
FILE_SOURCE, SSH_SOURCE = "audit:file", "audit:ssh"  # + `:PATH`, and `:HOST:PATH`
LOST = "A stretch of the log may be lost"  # in a coverage's detail, this keeps attribution from being certain
SKIPPED = "malformed line"  # and so does this
LATE = 25 * 60_000  # milliseconds after which every event is taken to have arrived in a provider's log
GROUP = "group:"  # in `trusted_actors`
FILE_TIMES = "file-times"  # a part of `Host/NAME`, whose facts are {subject: {part: {path, modified, owner, content}}}


class Audit(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The logs to read. Without this block, none is."""

    files: tuple[Text, ...] = ()
    """Kubernetes audit logs on the recorder's host. Their rotations are found beside them."""
    ssh: tuple[Text, ...] = ()
    """The same, on each host that runs an API server."""
    cloudwatch: bool = False
    """EKS: the Kubernetes audit log."""
    cloudtrail: bool = False
    """EKS: calls of its own API."""
    cloud_logging: bool = False
    """GKE: both the Kubernetes audit log and calls of its own API."""
    activity_log: bool = False
    """AKS: calls of its own API."""


class Write(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A write that succeeded. Only its metadata: never a request's or a reply's body."""

    id: str  # the log's own, so that one which is read twice is kept once
    at: int  # milliseconds since 1970, by the log's clock
    subject: str  # ends in `*` where the log does not give the whole name
    verb: Verb
    actor: str  # who authenticated
    groups: tuple[str, ...] = ()
    acting_as: str | None = None  # whom the actor impersonated, or the role that it had assumed
    operation: str | None = None  # a provider's name for the call
    address: str | None = None
    agent: str | None = None

    def may_be(self, subject: str) -> bool:
        return subject.startswith(self.subject[:-1]) if self.subject.endswith("*") else subject == self.subject


_COMPONENTS = frozenset(
    f"system:{name}" for name in ("apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "aggregator")
)
# With --use-service-account-credentials each controller has an account. Any other in kube-system is somebody's own.
_CONTROLLERS = frozenset(
    f"system:serviceaccount:kube-system:{name}"
    for name in (
        *("attachdetach-controller", "clusterrole-aggregation-controller", "cronjob-controller"),
        *("daemon-set-controller", "deployment-controller", "disruption-controller", "endpoint-controller"),
        *("endpointslice-controller", "endpointslicemirroring-controller", "ephemeral-volume-controller"),
        *("expand-controller", "generic-garbage-collector", "horizontal-pod-autoscaler", "job-controller"),
        *("namespace-controller", "node-controller", "persistent-volume-binder", "pod-garbage-collector"),
        *("pv-protection-controller", "pvc-protection-controller", "replicaset-controller", "replication-controller"),
        *("resourcequota-controller", "root-ca-cert-publisher", "route-controller", "service-account-controller"),
        *("service-controller", "statefulset-controller", "ttl-after-finished-controller", "ttl-controller"),
        *("validatingadmissionpolicy-status-controller", "cloud-controller-manager", "cloud-node-controller"),
    )
)


def is_component(write: Write) -> bool:
    """Whether Kubernetes itself wrote. A kubelet has no business with anything but its own Node and its pods."""
    if write.acting_as:
        return False
    if write.actor.startswith("system:node:"):
        return write.subject == f"Node/{write.actor.removeprefix('system:node:')}" or write.subject.startswith("Pod/")
    return write.actor in _COMPONENTS or write.actor in _CONTROLLERS
