"""From an entry of Cloud Audit Logs to the write that it shows. Each raises ValueError for a malformed one."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from collectors.audit.events import Recorded, short, write_among
from collectors.instants import instant
from schemas import times
from schemas.audit import Verb, Write
from schemas.clouds.subjects import Provider, subject
from schemas.loose import at, items, mapping, text
from schemas.records import Json

_GKE: Provider = "gke"
_ROBOT = re.compile(r"service-\d+@container-engine-robot\.iam\.gserviceaccount\.com")
_OBJECT = re.compile(
    r"(?P<apiGroup>[^/]+)/[^/]+/(?:namespaces/(?P<namespace>[^/]+)/(?!(?:finalize|status)$))?"
    r"(?P<resource>[^/]+)(?:/(?P<name>[^/]*)(?:/(?P<subresource>.+))?)?"
)
_VERBS: dict[str, Verb] = {
    "CreateCluster": "create",
    "CreateNodePool": "create",
    "DeleteCluster": "delete",
    "DeleteNodePool": "delete",
}
_CHANGES_NO_SETTING = re.compile(r"(Get|List|Fetch|Check).*|SetNodePoolSize|CancelOperation")
_LONGEST_OPERATION = 30 * 86_400_000


def of_gke(entry: Json, when: int) -> Write | None:
    payload, operation = mapping(entry, "protoPayload"), mapping(entry, "operation")
    service, _, method = (short(payload, "methodName") or "").rpartition(".")
    if at(payload, "status", "code") or _CHANGES_NO_SETTING.fullmatch(method):
        return None
    pool = _pool(entry)
    write = Write(
        id=short(operation, "id") or short(entry, "insertId") or "",
        at=when,
        subject=subject(_GKE, "nodepool", pool or "*") if pool or "NodePool" in method else subject(_GKE, "cluster"),
        verb=_VERBS.get(method, "update"),
        actor=_GKE,
        operation=method,
    )
    if service.startswith("google.container.internal."):
        # Google's own may be logged at either end or at both. Its ID has its start, so both give the same write.
        stamp = re.match(r"operation-(\d{13})-", write.id)
        return replace(write, at=int(stamp[1])) if stamp and abs(when - int(stamp[1])) < _LONGEST_OPERATION else write
    if operation and not operation.get("first"):  # only the first entry has the caller
        return None
    request = mapping(payload, "requestMetadata")
    write = replace(write, address=short(request, "callerIp"), agent=short(request, "callerSuppliedUserAgent"))
    return _behind(replace(write, actor=_principal(payload)), payload)


def of_kubernetes(entry: Json, when: int, recorded: Mapping[tuple[str, str], Recorded]) -> Write | None:
    """The entry is put back into the form of the API server's own event."""
    payload = mapping(entry, "protoPayload")
    target = _OBJECT.fullmatch(text(payload, "resourceName") or "")
    if target is None:
        raise ValueError("it names no object")
    if at(payload, "status", "code"):
        return None
    event = {
        "auditID": text(entry, "operation", "id") or text(entry, "insertId"),
        "stage": "ResponseComplete",
        "stageTimestamp": times.iso(when),
        "verb": payload["methodName"].rpartition(".")[2],
        "requestURI": "?dryRun=All" if text(entry, "labels", "command.gke.io/dryRun") else "",
        "objectRef": target.groupdict() | ({"apiGroup": ""} if target["apiGroup"] == "core" else {}),
        "user": {"username": _principal(payload)},
        "impersonatedUser": {"username": text(payload, "authenticationInfo", "authoritySelector")},
        "sourceIPs": [text(payload, "requestMetadata", "callerIp")],
        "userAgent": text(payload, "requestMetadata", "callerSuppliedUserAgent"),
        "responseStatus": {"code": 201 if _first_apply(mapping(payload, "response", "metadata"), when) else 200},
        "requestObject": payload.get("request"),
        "responseObject": payload.get("response"),
    }
    write = write_among(event, recorded)
    return _behind(write, payload) if write else None


def _first_apply(metadata: dict[str, Json], when: int) -> bool:
    """The entry has no HTTP status to tell a patch that made the object. A creation time is in whole seconds."""
    managers = [text(manager, "operation") for manager in items(metadata, "managedFields")]
    return managers == ["Apply"] and abs(when - (instant(metadata, "creationTimestamp") or 0)) < 1500


def _pool(entry: Json) -> str | None:
    payload = mapping(entry, "protoPayload")
    linked = re.search(r"/nodePools/([\w-]+)$", short(payload, "resourceName") or "")
    return (
        (linked[1] if linked else None)
        or short(entry, "resource", "labels", "nodepool_name")
        or short(payload, "request", "nodePool", "name")
        or short(payload, "request", "update", "desiredNodePoolId")
    )


def _principal(payload: dict[str, Json]) -> str:
    """One that signed in through another identity provider has no address."""
    who = mapping(payload, "authenticationInfo")
    if principal := short(who, "principalEmail") or short(who, "principalSubject"):
        return principal
    raise ValueError("it lacks its caller")


def _behind(write: Write, payload: dict[str, Json]) -> Write:
    """Google itself, or the person who impersonated a service account."""
    if _ROBOT.fullmatch(write.actor):
        return replace(write, actor=_GKE, acting_as=write.actor)
    delegate = next(iter(items(payload, "authenticationInfo", "serviceAccountDelegationInfo")), None)
    person = short(delegate, "firstPartyPrincipal", "principalEmail")
    if person and not person.endswith((".gserviceaccount.com", ".google.com")):
        return replace(write, actor=person, acting_as=write.acting_as or write.actor)
    return write
