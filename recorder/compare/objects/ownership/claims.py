"""Objects that a controller, a Helm release, Argo CD or Flux claims."""

from collections.abc import Callable

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.indexes import per_inventory
from recorder.compare.objects.ownership import managers
from schemas.objects import kinds
from schemas.objects.stock.recorded import recorded
from schemas.records import Document

_TOOLS = {"argocd": "Argo CD Application", "flux": "Flux inventory"}
_MANAGED_BY = 'metadata.labels."app.kubernetes.io/managed-by"'
_RELEASE = tuple(f'metadata.annotations."meta.helm.sh/release-{part}"' for part in ("namespace", "name"))


def lister(subject: str, document: Document, inventory: Inventory, dangerous: Callable[[], bool]) -> str | None:
    return _listing(inventory).get(subject)


def release(subject: str, document: Document, inventory: Inventory, dangerous: Callable[[], bool]) -> str | None:
    if document.settings.get(_MANAGED_BY) != "Helm":
        return None
    namespace, name = map(document.settings.get, _RELEASE)
    if namespace and name and ((managers.helm(document) and not managers.personal(document)) or not dangerous()):
        return f"Helm release {namespace}/{name}"
    return None


def controller(subject: str, document: Document, inventory: Inventory, dangerous: Callable[[], bool]) -> str | None:
    owners = document.facts.get("owners")
    if not owners or subject in recorded().objects:
        return None
    if managers.of(document) and not managers.personal(document):
        for kind, api_version, name in owners:
            if _credible(kinds.label(api_version, kind), name, subject, inventory):
                return f"owner {kind}/{name}"
    return None if dangerous() else f"owner {owners[0][0]}/{owners[0][2]}"


def _credible(kind_label: str, name: str, owned: str, inventory: Inventory) -> bool:
    """An owner must exist where that can be seen, and be neither the object itself nor one that every cluster has."""
    kind = inventory.kinds.get(kind_label)
    namespace = kinds.parts(owned)[1]
    if kind and kind.namespaced and namespace is None:
        return False  # Kubernetes does not allow it, and so never collects such an object
    owner = kinds.subject(kind_label, namespace if kind and kind.namespaced else None, name)
    if owner == owned or owner in recorded().objects:
        return False
    return inventory.slot(owner) is None or inventory.get(owner) is not None


@per_inventory
def _listing(inventory: Inventory) -> dict[str, str]:
    entries = inventory.state.entries
    slots = (slot for slot in entries if slot.subject.startswith("Inventory/") and slot.view == "running")
    found: dict[str, str] = {}
    for slot in sorted(slots, reverse=True):  # so that the first of two claims wins
        tool, _, name = slot.subject.removeprefix("Inventory/").partition("/")
        if tool in _TOOLS:
            found |= dict.fromkeys(entries[slot].document.facts.get("objects", ()), f"{_TOOLS[tool]} {name}")
    return found
