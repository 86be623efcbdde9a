"""Findings that an object and the code disagree: `drift`, `conflict` and `undeclared`."""

from collections.abc import Iterator

from msgspec.structs import replace

from recorder.compare.objects.case import ObjectCase, overlap, place
from recorder.compare.objects.declarations import Declarations
from recorder.compare.objects.meaning.compare import differences
from recorder.compare.refreshes import adopted
from schemas.findings import Finding
from schemas.records import Document
from schemas.rules.model import Rules


def conflicts(case: ObjectCase, rules: Rules) -> list[Finding]:
    found: dict[str, Finding] = {}
    usual = rules.kinds["conflict"]
    for index, first in enumerate(case.declared):
        for other in case.declared[index + 1 :]:
            for setting, one, another in differences(case.subject, first, other, case.inventory, mode="code"):
                found.setdefault(
                    setting,
                    Finding(
                        kind="conflict",
                        subject=case.subject,
                        setting=setting,
                        severity=usual.severity,
                        message=f"It is declared differently at {place(other, setting)}. {usual.why}",
                        value=case.live.settings.get(setting) if case.live else None,
                        declared=one,
                        declared_at=place(first, setting),
                        expected=another,
                    ),
                )
    return list(found.values())


def drifts(case: ObjectCase, disputed: list[Finding], declarations: Declarations) -> Iterator[Finding]:
    """Against each declaration, as one may know what another does not.

    Where they conflict, code beats a state, and among equals matching one will do.
    """
    each = [{effect.setting: effect for effect in case.since(document, "declared")} for document in case.declared]
    states = list(map(_is_state, case.declared))
    deciding = [found for found, state in zip(each, states, strict=True) if not state] or each
    seen = set()
    for index in sorted(range(len(each)), key=states.__getitem__):
        document = case.declared[index]
        for setting, effect in each[index].items():
            in_dispute = setting and any(overlap(setting, finding.setting or "") for finding in disputed)
            if setting in seen or (in_dispute and not all(setting in other for other in deciding)):
                continue
            seen.add(setting)
            what = "It differs from the code." if case.live else "The code declares it, but it does not exist."
            finding = case.finding("drift", effect, what, "info" if case.live else "medium")
            finding = replace(finding, declared=effect.before, declared_at=place(document, setting))
            source = declarations.slots[case.subject][index].source
            yield replace(finding, echoed_by=source, before=document) if all(states) else finding


def taken_in(case: ObjectCase, drifts: list[Finding]) -> Iterator[Finding]:
    """The drift from a state that has ended only because the state has moved."""
    if not all(map(_is_state, case.declared)):
        return
    for finding in case.stood("drift"):
        in_view = finding.echoed_by in case.inventory.state.coverage and finding.severity != "info"
        if in_view and (case.declared or case.live is None) and all(item.setting != finding.setting for item in drifts):
            effects = case.since(finding.before, "declared")
            if any((effect.setting, effect.after) == (finding.setting, finding.value) for effect in effects):
                yield adopted(finding)


def _is_state(document: Document) -> bool:
    return document.facts.get("format") == "terraform-state"


def undeclared(case: ObjectCase, rules: Rules) -> Iterator[Finding]:
    if case.live is not None and case.owner is None:
        for effect in case.since(None):
            what = "Nothing declares or manages it."
            yield case.finding("undeclared", effect, what, rules.kinds["undeclared"].severity)
