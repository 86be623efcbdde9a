"""Findings about a Terraform state, which takes in whatever a refresh finds."""

from recorder.compare.objects.inventory import Inventory
from recorder.fixes import shell
from recorder.fixes.model import Fix, Problem, Step, Way
from recorder.fixes.objects.manifests import body, clean
from recorder.fixes.objects.reverts import Revert
from recorder.fixes.snippets import snippet

NOT_ENOUGH = (
    "Only a state is declared, and its agreeing proves nothing: a refresh takes in any change. "
    "List the .tf files or a plan under `declared` too, and the code will end such findings."
)


def refresh(address: str) -> Way:
    summary = "The cluster is as it should be, and only the state is behind. Refresh it, in the root module's folder."
    return Way(summary, steps=(Step(shell.line("terraform", "apply", "-refresh-only", f"-target={address}")),))


def refreshed_object_fix(problem: Problem) -> Fix:
    """The state now has the drift too, so the way back is the object that the finding kept."""
    finding, inventory = problem.finding, Inventory(problem.views.state)
    revert = Revert(problem, inventory, "as the state had it").towards(finding.before) if finding.before else Fix()
    live = inventory.get(finding.subject)
    manifest = snippet(body(finding.subject, clean(finding.subject, live, (), finding.setting))) if live else None
    edit = "Make its Terraform code come to this" if live else "Remove it from the Terraform code"
    note = "A refresh took the change into the state. Unless the code was changed too, `terraform apply` reverts it."
    return Fix(Way(f"{edit}, and close it with {problem.ack}.", manifest), revert.revert, (note, *revert.notes))
