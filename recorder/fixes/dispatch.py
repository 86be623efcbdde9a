"""The fix for any finding, made safe to print."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from recorder.compare.objects.declarations import Declarations
from recorder.compare.objects.inventory import Inventory
from recorder.compare.pools import POOL
from recorder.fixes.clouds.addons import addon_fix
from recorder.fixes.clouds.refreshed import refreshed_object_fix
from recorder.fixes.clouds.subjects import subject_fix
from recorder.fixes.clouds.ways import setting_fix
from recorder.fixes.components.ways import component_fix
from recorder.fixes.expected import codified, expected_fix
from recorder.fixes.model import Fix, Problem, Way
from recorder.fixes.objects.ways import object_fix
from recorder.fixes.snippets import FILL_IN, blanked, holds_secret, spoken
from schemas.clouds.subjects import provider_of
from schemas.objects.kinds import EKS_ADDONS
from schemas.records import COMPONENTS, component_of
from schemas.wording import some

_LONGEST_ARGUMENT = 128 * 1024  # on Linux


def fix_for(problem: Problem) -> Fix:
    fix = _by_subject(problem)
    ways = [way for way in (fix.codify, fix.revert) if way]
    notes = [blanked(note) for note in fix.notes]
    if any(holds_secret([way.summary, way.snippet]) or FILL_IN in way.summary for way in ways):
        notes.append(f"Secrets are not recorded. Put the real value wherever it says {FILL_IN}.")
    for step in (step for way in ways if _needs_secret(way) for step in way.steps):
        notes.append(f"Run on {step.node or 'the admin host'}, with the secret for {FILL_IN}: {blanked(step.command)}")
    if any(len(step.command) >= _LONGEST_ARGUMENT for way in ways for step in way.steps):
        notes.append("The object is too large for one argument. Save the command as a script, and a patch as a file.")
    return Fix(_without_secrets(fix.codify), _without_secrets(fix.revert), tuple(dict.fromkeys(notes)))


def _by_subject(problem: Problem) -> Fix:
    finding = problem.finding
    if finding.kind == "blind":
        return Fix(revert=Way(f"Close the gap in {finding.subject}, then take a snapshot. {finding.message}"))
    if finding.kind == "out-of-band":
        return _after_a_write(problem)
    if (finding.subject, finding.setting) == ("Cluster", "version"):
        return Fix(revert=Way(f"Finish the upgrade on every node, kubelets included. Now: {spoken(finding.value)}."))
    if component_of(finding.subject) in COMPONENTS or finding.subject.startswith(POOL):
        return component_fix(problem)
    if codify := codified(problem):
        return expected_fix(problem, codify)
    if provider_of(finding.subject):
        return setting_fix(problem, finding.setting) if finding.setting else subject_fix(problem)
    if finding.subject in EKS_ADDONS and finding.kind in ("at-risk", "reset"):
        return addon_fix(problem)
    if finding.kind == "conflict" or Inventory(problem.views.state).slot(finding.subject):
        return refreshed_object_fix(problem) if finding.adopted else object_fix(problem)
    return Fix(notes=(f"The last snapshot does not record {finding.subject}, so there is nothing to work from.",))


def _after_a_write(problem: Problem) -> Fix:
    """A log says who wrote, and not what."""
    accept = (
        f"If it was in order, close it with {problem.ack}. To trust its actor from now on, add to `trusted_actors`."
    )
    undo = (
        f"See what changed with `cprec history CLUSTER {shlex.quote(problem.finding.subject)}`, and undo it. "
        f"Then close this with {problem.ack}."
    )
    note = "What was written and undone between two snapshots is only in the audit log, if that keeps bodies."
    return Fix(Way(accept), Way(undo), (note,))


def _needs_secret(way: Way) -> bool:
    return any(holds_secret(step.command) for step in way.steps)


def _without_secrets(way: Way | None) -> Way | None:
    """A command would write a fingerprint over the secret that it stands for, so then there are none to run."""
    if way is None:
        return None
    if _needs_secret(way):
        way = replace(way, summary=f"{way.summary} That takes a secret, so the commands are in the notes.", steps=())
    return replace(way, summary=blanked(way.summary), snippet=way.snippet and blanked(way.snippet))


def staleness(problem: Problem) -> Iterator[str]:
    """What the fix rests on that the last snapshot could not read."""
    state, subject = problem.views.state, problem.finding.subject
    inventory = Inventory(state)
    shared = "kubelet/*" if subject.startswith(POOL) else f"{component_of(subject)}/*"
    views = ("running", "on-disk", "regenerated", "declared")
    slots = {slot for name in (subject, shared) for view in views for slot in state.slots(name, view)}
    if slot := inventory.slot(subject):
        slots |= {slot, *Declarations(inventory).slots.get(subject, ())}
    if stale := [slot for slot in slots if not state.fresh(slot)]:
        sources, read = some(sorted({slot.source for slot in stale})), min(map(state.last_read, stale))
        yield f"This rests on stale data: {sources} was last read at @{read}, and may have changed since."
