"""Label selectors, and what in a cluster selects on an object's labels."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.indexes import per_inventory
from schemas import paths
from schemas.loose import mappings, strings
from schemas.objects import kinds
from schemas.objects.documents import tree_of
from schemas.records import Document, Json

LABELS, ANNOTATIONS = "metadata.labels.", "metadata.annotations."
NAME_LABEL = "kubernetes.io/metadata.name"
WEBHOOK_KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
POLICY_KINDS = ("MutatingAdmissionPolicy", "ValidatingAdmissionPolicy")


class Requirement(NamedTuple):
    key: str
    operator: str
    values: frozenset[str]

    def met_by(self, value: str | None) -> bool:
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        return (value is not None) == (self.operator == "Exists")


Selector = frozenset[Requirement]


def selector(tree: Json) -> Selector:
    if not isinstance(tree, dict):
        return frozenset()
    labels = tree["matchLabels"] if isinstance(tree.get("matchLabels"), dict) else {}
    return frozenset(Requirement(key, "In", frozenset([str(value)])) for key, value in labels.items()) | {
        Requirement(str(item.get("key")), str(item.get("operator")), frozenset(strings(item.get("values"))))
        for item in mappings(tree.get("matchExpressions"))
    }


def matches(requirements: Selector, labels: Mapping[str, str]) -> bool:
    return all(requirement.met_by(labels.get(requirement.key)) for requirement in requirements)


def includes(wide: Selector, narrow: Selector) -> bool:
    """Whether `wide` selects all that `narrow` can."""
    for requirement in wide:
        on_key = [other for other in narrow if other.key == requirement.key]
        # All values that neither side names behave alike, so one stands for them.
        candidates = {None, "\0", *requirement.values, *(value for other in on_key for value in other.values)}
        if any(all(other.met_by(value) for other in on_key) and not requirement.met_by(value) for value in candidates):
            return False
    return True


def key_of(setting: str) -> str:
    return paths.split(setting)[-1]


def labels_of(subject: str, document: Document) -> dict[str, str]:
    labels = {key_of(name): str(value) for name, value in document.settings.items() if name.startswith(LABELS)}
    label, _, name = kinds.parts(subject)
    return labels | {NAME_LABEL: name} if label == "Namespace" else labels


class Use(NamedTuple):
    """A selector in the cluster, and what being selected by it brings."""

    subject: str
    brings: Literal["admission", "traffic", "aggregation"]
    selector: Selector
    resources: frozenset[str]  # the plurals whose labels it reads


def switched(subject: str, key: str, before: Document, after: Document, inventory: Inventory) -> list[tuple[Use, bool]]:
    """The selectors on a label that match only one form of the object, each with whether that is the later one."""
    label = subject.partition("/")[0]
    kind = inventory.kinds.get(label) or kinds.STANDARD.get(label)
    uses = [
        use for use in _uses(inventory).get(key, ()) if "*" in use.resources or (kind and kind.plural in use.resources)
    ]
    if not uses:
        return []
    old, new = labels_of(subject, before), labels_of(subject, after)
    return [(use, now) for use in uses if (now := matches(use.selector, new)) != matches(use.selector, old)]


@per_inventory
def _uses(inventory: Inventory) -> dict[str, list[Use]]:
    by_key: dict[str, list[Use]] = {}
    for use in sorted({*_admission(inventory), *_traffic(inventory), *_aggregation(inventory)}, key=_order):
        for key in {requirement.key for requirement in use.selector}:
            by_key.setdefault(key, []).append(use)
    return by_key


def _order(use: Use) -> Json:
    return use.subject, sorted((key, operator, sorted(values)) for key, operator, values in use.selector)


def _admission(inventory: Inventory) -> Iterator[Use]:
    found: list[tuple[str, dict[str, Json], Json]] = []
    for label in WEBHOOK_KINDS:
        for subject, document in inventory.of_kind(label).items():
            found += [(subject, hook, hook.get("rules")) for hook in mappings(document.settings.get("webhooks"))]
    for label in POLICY_KINDS:
        for subject, document in inventory.of_kind(label).items():
            match = tree_of(document.settings).get("spec", {}).get("matchConstraints", {})
            found.append((subject, match, match.get("resourceRules")))
        for subject, document in inventory.of_kind(f"{label}Binding").items():
            match = tree_of(document.settings).get("spec", {}).get("matchResources", {})
            policy = inventory.of_kind(label).get(f"{label}/{document.settings.get('spec.policyName')}", Document())
            found.append((subject, match, match.get("resourceRules") or policy.settings.get(_POLICY_RULES)))
    for subject, match, rules in found:
        resources = {name.partition("/")[0] for rule in mappings(rules) for name in strings(rule.get("resources"))}
        yield Use(subject, "admission", selector(match.get("namespaceSelector")), frozenset(["namespaces"]))
        yield Use(subject, "admission", selector(match.get("objectSelector")), frozenset(resources))


_POLICY_RULES = "spec.matchConstraints.resourceRules"


def _traffic(inventory: Inventory) -> Iterator[Use]:
    for subject, document in inventory.of_kind("NetworkPolicy").items():
        for setting, peers in (("spec.ingress", "from"), ("spec.egress", "to")):
            for rule in document.settings.get(setting) or ():
                for peer in rule.get(peers) or ():
                    if peer.get("namespaceSelector"):
                        yield Use(subject, "traffic", selector(peer["namespaceSelector"]), frozenset(["namespaces"]))


def _aggregation(inventory: Inventory) -> Iterator[Use]:
    for subject, document in inventory.of_kind("ClusterRole").items():
        for tree in document.settings.get("aggregationRule.clusterRoleSelectors") or ():
            yield Use(subject, "aggregation", selector(tree), frozenset(["clusterroles"]))
