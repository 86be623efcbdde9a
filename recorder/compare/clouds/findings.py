"""All the findings on what a provider says of its cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec.structs import replace as with_value

from recorder.compare.clouds import code, events, existence, resources
from recorder.compare.clouds.case import ResourceCase
from recorder.compare.clouds.waiting import earliest_known, waited_for
from recorder.compare.events import stacked
from recorder.compare.past import Past
from recorder.compare.views import Views
from schemas.clouds.subjects import PROVIDERS
from schemas.findings import EVENTS, Finding, Transition

# In the order in which one stands in for the next.
_JUDGES = (events.reset, code.drift, events.risky_change, events.default_moved)


def resource_findings(now: Views, past: Past, earlier: Sequence[Finding]) -> Iterator[list[Finding]]:
    """Lists in which the first finding stands in for the others."""
    standing: dict[str, list[Finding]] = {}
    for finding in earlier:
        standing.setdefault(finding.subject, []).append(finding)
    present, waiting = resources.running(now.state), waited_for(now.state)
    by_prefix = {slot.subject for name in present for slot in resources.declared_slots(now.state, name)}
    declared = set(now.state.subjects("declared", PROVIDERS)) - by_prefix
    for subject in sorted({*present, *resources.running(past.last.state), *declared, *standing}):
        coverage = resources.coverage_of(now.state, subject)
        if coverage is None or coverage.outcome == "off" or (subject.endswith("*") and subject in by_prefix):
            continue
        if subject in waiting or not resources.is_known(now.state, subject):
            yield from (list(finding.unstacked()) for finding in standing.get(subject, ()))
            continue
        stood = [item for finding in standing.get(subject, ()) for item in finding.unstacked()]
        yield from _of_subject(_case(subject, now, past, stood))


def _case(subject: str, now: Views, past: Past, standing: Sequence[Finding]) -> ResourceCase:
    last = past.last.state
    slots, coverage = last.slots(subject, "running"), resources.coverage_of(last, subject)
    if slots:
        read: int | None = last.last_read(slots[0])
    else:
        looked = coverage and coverage.outcome in ("ok", "partial", "off")  # what is off has nothing to list
        read = last.snapshot if looked else coverage.last_read if coverage else None
    judged = waited_for(last).get(subject, read)
    if judged and slots:
        then: Views | None = earliest_known(subject, judged, past.last, past.timeline)
    else:
        then = past.timeline.at(judged) if judged else None
    return ResourceCase(subject, now, past.last, then, read != last.snapshot, past.timeline, standing)


def _of_subject(case: ResourceCase) -> Iterator[list[Finding]]:
    is_new = case.then is not None and case.before is None and bool(case.running.parts)
    if whole := [item for item in (existence.removal(case), existence.missing(case)) if item]:
        yield whole
    if arrived := existence.arrival(case, is_new):
        yield [arrived]
    if not case.running.parts:
        return
    judges: Sequence[events.Judge] = _JUDGES
    if is_new and (earlier := case.timeline.last_with(case.subject)):  # made again, and maybe without what it had
        case, judges = replace(case, then=earlier), (events.reset, code.drift)
    settings = {*case.changed, *case.code.names(), *(item.setting for item in case.standing if item.setting)}
    governed = dict(_behind_switches(case))
    for setting in sorted(settings | governed.keys()):
        if disputed := code.conflict(case, setting):
            yield [disputed]
        if not case.running.in_effect(setting):
            continue
        found = {item.kind: item for judge in judges if (item := judge(governed.get(setting, case), setting))}
        if "default-moved" in found and "drift" in found and found["drift"].echoed_by:
            del found["drift"]  # the state only has the old default
        yield from stacked(found)


def _behind_switches(case: ResourceCase) -> Iterator[tuple[str, ResourceCase]]:
    """A switch that is put back ends its finding, so what it governs is compared with the time before that."""
    for event in case.standing:
        if event.kind in EVENTS and event.setting in case.changed and event.snapshot and case.before:
            last = case.timeline.at(event.snapshot - 1)
            judged = waited_for(last.state).get(case.subject)
            across = replace(case, then=case.timeline.at(judged) if judged else last)
            for setting in across.changed.keys() - case.changed.keys():
                if event.setting in case.running.spec(setting).only_with and not case.before.in_effect(setting):
                    yield setting, across


def ended(finding: Finding, now: Views) -> Transition:
    """Resolved, unless it only ends because nothing is compared any more."""
    running, setting = now.resource(finding.subject), finding.setting
    if setting and not running.parts:
        gone = resources.is_known(now.state, finding.subject)
        return Transition(finding, "superseded", "its subject is gone" if gone else "it is no longer compared")
    declared = now.resource(finding.subject, "declared")
    if setting is None:
        compared = finding.kind != "drift" or bool(running.parts) or finding.subject.endswith("*")
        compared = compared and resources.is_known(now.state, finding.subject)
    else:
        compared = running.in_effect(setting) and (finding.kind != "drift" or declared.get(setting) is not None)
    if not compared:
        return Transition(finding, "superseded", "it is no longer compared")
    value = running.get(setting) if setting else None
    if value and finding.echoed_by and finding.severity == "info" and not finding.adopted:
        return Transition(finding, "superseded", "the state has followed the provider")
    return Transition(with_value(finding, value=value.value) if value else finding, "resolved")
