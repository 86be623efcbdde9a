"""How far past a period's end its report looks, so that the bundle holds that part of the chain too."""

from recorder.evidence.report.scope import Scope
from recorder.store import snapshots
from schemas.audit import FILE_SOURCE, LATE, SSH_SOURCE

_LAST_CHANGE = """
    SELECT max(iif(v.until <= :last, v.until, v.since)) FROM versions v JOIN slots s ON s.id = v.slot
    WHERE v.cluster = :cluster AND s.view = 'running' AND v.since <= :last
"""


def last_entry(scope: Scope) -> int:
    db, cluster, until, late = scope.db, scope.cluster.id, scope.end, 0
    if scope.period:
        logged_by = scope.period.last.at
        until = max(until, logged_by)
        if changed := _last_change_under_slow_logs(scope):
            # Whether a provider's log was complete for a change is only known once its events have had time to arrive.
            logged_by = max(logged_by, changed + LATE)
            settled = snapshots.in_force(db, cluster, changed + LATE) or scope.period.last
            until = max(until, settled.at, scope.time(settled.number + 1))
        query = "SELECT coalesce(max(since), 0) FROM writes WHERE cluster = ? AND at <= ?"
        (late,) = db.execute(query, (cluster, logged_by)).fetchone()
    query = "SELECT coalesce(max(seq), 0) FROM chain WHERE cluster = ? AND at <= ?"
    return int(max(late, db.execute(query, (cluster, until)).fetchone()[0]))


def _last_change_under_slow_logs(scope: Scope) -> int | None:
    assert scope.period is not None
    logs = (item.source for _, item in scope.reads if item.source.startswith("audit:"))
    if all(source.startswith((FILE_SOURCE, SSH_SOURCE)) for source in logs):
        return None
    (number,) = scope.db.execute(
        _LAST_CHANGE, {"cluster": scope.cluster.id, "last": scope.period.last.number}
    ).fetchone()
    return scope.time(number) if number and number > scope.period.first.number else None
