"""Who holds which role, and what each role allows, in one inventory."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.indexes import per_inventory
from recorder.compare.objects.meaning.rbac.rules import Permission, permissions
from recorder.compare.objects.meaning.rbac.subjects import Principal, principals
from recorder.compare.objects.meaning.selectors import Selector, labels_of, matches, selector
from schemas.loose import mappings
from schemas.objects import kinds
from schemas.records import Document

ROLES, BINDINGS = ("Role", "ClusterRole"), ("RoleBinding", "ClusterRoleBinding")
AGGREGATION = "aggregationRule.clusterRoleSelectors"


class Grant(NamedTuple):
    principal: Principal
    namespace: str | None  # None: in the whole cluster
    binding: str
    role: str


def role_of(binding: str, document: Document) -> str:
    kind, name = str(document.settings.get("roleRef.kind")), str(document.settings.get("roleRef.name"))
    return kinds.subject(kind, kinds.parts(binding)[1] if kind == "Role" else None, name)


def grants_of(binding: str, document: Document) -> list[Grant]:
    namespace, role = kinds.parts(binding)[1], role_of(binding, document)
    named = principals(document.settings.get("subjects"), namespace)
    return [Grant(principal, namespace, binding, role) for principal in sorted(named)]


def _selectors(role: Document) -> list[Selector]:
    return [selector(tree) for tree in mappings(role.settings.get(AGGREGATION))]


class Access:
    def __init__(self, roles: Mapping[str, Document], grants: Iterable[Grant]) -> None:
        """The grants are in the order of their bindings' names, and are not taken before they are needed."""
        self.roles, self._grants = roles, grants
        self._permissions: dict[str, frozenset[Permission]] = {}

    def to_roles(self, roles: Iterable[str]) -> list[Grant]:
        return [grant for role in sorted(roles) for grant in self._by_role.get(role, ())]

    def to_principal(self, principal: Principal) -> list[Grant]:
        """Those that name it. Which groups a user is in is not known to the cluster."""
        return [grant for grants in self._by_principal.get(principal, {}).values() for grant in grants]

    def in_force(self, principal: Principal, namespace: str | None) -> list[Grant]:
        """Those that name it and hold in a namespace, or with None, in the whole cluster."""
        by_namespace = self._by_principal.get(principal, {})
        return by_namespace.get(None, []) + (by_namespace.get(namespace, []) if namespace else [])

    def allowed_by(self, role: str) -> frozenset[Permission]:
        if role not in self._permissions:
            self._permissions[role] = self.allowed_as(role, self.roles.get(role))
        return self._permissions[role]

    def allowed_as(self, role: str, document: Document | None) -> frozenset[Permission]:
        """What a role allows in the given form, once the aggregation controller has caught up."""
        if document is None:
            return frozenset()
        return permissions(document.settings.get("rules")) | self.aggregated_by(role, document)

    def aggregated_by(self, role: str, document: Document) -> frozenset[Permission]:
        found: set[Permission] = set()
        seen, waiting = {role}, _selectors(document)
        while waiting:
            wanted = waiting.pop()
            for source, labels in self._labels.items():
                if source not in seen and matches(wanted, labels):
                    seen.add(source)
                    if source in self._aggregates:
                        waiting += self._aggregates[source]
                    else:
                        found |= permissions(self.roles[source].settings.get("rules"))
        return frozenset(found)

    def fed_by(self, role: str, document: Document | None) -> frozenset[str]:
        """The ClusterRoles that take in this form of a role's rules, directly or through one another."""
        if document is None or not role.startswith("ClusterRole/"):
            return frozenset()
        seen, waiting = {role}, [labels_of(role, document)]
        while waiting:
            labels = waiting.pop()
            for aggregate, selectors in self._aggregates.items():
                if aggregate not in seen and any(matches(one, labels) for one in selectors):
                    seen.add(aggregate)
                    waiting.append(self._labels[aggregate])
        return frozenset(seen - {role})

    @cached_property
    def _labels(self) -> dict[str, dict[str, str]]:
        return {role: labels_of(role, body) for role, body in self.roles.items() if role.startswith("ClusterRole/")}

    @cached_property
    def _aggregates(self) -> dict[str, list[Selector]]:
        return {role: _selectors(body) for role, body in self.roles.items() if AGGREGATION in body.settings}

    @cached_property
    def _by_role(self) -> dict[str, list[Grant]]:
        found: dict[str, list[Grant]] = {}
        for grant in self._grants:
            found.setdefault(grant.role, []).append(grant)
        return found

    @cached_property
    def _by_principal(self) -> dict[Principal, dict[str | None, list[Grant]]]:
        found: dict[Principal, dict[str | None, list[Grant]]] = {}
        for grant in self.to_roles(self._by_role):
            found.setdefault(grant.principal, {}).setdefault(grant.namespace, []).append(grant)
        return found


class KeepsAccess(Inventory):
    """One of many in a row, which has a cheaper way to its access than through all of its objects."""

    def access(self) -> Access:
        raise NotImplementedError


@per_inventory
def access_in(inventory: Inventory) -> Access:
    if isinstance(inventory, KeepsAccess):
        return inventory.access()
    roles = {**inventory.of_kind("ClusterRole"), **inventory.of_kind("Role")}
    bindings = {**inventory.of_kind("ClusterRoleBinding"), **inventory.of_kind("RoleBinding")}
    return Access(roles, (grant for name in sorted(bindings) for grant in grants_of(name, bindings[name])))
