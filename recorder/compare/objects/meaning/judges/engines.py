"""The rules inside a Kyverno policy."""

from recorder.compare.objects.meaning.verdicts import Change, Verdict, clipped, weaker, worst
from schemas.loose import mapping, mappings
from schemas.records import Json

_SCOPE = ("match", "exclude", "preconditions", "celPreconditions")
_NOT_THE_CHECK = ("message", "failureAction", "allowExistingViolations")


def judge_kyverno(change: Change) -> Verdict | None:
    if change.setting not in ("", "spec.rules", "spec.validationFailureAction"):
        return None
    old, new = map(mapping, change.sides("spec"))
    if change.setting == "spec.rules":  # the action is a difference of its own
        new = new | {"validationFailureAction": old.get("validationFailureAction")}
    elif change.setting:
        if _enforces(old) and not _enforces(new) and not old.get("rules"):
            return weaker("high", "The policy now only reports what it used to deny.")
        new = new | {"rules": old.get("rules")}
    now = {str(rule.get("name")): rule for rule in mappings(new.get("rules"))}
    enforced = [rule for rule in mappings(old.get("rules")) if _enforces(old, rule)]
    return worst(_rule(rule, now.get(str(rule.get("name"))), new) for rule in enforced)


def _enforces(spec: dict[str, Json], rule: dict[str, Json] | None = None) -> bool:
    action = mapping(mapping(rule).get("validate")).get("failureAction") or spec.get("validationFailureAction")
    return str(action).lower() == "enforce"


def _rule(old: dict[str, Json], new: dict[str, Json] | None, spec: dict[str, Json]) -> Verdict | None:
    who = f"Rule {clipped(old.get('name'))}"
    if new is None:
        return weaker("high", f"{who} is gone, so requests are admitted without it.")
    if not _enforces(spec, new):
        return weaker("high", f"{who} now only reports what it used to deny.")
    if any(new.get(field) and _written(new[field]) != _written(old.get(field)) for field in _SCOPE):
        return weaker("high", f"{who} now applies to other requests, and can miss some that it denied.")
    was, now = (
        {key: value for key, value in mapping(rule.get("validate")).items() if key not in _NOT_THE_CHECK}
        for rule in (old, new)
    )
    return weaker("high", f"{who} no longer makes the same check.") if was != now else None


def _written(value: Json) -> Json:
    """Kyverno fills in empty `resources` blocks."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _written(item))}
    return [_written(item) for item in value] if isinstance(value, list) else value
