"""From one event of a Kubernetes audit log to the write that it shows, if that is one to keep."""

import json
from collections.abc import Mapping
from typing import NamedTuple, get_args
from urllib.parse import parse_qs

from collectors.instants import instant
from schemas.audit import Verb, Write, is_component
from schemas.clouds.subjects import PROVIDERS
from schemas.loose import at, items, mapping, text
from schemas.objects import kinds
from schemas.records import OBJECT, Json
from schemas.state import State

VERBS: tuple[Verb, ...] = get_args(Verb)
_LONGEST = 300  # of any text: a client chooses its own agent and audit ID
_LONGEST_SUBJECT = 1200
_MOST_GROUPS = 200
_RESERVED = (*PROVIDERS, "unknown", "(redacted)")  # names that mean something else as an actor
_PEOPLE = ("system:admin", "system:anonymous")
_KEPT_SUBRESOURCES = (None, "scale", "finalize")  # the others change nothing that is recorded


class Recorded(NamedTuple):
    label: str
    namespaced: bool
    only: tuple[str, ...] = ()


_CONFIGMAPS, _NODES = ("", "configmaps"), ("", "nodes")
_USUAL = {(one.group, one.plural): Recorded(one.kind, one.namespaced) for one in kinds.STANDARD.values()} | {
    _CONFIGMAPS: Recorded("ConfigMap", True, (*kinds.CONFIGMAPS, *kinds.KUBEADM_CONFIGMAPS)),
    _NODES: Recorded("Node", False),
}


def recorded_kinds(state: State) -> dict[tuple[str, str], Recorded]:
    """By group and plural. The standard ones always count, since a log is not read a second time."""
    found = dict(_USUAL)
    document = state.running(kinds.DISCOVERY, kinds.KINDS_SUBJECT, OBJECT)
    for label, kind in document.facts.items() if document else ():
        if not kind.get("only"):
            key = (kind["api_version"].rpartition("/")[0], kind["plural"])
            found[key] = Recorded(label, bool(kind.get("namespaced")))
    return found


def decoded(line: str | bytes) -> Json:
    """Raises ValueError. A patch is logged as its client wrote it, so a strict decoder would let it hide its event."""
    try:
        return json.loads(line if isinstance(line, str) else line.decode(errors="replace"), parse_int=_whole)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _whole(digits: str) -> float:
    return int(digits) if len(digits) < 20 else float(digits)  # `int` refuses very long ones


def write_among(event: Json, recorded: Mapping[tuple[str, str], Recorded]) -> Write | None:
    """Raises ValueError for a malformed event."""
    stage = text(event, "stage")
    if stage is None or not isinstance(event.get("verb"), str):
        raise ValueError("it is not an audit event")
    verb, target = event["verb"], mapping(event, "objectRef")
    kind = recorded.get((text(target, "apiGroup") or "", text(target, "resource") or ""))
    if stage != "ResponseComplete" or verb not in VERBS or kind is None:
        return None
    code, actor = at(event, "responseStatus", "code"), text(event, "user", "username")
    if type(code) is not int or actor is None:
        raise ValueError("it lacks its status or its user")
    if not 200 <= code < 300 or text(target, "subresource") not in _KEPT_SUBRESOURCES or _dry_run(event):
        return None
    # When the reply was complete, by which time the write was made.
    when = instant(event, "stageTimestamp" if text(event, "stageTimestamp") else "requestReceivedTimestamp")
    if when is None:
        raise ValueError("it lacks its time")
    groups = tuple(_cut(group) for group in items(event, "user", "groups")[:_MOST_GROUPS] if isinstance(group, str))
    write = Write(
        id=short(event, "auditID") or "",
        at=when,
        subject=_subject(event, kind, verb),
        verb="create" if verb in ("patch", "update") and code == 201 else verb,  # as a first `apply` does
        actor=f"user:{actor}" if actor in _RESERVED else _cut(actor),
        groups=groups,
        acting_as=short(event, "impersonatedUser", "username"),
        # Clients can add addresses in front, but the last is that of the connection itself.
        address=_cut(next((one for one in reversed(items(event, "sourceIPs")) if isinstance(one, str)), "")) or None,
        agent=short(event, "userAgent"),
    )
    if kind.only and not any(write.may_be(subject) for subject in kind.only):
        return None
    return None if _upkeep(write, kind) else write


def _upkeep(write: Write, kind: Recorded) -> bool:
    """What controllers do all day: tending nodes, and sweeping each kind out of a namespace that goes."""
    if kind.label == "Node":
        return write.actor.startswith(("system:", "eks:")) and write.actor not in _PEOPLE and not write.acting_as
    return is_component(write) and write.verb == "deletecollection"


def _subject(event: Json, kind: Recorded, verb: str) -> str:
    target = mapping(event, "objectRef")
    # At the level Metadata, a generated name is nowhere in the event.
    name = text(target, "name") or (verb == "create" and text(event, "responseObject", "metadata", "name"))
    if not name:
        name = (text(event, "requestObject", "metadata", "generateName") or "" if verb == "create" else "") + "*"
    namespace = text(target, "namespace") if kind.namespaced else None
    if kind.namespaced and namespace is None:
        return f"{kind.label}/*"
    subject = kinds.subject(kind.label, namespace, name)
    return _cut(subject, _LONGEST_SUBJECT) + ("*" if len(subject) > _LONGEST_SUBJECT else "")


def _dry_run(event: Json) -> bool:
    """A deletion's options can also come in its body, which is logged only from the level Request up."""
    query = (text(event, "requestURI") or "").partition("?")[2]
    if event["verb"].startswith("delete") and text(event, "requestObject", "kind") == "DeleteOptions":
        return bool(items(event, "requestObject", "dryRun"))
    return "All" in parse_qs(query).get("dryRun", ())


def short(event: Json, *keys: str) -> str | None:
    """A text that is fit to store."""
    return _cut(text(event, *keys) or "") or None


def _cut(value: str, longest: int = _LONGEST) -> str:
    return value[:longest].encode(errors="replace").decode()
