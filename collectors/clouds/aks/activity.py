"""The cluster's history, from the activity log of its resource group."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from collectors.clouds.aks.ids import CLUSTERS, cluster_id
from collectors.clouds.visit import Visit
from collectors.deadline import Deadline
from collectors.instants import instant
from schemas import times
from schemas.clouds.subjects import Update
from schemas.config import Aks
from schemas.errors import SourceError
from schemas.records import Json, Reading

SOURCE = "aks:updates"
_HOUR = 3_600_000
_FURTHEST = 7 * 24 * _HOUR
_LATE = _HOUR  # an entry can take 20 minutes to appear, and a later one can overtake it
_ABANDONED = 24 * _HOUR  # an operation whose end was never logged must not explain every reset after it
# Callers, claims and request bodies are not even asked for.
_FIELDS = "correlationId,eventTimestamp,operationName,resourceId,status"
_CHANGING = re.compile(
    rf"({CLUSTERS}|Microsoft.Insights/diagnosticSettings|Microsoft.Resources/tags)/(.+/)?(write|delete|action)", re.I
)
_ONLY_LOOKING = re.compile(r"/(list\w*|runCommand|accessProfiles|resolvePrivateLinkServiceId|\w*events)/", re.I)
_UNDER_WAY = {"started", "accepted", "in progress", "inprogress", "running"}
# By what follows the cluster's ID. The log changes the letter case of names, and only those of pools have none.
_SUBJECTS = {
    "/?": ("aks/cluster", "aks/nodepool/*"),
    "/agentpools/([a-z0-9]+).*": (r"aks/nodepool/\1",),
    "/maintenanceconfigurations/.+": ("aks/maintenance/*",),
    "/trustedaccessrolebindings/.+": ("aks/trusted-access/*",),
    "/identitybindings/.+": ("aks/identity-binding/*",),
    "/providers/microsoft.insights/diagnosticsettings/.+": ("aks/diagnostics", "aks/diagnostic-setting/*"),
}


@dataclass(frozen=True, order=True)
class _Event:
    at: int
    ends: bool
    operation: str
    subjects: tuple[str, ...]
    status: str
    resource: str
    correlation: str


def updates(visit: Visit[Aks], deadline: Deadline) -> Reading:
    place, now = visit.place, round(visit.now.timestamp() * 1000)
    known = {update.id: update for update in visit.earlier_history()}
    group = place.resource_group.replace("'", "''")
    wanted = f"eventTimestamp ge '{times.iso(_since(list(known.values()), now))}' and resourceGroupName eq '{group}'"
    cluster = cluster_id(place.subscription, place.resource_group, place.name).lower()
    operations: dict[str, list[_Event]] = {}
    for entry in visit.cloud.call("activity", deadline, filter=wanted, select=_FIELDS):
        if event := _event(entry, cluster):
            operations.setdefault(event.correlation, []).append(event)
    for correlation, events in operations.items():
        known[correlation] = _update(sorted(events), known.get(correlation))
    history = (replace(each, done=True) if each.started < now - _ABANDONED else each for each in known.values())
    return Reading(SOURCE, "ok", observations=(visit.history(history),))


def is_change(operation: str) -> bool:
    return bool(_CHANGING.fullmatch(operation)) and not _ONLY_LOOKING.search(operation)


def _since(known: Sequence[Update], now: int) -> int:
    newest = max((update.ended or update.started for update in known), default=0)
    unfinished = [update.started for update in known if not update.done]
    return max(min([min(newest, now) - _LATE, *unfinished]), now - _FURTHEST)


def _event(entry: dict[str, Json], cluster: str) -> _Event | None:
    resource = str(entry.get("resourceId") or str(entry.get("id")).rpartition("/events/")[0]).lower()
    operation, status = (str((entry.get(key) or {}).get("value") or "") for key in ("operationName", "status"))
    if not resource.startswith(cluster) or not is_change(operation):
        return None
    matches = ((re.fullmatch(pattern, resource.removeprefix(cluster)), names) for pattern, names in _SUBJECTS.items())
    subjects = next((tuple(map(match.expand, names)) for match, names in matches if match), None)
    if subjects is None:
        return None
    if (at := instant(entry, "eventTimestamp")) is None:
        raise SourceError("an entry of the activity log has no time. Try again later.")
    correlation = str(entry.get("correlationId") or entry["eventTimestamp"]).lower()
    return _Event(at, status.lower() not in _UNDER_WAY, operation, subjects, status, resource, correlation)


def _update(events: Sequence[_Event], earlier: Update | None) -> Update:
    """A deployment's operations share one correlation. Its first events may be older than this read."""
    first, last = events[0], events[-1]
    latest = {(event.resource, event.operation.lower()): event for event in events}
    done = all(event.ends for event in latest.values())
    subjects = {name for event in events for name in event.subjects}.union(earlier.subjects if earlier else ())
    return Update(
        id=first.correlation,
        type=earlier.type if earlier else first.operation.partition("/")[2],
        subjects=tuple(sorted(subjects)),
        started=min(first.at, earlier.started) if earlier else first.at,
        ended=last.at if done else None,
        done=done,
        status=last.status,
    )
