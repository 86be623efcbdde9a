"""`fix`: both ways out of a finding, printed and never applied."""

import sqlite3
from typing import Annotated

import typer

from recorder.cli import formats, options, terminal
from recorder.fixes.model import Way
from recorder.fixes.plan import planned
from recorder.present.fixes import fix_row
from recorder.present.text import safe
from recorder.store import clusters, database, episodes
from schemas.errors import CprecError, suggestion
from schemas.findings import Episode

_SHORTEST_PREFIX = 4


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
        formats.print_json(fix_row(episode, plan))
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


def _standing(db: sqlite3.Connection, wanted: str) -> Episode:
    standing = [episode for row in clusters.every(db) for episode in episodes.still_open(db, row)]
    matches = [item for item in standing if len(wanted) >= _SHORTEST_PREFIX and item.id.startswith(wanted)]
    if len(matches) > 1:
        raise CprecError(f"{wanted!r} starts the ids of {len(matches)} findings. Give more of it.")
    if matches:
        return matches[0]
    hint = suggestion(wanted, (item.id for item in standing)) or " `cprec findings` lists the open ones."
    raise CprecError(f"no open or waived finding has the id {wanted!r}.{hint}")


def _same(one: Way, other: Way) -> bool:
    return (one.snippet, one.steps) == (other.snippet, other.steps)


def _print_way(title: str, way: Way | None) -> None:
    """Snippets and commands go round the console, which would wrap them."""
    if way is None:
        return
    terminal.line()
    terminal.line((title, "bold"))
    terminal.line(way.summary, indent=2)
    if way.snippet:
        print("", *map(safe, way.snippet.removesuffix("\n").split("\n")), sep="\n")
    for before, step in zip((None, *way.steps), way.steps, strict=False):
        if before is None or before.node != step.node:
            terminal.line()
            terminal.line((f"On {step.node}, as root:" if step.node else "On the admin host:", "dim"), indent=2)
        print(safe(step.command))
