"""What one user, group, service account or IAM principal can do."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from recorder.compare.objects.meaning.rbac.rules import URL, Permission, in_usual_order
from recorder.compare.objects.meaning.rbac.subjects import Principal, principals
from recorder.forensics.access.holdings import ACCOUNTS, AUTHENTICATED, KEYS, Holding, Holdings
from recorder.forensics.access.iam import fits
from recorder.forensics.access.remarks import Remark
from recorder.forensics.access.vocabulary import NAMESPACES, Vocabulary
from schemas.errors import CprecError, suggestion
from schemas.records import Json

WHAT_KEYS = ("verbs", "api_group", "resource", "resource_name", "url", *KEYS)
_UNAUTHENTICATED = "system:unauthenticated"


class Someone(NamedTuple):
    user: str | None = None  # a service account by its user name
    groups: Sequence[str] = ()
    iam: str | None = None

    def __str__(self) -> str:
        return f"IAM {self.iam}" if self.iam else " with ".join(map(str, self.named()))

    def named(self) -> list[Principal]:
        user = principals([{"kind": "User", "name": self.user}], None) if self.user else ()
        return [*user, *(Principal("Group", "", group) for group in self.groups)]

    def implied_groups(self) -> list[str]:
        """Those that signing in adds."""
        groups = [f"{ACCOUNTS}:{one.namespace}" for one in self.named() if one.kind == "ServiceAccount"]
        groups += [ACCOUNTS] if any(group.startswith(f"{ACCOUNTS}:") for group in (*groups, *self.groups)) else []
        anonymous = self.user == "system:anonymous" or _UNAUTHENTICATED in self.groups
        groups.append(_UNAUTHENTICATED if anonymous else AUTHENTICATED)
        return [group for group in groups if group not in self.groups]


def what_can(holdings: Holdings, someone: Someone, namespace: str) -> tuple[list[dict[str, Json]], list[Remark]]:
    """A row for each binding and resource. `namespace` may be EVERY_NAMESPACE."""
    held, remarks = _of_iam(holdings, someone.iam) if someone.iam else _of_principals(holdings, someone)
    held = [one for one in held if one.holds_in(namespace)]
    rows = []
    for holding in held:
        if holding.allowed == frozenset() and holding.role not in holdings.access.roles:
            remarks.append(Remark("note", f"{holding.binding} refers to {holding.role}, which is not recorded."))
        verbs: dict[tuple[str, str, str], set[str]] = {}
        for verb, group, resource, name in _effective(holding, holdings.vocabulary):
            verbs.setdefault((group, resource, name), set()).add(verb)
        shared = holdings.row(holding)
        rows += [_target(*target) | {"verbs": in_usual_order(verbs[target])} | shared for target in sorted(verbs)]
    return rows, remarks + holdings.remarks(namespace, held)


def _of_principals(holdings: Holdings, someone: Someone) -> tuple[list[Holding], list[Remark]]:
    named, implied = someone.named(), someone.implied_groups()
    everyone = named + [Principal("Group", "", group) for group in implied]
    held = [
        one for principal in dict.fromkeys(everyone) for one in holdings.in_kubernetes if one.principal == principal
    ]
    remarks = [Remark("note", f"implied by signing in: {', '.join(implied)}.")] if implied else []
    bound = {one.principal for one in holdings.in_kubernetes}
    for principal in named:
        if principal not in bound:
            # Without the kind, which would make any two names look alike.
            names = {str(one).partition(" ")[2] for one in bound if one.kind == principal.kind}
            near = suggestion(str(principal).partition(" ")[2], names)
            remarks.append(Remark("warning", f"no recorded binding names {principal}.{near}"))
    if named[0].kind == "User" and not someone.groups and _UNAUTHENTICATED not in implied:
        remarks.append(Remark("note", "a cluster does not store a user's groups. Add each with --group."))
    for identity in holdings.iam.identities:
        if someone.user and (someone.user == identity.arn or fits(identity.username, someone.user)):
            remarks.append(Remark("warning", f"its groups and access policies are left out: use --iam {identity.arn}."))
    return held, remarks


def _of_iam(holdings: Holdings, arn: str) -> tuple[list[Holding], list[Remark]]:
    iam = holdings.iam
    if not iam.is_eks and not iam.identities:
        raise CprecError("--iam is for EKS, and this cluster has no access entries or aws-auth. Use --user or --group.")
    if identities := iam.signing_in(arn):
        return [one for identity in identities for one in holdings.of_identity(identity, holdings.in_kubernetes)], []
    near = suggestion(arn.rpartition("/")[2], (one.arn.rpartition("/")[2] for one in iam.identities))
    return [], [Remark("warning", f"no recorded access entry or mapping in force lets {arn} sign in.{near}")]


def _effective(holding: Holding, vocabulary: Vocabulary) -> Iterator[Permission]:
    """Less what a grant in a namespace names but cannot give."""
    for one in holding.allowed or ():
        if holding.scope is None:
            yield one
        elif one.group != URL:
            resource = vocabulary.get(one.group, one.resource.partition("/")[0])
            reached = resource.verbs_in_namespace
            if (resource.group, resource.plural) == NAMESPACES:
                if one.name and not fnmatchcase(one.name, holding.scope):
                    continue
                one = one._replace(name=one.name or holding.scope)
            if reached is None or one.verb in reached:
                yield one
            elif one.verb == "*":
                yield from (one._replace(verb=verb) for verb in reached)


def _target(group: str, resource: str, name: str) -> dict[str, Json]:
    if group == URL:
        return {"api_group": None, "resource": None, "resource_name": None, "url": resource}
    return {"api_group": group, "resource": resource, "resource_name": name or None, "url": None}
