"""Findings that a setting of a managed cluster and its declarations disagree: `drift` and `conflict`."""

from itertools import combinations

from msgspec.structs import replace

from recorder.compare.clouds.case import ResourceCase
from recorder.compare.effective import Value
from recorder.compare.refreshes import adopted
from schemas.clouds.subjects import FORMS
from schemas.findings import Finding
from schemas.records import Json

_FROM_STATE = "It differs from the state."
_STATE_LAGS = "It is back at what was declared, but the state still holds the drift. Refresh the state."


def drift(case: ResourceCase, setting: str) -> Finding | None:
    earlier, running, declared = case.stood("drift", setting), case.running.get(setting), case.code.get(setting)
    if running is None:
        return earlier
    if earlier and (kept := _despite_refresh(case, setting, earlier, running.value, declared)):
        return kept
    if declared is None:
        return earlier if any(layer.stale for layer in case.code.layers(setting)) else None
    # Where two pieces of code disagree, that is the finding, and matching one will do.
    equals = [item for item in case.code.said(setting) if (item.origin == "api") == (declared.origin == "api")]
    if any(case.agrees(setting, item, running.value) for item in equals):
        return earlier if declared.stale else None
    finding = case.finding("drift", setting, _what(case, setting, declared, running), (declared.value, running.value))
    if declared.origin == "api" and case.running.spec(setting).moves:
        finding = replace(finding, severity="info")
    old = case.changed[setting][0] if setting in case.changed else None
    used_to = case.then.resource(case.subject, "declared").get(setting) if case.then else None
    agreed = used_to is not None and case.agrees(setting, used_to, running.value)
    return replace(
        finding,
        previous=old.value if old else earlier.previous if earlier else None,
        code_moved=not old and (earlier.code_moved if earlier else agreed),
        echoed_by=declared.layer.source if declared.origin == "api" else None,
    )


def _despite_refresh(
    case: ResourceCase, setting: str, earlier: Finding, value: Json, declared: Value | None
) -> Finding | None:
    """The finding, if it was against a state, and a refresh may be all that lies behind the state's moving since."""
    follows_provider = earlier.severity == "info" and not earlier.adopted
    if earlier.echoed_by not in case.now.state.coverage or earlier.code_moved or follows_provider:
        return None
    if not case.code.parts or (declared and declared.origin != "api"):
        return None
    state_agrees = declared is None or case.agrees(setting, declared, value)
    if case.running.same(setting, earlier.declared, value):
        lags = earlier.adopted and not state_agrees
        return replace(earlier, severity="info", message=_STATE_LAGS, value=value) if lags else None
    if state_agrees and case.running.same(setting, earlier.value, value):
        return adopted(earlier)
    if (state_agrees or earlier.adopted) and (found := case.weakness(setting, earlier.declared, value)):
        message = f"{_FROM_STATE} {found.why}"
        return adopted(replace(earlier, severity=found.severity, message=message, value=value, adopted=False))
    return None


def _what(case: ResourceCase, setting: str, declared: Value, running: Value) -> str:
    if declared.origin == "api":
        return _FROM_STATE
    if not declared.explicit:
        return "The code leaves it out, so the next apply changes it."
    at_default = case.running.baselines(setting) and not case.running.customised(setting, running.value)
    return "The code declares it, but it is not in force." if at_default else "It differs from the code."


def conflict(case: ResourceCase, setting: str) -> Finding | None:
    said = sorted(case.code.said(setting), key=lambda value: value.origin == "api")
    for one, other in combinations(said, 2):
        if case.agrees(setting, one, other.value) or case.agrees(setting, other, one.value):
            continue
        if other.origin == "api" and (one.layer.document.facts.get("match") or {}).get(setting) == "floor":
            continue  # the state holds the floor that was applied last, or the version that it led to
        if one.origin == "api" and case.running.spec(setting).moves:
            continue  # two echoes, from before and after the provider moved it
        if other.origin == "api" and not case.code.in_effect(setting) and not case.running.in_effect(setting):
            continue
        usual, running = case.now.rules.kinds["conflict"], case.running.get(setting)
        form = FORMS.get(other.layer.document.facts.get("form", ""), "code")
        code_wins = one.origin != "api" and other.origin == "api"
        why = "The code counts: it has not been applied, or a refresh took in a change." if code_wins else usual.why
        return Finding(
            kind="conflict",
            subject=case.subject,
            setting=setting,
            severity=usual.severity,
            message=f"The {form} at {other.location} says otherwise. {why}",
            value=running.value if running else None,
            declared=one.value,
            declared_at=one.location,
            expected=other.value,
        )
    return case.stood("conflict", setting) if any(layer.stale for layer in case.code.layers(setting)) else None
