"""Roles and bindings, judged by the access that someone gains or loses."""

from collections.abc import Iterable
from typing import NamedTuple

from recorder.compare.objects.meaning.rbac import powers
from recorder.compare.objects.meaning.rbac.access import AGGREGATION, Access, Grant, access_in, grants_of, role_of
from recorder.compare.objects.meaning.rbac.rules import EVERYTHING, Permission, beyond, permissions
from recorder.compare.objects.meaning.rbac.subjects import Principal
from recorder.compare.objects.meaning.rbac.wording import access_text
from recorder.compare.objects.meaning.selectors import LABELS, key_of, switched
from recorder.compare.objects.meaning.verdicts import Change, Verdict, clipped, listed, weaker
from schemas.findings import Severity, weight
from schemas.records import Document

Permissions = frozenset[Permission]
Moves = list[tuple[Grant, Permissions]]
_ADMIN = "ClusterRole/cluster-admin"
_ANYTHING = frozenset([EVERYTHING])
_ANYONE = Principal("User", "", "")
_SPECIAL = frozenset((*powers.ANONYMOUS, *powers.EVERYONE, powers.SUPERUSERS))


class _Sentence(NamedTuple):
    severity: Severity | None
    text: str


def judge_role(change: Change) -> Verdict | None:
    access, role, before, after = access_in(change.inventory), change.subject, change.before, change.after
    if before and after and change.setting.startswith(LABELS):
        return _relabelled(change, access, before, after)
    if change.setting == "rules":
        old, new = permissions(change.old), permissions(change.new)
    elif change.setting == AGGREGATION and before and after:
        old = access.aggregated_by(role, before) if change.old else permissions(before.settings.get("rules"))
        new = access.aggregated_by(role, after) if change.new else permissions(after.settings.get("rules"))
    elif change.setting:
        return None
    else:
        old, new = access.allowed_as(role, before), access.allowed_as(role, after)
    gained, lost = beyond(new, old), beyond(old, new)
    gainers = access.to_roles({role} | access.fed_by(role, after))
    losers = access.to_roles({role} | access.fed_by(role, before))
    if verdict := _moved(access, [(one, gained) for one in gainers], [(one, lost) for one in losers]):
        return verdict
    if gainers or losers:
        return Verdict("Nobody's access changes as things stand.")
    if not change.inventory.listed("RoleBinding") or not (
        change.namespace or change.inventory.listed("ClusterRoleBinding")
    ):
        unread = "Its bindings could not be read"
        sentence = _sentence([(Grant(_ANYONE, change.namespace, "", role), gained)], "", f"{unread}. Its holders")
        if sentence and sentence.severity:
            return weaker(sentence.severity, sentence.text)
        return Verdict(f"{unread}, so it is not known whose access changes.")
    what = f"It allows its holders to {access_text(sorted(gained), change.namespace)}. " if gained else ""
    return Verdict(f"{what}Nobody is bound to it, so {'it grants nothing yet' if after else 'no access is lost'}.")


def _relabelled(change: Change, access: Access, before: Document, after: Document) -> Verdict | None:
    role, key = change.subject, key_of(change.setting)
    uses = switched(role, key, before, after, change.inventory)
    if not any(use.brings == "aggregation" for use, _ in uses):
        return Verdict("It changes which roles may take in these rules.") if "aggregate-to" in key else None
    old, new = access.fed_by(role, before), access.fed_by(role, after)
    gains = [(grant, access.allowed_as(role, after)) for grant in access.to_roles(new - old)]
    losses = [(grant, access.allowed_as(role, before)) for grant in access.to_roles(old - new)]
    names = listed([name.partition("/")[2] for name in sorted(new - old or old - new)])
    flow = f"Its rules {'are now' if new - old else 'are no longer'} part of {names}, but nobody's access changes."
    return _moved(access, gains, losses) or Verdict(flow if names else "The same roles take in its rules.")


def judge_binding(change: Change) -> Verdict | None:
    if change.setting and change.setting != "subjects" and not change.setting.startswith("roleRef."):
        return None
    access, binding = access_in(change.inventory), change.subject
    old, new = (grants_of(binding, side) if side else [] for side in (change.before, change.after))
    roles = [role_of(binding, side) for side in (change.before, change.after) if side]
    had, has = (_ANYTHING if role == _ADMIN else access.allowed_by(role) for role in (roles[0], roles[-1]))
    if change.setting.startswith("roleRef."):
        had, has = beyond(had, has), beyond(has, had)
    else:
        kept = {grant.principal for grant in old} & {grant.principal for grant in new}
        old, new = ([grant for grant in side if grant.principal not in kept] for side in (old, new))
    role = roles[-1]
    if role != _ADMIN and role not in access.roles:
        who = listed([grant.principal for grant in new])
        if not change.inventory.listed(role.partition("/")[0]):
            text = (
                f"{clipped(role)} could not be read, so it is not known what {who or 'it'} {'gets' if who else 'gave'}."
            )
            public = any(grant.principal in powers.ANONYMOUS + powers.EVERYONE for grant in new)
            return weaker("high" if public else "medium", text) if who else Verdict(text)
        later = f" Whoever creates it decides what {who} can do." if who else ""
        return Verdict(f"{clipped(role)} does not exist, so the binding grants nothing.{later}")
    moved = _moved(access, [(grant, has) for grant in new], [(grant, had) for grant in old])
    return moved or Verdict("Nobody's access changes as things stand.")


def _moved(access: Access, gains: Moves, losses: Moves) -> Verdict | None:
    # Gains are not set against other bindings: two that appeared together would each excuse the other.
    gained = _sentence(gains, "now ")
    through = {grant.binding for grant, _ in losses}
    lost = _sentence(
        [(grant, _really_lost(access, grant, gone, through)) for grant, gone in losses if gone], "no longer "
    )
    text = " ".join(sentence.text for sentence in (gained, lost) if sentence)
    if gained and gained.severity:
        return weaker(gained.severity, text)
    return Verdict(text) if text else None


def _really_lost(access: Access, grant: Grant, gone: Permissions, through: set[str]) -> Permissions:
    for other in access.in_force(grant.principal, grant.namespace):
        if gone and other.binding not in through:
            gone = beyond(gone, access.allowed_by(other.role))
    return gone


def _sentence(moves: Moves, tense: str, holders: str = "") -> _Sentence | None:
    """About the gravest of the moves, and all who share it."""
    alike: dict[tuple[str | None, Permissions, Principal], set[Principal]] = {}
    for (principal, namespace, _, _), moved in moves:
        alike.setdefault((namespace, moved, principal if principal in _SPECIAL else _ANYONE), set()).add(principal)
    ranked = [
        (rated, namespace, sorted(who))
        for (namespace, moved, principal), who in alike.items()
        if (rated := _rated(moved, namespace, principal))
    ]
    if not ranked:
        return None
    rated, namespace, who = min(ranked, key=lambda one: (_rank(one[0][0][0]), one[1] or "", one[2]))
    others = "; other holders are affected too" if len(ranked) > 1 else ""
    what = access_text([permission for _, permission in rated], namespace)
    return _Sentence(rated[0][0], f"{holders or listed(who)} can {tense}{what}{others}.")


def _rated(
    moved: Iterable[Permission], namespace: str | None, who: Principal
) -> list[tuple[Severity | None, Permission]]:
    rated = [(powers.danger(one, namespace, who), one) for one in moved if powers.takes_effect(one, namespace)]
    return sorted(rated, key=lambda pair: (_rank(pair[0]), pair[1].resource != "secrets", pair[1]))


def _rank(severity: Severity | None) -> int:
    return -weight(severity) if severity else 0
