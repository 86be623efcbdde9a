"""Whether a cluster is in the middle of an upgrade, and what that alone can cause."""

import sqlite3
from collections.abc import Iterable

from recorder.alerts.causes import on_object
from recorder.compare.clouds.waiting import UPDATING
from recorder.store import snapshots, states
from recorder.store.snapshots import Snapshot
from schemas.findings import Episode, Finding

_SETTLING = 15 * 60_000
_LONGEST = 24 * 3_600_000  # kubelets may lag for months, and that is no rollout


def is_rolling(db: sqlite3.Connection, cluster: int, last: Snapshot, episodes: Iterable[Episode]) -> bool:
    state = states.load_subjects(db, cluster, last.number, [states.UPGRADES_SLOT.subject])
    upgraded = [snapshots.numbered(db, cluster, upgrade.snapshot) for upgrade in state.upgrades[-1:]]
    mixed = [episode.changed for episode in episodes if _says_mixed(episode)]
    moves = [*mixed, *(snapshot.at for snapshot in upgraded if snapshot)]
    return UPDATING in state.coverage or any(last.at - at < (_LONGEST if mixed else _SETTLING) for at in moves)


def _says_mixed(episode: Episode) -> bool:
    return (episode.finding.kind, episode.finding.subject) == ("skew", "Cluster")


def may_come_of_rollout(finding: Finding) -> bool:
    if finding.kind == "drift":  # the code is ahead of the nodes
        return not on_object(finding) and (finding.code_moved or (finding.setting or "").lower().endswith("version"))
    return finding.kind in ("skew", "blind", "pending", "at-risk")
