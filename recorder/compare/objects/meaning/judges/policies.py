"""Admission policies and their bindings."""

from recorder.compare.objects.meaning.judges import matching
from recorder.compare.objects.meaning.verdicts import Change, Verdict, clipped, listed, weaker
from schemas import paths
from schemas.loose import mapping, mappings, strings


def judge_policy(change: Change) -> Verdict | None:
    if not change.setting:
        if change.after:
            return Verdict("The policy applies wherever a binding names it.")
        return weaker("high", "The policy is gone, so requests are admitted without it.")
    top, field, *within = [*paths.split(change.setting), ""]
    old, new = map(mapping, change.sides("spec"))
    if top != "spec":
        return None
    if field == "matchConstraints":
        return matching.judge(within[:-1] or [""], mapping(old.get(field)), mapping(new.get(field)), "The policy")
    if field == "validations":
        # CEL is not evaluated, so a rewritten check counts as one that is gone.
        had, has = ({matching.expression(one) for one in mappings(side)} for side in (change.old, change.new))
        if had - has:
            return weaker("high", f"The policy no longer checks {listed(sorted(had - has), 2)}.")
        if has - had:
            return Verdict(f"The policy now also checks {listed(sorted(has - had), 2)}.")
        return Verdict("The policy checks the same, and words its refusals differently.", "low")
    if field == "variables":
        now = {str(one.get("name")): matching.expression(one) for one in mappings(change.new)}
        were = {str(one.get("name")): matching.expression(one) for one in mappings(change.old)}
        if redefined := [name for name, text in were.items() if now.get(name, text) != text]:
            return weaker("high", f"The policy's checks now use another definition of {listed(redefined)}.")
    if field == "mutations" and any(one not in mappings(change.new) for one in mappings(change.old)):
        return weaker("high", "The policy no longer makes a change that it used to make.")
    if field == "paramKind" and change.old:
        return weaker("high", "The policy now takes its parameters from another kind of object.")
    return matching.judge([field], old, new, "The policy")


def judge_binding(change: Change) -> Verdict | None:
    old, new = map(mapping, change.sides("spec"))
    who = f"Policy {clipped((old or new).get('policyName'))}"
    enforced = change.label.startswith("Mutating") or "Deny" in strings(old.get("validationActions"))
    if not change.setting:
        if change.after:
            return Verdict(f"{who} now applies to the requests that this binding matches.")
        return weaker("high" if enforced else "medium", f"{who} is no longer applied through this binding.")
    top, field, *within = [*paths.split(change.setting), ""]
    if top != "spec":
        return None
    if field == "matchResources":
        # A binding that lists no resources takes all that its policy does.
        was, now = (
            match | {"resourceRules": match.get("resourceRules") or matching.EVERY_REQUEST}
            for match in (mapping(old.get(field)), mapping(new.get(field)))
        )
        return matching.judge(within[:-1] or [""], was, now, who)
    if field == "validationActions":
        actions = sorted(strings(change.new))
        if enforced and "Deny" not in actions:
            return weaker("high", f"{who} no longer denies what violates it, and is set to {listed(actions)} only.")
        return Verdict(f"{who} now answers a violation with {listed(actions)}.")
    if field == "policyName":
        return weaker("high", f"{who} is no longer applied through this binding, which names {clipped(change.new)}.")
    if within[:1] == ["parameterNotFoundAction"]:
        return (
            weaker("high", f"{who} now admits everything when its parameters are missing.")
            if change.new == "Allow"
            else None
        )
    return weaker("high", f"{who} now takes its parameters from elsewhere.") if field == "paramRef" else None
