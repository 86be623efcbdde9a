"""The subjects of a managed cluster, such as `eks/cluster` and `gke/nodepool/main`, and the facts that they have.

Each has one part, RESOURCE. In the running view its facts may be:
    reader            the SDK and API version that read it
    version           of Kubernetes, or of an add-on
    status            as the provider words it
    busy              true while the provider is changing it
    platform_version  EKS's own build of the control plane
    created_version   the cluster's first Kubernetes version, if the provider says
    mode              of the cluster: `auto`, `autopilot` or `automatic`; left out for the standard one
    place             of the cluster: what names it, by the keys of its config block, and for EKS `account`

In the declared view they are:
    form, at, address what kind of code it is (a key of FORMS), and where
    cluster           as much of `place` as the code says
    cluster_address   of the resource that is the cluster
    match             by setting: `floor` or `subset`, where the code does not ask for equality
    inputs            by setting: the module input or eksctl key behind it
    call              where the module call is that takes those inputs
    indirect          the settings whose values are written outside the resource and that call, as in a tfvars file
    gaps              of the cluster: true if its root module or file has more that is not compared
    overwrites        true for an add-on whose updates overwrite edits made in the cluster
There a setting's origin is `file` if the code says it, `default` if it follows from what the code leaves out, and `api`
if it only echoes what the provider once answered, as all of a state does.
"""

from typing import Literal, get_args

from msgspec import Struct

Provider = Literal["eks", "gke", "aks"]
PROVIDERS: tuple[Provider, ...] = get_args(Provider)
RESOURCE = "resource"
FORMS = {"terraform-state": "state", "terraform-plan": "plan", "terraform-code": "code", "eksctl": "eksctl config"}

# Subjects with facts only.
UPDATES = "updates"  # `updates`: a list of Update, oldest first
PUBLISHED = "defaults"  # `defaults`: the provider's own word on the cluster's defaults, by setting
UPDATES_KEPT = 50
# The source of each kind of subject that is not named after it.
_SOURCES = {
    "access-entry": "access-entries",
    "access-policy": "access-policies",
    "addon": "addons",
    "capability": "capabilities",
    "certificate-authority": "certificate-authorities",
    "diagnostic-setting": "diagnostics",
    "identity-binding": "identity-bindings",
    "identity-provider": "identity-providers",
    "launch-template": "launch-templates",
    "nodegroup": "nodegroups",
    "nodepool": "nodepools",
    "pod-identity": "pod-identities",
}


class Update(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """An operation in the provider's history. It never holds a value that was set, which may be secret."""

    id: str
    type: str
    subjects: tuple[str, ...]  # that it can have changed; globs
    started: int  # milliseconds since 1970
    ended: int | None = None  # not every provider says
    done: bool = True
    status: str = ""
    automatic: bool = False  # known to have been started by the provider
    overwrites: bool = False  # an add-on update that was told to overwrite edits made in the cluster


def subject(provider: Provider, kind: str, name: str | None = None) -> str:
    return f"{provider}/{kind}/{name}" if name else f"{provider}/{kind}"


def provider_of(name: str) -> Provider | None:
    first = name.partition("/")[0]
    return next((provider for provider in PROVIDERS if provider == first), None)


def kind_of(name: str) -> str:
    return name.partition("/")[2].partition("/")[0]


def source_of(name: str) -> str:
    kind = kind_of(name)
    return f"{provider_of(name)}:{_SOURCES.get(kind, kind)}"
