"""What a change to an object does, and how much that matters."""

from collections.abc import Callable
from typing import NamedTuple

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning import owned
from recorder.compare.objects.meaning.compare import Difference, Mode, differences, written_by_others
from recorder.compare.objects.meaning.judges import (
    configmaps,
    engines,
    metadata,
    network,
    policies,
    rbac,
    settings,
    webhooks,
)
from recorder.compare.objects.meaning.rbac.access import BINDINGS, ROLES
from recorder.compare.objects.meaning.selectors import ANNOTATIONS, LABELS, POLICY_KINDS, WEBHOOK_KINDS
from recorder.compare.objects.meaning.verdicts import Change, Verdict, clipped
from schemas.findings import Severity
from schemas.records import Document, Json

MOST_TEXT = 500
_JUDGES: dict[str, Callable[[Change], Verdict | None]] = {
    **dict.fromkeys(ROLES, rbac.judge_role),
    **dict.fromkeys(BINDINGS, rbac.judge_binding),
    **dict.fromkeys(WEBHOOK_KINDS, webhooks.judge),
    **dict.fromkeys(POLICY_KINDS, policies.judge_policy),
    **dict.fromkeys((f"{kind}Binding" for kind in POLICY_KINDS), policies.judge_binding),
    **dict.fromkeys(("ClusterPolicy.kyverno.io", "Policy.kyverno.io"), engines.judge_kyverno),
    "NetworkPolicy": network.judge,
    "ConfigMap": configmaps.judge,
}


class Effect(NamedTuple):
    setting: str | None  # None: the whole object was created or deleted, and the values are its settings
    before: Json
    after: Json
    severity: Severity
    weakens: bool
    text: str


def effects(
    subject: str, before: Document | None, after: Document | None, inventory: Inventory, *, mode: Mode
) -> list[Effect]:
    """One for each difference. `inventory` is the cluster now."""
    if before is None and after is None:
        return []
    whole = Change(subject, before, after, inventory)
    if before is None or after is None:
        old, new = (side.settings if side else None for side in (before, after))
        return [_effect(None, old, new, _of_object(whole, mode), mode)]
    return [
        _effect(*one, _of_difference(Change(subject, before, after, inventory, *one), one, before, after, mode), mode)
        for one in differences(subject, before, after, inventory, mode=mode)
    ]


def _effect(setting: str | None, old: Json, new: Json, verdict: Verdict, mode: Mode) -> Effect:
    severity = verdict.severity or ("low" if mode == "observed" else "medium")
    return Effect(setting, old, new, severity, verdict.weakens, clipped(verdict.text, MOST_TEXT))


def _of_object(change: Change, mode: Mode) -> Verdict:
    inventory, namespace = change.inventory, change.namespace
    if (
        change.after is None
        and namespace
        and inventory.listed("Namespace")
        and not inventory.get(f"Namespace/{namespace}")
    ):
        return Verdict(f"Its namespace, {namespace}, does not exist{' any more' if mode == 'observed' else ''}.")
    return _judged(change) or Verdict(f"Nothing known is weakened by {'having' if change.after else 'lacking'} it.")


def _of_difference(change: Change, difference: Difference, before: Document, after: Document, mode: Mode) -> Verdict:
    if mode == "observed" and written_by_others(change.subject, difference, before, after, change.inventory, mode):
        return Verdict(owned.routine(change.label, change.setting), "info")
    if change.setting.startswith((LABELS, ANNOTATIONS)):
        aggregated = rbac.judge_role(change) if change.label == "ClusterRole" else None
        return metadata.judge(change, aggregated)
    if change.setting == "description" and change.label == "PriorityClass":
        return Verdict("Nothing acts on a description.", "info")
    return _judged(change) or Verdict("It changes behaviour, and weakens nothing known.")


def _judged(change: Change) -> Verdict | None:
    judge = _JUDGES.get(change.label)
    return (judge(change) if judge else None) or settings.judge(change)
