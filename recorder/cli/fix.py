"""`fix`: both ways out of a finding, printed and never applied."""

import os
import sqlite3
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from recorder.cli import formats, options, terminal
from recorder.clock import wall_clock
from recorder.forensics.settings import views_at
from recorder.setup import Setup
from recorder.store import clusters, database, episodes, snapshots, states
from schemas import times
from schemas.config import located
from schemas.errors import CprecError, suggestion
from schemas.findings import Episode
from schemas.records import Json

if TYPE_CHECKING:
    from recorder.compare.views import Views
    from recorder.fixes.model import Fix, Way
    from recorder.fixes.shell import Reach

_SHORTEST_PREFIX = 4
_MISSED_INTERVALS = 3
_OLD_SECONDS = 3600  # without an interval


class Plan(NamedTuple):
    fix: "Fix"
    reach: "Reach"
    last: snapshots.Snapshot
    warnings: list[str]
    notes: list[str]


def fix(
    context: typer.Context,
    finding_id: Annotated[str, options.FINDING_ID],
    form: options.Format = "table",
) -> None:
    """Print both ways out of a finding, and apply neither.

    One puts what is live into the code, and the other reverts it.

    Examples:
        cprec fix 3f2a1bc09d11
    """
    setup = options.setup_of(context)
    with database.readable(setup.database) as db:
        episode = _standing(db, finding_id)
        plan = planned(db, setup, episode)
    for warning in plan.warnings:
        terminal.warn(warning)
    if form == "json":
        formats.print_json(row(episode, plan))
        return
    finding, found, notes, last = episode.finding, plan.fix, plan.notes, plan.last
    terminal.line((f"{finding.kind}  {finding.subject}  {finding.setting or ''}", "bold"))
    terminal.line(f"{episode.id} in {episode.cluster}, at @{last.number}. Nothing below has been applied.")
    if found.codify and found.revert and found.codify.steps and _same(found.codify, found.revert):
        _print_way("Codify or revert, which are the same here", found.revert)
    else:
        _print_way("Codify", found.codify)
        _print_way("Revert", found.revert)
    if notes:
        terminal.line()
        terminal.line(("Notes", "bold"))
    for note in notes:
        terminal.line(note, indent=2, label="-")


def planned(db: sqlite3.Connection, setup: Setup, episode: Episode) -> Plan:
    """For a finding that is open or waived."""
    from recorder.fixes.model import Problem
    from recorder.fixes.plan import fix_for, staleness

    cluster = clusters.named(db, episode.cluster)
    last = snapshots.latest(db, cluster.id)
    assert last is not None
    (views,) = views_at(db, cluster.id, last.number)
    reach, unplaced = _reach(setup, states.config(db, cluster.id), views)
    problem = Problem(episode.id, episode.finding, views, reach)
    found = fix_for(problem)
    notes = [*found.notes, *(unplaced if any(way and way.steps for way in (found.codify, found.revert)) else ())]
    if episode.state == "waived":
        notes.append("A waiver covers this finding. Remove it once the finding is resolved.")
    return Plan(found, reach, last, [*staleness(problem), *_age(setup, last)], notes)


def row(episode: Episode, plan: Plan) -> dict[str, Json]:
    finding = episode.finding
    head = {"id": episode.id, "kind": finding.kind, "subject": finding.subject, "setting": finding.setting}
    both = {"codify": _way_row(plan.fix.codify, plan.reach), "revert": _way_row(plan.fix.revert, plan.reach)}
    return head | both | {"notes": [*map(terminal.safe, (*plan.warnings, *plan.notes))]}


def _standing(db: sqlite3.Connection, wanted: str) -> Episode:
    standing = [episode for row in clusters.every(db) for episode in episodes.still_open(db, row)]
    matches = [item for item in standing if len(wanted) >= _SHORTEST_PREFIX and item.id.startswith(wanted)]
    if len(matches) > 1:
        raise CprecError(f"{wanted!r} starts the ids of {len(matches)} findings. Give more of it.")
    if matches:
        return matches[0]
    hint = suggestion(wanted, (item.id for item in standing)) or " `cprec findings` lists the open ones."
    raise CprecError(f"no open or waived finding has the id {wanted!r}.{hint}")


def _reach(setup: Setup, config: dict[str, Json], views: "Views") -> tuple["Reach", list[str]]:
    """Also notes on the recorded paths that are relative to a config which is not at hand."""
    from recorder.fixes.shell import Reach

    ssh = config.get("ssh") or {}
    kubeconfigs = [name for name in config.get("kubeconfig", "").split(os.pathsep) if name]
    names = [*kubeconfigs, *([ssh["config"]] if "config" in ssh else [])]
    base = setup.base if setup.config_file else Path()
    placed = {name: located(base, name) for name in names}
    reach = Reach(
        context=config.get("context"),
        kubeconfigs=tuple(str(placed[name]) for name in kubeconfigs),
        ssh_config=str(placed[ssh["config"]]) if "config" in ssh else None,
        ssh_user=ssh.get("user"),
        hosts={node: host.partition("/")[2] for node, host in views.topology.host_nodes.items()},
    )
    relative = [name for name, path in placed.items() if not path.is_absolute()]
    return reach, [f"{name} is relative to the config's folder. Run the commands there." for name in relative]


def _age(setup: Setup, last: snapshots.Snapshot) -> list[str]:
    interval, age = times.span(setup.config.interval or ""), wall_clock() - last.at
    if age <= (_MISSED_INTERVALS * interval if interval else _OLD_SECONDS) * 1000:
        return []
    return [f"The last snapshot is {times.age(age)} old. Take a new one before you apply any of this."]


def _way_row(way: "Way | None", reach: "Reach") -> Json:
    """Commands for several places become commands for the admin host, which reaches the nodes by ssh."""
    if way is None:
        return None
    places = {step.node for step in way.steps}
    node = places.pop() if len(places) == 1 else None
    commands = [
        reach.on_node(step.node, step.command) if step.node and not node else step.command for step in way.steps
    ]
    return {
        "summary": terminal.safe(way.summary),
        "snippet": way.snippet,
        "path": way.path,
        "commands": commands,
        "node": node,
    }


def _same(one: "Way", other: "Way") -> bool:
    return (one.snippet, one.steps) == (other.snippet, other.steps)


def _print_way(title: str, way: "Way | None") -> None:
    """Snippets and commands go round the console, which would wrap them."""
    if way is None:
        return
    terminal.line()
    terminal.line((title, "bold"))
    terminal.line(way.summary, indent=2)
    if way.snippet:
        print("", *map(terminal.safe, way.snippet.removesuffix("\n").split("\n")), sep="\n")
    for before, step in zip((None, *way.steps), way.steps, strict=False):
        if before is None or before.node != step.node:
            terminal.line()
            terminal.line((f"On {step.node}, as root:" if step.node else "On the admin host:", "dim"), indent=2)
        print(terminal.safe(step.command))
