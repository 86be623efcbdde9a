"""Findings about something that happened to a setting of a managed cluster.

Each judge returns the finding of its kind that stands now.
"""

from collections.abc import Callable

from msgspec.structs import replace

from recorder.compare.clouds.case import ResourceCase, is_partial
from recorder.compare.clouds.causes import explained_late
from recorder.compare.clouds.direction import Weakness
from recorder.compare.effective import Value
from schemas import paths
from schemas.findings import Finding, Kind, weight
from schemas.records import Json
from schemas.wording import some

Judge = Callable[[ResourceCase, str], Finding | None]
_ONLY_A_STATE = "Only a state agrees, and a state takes in whatever a refresh finds."


def reset(case: ResourceCase, setting: str) -> Finding | None:
    if earlier := case.stood("reset", setting):
        return _carried(case, setting, earlier)
    if setting not in case.changed or case.before is None:
        return None
    old, new = case.changed[setting]
    has_default = case.before.baselines(setting) and case.running.baselines(setting)
    if not has_default or not case.before.customised(setting, old.value):
        return None
    lost = _lost_keys(case, setting, old.value, new.value)
    if (not lost and case.running.customised(setting, new.value)) or _meant(case, setting, old, new):
        return None
    what = f"It lost {some(lost)}" if lost and new.value else "Back at its default"
    finding = _event(case, "reset", setting, what)
    note = "" if all(item.verified for item in case.running.baselines(setting)) else " That default is unverified."
    return replace(finding, message=finding.message + note)


def default_moved(case: ResourceCase, setting: str) -> Finding | None:
    if earlier := case.stood("default-moved", setting):
        return _carried(case, setting, earlier)
    if not _followed_default(case, setting) or case.asks_for(setting, case.changed[setting][1].value):
        return None
    return _event(case, "default-moved", setting, "Nobody set it, and its default moved")


def risky_change(case: ResourceCase, setting: str) -> Finding | None:
    earlier, new, declared = case.stood("risky-change", setting), case.running.get(setting), case.code.get(setting)
    if new is None:
        return earlier
    if earlier:
        previous, what = earlier.previous, earlier.message.partition(". ")[0] + "."
    elif setting not in case.changed or case.stood("risky-change", None) or _followed_default(case, setting):
        return None
    else:
        old = case.changed[setting][0]
        # What differs from the code is drift.
        if declared and (not case.agrees(setting, declared, new.value) or _meant(case, setting, old, new)):
            return None
        previous, what = old.value, "Changed, and no code covers it."
    found = case.weakness(setting, previous, new.value)
    if found is None or weight(found.severity) < weight("medium") or case.asks_for(setting, new.value):
        return None
    finding = _with_doubt(case, case.finding("risky-change", setting, what, (previous, new.value)))
    return replace(finding, previous=previous, snapshot=earlier.snapshot if earlier else case.now.state.snapshot)


def _event(case: ResourceCase, kind: Kind, setting: str, what: str) -> Finding:
    old, new = case.changed[setting]
    return replace(
        _with_doubt(case, case.finding(kind, setting, case.cause.told(what), (old.value, new.value))),
        previous=old.value,
        trigger=case.cause.trigger,
        versions=case.cause.versions,
        snapshot=case.now.state.snapshot,
        between=case.between,
    )


def _with_doubt(case: ResourceCase, finding: Finding) -> Finding:
    setting = finding.setting or ""
    declared = case.code.get(setting)
    echoed = declared and declared.origin == "api" and case.agrees(setting, declared, finding.value)
    return replace(finding, message=f"{finding.message} {_ONLY_A_STATE}") if echoed else finding


def _carried(case: ResourceCase, setting: str, earlier: Finding) -> Finding | None:
    new = case.running.get(setting)
    if new is None:
        return earlier
    if case.asks_for(setting, new.value) or _restored(case, setting, earlier, new.value):
        return None
    severity = case.judged(earlier.kind, setting, earlier.previous, new.value).severity
    finding, declared = case.current(replace(earlier, severity=severity)), case.code.get(setting)
    if declared and declared.origin == "api":  # a refresh changes nothing that was declared, so a waiver still holds
        finding = replace(finding, declared=earlier.declared)
    return explained_late(finding, case.last.state, case.now.state)


def _restored(case: ResourceCase, setting: str, finding: Finding, value: Json) -> bool:
    """Whether it has its previous value again. A set or a map that has regained all it lost may have more."""
    wanted, has = (case.running.comparable(setting, item) for item in (finding.previous, value))
    if case.running.same(setting, wanted, has):
        return True
    if case.weakness(setting, wanted, has) or not case.running.customised(setting, value):
        return False
    if isinstance(wanted, dict) and isinstance(has, dict):
        return paths.flatten(wanted).items() <= paths.flatten(has).items()
    is_set = case.running.spec(setting).type in ("set", "words") and isinstance(wanted, list) and isinstance(has, list)
    return is_set and all(item in has for item in wanted)


def _is_grave(found: Weakness | None) -> bool:
    return found is not None and weight(found.severity) >= weight("high")


def _lost_keys(case: ResourceCase, setting: str, old: Json, new: Json) -> list[str]:
    """Of a map of overrides; or of a set that is empty by default, where that is grave, as with the audit log."""
    if case.running.spec(setting).type == "set" and not case.running.default(setting):
        found = case.weakness(setting, old, [item for item in old if item in (new or ())])
        return [str(item) for item in old if item not in (new or ())] if _is_grave(found) else []
    if case.running.spec(setting).type != "overrides" or not isinstance(old, dict) or not isinstance(new or {}, dict):
        return []
    kept = paths.flatten(new or {})
    return sorted(name for name in paths.flatten(old) if not any(paths.within(other, name) for other in kept))


def _followed_default(case: ResourceCase, setting: str) -> bool:
    """Never by a default that is unverified, or that only follows another setting."""
    if setting not in case.changed or case.before is None:
        return False
    old, new = case.changed[setting]
    was, now = case.before.current_default(setting), case.running.current_default(setting)
    if was is None or now is None or not (was.verified and now.verified) or case.before.customised(setting, old.value):
        return False
    published = setting in case.before.published and setting in case.running.published
    moved = not case.running.same(setting, was.value, now.value) and (published or was.since != now.since)
    return moved and case.running.same(setting, new.value, now.value)


def _meant(case: ResourceCase, setting: str, old: Value, new: Value) -> bool:
    """Whether the code was changed to ask for this, or someone undid their own drift or risky change."""
    assert case.then is not None
    by_hand = not case.cause.unasked and not case.blind
    declared, drift, risky = case.code.get(setting), case.stood("drift", setting), case.stood("risky-change", setting)
    if by_hand and risky and case.running.same(setting, risky.previous, new.value):
        return True
    if by_hand and drift and drift.adopted and case.running.same(setting, drift.declared, new.value):
        return True
    if declared is None or not case.agrees(setting, declared, new.value):
        return False
    used_to = case.then.resource(case.subject, "declared").get(setting)
    if is_partial(declared, setting):  # it speaks only for the items that it has, or had
        lost = [item for item in old.value or () if item not in (new.value or ())]
        if not lost or used_to is None or any(item not in (used_to.value or ()) for item in lost):
            return False
    if declared.origin == "file":
        return True
    unmoved = used_to is not None and case.agrees(setting, used_to, new.value)
    if declared.origin == "default":
        return by_hand or (used_to is not None and not unmoved) or bool(drift and drift.code_moved)
    # A state that moved with the cluster shows an apply, or a refresh. That will not do for a grave change.
    return by_hand and (unmoved or not _is_grave(case.weakness(setting, old.value, new.value)))
