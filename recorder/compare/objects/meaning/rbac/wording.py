"""Access in words."""

from collections.abc import Iterable
from functools import lru_cache

from recorder.compare.objects.meaning.rbac.rules import EVERYTHING, URL, USUAL_VERBS, Permission, in_usual_order
from recorder.compare.objects.meaning.verdicts import listed

_MOST_CLAUSES = 2


def access_text(permissions: Iterable[Permission], namespace: str | None) -> str:
    """Such as `get and list secrets in shop`. What comes first is named first, and the rest may only be counted."""
    ordered = list(permissions)
    where = f" in {namespace}" if namespace else "" if all(one.group == URL for one in ordered) else " cluster-wide"
    if EVERYTHING in ordered:
        return f"do anything{where}"
    verbs_on: dict[str, set[str]] = {}
    for permission in ordered:
        verbs_on.setdefault(_target(permission), set()).add(permission.verb)
    targets_of: dict[str, list[str]] = {}
    for target, verbs in verbs_on.items():
        targets_of.setdefault(_verbs(frozenset(verbs)), []).append(target)
    clauses = [f"{verbs} {listed(targets)}" for verbs, targets in targets_of.items()]
    more = ", among other things" if len(clauses) > _MOST_CLAUSES else ""
    return ", and ".join(clauses[:_MOST_CLAUSES]) + where + more


@lru_cache(maxsize=256)
def _verbs(verbs: frozenset[str]) -> str:
    return "do anything to" if "*" in verbs else listed(in_usual_order(verbs), len(USUAL_VERBS))


def _target(permission: Permission) -> str:
    _, group, resource, name = permission
    if group == URL:
        return "every URL" if resource == "*" else resource
    if resource == "*":
        resource = "all resources" if group == "*" else f"all {group or 'core'} resources"
    elif "." in group and not group.endswith(".k8s.io"):
        resource = f"{resource}.{group}"
    return f"{resource} named {name}" if name else resource
