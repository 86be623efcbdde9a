"""Findings about something that happened to an object: `risky-change`, and the `reset` of a built-in role."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from recorder.compare.events import after
from recorder.compare.objects.case import ObjectCase, overlap
from recorder.compare.objects.census import owner
from recorder.compare.objects.meaning.effect import Effect
from recorder.compare.objects.ownership import managers
from recorder.compare.objects.ownership.restoration import restored
from schemas.findings import Finding, Severity, Trigger, weight
from schemas.objects import kinds
from schemas.records import Document


class Happening(NamedTuple):
    """How an object differs from its last read."""

    before: Document | None
    read: int  # the snapshot of that read
    existed: bool  # it was there at some earlier time
    lately_declared: bool
    indirect: bool = False  # it is as it was, but a change to a declared role or binding gave it effect


def resets(case: ObjectCase, happening: Happening | None) -> Iterator[Finding]:
    for finding in case.stood("reset"):
        as_declared = case.declared and not _on(case.since(case.declared[0], "declared"), finding.setting)
        if not as_declared and _on(case.since(finding.before), finding.setting):
            yield finding
    if happening is None or happening.indirect:
        return
    if case.live is None or (happening.before is None and not happening.existed):
        return
    if case.declared and not case.since(case.declared[0], "declared"):
        return
    moves = [move for move in case.inventory.state.upgrades if move.snapshot > happening.read]
    trigger: Trigger = "upgrade" if moves else "restart"
    versions = (moves[0].before, moves[-1].after) if moves else None
    what = f"It was restricted, and is as the API server makes it again{after('none', versions)}."
    for name in restored(case.subject, happening.before, case.live, case.inventory):
        for effect in _on(case.since(happening.before), None if name == "*" else name):
            finding = _event(case, case.finding("reset", effect, what, "medium"), effect, happening)
            yield replace(finding, trigger=trigger, versions=versions)


def risky_changes(case: ObjectCase, happening: Happening | None) -> Iterator[Finding]:
    standing = case.stood("risky-change")
    kept = set()
    for finding in standing:
        lasting = _on(case.since(finding.before), finding.setting)
        if not lasting or case.code_covers(finding.setting) or _went_with_namespace(case):
            continue
        worst = max(lasting, key=lambda effect: (effect.weakens, weight(effect.severity)))
        value = worst.after if finding.setting else case.live and case.live.settings
        # It may do no harm just now because another object is missing, but it has not been undone.
        if worst.weakens or value == finding.value:
            current = case.finding("risky-change", worst, _what(finding.before, case.live))
            severity = current.severity if worst.weakens else "low"
            kept.add(finding.setting)
            yield replace(finding, severity=severity, message=current.message, value=value, grants=current.grants)
    if happening is None or None in kept or any(not case.since(finding.before) for finding in standing):
        return  # the finding on the whole object takes it in, or this undid an earlier change
    if case.live is None and (happening.lately_declared or _went_with_namespace(case)):
        return
    weakening = [
        effect
        for effect in case.since(happening.before)
        if effect.weakens and effect.setting not in kept and not case.code_covers(effect.setting)
    ]
    if weakening and (threshold := _threshold(case, happening)):
        for effect in weakening:
            if weight(effect.severity) >= weight(threshold):
                finding = case.finding("risky-change", effect, _what(happening.before, case.live))
                yield _event(case, finding, effect, happening)


def _threshold(case: ObjectCase, happening: Happening) -> Severity | None:
    """From which severity a weakening is worth telling. Tools and controllers install much that is merely high."""
    before, live = happening.before, case.live
    document = live or before
    its = owner(case.subject, document, case.inventory) if document else None
    by_hand = before and live and managers.personal(live) - managers.personal(before)
    if happening.indirect:
        return None if its else "critical"
    if its is None or document is None or by_hand or case.subject.startswith("Namespace/"):
        return "medium"
    if its.category == "built-in" and "owners" not in document.facts and live:
        # It is no more than Kubernetes or the provider makes it, which matters only if someone had made it theirs.
        return "medium" if before and owner(case.subject, before, case.inventory) is None else None
    return "high" if before else "critical"


def _went_with_namespace(case: ObjectCase) -> bool:
    name = kinds.parts(case.subject)[1]
    if case.live is not None or name is None or not case.inventory.listed("Namespace"):
        return False
    namespace = case.inventory.get(f"Namespace/{name}")
    return namespace is None or "terminating" in namespace.facts


def _what(before: Document | None, live: Document | None) -> str:
    return f"{'Changed' if live else 'Deleted'}, and no code covers it." if before else "No code covers it."


def _on(found: list[Effect], setting: str | None) -> list[Effect]:
    return [effect for effect in found if setting is None or (effect.setting and overlap(effect.setting, setting))]


def _event(case: ObjectCase, finding: Finding, effect: Effect, happening: Happening) -> Finding:
    return replace(finding, previous=effect.before, before=happening.before, snapshot=case.inventory.state.snapshot)
