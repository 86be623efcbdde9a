"""Drift from an expectation that no installer's format has a place for."""

from msgspec.structs import replace

from recorder.compare.objects.inventory import Inventory
from recorder.fixes.installers.files import expectation
from recorder.fixes.model import Fix, Problem, Way
from recorder.fixes.objects.reverts import Revert
from recorder.fixes.snippets import spoken


def codified(problem: Problem) -> Way | None:
    """None unless the finding is drift from an expectation."""
    finding, state = problem.finding, problem.views.state
    for pattern, slot in problem.views.expectations if finding.kind == "drift" else ():
        if finding.declared_at in state.entries[slot].document.locations.values():
            edit = expectation(pattern, finding.setting or "", finding.value, finding.declared_at)
            return Way(edit.advice, edit.snippet, edit.path)
    return None


def expected_fix(problem: Problem, codify: Way) -> Fix:
    """For an object or a managed resource."""
    finding, inventory = problem.finding, Inventory(problem.views.state)
    if not (live := inventory.get(finding.subject)):
        return Fix(codify, Way(f"Make it {spoken(finding.declared)} in whatever manages {finding.subject}."))
    wanted = replace(live, settings=live.settings | {finding.setting or "": finding.declared})
    revert = Revert(problem, inventory, "as is expected").towards(wanted)
    return Fix(codify, revert.revert, revert.notes)
