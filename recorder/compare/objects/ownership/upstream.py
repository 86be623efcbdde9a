"""Objects that the API server or kubeadm made, judged by the recorded stock."""

from collections.abc import Callable

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.rbac.access import AGGREGATION, BINDINGS, ROLES
from recorder.compare.objects.meaning.rbac.rules import beyond, permissions
from recorder.compare.objects.ownership import managers, rbac
from recorder.compare.topology import Topology
from schemas.objects.kinds import EKS_ADDONS
from schemas.objects.stock.recorded import StockObject, recorded
from schemas.records import Document

_AUTOMANAGED = 'metadata.labels."kube-aggregator.kubernetes.io/automanaged"'
_ENFORCE = 'metadata.labels."pod-security.kubernetes.io/enforce"'
# Each of these takes in its own part and the parts of those after it.
_AGGREGATED = ("admin", "edit", "view")
_RUN_KUBEADM = ("kubeadm", "kubespray")


def maker(subject: str, document: Document, inventory: Inventory, dangerous: Callable[[], bool]) -> str | None:
    stock = recorded().objects.get(subject)
    if stock is None:
        if subject in EKS_ADDONS:
            return "kubeadm" if _by_kubeadm(document, inventory) and not managers.personal(document) else None
        automatic = _AUTOMANAGED in document.settings and subject.startswith("APIService/") and _local(document)
        return "Kubernetes" if automatic else None
    if not _within(subject, document, stock):
        return None
    # Where kubeadm never ran, a copy of kubeadm:cluster-admins is a back door with a respectable name.
    if stock.maker == "kubeadm" and (inventory.provider or (not _by_kubeadm(document, inventory) and dangerous())):
        return None
    return stock.maker


def _within(subject: str, document: Document, stock: StockObject) -> bool:
    """Whether an object gives no more than the recorded versions of it do together."""
    return _TESTS.get(subject.partition("/")[0], _same_spec)(subject, document, stock)


def same_aggregation(document: Document, stock: StockObject | None) -> bool:
    """Whether a role takes rules from, and hands rules to, no more roles than its stock does."""
    selectors = [selector for known in stock.known(AGGREGATION) for selector in known] if stock else []
    return all(selector in selectors for selector in document.settings.get(AGGREGATION, ())) and all(
        stock and label in stock.values for label in rbac.aggregation_labels(document.settings)
    )


def same_role(document: Document, stock: StockObject) -> bool:
    return all(document.settings.get(name) in stock.known(name) for name in ("roleRef.kind", "roleRef.name"))


def _role(subject: str, document: Document, stock: StockObject) -> bool:
    if not same_aggregation(document, stock):
        return False
    if document.settings.get(AGGREGATION):
        return True  # its rules are those of other roles, each of which is judged by itself
    name = subject.removeprefix("ClusterRole/")
    parts = _AGGREGATED[_AGGREGATED.index(name) :] if name in _AGGREGATED else ()
    sources = [stock, *(recorded().objects[f"ClusterRole/system:aggregate-to-{part}"] for part in parts)]
    known = permissions([rule for source in sources for rule in source.known("rules")])
    return not beyond(permissions(document.settings.get("rules")), known)


def _binding(subject: str, document: Document, stock: StockObject) -> bool:
    given = rbac.identities(subject, document.settings.get("subjects"))
    return same_role(document, stock) and given <= rbac.identities(subject, stock.known("subjects"))


def _namespace(subject: str, document: Document, stock: StockObject) -> bool:
    return subject == "Namespace/kube-system" or document.settings.get(_ENFORCE) != "privileged"


def _same_spec(subject: str, document: Document, stock: StockObject) -> bool:
    settings = document.settings.items()
    return all(name.startswith("metadata.") or value in stock.known(name) for name, value in settings)


def _local(document: Document) -> bool:
    return not any(name.startswith("spec.service") for name in document.settings)


def _by_kubeadm(document: Document, inventory: Inventory) -> bool:
    return "kubeadm" in managers.of(document) or Topology(inventory.state).installer("Cluster") in _RUN_KUBEADM


_TESTS: dict[str, Callable[[str, Document, StockObject], bool]] = {
    **dict.fromkeys(ROLES, _role),
    **dict.fromkeys(BINDINGS, _binding),
    "Namespace": _namespace,
    "APIService": lambda subject, document, stock: _local(document),
}
