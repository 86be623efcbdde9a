"""The questions about RBAC and network policies that no single setting answers."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from itertools import product

from recorder.compare.objects.meaning.rbac.access import BINDINGS, role_of
from recorder.compare.objects.meaning.rbac.powers import ANONYMOUS, EVERYONE, takes_effect
from recorder.compare.objects.meaning.rbac.rules import Permission, allows, permissions
from recorder.compare.objects.meaning.rbac.subjects import Principal, principals
from recorder.compare.objects.ownership import provider, unrecorded, upstream
from recorder.controls.scene import Scene
from recorder.controls.verdicts import HELD, STALE, UNCONCERNED, Verdict
from schemas.loose import mappings, strings
from schemas.objects import kinds
from schemas.objects.stock.providers import PROVIDERS
from schemas.records import Document

_RBAC, _ADMISSION = "rbac.authorization.k8s.io", "admissionregistration.k8s.io"
_SYSTEM_NAMESPACES = "kube-system kube-public kube-node-lease"
_CROWDS = frozenset((*ANONYMOUS, *EVERYONE))
_OF_BINDING = (((None, None), (None, "subjects")),)
_OF_ROLE = (((None, None), (None, "rules")),)


def _each(verbs: str, group: str, resources: str, name: str = "") -> list[Permission]:
    return [Permission(verb, group, resource, name) for verb, resource in product(verbs.split(), resources.split())]


# By query: what a binding then allows, and the permissions of which any one is enough.
_POWERS = {
    "cluster-admin": ("anything", _each("*", "*", "*")),
    "read-secrets": ("reading Secrets", _each("get list watch", "", "secrets")),
    "create-pods": ("creating pods", _each("create", "", "pods")),
    "escalate": (
        "binding, escalating or impersonating",
        _each("bind escalate", _RBAC, "roles")
        + _each("bind escalate", _RBAC, "clusterroles", "cluster-admin")
        + _each("impersonate", "", "users serviceaccounts")
        + _each("impersonate", "", "groups", "system:masters"),
    ),
    "create-volumes": ("creating PersistentVolumes", _each("create", "", "persistentvolumes")),
    "node-proxy": ("reaching the kubelets' API", _each("get create", "", "nodes/proxy")),
    "approve-certificates": (
        "approving certificate requests",
        _each("update patch", "certificates.k8s.io", "certificatesigningrequests/approval"),
    ),
    "edit-webhooks": (
        "changing admission webhooks",
        _each(
            "create update patch delete deletecollection",
            _ADMISSION,
            "mutatingwebhookconfigurations validatingwebhookconfigurations",
        ),
    ),
    "create-tokens": ("making service-account tokens", _each("create", "", "serviceaccounts/token")),
}


def is_asked_of(query: str | None, kind: str) -> bool:
    """A role by itself gives nobody a power."""
    return query not in _POWERS or kind in BINDINGS


class Queries:
    """Of one object, which was read at this snapshot."""

    def __init__(self, scene: Scene, subject: str, document: Document) -> None:
        self._scene, self._subject, self._document = scene, subject, document
        self._kind, self._namespace, self._name = kinds.parts(subject)
        self._named = principals(document.settings.get("subjects"), self._namespace)
        self._granted: dict[str, Verdict] | None = None

    def answer(self, query: str) -> Verdict:
        if query not in _POWERS:
            return _OTHERS[query](self)
        if self._granted is None:
            self._granted = self._grants()
        return self._granted.get(query, HELD)

    def wildcards(self) -> Verdict:
        rules = list(mappings(self._document.settings.get("rules")))
        words = (
            word for rule in rules for key in ("verbs", "apiGroups", "resources") for word in strings(rule.get(key))
        )
        every_url = any("*" in strings(rule.get("nonResourceURLs")) for rule in rules)
        if not (every_url or any("*" in word for word in words)) or self._built_in(self._subject):
            return HELD
        return Verdict("breached", "a rule has * among its verbs, API groups, resources or URLs", _OF_ROLE)

    def default_accounts(self) -> Verdict:
        if self._kind == "ServiceAccount":
            setting = "automountServiceAccountToken"
            if self._document.settings.get(setting) is False or self._is_system(self._namespace or ""):
                return HELD
            return Verdict("breached", f"{setting} should be false", (((None, setting),),))
        if any(map(_takes_in_default_account, self._named)) and not self._built_in(self._subject):
            return Verdict("breached", "it gives a role to a default service account", _OF_BINDING)
        return HELD

    def network_policies(self) -> Verdict:
        if self._kind != "Namespace" or self._is_system(self._name) or self._document.facts.get("terminating"):
            return UNCONCERNED
        if not self._scene.inventory.listed("NetworkPolicy"):
            return Verdict("unobserved", "not every NetworkPolicy could be read")
        if self._scene.objects.of_kind("NetworkPolicy", self._name):
            return HELD
        return Verdict("breached", "the namespace has no NetworkPolicy")

    def _grants(self) -> dict[str, Verdict]:
        """What a team may do inside its own namespace is its own affair, unless that is kube-system."""
        namespace, named = self._namespace, self._named
        if not named or (namespace not in (None, "kube-system") and _CROWDS.isdisjoint(named)):
            return {}
        if (its_document := self._scene.document(role := role_of(self._subject, self._document))) is None:
            return {}
        if not self._scene.fresh(role):
            return dict.fromkeys(_POWERS, STALE)
        held = permissions(its_document.settings.get("rules"))
        where = f"in {namespace}" if namespace else "in the whole cluster"
        found = {
            query: Verdict("breached", f"it allows {what} {where}, through {role}", _OF_BINDING)
            for query, (what, wanted) in _POWERS.items()
            if any(takes_effect(item, namespace) and allows(held, item) for item in wanted)
        }
        return {} if found and self._built_in(self._subject) and self._built_in(role) else found

    def _built_in(self, subject: str) -> bool:
        """A chart's or an operator's objects are the user's choice, so they do not count."""
        document, makers = self._scene.document(subject), (upstream.maker, unrecorded.maker, provider.maker)
        return bool(document and any(maker(subject, document, self._scene.inventory, lambda: True) for maker in makers))

    def _is_system(self, namespace: str) -> bool:
        managed = PROVIDERS.get(self._scene.platform or "")
        patterns = f"{_SYSTEM_NAMESPACES} {managed.namespaces if managed else ''}".split()
        return any(fnmatchcase(namespace, pattern) for pattern in patterns)


def _takes_in_default_account(who: Principal) -> bool:
    is_group = who.kind == "Group" and f"{who.name}:".startswith("system:serviceaccounts:")
    return is_group or (who.kind, who.name) == ("ServiceAccount", "default")


_OTHERS: dict[str, Callable[[Queries], Verdict]] = {
    "wildcards": Queries.wildcards,
    "default-accounts": Queries.default_accounts,
    "network-policies": Queries.network_policies,
}
