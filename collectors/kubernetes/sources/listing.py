"""api:PLURAL: the objects of one kind."""

from math import prod
from typing import TypedDict

import msgspec

from collectors.deadline import Deadline
from collectors.kubernetes.api import NotFound
from collectors.kubernetes.discovery import list_path
from collectors.kubernetes.objects import PAGE, get_list, get_object, unexpected
from collectors.kubernetes.survey import Survey, grouped
from schemas.errors import SourceError
from schemas.loose import items, mapping, text
from schemas.objects import kinds
from schemas.objects.documents import object_document
from schemas.objects.kinds import KindInfo
from schemas.records import OBJECT, Json, Observation, Reading, Unread
from schemas.wording import some

_SMALL_OBJECTS_PAGE = 1000
# Roles are judged permission by permission, and a few kilobytes from any namespace's admin can spell billions.
_MOST_PERMISSIONS = 1_000_000


class _Manager(TypedDict, total=False):
    manager: str
    time: str | None
    subresource: str


class _Metadata(TypedDict, total=False):
    """All that is kept. The rest, most of an object's bytes, is skipped without being built."""

    name: str
    namespace: str
    deletionTimestamp: str | None
    labels: dict[str, Json] | None
    annotations: dict[str, Json] | None
    ownerReferences: list[dict[str, Json]] | None
    managedFields: list[_Manager] | None


class _Usual(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """The shape of the kinds that come in thousands, which is read in one pass."""

    metadata: _Metadata
    rules: Json = None
    subjects: Json = None
    roleRef: Json = None
    spec: Json = None
    status: msgspec.Raw = msgspec.Raw()


_usual = msgspec.json.Decoder(_Usual).decode
_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_metadata = msgspec.json.Decoder(_Metadata).decode
_anything = msgspec.json.Decoder().decode


def read(survey: Survey, label: str, kind: KindInfo, deadline: Deadline) -> Reading:
    if kind.only:
        return _read_each(survey, label, kind, deadline)
    path, secrets = list_path(kind.api_version, kind.plural), survey.parsing.secrets
    is_role, too_wide = label in ("Role", "ClusterRole"), set[str]()

    def observed(body: Json) -> Observation | None:
        metadata = body["metadata"]
        namespace = metadata.get("namespace") if kind.namespaced else None
        if kind.namespaced and not namespace:
            raise unexpected(path, "a list of objects with namespaces")
        subject = kinds.subject(label, namespace, metadata["name"])
        if subject in kinds.KUBEADM_CONFIGMAPS:
            return None
        if is_role and sum(map(_permissions_in, items(body, "rules"))) > _MOST_PERMISSIONS:
            too_wide.add(subject)
            return None
        return Observation(subject, "running", OBJECT, object_document(body, kind.api_version, secrets, "api"))

    page = _SMALL_OBJECTS_PAGE if label in kinds.STANDARD else PAGE
    found = get_list(survey.api, path, label.partition(".")[0], deadline, observed, page=page, decode=_lean)
    if names := sorted(too_wide):
        detail = f"{some(names)}: over {_MOST_PERMISSIONS:,} permissions in one role, too many to judge. Narrow it."
        return Reading(kind.source, "partial", detail, tuple(found), tuple(map(Unread, names)))
    return Reading(kind.source, "ok", observations=tuple(found))


def _permissions_in(rule: Json) -> int:
    return prod(len(each) or 1 for each in rule.values() if type(each) is list) if isinstance(rule, dict) else 0


def _lean(raw: msgspec.Raw) -> Json:
    try:
        usual = _usual(raw)
    except msgspec.ValidationError:
        return _unusual(raw)
    body = {"metadata": usual.metadata}
    for key in ("rules", "subjects", "roleRef", "spec"):
        if (value := getattr(usual, key)) is not None:
            body[key] = value
    return body


def _unusual(raw: msgspec.Raw) -> Json:
    return {
        key: _metadata(value) if key == "metadata" else _anything(value)
        for key, value in _fields(raw).items()
        if key != "status"
    }


def _read_each(survey: Survey, label: str, kind: KindInfo, deadline: Deadline) -> Reading:
    """By name, so that the grant can be for these alone."""
    found, errors = [], {}
    for subject in kind.only:
        _, namespace, name = kinds.parts(subject)
        path = f"/api/v1/namespaces/{namespace}/{kind.plural}/{name}"
        try:
            body = get_object(survey.api, path, label, deadline)
        except NotFound:
            continue
        except SourceError as error:
            errors[subject] = SourceError(str(error).replace(name, "NAME"), error.outcome)
            continue
        document = object_document(body, kind.api_version, survey.parsing.secrets, "api")
        if subject in kinds.EKS_ADDONS and (writers := _writers(body)):
            document = msgspec.structs.replace(document, facts=document.facts | {"writers": writers})
        found.append(Observation(subject, "running", OBJECT, document))
    detail = grouped(((kinds.parts(subject)[2], str(error)) for subject, error in errors.items()), label)
    if len(errors) == len(kind.only):
        denied = all(error.outcome == "denied" for error in errors.values())
        return Reading(kind.source, "denied" if denied else "failed", detail)
    return Reading(kind.source, "partial" if errors else "ok", detail, tuple(found), tuple(map(Unread, errors)))


def _writers(configmap: Json) -> dict[str, list[str]]:
    """The field managers of each file."""
    writers: dict[str, set[str]] = {}
    for entry in items(configmap, "metadata", "managedFields"):
        for key in mapping(entry, "fieldsV1", "f:data"):
            if key.startswith("f:"):
                writers.setdefault(key[2:], set()).add(text(entry, "manager") or "")
    return {key: sorted(names) for key, names in writers.items()}
