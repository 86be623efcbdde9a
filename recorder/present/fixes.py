"""A fix, as a row."""

from recorder.fixes.model import Way
from recorder.fixes.plan import Plan
from recorder.fixes.shell import Reach
from recorder.present.text import safe
from schemas.findings import Episode
from schemas.records import Json


def fix_row(episode: Episode, plan: Plan) -> dict[str, Json]:
    finding = episode.finding
    head = {"id": episode.id, "kind": finding.kind, "subject": finding.subject, "setting": finding.setting}
    both = {"codify": _way_row(plan.fix.codify, plan.reach), "revert": _way_row(plan.fix.revert, plan.reach)}
    return head | both | {"notes": [*map(safe, (*plan.warnings, *plan.notes))]}


def _way_row(way: Way | None, reach: Reach) -> Json:
    """Commands for several places become commands for the admin host, which reaches the nodes by ssh."""
    if way is None:
        return None
    places = {step.node for step in way.steps}
    node = places.pop() if len(places) == 1 else None
    commands = [
        reach.on_node(step.node, step.command) if step.node and not node else step.command for step in way.steps
    ]
    return {
        "summary": safe(way.summary),
        "snippet": way.snippet,
        "path": way.path,
        "commands": commands,
        "node": node,
    }
