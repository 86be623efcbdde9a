"""Findings about a subject of a managed cluster that came, went, or is declared and missing."""

from msgspec.structs import replace

from recorder.compare.clouds import resources
from recorder.compare.clouds.case import ResourceCase
from recorder.compare.clouds.causes import explained_late
from recorder.compare.clouds.direction import Weakness
from recorder.compare.effective import Layer
from recorder.compare.refreshes import adopted
from schemas.clouds.subjects import kind_of, provider_of, subject
from schemas.findings import Finding, weight


def arrival(case: ResourceCase, is_new: bool) -> Finding | None:
    """A refresh never adds a resource to a state, so here a state vouches as well as code does."""
    earlier, running = case.stood("risky-change", None), case.running
    if not (earlier or is_new) or not running.parts or running.fact("provided"):
        return None
    found = [
        case.tempered(setting, weakness)
        for setting in sorted(running.names())
        if running.in_effect(setting) and (value := running.get(setting)) and not _covered(case, setting)
        if (weakness := case.weakness(setting, running.default(setting), value.value))
    ]
    worst = max(found, key=lambda item: weight(item.severity), default=None)
    if worst is None or weight(worst.severity) < weight("medium"):
        return None
    finding = case.whole("risky-change", "No code covers it.", worst)
    return replace(finding, snapshot=earlier.snapshot if earlier else case.now.state.snapshot)


def _covered(case: ResourceCase, setting: str) -> bool:
    unknown = any(setting in layer.document.unknown for layer in case.code.layers(setting))
    return unknown or case.code.get(setting) is not None


def removal(case: ResourceCase) -> Finding | None:
    if case.running.parts:
        return None
    if earlier := case.stood("reset", None):
        return None if _dropped_by_code(case) else explained_late(earlier, case.last.state, case.now.state)
    kind = case.running.table.subjects.get(kind_of(case.subject))
    if case.before is None or kind is None or kind.removed is None or case.stood("risky-change", None):
        return None
    if not case.code.parts and (_was_declared(case) or case.timeline.lately_declared(case.subject)):
        return None
    what = case.cause.told("Gone, as in a cluster that never had it")
    return replace(
        case.whole("reset", what, Weakness(kind.removed.severity, kind.removed.why)),
        previous=case.before.layers("")[0].document.settings,
        trigger=case.cause.trigger,
        versions=case.cause.versions,
        snapshot=case.now.state.snapshot,
        between=case.between,
    )


def _was_declared(case: ResourceCase) -> bool:
    return case.then is not None and bool(resources.declared_slots(case.then.state, case.subject))


def _dropped_by_code(case: ResourceCase) -> bool:
    drift = case.stood("drift", None)
    return drift is not None and _was_written(drift) and not case.code.parts and bool(_code_of_cluster(case))


def missing(case: ResourceCase) -> Finding | None:
    earlier, layers = case.stood("drift", None), case.code.layers("")
    # Where code has only the start of the name, any completion will do, and the pattern answers for there being none.
    by_prefix = any(slot.subject != case.subject for slot in resources.declared_slots(case.now.state, case.subject))
    if case.running.parts or by_prefix:
        return None
    if not layers:
        if earlier is None or _was_written(earlier) or earlier.echoed_by not in case.now.state.coverage:
            return None
        return None if _all_code_is_read(case, earlier.echoed_by) else adopted(earlier)
    written = any(layer.document.origin != "api" for layer in layers)
    kind, usual = case.running.table.subjects.get(kind_of(case.subject)), case.now.rules.kinds["drift"]
    judged = kind.removed if kind and kind.removed else usual
    finding = case.whole("drift", "The code declares it, but it does not exist.", Weakness(judged.severity, judged.why))
    if written:
        return finding
    return replace(finding, echoed_by=layers[0].source, code_moved=earlier is not None and _was_written(earlier))


def _was_written(missing: Finding) -> bool:
    """Whether more than a state has declared it since it went missing."""
    return missing.echoed_by is None or missing.code_moved


def _all_code_is_read(case: ResourceCase, state: str | None) -> bool:
    """Whether the code behind that state would show the subject if it had it. Only an apply can name some."""
    same_root = any(layer.source == state for layer in _declaring_cluster(case))
    facts = [layer.document.facts for layer in _code_of_cluster(case)]
    return same_root and any(each["form"] != "eksctl" and not each.get("gaps") for each in facts)


def _code_of_cluster(case: ResourceCase) -> list[Layer]:
    return [layer for layer in _declaring_cluster(case) if layer.document.origin != "api"]


def _declaring_cluster(case: ResourceCase) -> list[Layer]:
    provider = provider_of(case.subject)
    assert provider is not None
    return case.now.resource(subject(provider, "cluster"), "declared").layers("")
