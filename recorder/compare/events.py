"""Findings about something that happened to a setting: `reset`, `default-moved` and `risky-change`.

Each judge takes the findings that stood on the setting, and returns the one of its kind that stands now.
"""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from recorder.compare.case import Case, earlier_name
from recorder.compare.direction import weakened_by
from recorder.compare.effective import Settings, Value
from schemas.findings import Finding, Kind, Trigger
from schemas.records import Json

Standing = Mapping[Kind, Finding]


def reset(case: Case, setting: str, standing: Standing) -> Finding | None:
    if earlier := standing.get("reset"):
        return _carried(case, setting, earlier)
    old, new = case.replaced(setting), case.fresh(setting)
    if old is None or new is None or case.before is None or not _worth_following(case, setting, new):
        return None
    if case.running.is_credential(setting) or not _was_customised(case, setting, old):
        return None
    if _followed_default(case, setting, old, new) or _may_be_stock(case, setting, old):
        return None
    trigger, versions = case.trigger(old)
    to_default = not case.running.customised(setting, new.value)
    if not to_default and not (trigger == "upgrade" and _overwritten(case, setting, new, standing)):
        return None
    if _meant(case, setting, old, new, trigger, standing):
        return None
    what = "Back at its default" if to_default else "Back at what kubeadm's configuration says"
    finding = case.finding("reset", setting, f"{what}{after(trigger, versions)}.", (old.value, new.value))
    return replace(finding, previous=old.value, trigger=trigger, versions=versions, snapshot=case.now.state.snapshot)


def default_moved(case: Case, setting: str, standing: Standing) -> Finding | None:
    if earlier := standing.get("default-moved"):
        return _carried(case, setting, earlier)
    old, new = case.replaced(setting), case.fresh(setting)
    if old is None or new is None or not _worth_following(case, setting, new):
        return None
    if not _followed_default(case, setting, old, new):
        return None
    before, baseline = case.before and case.before.baseline, case.running.baseline
    if not before or not baseline or before.assumed or baseline.assumed or baseline.is_gate(setting):
        return None
    trigger, versions = case.trigger(old)
    if trigger != "upgrade":  # the recorder learned of the installer or the version; the cluster did not move
        return None
    what = f"Nobody set it, and its default moved{after(trigger, versions)}."
    finding = case.finding("default-moved", setting, what, (old.value, new.value))
    return replace(finding, previous=old.value, trigger=trigger, versions=versions, snapshot=case.now.state.snapshot)


def risky_change(case: Case, setting: str, standing: Standing) -> Finding | None:
    earlier, new = standing.get("risky-change"), case.fresh(setting)
    if new is None:
        return earlier
    old = case.replaced(setting)
    if earlier:
        previous = earlier.previous
    elif old and case.declared(setting) is None and not _followed_default(case, setting, old, new):
        if case.running.lacks_file(setting) or (case.before and case.before.lacks_file(setting)):
            return None  # the flag that points to the file carries the finding
        previous = old.value
    else:
        return None
    if case.declares(setting, new.value) or not weakened_by(case.running, setting, previous, new.value):
        return None
    finding = case.finding("risky-change", setting, "Changed, and no code covers it.", (previous, new.value))
    return replace(finding, previous=previous, snapshot=earlier.snapshot if earlier else case.now.state.snapshot)


def stacked(found: Mapping[Kind, Finding]) -> Iterator[list[Finding]]:
    """The findings on one setting, as lists in which the first stands in for the others."""
    rest = dict(found)
    if "reset" in rest and "risky-change" in rest:
        reset_at, risky_at = rest["reset"].snapshot or 0, rest["risky-change"].snapshot or 0
        if risky_at > reset_at:  # another event, which acknowledging the reset must not take along
            yield [rest.pop("risky-change")]
        elif risky_at == reset_at:  # the very same change
            del rest["risky-change"]
    if rest:
        yield list(rest.values())


def after(trigger: Trigger, versions: tuple[str, str] | None) -> str:
    if versions:
        return f" after the upgrade from {versions[0]} to {versions[1]}"
    return " after a restart" if trigger == "restart" else ""


