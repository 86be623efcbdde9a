"""The net change between two snapshots, each part of it dated and attributed by the step that last made it."""

import sqlite3

from recorder.compare.changes import changes
from recorder.compare.views import Views
from recorder.forensics import register
from recorder.forensics.judging import Judged, judged
from recorder.forensics.register import Entry, Found
from recorder.forensics.replay import replay_of
from recorder.store.clusters import ClusterRow
from schemas.records import View


def net_changes(db: sqlite3.Connection, cluster: ClusterRow, then: Views, now: Views, view: View) -> list[Entry]:
    """Over a month, the log of the interval in which a value came says who set it, and the month's does not."""
    net = list(changes(then, now, view))
    first, last = then.state.snapshot, now.state.snapshot
    latest: dict[tuple[str, str | None], tuple[int, int]] = {}
    if net and last - first > 1:
        replay = replay_of(db, cluster.id, first, last, None, (view,))
        subjects = {change.subject for change in net}
        for step in replay.steps(subjects.__contains__):
            for change, _ in judged(replay, step, view, explain=False):
                latest[change.subject, change.setting] = change.between
    found = []
    for change in net:
        # A subject that was deleted and made anew got its settings then.
        made = [latest[key] for key in ((change.subject, change.setting), (change.subject, None)) if key in latest]
        dated = change._replace(between=max(made, key=lambda between: between[1], default=change.between))
        found.append(Found(Judged(dated), view, register.location(now, change.subject, change.setting, view)))
    return list(register.entries(db, cluster, found))
