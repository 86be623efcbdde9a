"""The findings that stood at any time in the period, as they were at its end."""

from collections import defaultdict

from recorder.evidence.report import model
from recorder.evidence.report.scope import Scope
from recorder.evidence.report.waivers import id_of
from recorder.store import episodes, waivers
from recorder.store.chain import AlertSent
from recorder.store.documents import body_or_outline
from schemas import times
from schemas.findings import Episode, FindingState, Severity, weight

_PAST = f"""
    SELECT f.id, episode, changed, state, json_extract({body_or_outline("d")}, '$.severity'), {body_or_outline("w")}
    FROM finding_versions f JOIN documents d ON d.id = f.document LEFT JOIN documents w ON w.id = f.waiver
    WHERE cluster = ? AND since <= ? ORDER BY f.id, since
"""
_Event = tuple[int, FindingState, Severity, str | None]  # with the waiver's body
_Notice = tuple[int, AlertSent]


def findings(scope: Scope) -> list[model.Finding]:
    past: dict[tuple[str, int], list[_Event]] = defaultdict(list)
    for row in scope.db.execute(_PAST, (scope.cluster.id, scope.seq)):
        past[row[:2]].append(row[2:])
    notices: dict[tuple[str, int], list[_Notice]] = defaultdict(list)
    for at, alert in scope.entries(AlertSent):
        for key in alert.episodes:
            notices[key].append((at, alert))
    found = [
        _finding(scope, episode, past[episode.id, episode.number], notices[episode.id, episode.number])
        for episode in episodes.at_entry(scope.db, scope.cluster, scope.seq, ended_too=True)
        if episode.state in ("open", "waived") or episode.changed >= scope.start
    ]
    return sorted(found, key=lambda item: (item.detected, -weight(item.severity), item.subject, item.id))


def _finding(scope: Scope, episode: Episode, past: list[_Event], notices: list[_Notice]) -> model.Finding:
    finding, changed = episode.finding, times.iso(episode.changed)
    told = sorted((at, alert.route) for at, alert in notices if _announces(alert, at, past))
    return model.Finding(
        id=episode.id,
        episode=episode.number,
        kind=finding.kind,
        severity=max((severity for _, _, severity, _ in past), key=weight),
        state=episode.state,
        subject=finding.subject,
        setting=finding.setting,
        message=finding.message,
        value=finding.value,
        previous=finding.previous,
        detected=times.iso(episode.first_seen),
        notified=times.iso(told[0][0]) if told else None,
        routes=list(dict.fromkeys(route for _, route in told)),
        notice_pruned=scope.cluster.first > 1 and episode.first_seen < scope.time(scope.cluster.first),
        resolved=changed if episode.state == "resolved" else None,
        superseded=changed if episode.state == "superseded" else None,
        note=episode.note,
        waivers=list(dict.fromkeys(id_of(waivers.decode(body)) for *_, body in past if body)),
    )


def _announces(alert: AlertSent, at: int, past: list[_Event]) -> bool:
    """An update also names those of its ticket that are waived or over. A first alert counts however late it came."""
    state = next((state for changed, state, _, _ in reversed(past) if changed <= at), past[0][1])
    return alert.event in ("opened", "joined") or (alert.event == "updated" and state == "open")
