"""All the findings of a state, and what that does to those that were open. One problem is one finding."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from recorder.compare.blindness import blind_spots
from recorder.compare.clouds import findings as clouds
from recorder.compare.components import component_findings
from recorder.compare.disagreements import MANIFEST, VIEWS
from recorder.compare.expectations import Expectations
from recorder.compare.objects.declarations import Declarations
from recorder.compare.objects.findings import object_findings, was_put_right
from recorder.compare.past import Past
from recorder.compare.pools import is_pool, pool_of
from recorder.compare.views import Views
from schemas.clouds.subjects import provider_of
from schemas.findings import EVENTS, Finding, Kind, Severity, Transition, weight
from schemas.records import COMPONENTS, component_of
from schemas.rules.model import Override

_STANDS_IN: tuple[Kind, ...] = ("reset", "pending", "at-risk", "drift", "undeclared", "risky-change", "default-moved")
Key = tuple[Kind, str, str | None]


def assess(now: Views, past: Past, overrides: Sequence[Override] = (), governs: Sequence[str] = ()) -> list[Transition]:
    """The findings that open, change or end."""
    declarations = Declarations(now.inventory)
    expected = Expectations(now)
    groups = _with_unmet(list(_groups(now, declarations, past, governs)), expected.findings(past.open))
    found = (_standing_in(group, overrides) for group in groups)
    current = {_key(finding): finding for finding in found}
    earlier = {_key(finding): finding for finding in past.open}
    ended = [
        _superseded(finding, current, now, past) or _ended(finding, now, declarations, expected)
        for key, finding in earlier.items()
        if key not in current
    ]
    return ended + [Transition(finding, "open") for key, finding in current.items() if earlier.get(key) != finding]


def _groups(now: Views, declarations: Declarations, past: Past, governs: Sequence[str]) -> Iterator[list[Finding]]:
    blind = [finding for finding in past.open if finding.kind == "blind"]
    managed = list(filter(_on_resource, past.open))
    others = [finding for finding in past.open if finding.kind != "blind" and not _on_resource(finding)]
    yield from clouds.resource_findings(now, past, managed)
    yield from component_findings(now, past, [finding for finding in others if not _on_object(finding)])
    yield from object_findings(now, declarations, past, list(filter(_on_object, others)), governs)
    yield from ([finding] for finding in blind_spots(now.state, now.rules, blind))


def _with_unmet(groups: list[list[Finding]], unmet: Iterable[Finding]) -> list[list[Finding]]:
    """An unmet expectation takes its place among the other findings on its setting."""
    stacked = {(group[0].subject, group[0].setting): group for group in groups if group[0].kind in _STANDS_IN}
    drifting = {(item.subject, item.setting) for group in groups for item in group if item.kind == "drift"}
    for finding in (item for item in unmet if (item.subject, item.setting) not in drifting):
        if group := stacked.get((finding.subject, finding.setting)):
            group.append(finding)
            group.sort(key=lambda item: _STANDS_IN.index(item.kind))
        else:
            groups.append([finding])
    return groups


def _on_resource(finding: Finding) -> bool:
    return provider_of(finding.subject) is not None


def _on_object(finding: Finding) -> bool:
    subject = finding.subject
    return finding.kind != "blind" and component_of(subject) not in (*COMPONENTS, "Cluster") and not is_pool(subject)


def _standing_in(group: list[Finding], overrides: Sequence[Override]) -> Finding:
    """The first finding, never rated below one that it hides: an upgrade that would undo a dangerous edit is no
    reason to think less of the edit."""
    first, *others = (_overridden(finding, overrides) for finding in group)
    floor: Severity = "high" if first.severity != group[0].severity else "medium"
    worst = max([first, *others], key=lambda finding: weight(finding.severity))
    if worst is not first and weight(worst.severity) >= weight(floor):
        message = first.message if worst.message in first.message else f"{worst.message} {first.message}"
        first = replace(first, severity=worst.severity, message=message)
    alike = (item for item in (first, *others) if item.setting == first.setting and item.previous is not None)
    previous = first.previous if first.kind in EVENTS else next((item.previous for item in alike), None)
    return replace(first, covers=tuple(others), previous=previous)


def _key(finding: Finding) -> Key:
    return finding.kind, finding.subject, finding.setting


def _overridden(finding: Finding, overrides: Sequence[Override]) -> Finding:
    severity = next((item.severity for item in overrides if item.matches(finding)), finding.severity)
    return replace(finding, severity=severity)


def _superseded(finding: Finding, current: Mapping[Key, Finding], now: Views, past: Past) -> Transition | None:
    place = _STANDS_IN.index(finding.kind) if finding.kind in _STANDS_IN else int(finding.kind == "skew")
    successors: list[Key] = [(kind, finding.subject, finding.setting) for kind in _STANDS_IN[:place]]
    if finding.kind == "risky-change":
        successors.append(("undeclared", finding.subject, None))
    if component_of(finding.subject) in COMPONENTS and not is_pool(finding.subject):
        pool = pool_of(now if now.state.slots(finding.subject, "running") else past.last, finding.subject)
        successors += [(kind, pool, finding.setting) for kind in ("reset", finding.kind)]
    kind, subject, _ = next((key for key in successors if key in current), (None, None, None))
    return Transition(finding, "superseded", f"by a finding of kind {kind} on {subject}") if kind else None


def _ended(finding: Finding, now: Views, declarations: Declarations, expected: Expectations) -> Transition:
    """Resolved, unless it only ends because nothing is compared any more."""
    unwatched = Transition(finding, "superseded", "it is no longer compared")
    if finding.kind == "drift" and finding.setting and (finding.subject, finding.setting) in expected.wanted:
        met = now.of(finding.subject).get(finding.setting)
        return Transition(replace(finding, value=met.value) if met else finding, "resolved")
    if _on_resource(finding):
        return clouds.ended(finding, now)
    if _on_object(finding):
        return Transition(finding, "resolved") if was_put_right(finding, declarations) else unwatched
    if component_of(finding.subject) not in COMPONENTS or is_pool(finding.subject) or not finding.setting:
        return Transition(finding, "resolved")
    if not now.state.slots(finding.subject, "running"):
        return Transition(finding, "superseded", "its subject is gone")
    if finding.kind in VIEWS and not _has_opinion(now, finding):
        return unwatched
    value = now.of(finding.subject).get(finding.setting)
    return Transition(replace(finding, value=value.value) if value else finding, "resolved")


def _has_opinion(now: Views, finding: Finding) -> bool:
    view = now.of(finding.subject, VIEWS[finding.kind])
    return bool(view.parts) if finding.setting == MANIFEST else view.get(finding.setting or "") is not None
