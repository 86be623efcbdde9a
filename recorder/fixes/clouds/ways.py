"""Both ways out of a finding on one setting of a managed cluster."""

from collections.abc import Iterator
from dataclasses import replace

from collectors.terraform.clouds.rows import NO_OPINION
from recorder.compare.clouds.resources import version_parts
from recorder.fixes.clouds.refreshed import NOT_ENOUGH, refresh
from recorder.fixes.clouds.target import Target
from recorder.fixes.model import Fix, Problem, Way
from recorder.fixes.snippets import spoken
from schemas.findings import EVENTS
from schemas.records import Json

_LIST_IT = "No code under `declared` has it. List the code there, so that it is compared."
_BY_HAND = "through the provider's console or CLI"


def setting_fix(problem: Problem, setting: str) -> Fix:
    finding, target = problem.finding, Target(problem.views, problem.finding.subject)
    running, declared = target.running.get(setting), target.code.get(setting)
    live = running.value if running else finding.value
    wanted = finding.previous if finding.kind in EVENTS else finding.declared
    if finding.kind == "drift" and declared and not finding.adopted:
        wanted = declared.value  # also what follows from leaving it out
    if finding.kind == "conflict" and sum(each.origin != "api" for each in target.code.said(setting)) != 1:
        return _disputed(target, setting, live)
    if finding.kind not in EVENTS and target.running.same(setting, live, wanted):
        return Fix(revert=refresh(target.fact("address")))
    revert = _revert(target, setting, wanted, live)
    notes = (*_remarks(problem, target, setting), *revert.notes)
    return Fix(_codify(problem, target, setting, live, wanted), revert.revert, notes)


def _codify(problem: Problem, target: Target, setting: str, live: Json, wanted: Json) -> Way:
    can_close = problem.finding.kind in EVENTS or problem.finding.adopted
    way = target.edit(setting, live, wanted)
    if way is None:
        accept = f"Close it with {problem.ack}." if can_close else "Make the code say so, or `cprec waive` this."
        return Way(f"{target.in_words(setting, live)} {accept}")
    return replace(way, summary=f"{way.summary} Or close it with {problem.ack}.") if can_close else way


def _revert(target: Target, setting: str, wanted: Json, live: Json) -> Fix:
    is_version = target.running.spec(setting).type == "version" and setting != "addonVersion"
    if is_version and wanted and live and version_parts(str(wanted)) < version_parts(str(live)):
        return Fix(notes=(f"Providers seldom allow a downgrade. For {spoken(wanted)}, see whether yours does.",))
    way = target.edit(setting, wanted, live)
    steps, notes = target.applying(setting)
    declared = target.code.get(setting)
    if declared and declared.origin != "api" and target.running.same(setting, declared.value, wanted):
        summary = f"Apply {target.named(setting)} as it stands, which makes it {spoken(wanted)}."
        shown = way.snippet if way and declared.explicit and not target.is_indirect(setting) else None
        return Fix(revert=Way(summary, shown, target.path if shown else None, steps), notes=notes)
    if way is None:
        return Fix(revert=Way(f"Make {setting} {spoken(wanted)} again, {_BY_HAND}."))
    if target.document is None:
        return Fix(revert=replace(way, summary=f"Make it {spoken(wanted)} again {_BY_HAND}, or in code. {way.summary}"))
    row = target.row(setting)
    if row and row.omitted is NO_OPINION and (wanted is None or (row.presence and not wanted)):
        notes += (f"If the plan shows no change, Terraform cannot unset it. Do that {_BY_HAND}.",)
    return Fix(revert=replace(way, summary=f"{way.summary} Then apply it.", steps=steps), notes=notes)


def _disputed(target: Target, setting: str, live: Json) -> Fix:
    said = "; ".join(f"{spoken(each.value)} at {each.location}" for each in target.code.said(setting))
    way = target.edit(setting, live) or Way("")
    summary = f"Make them agree, or declare only one of them: {said}. The cluster has {spoken(live)}."
    return Fix(
        Way(summary, way.snippet), None, ("There is nothing to revert to while the code disagrees with itself.",)
    )


def _remarks(problem: Problem, target: Target, setting: str) -> Iterator[str]:
    finding, document = problem.finding, target.document
    if document is None:
        yield _LIST_IT
    elif target.fact("form") == "terraform-state" and (finding.kind in EVENTS or finding.adopted):
        yield NOT_ENOUGH
    elif target.path is None:
        yield "Afterwards, apply and have the declared plan or state written again."
    elif setting in document.unknown:
        yield "The code has an expression there that cprec cannot work out. Change what it is made from, or replace it."
    elif target.fact("address").startswith("module.") and not (target.input(setting) or target.is_indirect(setting)):
        yield "If the module is not yours to edit, the snippet shows what its inputs must come to."
    if (row := target.row(setting)) and not target.input(setting):
        if row.older:
            yield f"Some versions of the provider have {' or '.join(row.older).replace('.0', '')} in its place."
        if row.attribute.startswith("node_pool."):
            yield f"It is the node_pool block named {target.subject.rpartition('/')[2]}."
    if finding.kind == "default-moved":
        yield "Either way writes the value down, so that it no longer follows the provider's default."
    if finding.kind == "conflict":
        yield f"The state has {spoken(finding.expected)}, and follows at the next apply."
    if target.running.spec(setting).moves and finding.kind == "drift":
        yield "The provider changes this by itself, so it will differ again."
