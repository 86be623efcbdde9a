"""Who can do one thing."""

from functools import cache

from recorder.compare.objects.meaning.rbac.access import AGGREGATION, Access
from recorder.compare.objects.meaning.rbac.rules import URL, Permission, allows, permissions
from recorder.forensics.access.holdings import KEYS, Holding, Holdings
from recorder.forensics.access.question import Question
from recorder.forensics.access.remarks import Remark
from recorder.forensics.access.vocabulary import NAMESPACES
from schemas.records import Json
from schemas.wording import counted

WHO_KEYS = (*KEYS, "resource_names")
_ORDER = ("Group", "User", "IAM", "ServiceAccount")


def who_can(holdings: Holdings, question: Question) -> tuple[list[dict[str, Json]], list[Remark]]:
    """A row for each principal and binding."""
    wanted = question.wanted

    @cache
    def names_in(allowed: frozenset[Permission]) -> list[str] | None:
        """None if it allows all that was asked; else the single objects for which it does."""
        if allows(allowed, wanted):
            return None
        names = () if wanted.name or wanted.group == URL else {one.name for one in allowed if one.name}
        return sorted(name for name in names if allows(allowed, wanted._replace(name=name)))

    def names_of(holding: Holding) -> list[str] | None:
        names = names_in(holding.allowed or frozenset())
        if holding.scope and (wanted.group, wanted.resource.partition("/")[0]) == NAMESPACES and names:
            return None if holding.scope in names else []  # a binding reaches its own namespace alone
        return names

    direct = [one for one in holdings.in_kubernetes if names_of(one) != []]
    mapped = [one for identity in holdings.iam.identities for one in holdings.of_identity(identity, direct)]
    able = [one for one in direct + mapped if names_of(one) != []]
    here = [one for one in able if one.holds_in(question.namespace)]
    listed = [one for one in here if question.any_name or names_of(one) is None]
    remarks = holdings.remarks(question.namespace, (one for one in mapped if one.holds_in(question.namespace)))
    if question.namespace is None and question.narrowable:
        elsewhere = len(able) - len(here)
        text = f"Left out: {counted(elsewhere, 'grant')} in single namespaces, which --all-namespaces lists."
        remarks.append(Remark("note", f"without -n, this is who can in all namespaces at once. {text}"))
    if left_out := len(here) - len(listed):
        remarks.append(Remark("note", f"left out: {counted(left_out, 'grant')} for named objects. Add --any-name."))
    origin = cache(lambda role: _aggregation(holdings.access, role, wanted))
    listed.sort(
        key=lambda one: (_ORDER.index(one.principal.kind) if one.principal.kind in _ORDER else 0, one.principal)
    )
    noted = (one._replace(note="; ".join(filter(None, (one.note, origin(one.role)))) or None) for one in listed)
    return [holdings.row(one) | {"resource_names": names_of(one)} for one in noted], remarks


def _aggregation(access: Access, role: str, wanted: Permission) -> str | None:
    """Which roles an aggregated one has the permission from."""
    document = access.roles.get(role)
    if document is None or AGGREGATION not in document.settings:
        return None
    sources = [
        name
        for name, body in sorted(access.roles.items())
        if AGGREGATION not in body.settings
        and allows(access.allowed_by(name), wanted)
        and role in access.fed_by(name, body)
    ]
    copied = allows(permissions(document.settings.get("rules")), wanted)
    return f"aggregated from {', '.join(sources)}{'' if copied else ', but not copied in yet'}" if sources else None
