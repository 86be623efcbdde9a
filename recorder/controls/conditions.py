"""A control's rule, tried on the effective values of one subject. What is not known for sure never passes."""

import json
from collections.abc import Iterator

from recorder.compare.clouds.settings import ResourceSettings
from recorder.compare.effective import ADMISSION_PLUGINS, Settings, Value
from recorder.compare.views import Views
from recorder.controls.operators import Trial
from recorder.controls.verdicts import HELD, UNCONCERNED, Verdict
from schemas import secrets, values
from schemas.controls.model import OF_NODE, Condition, Control, Test
from schemas.controls.operands import OPERANDS
from schemas.records import FLAGS, Json, node_of

_CARRIERS = {ADMISSION_PLUGINS: ("enable-admission-plugins", "disable-admission-plugins")}  # these get the findings
# Where a node pool leaves one of these out, the cluster's setting counts.
_INHERITED = {("gke", "networkConfig.enablePrivateNodes"): "networkConfig.defaultEnablePrivateNodes"}
_NO_FILES = "the node's file modes and owners are not recorded. They take `ssh`"
_LONGEST = 100


def verdict_of(control: Control, views: Views, subject: str) -> Verdict:
    assert control.require is not None
    concerned = _tried(control.when, views, subject) if control.when else HELD
    if concerned.result == "breached":
        return UNCONCERNED
    return _tried(control.require, views, subject) if concerned.result == "held" else concerned


def tests_in(condition: Condition | None) -> Iterator[Test]:
    if isinstance(condition, Test):
        yield condition
    elif condition:
        for inner in condition.conditions:
            yield from tests_in(inner)


def relative(subject: str, of: str | None) -> str:
    return f"{of}/{node_of(subject)}" if of in OF_NODE else of or subject


def _tried(condition: Condition, views: Views, subject: str) -> Verdict:
    if isinstance(condition, Test):
        return _tested(condition, views, relative(subject, condition.of))
    found = [_tried(inner, views, subject) for inner in condition.conditions]
    failed = [verdict for verdict in found if verdict.result == "breached"]
    unknown = next((verdict for verdict in found if verdict.result == "unobserved"), None)
    faults = tuple(fault for verdict in failed for fault in verdict.faults)
    if condition.needs == "all":
        return Verdict("breached", "; ".join(item.detail for item in failed), faults) if failed else unknown or HELD
    if HELD in found:
        return HELD
    return unknown or Verdict("breached", "; or ".join(item.detail for item in failed), (sum(faults, ()),))


def _tested(test: Test, views: Views, subject: str) -> Verdict:
    if not views.state.slots(subject, "running"):
        return Verdict("unobserved", _NO_FILES if test.of == "Permissions" else f"no {test.of} is recorded for it")
    settings = views.of(subject)
    found = settings.get(test.setting)
    if found is None and (inherited := _INHERITED.get((settings.component, test.setting))):
        whole = f"{settings.component}/cluster"
        return _tested(Test(inherited, test.operator, test.operand, whole), views, whole)
    if found is None:
        return Verdict("unobserved", f"no source shows {test.setting}")
    if doubt := _doubt(settings, test, found):
        return Verdict("unobserved", f"{test.setting} {doubt}")
    passes = Trial(settings, test, found.value).passes()
    if passes and isinstance(settings, ResourceSettings) and not (found.explicit or settings.listed(test.setting)):
        return Verdict("unobserved", f"{test.setting} is neither reported nor in the catalogue")  # perhaps misspelled
    if passes:
        return HELD
    if passes is None:
        return Verdict("unobserved", f"{test.setting} is {_text(found.value)}, which `{test.operator}` cannot judge")
    places = tuple((test.of, name) for name in _CARRIERS.get(test.setting, (test.setting,)))
    return Verdict("breached", _complaint(test, found), (places,))


def _doubt(settings: Settings, test: Test, found: Value) -> str | None:
    baseline, setting = settings.baseline, test.setting
    # A value in a file counts only while the flags are known to point to that file.
    flags = () if settings.component == "kubelet" else settings.parts.get(FLAGS, ())
    if found.stale or (flags and flags[0].stale):
        return "could not be read"
    if test.operator not in ("set", "encrypts") and secrets.key_ids(json.dumps(found.value)):
        return "is recorded only as a fingerprint"
    if baseline and baseline.defaults.assumed and (setting == ADMISSION_PLUGINS or not found.explicit):
        return "rests on a default that is not known for this version"
    if found.explicit:
        return None
    if baseline and setting != ADMISSION_PLUGINS:
        known = baseline.knows(name := baseline.name(setting)) or baseline.pointer(name)
        return None if known else f"is no setting of {settings.component} {baseline.defaults.version}"
    if isinstance(settings, ResourceSettings) and settings.spec(setting).absence == "default":
        defaults = settings.baselines(setting)
        return None if len(defaults) == 1 and defaults[0].verified else "rests on a default that is only assumed"
    return None


def _complaint(test: Test, found: Value) -> str:
    operand = ("set" if test.operand else "unset") if test.operator == "set" else _text(test.operand)
    wanted = OPERANDS[test.operator].wording.format(operand)
    if test.setting == ADMISSION_PLUGINS or test.operator == "encrypts":  # too long to be of help
        return f"{test.setting} should {wanted}"
    if operand == "set" and not values.is_empty(found.value):
        return f"{test.setting} is {_text(found.value)}, which is what it is when unset"
    by_default = "" if found.explicit or values.is_empty(found.value) else " by default"
    return f"{test.setting} is {_text(found.value)}{by_default}, and should {wanted}"


def _text(value: Json) -> str:
    if values.is_empty(value):
        return "unset"
    items = value if isinstance(value, list) else [value]
    text = ", ".join(item if isinstance(item, str) else json.dumps(item) for item in items)
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"
