"""A finding's fix as of the last snapshot, with how to reach the cluster and how old that knowledge is."""

import os
import sqlite3
from pathlib import Path
from typing import NamedTuple

from recorder.clock import wall_clock
from recorder.compare.views import Views
from recorder.fixes.dispatch import fix_for, staleness
from recorder.fixes.model import Fix, Problem
from recorder.fixes.shell import Reach
from recorder.forensics.settings import views_at
from recorder.setup import Setup
from recorder.store import clusters, snapshots, states
from schemas import times
from schemas.config import located
from schemas.findings import Episode
from schemas.records import Json

_MISSED_INTERVALS = 3
_OLD_SECONDS = 3600  # without an interval


class Plan(NamedTuple):
    fix: Fix
    reach: Reach
    last: snapshots.Snapshot
    warnings: list[str]
    notes: list[str]


def planned(db: sqlite3.Connection, setup: Setup, episode: Episode) -> Plan:
    """For a finding that is open or waived."""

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


def _reach(setup: Setup, config: dict[str, Json], views: Views) -> tuple[Reach, list[str]]:
    """Also notes on the recorded paths that are relative to a config which is not at hand."""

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
