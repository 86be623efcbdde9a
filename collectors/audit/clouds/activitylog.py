"""The callers of an AKS cluster's operations, from the activity log of its resource group."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from collectors.audit.clouds import spans
from collectors.audit.clouds.spans import OPEN, Span
from collectors.audit.clouds.sweep import Log, sweep
from collectors.audit.events import short
from collectors.audit.model import Asked, LogRead
from collectors.clouds.aks import windows
from collectors.clouds.aks.activity import is_change
from collectors.clouds.aks.ids import cluster_id
from collectors.instants import instant
from schemas import times
from schemas.audit import LATE, Verb, Write
from schemas.clouds.subjects import subject
from schemas.loose import text
from schemas.records import Json

# Claims and request bodies are not even asked for.
_FIELDS = "caller,correlationId,eventTimestamp,httpRequest,operationName,resourceId,status,subStatus"
_KINDS = {
    "": "cluster",
    "providers/microsoft.resources/tags": "cluster",
    "agentpools": "nodepool",
    "maintenanceconfigurations": "maintenance",
    "trustedaccessrolebindings": "trusted-access",
    "identitybindings": "identity-binding",
    "providers/microsoft.insights/diagnosticsettings": "diagnostic-setting",
}
_CHILD = re.compile(rf"(?:/({'|'.join(re.escape(kind) for kind in _KINDS if kind)})/([^/]+).*)?/?", re.I | re.A)
_AKS = "microsoft.containerservice"  # the caller of what AKS does by itself
_LONGEST_OPERATION, _MOST_OPERATIONS = 7 * 86_400_000, 200


class _Event(NamedTuple):
    at: int
    key: str  # of its operation. Those of one deployment share a correlation.
    subject: str
    operation: str
    status: str
    created: bool
    caller: str | None
    address: str | None


class _Operation(NamedTuple):
    """Kept in the cursor, since its first and last events can be hours apart, and each is read several times."""

    started: int
    subject: str
    created: bool
    ended: int | None = None


def read(asked: Asked) -> LogRead:
    place = asked.cluster.aks
    assert place
    cloud, group = asked.outside.cloud(place, asked.base), place.resource_group.replace("'", "''")

    def page(span: Span, link: str | None) -> Json:
        period = f"eventTimestamp ge '{times.iso(span.start)}'"
        period += f" and eventTimestamp le '{times.iso(span.end)}'" if span.end != OPEN else ""
        query = (
            {"link": link} if link else {"filter": f"{period} and resourceGroupName eq '{group}'", "select": _FIELDS}
        )
        return cloud.call("activity-page", asked.deadline, **query)

    known = (
        *(subject("aks", "maintenance", name) for name in windows.NAMES),
        *asked.state.subjects("running", ["aks"]),
    )
    cluster = cluster_id(place.subscription, place.resource_group, place.name).lower()
    parse = partial(_events, cluster, {name.lower(): name for name in known})
    log = Log(name="the activity log", page=page, time_of=_time, parse=parse, first=None)
    wanted = spans.wanted(asked)
    events, malformed, done = sweep(log, wanted, asked.deadline)
    operations = {key: _Operation(*kept) for key, kept in (asked.cursor or {}).get("operations", {}).items()}
    # From a span that was read in part, an end could be taken without its start.
    writes = list(_writes([event for event in events if spans.within(event.at, done)], operations))
    current = sorted(
        (operation.started, key)
        for key, operation in operations.items()
        if (operation.ended or operation.started + _LONGEST_OPERATION) >= wanted[0].start - LATE
    )
    kept = {key: list(operations[key]) for _, key in current[-_MOST_OPERATIONS:]}
    return spans.outcome(asked, done, spans.settled(done, asked.now), writes, len(malformed), operations=kept)


def _time(entry: Json) -> int | None:
    return instant(entry, "eventTimestamp")


def _events(cluster: str, spellings: dict[str, str], entry: Json) -> Iterator[_Event]:
    resource, operation = text(entry, "resourceId") or "", short(entry, "operationName", "value") or ""
    child = _CHILD.fullmatch(resource[len(cluster) :]) if resource.lower().startswith(cluster) else None
    if child is None or (operation and not is_change(operation)):
        return
    when, status, correlation = _time(entry), text(entry, "status", "value"), short(entry, "correlationId")
    if when is None or not (operation and status and correlation):
        raise ValueError("it lacks its time, operation, status or correlation")
    kind = _KINDS[(child[1] or "").lower()]
    # The log changes the letter case of names.
    name = None if kind == "cluster" else child[2].lower() if child[2].isupper() else child[2]
    named = short({"subject": subject("aks", kind, name)}, "subject") or ""
    yield _Event(
        at=when,
        key=f"{correlation} {named} {operation.rpartition('/')[2]}".lower(),
        subject=spellings.get(named.lower(), named),
        operation=operation,
        status=status.lower(),
        created=text(entry, "subStatus", "value") == "Created",
        caller=short(entry, "caller"),
        address=short(entry, "httpRequest", "clientIpAddress"),
    )


def _writes(events: Sequence[_Event], operations: dict[str, _Operation]) -> Iterator[Write]:
    """One for each operation that has now succeeded, at the time of its call. Brings `operations` up to date."""
    grouped: dict[str, list[_Event]] = {}
    for event in sorted(events, key=lambda event: event.at):
        grouped.setdefault(event.key, []).append(event)
    for key, own in grouped.items():
        first, last = own[0], own[-1]
        was = operations.get(key) or _Operation(first.at, first.subject, False)
        succeeded = any(event.status == "succeeded" for event in own)
        now = operations[key] = _Operation(
            started=min(was.started, first.at),
            subject=was.subject,
            created=was.created or any(event.created for event in own),
            ended=last.at if succeeded or was.ended else None,
        )
        if succeeded and not was.ended:
            caller = next((event.caller for event in own if event.caller), "unknown")
            verb: Verb = "delete" if key.endswith(" delete") else "create" if now.created else "update"
            written: dict[str, Verb] = {now.subject: verb}
            if now.subject.startswith(subject("aks", "diagnostic-setting")):
                written[subject("aks", "diagnostics")] = "update"  # what all the settings come to
            for name, its_verb in written.items():
                yield Write(
                    id=key.partition(" ")[0],
                    at=now.started,
                    subject=name,
                    verb=its_verb,
                    actor="aks" if caller.lower() == _AKS else caller,
                    operation=first.operation,
                    address=next((event.address for event in own if event.address), None),
                )
