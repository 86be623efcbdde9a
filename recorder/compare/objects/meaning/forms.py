"""A document's settings in one spelling, whatever API version it was written in."""

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning import standard, workloads
from recorder.compare.objects.meaning.indexes import per_inventory
from recorder.compare.objects.meaning.selectors import NAME_LABEL, WEBHOOK_KINDS
from recorder.compare.objects.meaning.shapes import Shape, Traits
from schemas import paths
from schemas.loose import mappings
from schemas.objects import kinds
from schemas.records import Document, Json

Settings = dict[str, Json]
NAME_LABEL_SETTING = paths.join(("metadata", "labels", NAME_LABEL))
_ACCOUNT = "spec.template.spec.serviceAccount"
_STANDARD_SHAPES: dict[str, Shape] = {}  # the same in every cluster


@per_inventory
def _shapes(inventory: Inventory) -> dict[str, Shape]:
    return {}


def shape_of(label: str, inventory: Inventory) -> Shape:
    shapes = _STANDARD_SHAPES if label in kinds.STANDARD else _shapes(inventory)
    if label not in shapes:
        kind = None if label in kinds.STANDARD else inventory.kinds.get(label)
        known = standard.TRAITS.get(label) or workloads.TRAITS.get(label) or Traits()
        shapes[label] = Shape.of(Traits(kind.defaults if kind else {}) | known, typed="." not in label)
    return shapes[label]


def settings_of(label: str, document: Document) -> Settings:
    form = _FORMS.get(label)
    return form(document) if form else document.settings


def webhooks_of(document: Document) -> dict[str, Settings]:
    """Each webhook by the setting that names it, in the order of the list."""
    beta = str(document.facts.get("apiVersion")).endswith("/v1beta1")
    return {
        paths.join(("webhooks", str(hook.get("name")))): standard.BETA_WEBHOOK_DEFAULTS | hook if beta else hook
        for hook in mappings(document.settings.get("webhooks"))
    }


def has_hidden_webhooks(document: Document) -> bool:
    """Whether `webhooks_of` leaves some out: v1beta1 let a name repeat, and code can hold anything."""
    written = document.settings.get("webhooks", [])
    return not isinstance(written, list) or len(written) != len(webhooks_of(document))


def _webhook_configuration(document: Document) -> Settings:
    whole = has_hidden_webhooks(document)
    settings = {name: value for name, value in document.settings.items() if whole or name != "webhooks"}
    for name, hook in webhooks_of(document).items():
        settings |= paths.flatten(hook, name)
    return settings


def _network_policy(document: Document) -> Settings:
    settings = document.settings
    if settings.get("spec.policyTypes"):
        return settings
    return settings | {"spec.policyTypes": ["Ingress", "Egress"] if settings.get("spec.egress") else ["Ingress"]}


def _namespace(document: Document) -> Settings:
    """The server sets the name label whatever is asked, and always adds its own finalizer."""
    settings = {name: value for name, value in document.settings.items() if name != NAME_LABEL_SETTING}
    if isinstance(finalizers := settings.get("spec.finalizers"), list) and "kubernetes" not in finalizers:
        settings["spec.finalizers"] = [*finalizers, "kubernetes"]
    return settings


def _priority_level(document: Document) -> Settings:
    return {standard.RENAMED.get(name, name): value for name, value in document.settings.items()}


def _pod_owner(document: Document) -> Settings:
    """The server keeps `serviceAccount` as a copy of `serviceAccountName`."""
    settings = dict(document.settings)
    for alias in (_ACCOUNT, f"spec.jobTemplate.{_ACCOUNT}"):
        if account := settings.pop(alias, None):
            settings.setdefault(f"{alias}Name", account)
    return settings


def _definition(document: Document) -> Settings:
    kind = str(document.settings.get("spec.names.kind"))
    return {"spec.names.singular": kind.lower(), "spec.names.listKind": f"{kind}List"} | document.settings


_FORMS = {
    "CustomResourceDefinition": _definition,
    "NetworkPolicy": _network_policy,
    "Namespace": _namespace,
    "PriorityLevelConfiguration": _priority_level,
    **dict.fromkeys(WEBHOOK_KINDS, _webhook_configuration),
    **dict.fromkeys(("Deployment", "DaemonSet", "StatefulSet", "CronJob"), _pod_owner),
}
