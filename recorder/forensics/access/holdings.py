"""Everything that anyone holds in one state, whatever gives it to them."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.rbac.access import Grant, access_in, grants_of
from recorder.compare.objects.meaning.rbac.powers import SUPERUSERS
from recorder.compare.objects.meaning.rbac.rules import EVERYTHING, URL, Permission, permissions
from recorder.compare.objects.meaning.rbac.subjects import Principal
from recorder.compare.views import Views
from recorder.forensics.access.authorizers import Authorizers
from recorder.forensics.access.gaps import gaps
from recorder.forensics.access.iam import POLICY, Iam, Identity, fits
from recorder.forensics.access.question import EVERY_NAMESPACE
from recorder.forensics.access.remarks import Remark
from recorder.forensics.access.vocabulary import Vocabulary
from schemas.access.model import policy_rules
from schemas.clouds.subjects import PROVIDERS
from schemas.errors import suggestion
from schemas.loose import strings
from schemas.objects import kinds
from schemas.records import Json

IAM = "IAM"
AUTHENTICATED, ACCOUNTS = "system:authenticated", "system:serviceaccounts"
KEYS = ("kind", "name", "namespace", "binding", "role", "scope", "via", "mapped_by", "note", "snapshot", "stale")
_ANYTHING = frozenset((EVERYTHING, Permission("*", URL, "*")))
_MEMBERS = {
    AUTHENTICATED: "everyone who has signed in",
    "system:unauthenticated": "anyone, without signing in",
    ACCOUNTS: "every service account",
    SUPERUSERS.name: "needs no binding",
}


class Holding(NamedTuple):
    principal: Principal
    scope: str | None  # a namespace, which for an access policy may be a glob; None is the whole cluster
    binding: str | None
    role: str | None
    allowed: frozenset[Permission] | None  # None: not known
    note: str | None = None
    via: Principal | None = None  # as whom an IAM principal signs in
    mapped_by: str | None = None

    def holds_in(self, namespace: str | None) -> bool:
        if self.scope is None or namespace is None:
            return self.scope is None
        return namespace == EVERY_NAMESPACE or fnmatchcase(namespace, self.scope)


class Holdings:
    def __init__(self, views: Views) -> None:
        self._state, self._inventory = views.state, Inventory(views.state)
        self.access, self.iam = access_in(self._inventory), Iam(views, self._inventory)
        recorded = (name for name in PROVIDERS if f"{name}:cluster" in views.state.coverage)
        self._authorizers = Authorizers(views, next(recorded, self._inventory.provider))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self._inventory, (one for role in self.access.roles for one in self.access.allowed_by(role)))

    @cached_property
    def in_kubernetes(self) -> list[Holding]:
        """Those of users, groups and service accounts."""
        bindings = {**self._inventory.of_kind("ClusterRoleBinding"), **self._inventory.of_kind("RoleBinding")}
        found = [self._bound(grant) for name in sorted(bindings) for grant in grants_of(name, bindings[name])]
        if not any(one[:2] == (SUPERUSERS, None) and (one.allowed or set()) >= _ANYTHING for one in found):
            found.append(Holding(SUPERUSERS, None, None, None, _ANYTHING, _MEMBERS[SUPERUSERS.name]))
        for group, subject, why in self._authorizers.bypasses():
            found.append(Holding(Principal("Group", "", group), None, subject, None, _ANYTHING, why))
        return found

    def of_identity(self, identity: Identity, among: Iterable[Holding]) -> Iterator[Holding]:
        """Its access policies, and those of `among` that are for its user name or one of its groups."""
        principal = Principal(IAM, "", identity.arn)
        for holding in among:
            kind, namespace, name = holding.principal
            templates = (*identity.groups, AUTHENTICATED) if kind == "Group" else (identity.username,)
            name = f"system:serviceaccount:{namespace}:{name}" if namespace else name
            if any(fits(template, name) for template in templates):
                doubt = identity.doubt if name in templates else "only in a session that gives it that name"
                yield holding._replace(
                    principal=principal, via=holding.principal, mapped_by=identity.mapped_by, note=doubt
                )
        for holding in self._policies.get(identity.arn, ()):
            yield holding._replace(mapped_by=identity.mapped_by)

    def row(self, holding: Holding) -> dict[str, Json]:
        """With KEYS. `snapshot` is the last in which all that it rests on was read."""
        subjects = filter(None, (holding.binding, holding.role, holding.mapped_by))
        reads = (map(self._state.last_read, self._state.slots(subject, "running")) for subject in subjects)
        read = min((max(each, default=self._state.snapshot) for each in reads), default=self._state.snapshot)
        kind, namespace, name = holding.principal
        via = str(holding.via) if holding.via else None
        values = (kind, name, namespace or None, holding.binding, holding.role, holding.scope, via, holding.mapped_by)
        return dict(zip(KEYS, (*values, holding.note, read, read != self._state.snapshot), strict=True))

    def remarks(self, namespace: str | None, relevant: Iterable[Holding]) -> list[Remark]:
        found = [*gaps(self._inventory, self.iam), *self.iam.remarks(), *self._authorizers.remarks()]
        for holding in relevant:
            if holding.allowed is None:
                text = f"what {holding.role} allows is not known, and {holding.principal.name} holds it."
                # Every cluster has a role that only EKS can assume, with policies that AWS does not spell out.
                own = self.iam.policies[str(holding.binding)].facts.get("provided")
                found.append(Remark("note" if own else "incomplete", text))
        names = {kinds.parts(subject)[2] for subject in self._inventory.of_kind("Namespace")}
        if names and namespace and namespace not in (*names, EVERY_NAMESPACE):
            found.append(Remark("warning", f"no namespace {namespace!r} is recorded.{suggestion(namespace, names)}"))
        return found

    def _bound(self, grant: Grant) -> Holding:
        kind, _, name = grant.principal
        of_namespace = (
            f"every service account in {name.rpartition(':')[2]}" if name.startswith(f"{ACCOUNTS}:") else None
        )
        note = _MEMBERS.get(name, of_namespace) if kind == "Group" else None
        allowed = self.access.allowed_by(grant.role)
        return Holding(grant.principal, grant.namespace, grant.binding, grant.role, allowed, note)

    @cached_property
    def _policies(self) -> dict[str, list[Holding]]:
        found: dict[str, list[Holding]] = {}
        for subject, document in sorted(self.iam.policies.items()):
            arn, _, policy = subject.removeprefix(POLICY).rpartition("/")
            rules, settings = policy_rules(policy), document.settings
            allowed = None if rules is None else permissions(rules)
            limited = settings.get("accessScope.type") == "namespace"
            for scope in strings(settings.get("accessScope.namespaces")) if limited else [None]:
                found.setdefault(arn, []).append(Holding(Principal(IAM, "", arn), scope, subject, policy, allowed))
        return found