def restored(settings: Settings, setting: str, finding: Finding, value: Json) -> bool:
    """Whether a setting has its previous value again. A set that has regained all it lost may have more."""
    if settings.same(setting, finding.previous, value):
        return True
    wanted, lost_to, now = (settings.comparable(setting, item) for item in (finding.previous, finding.default, value))
    if "ordered" in settings.traits(setting) or not isinstance(wanted, list) or not isinstance(now, list):
        return False
    only_lost = all(item in wanted for item in lost_to or ())
    return only_lost and all(item in now for item in wanted) and not weakened_by(settings, setting, wanted, now)


def _carried(case: Case, setting: str, earlier: Finding) -> Finding | None:
    new = case.fresh(setting)
    if new is None:
        return earlier
    if case.declares(setting, new.value) or restored(case.running, setting, earlier, new.value):
        return None
    current = case.finding(earlier.kind, setting, "", (earlier.previous, new.value))
    return replace(
        earlier,
        severity=current.severity,
        value=new.value,
        declared=current.declared,
        declared_at=current.declared_at,
    )


def _worth_following(case: Case, setting: str, new: Value) -> bool:
    """Not when the code asks for the new value, or the setting went with its file or out of the version."""
    before, baseline = case.before and case.before.baseline, case.running.baseline
    if case.before is None or not before or not baseline:
        return False
    removed = before.knows(setting) and not baseline.knows(setting) and not baseline.assumed
    gone_with_file = case.running.lacks_file(setting) or case.before.lacks_file(setting)
    return not (removed or gone_with_file or case.declares(setting, new.value))


def _was_customised(case: Case, setting: str, old: Value) -> bool:
    assert case.before is not None
    return case.before.customised(earlier_name(case.before, case.running, setting), old.value)


def _may_be_stock(case: Case, setting: str, old: Value) -> bool:
    """Where the installer's own value is not known, only code can show that the old one was someone's choice."""
    assert case.then is not None and case.before is not None and case.before.baseline is not None
    name = earlier_name(case.before, case.running, setting)
    asked_for = Case(case.subject, case.then, None).declares(name, old.value) or case.declares(setting, old.value)
    return not (asked_for or case.before.baseline.is_certain(name))


def _followed_default(case: Case, setting: str, old: Value, new: Value) -> bool:
    before, baseline = case.before and case.before.baseline, case.running.baseline
    if case.before is None or not before or not baseline or not baseline.knows(setting):
        return False
    set_by_hand = new.origin in ("flag", "env", "file") and setting not in baseline.stock
    existed = before.knows(earlier_name(case.before, case.running, setting))
    at_default = not _was_customised(case, setting, old) and not case.running.customised(setting, new.value)
    # Without the installer's flag it is not at its baseline, but it follows the component's default all the same.
    unset = not old.explicit and not new.explicit and old.value == before.component_defaults.get(setting)
    unset = unset and new.value == baseline.component_defaults.get(setting)
    return existed and ((at_default and not set_by_hand) or unset)


def _overwritten(case: Case, setting: str, new: Value, standing: Standing) -> bool:
    """Whether an upgrade did to a hand edit what `at-risk` foretold, with a value from kubeadm's config."""
    assert case.then is not None
    foretold = case.then.of(case.subject, "regenerated").get(setting)
    asked_for = "at-risk" in standing and standing["at-risk"].code_moved
    return foretold is not None and not asked_for and case.running.same(setting, foretold.value, new.value)


def _meant(case: Case, setting: str, old: Value, new: Value, trigger: Trigger, standing: Standing) -> bool:
    """Whether the code was changed to ask for this, or someone undid their own drift or risky change."""
    assert case.then is not None
    by_hand = trigger != "upgrade" and old.layer.read == case.now.state.snapshot - 1
    if by_hand and "risky-change" in standing:
        return case.running.same(setting, standing["risky-change"].previous, new.value)
    declared = case.declared(setting)
    if declared is None or not case.running.same(setting, declared.value, new.value):
        return False
    used_to = case.then.of(case.subject, "declared").get(setting)
    if used_to is not None and case.running.same(setting, used_to.value, old.value):
        return True
    return by_hand or ("drift" in standing and standing["drift"].code_moved)
