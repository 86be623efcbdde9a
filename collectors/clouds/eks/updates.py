"""The history of the cluster and its parts. EKS lists only IDs, in no known order, so each update costs one call."""

from typing import NamedTuple

from msgspec.structs import replace

from collectors.clouds.api import Gone
from collectors.clouds.eks.addons import ADDONS, CAPABILITIES
from collectors.clouds.eks.nodes import NODEGROUPS
from collectors.clouds.eks.replies import Tree, by_name, existing
from collectors.clouds.visit import Visit, each
from collectors.deadline import Deadline
from schemas.clouds import subjects
from schemas.clouds.subjects import RESOURCE, Update, subject
from schemas.config import Eks
from schemas.errors import SourceError
from schemas.records import Observation, Reading

UPDATES = "eks:updates"
# By source: the parameter that names a part, and the kinds of subject that its updates change.
PARTS = {
    NODEGROUPS: ("nodegroupName", ("nodegroup", "launch-template")),
    ADDONS: ("addonName", ("addon",)),
    CAPABILITIES: ("capabilityName", ("capability",)),
}
# By an update's type, or that of a parameter: what else it changes.
_ALSO = {
    "AssociateIdentityProviderConfig": "identity-provider",
    "DisassociateIdentityProviderConfig": "identity-provider",
    "CertificateAuthorityUpdate": "certificate-authority",
    "PodIdentityAssociations": "pod-identity",
}
_DONE = ("Successful", "Failed", "Cancelled")
_OLDER = "older"  # a fact: the IDs of finished updates that are no longer kept, so that they are not read again
_UNFINISHED = "the history is too long to read at once. The next snapshot carries on."


class _Owner(NamedTuple):
    parameters: dict[str, str]
    subjects: tuple[str, ...]


def read_updates(visit: Visit[Eks], deadline: Deadline) -> Reading:
    parts = [visit.reading(source) for source in PARTS]
    listed = _listed(visit, deadline, parts)
    # What is older than the cluster was that of another under its name.
    known = {
        item.id: item for item in visit.earlier_history() if item.started >= int(visit.cluster["createdAt"]) * 1000
    }
    earlier = visit.previous(UPDATES, subject("eks", subjects.UPDATES), RESOURCE)
    older = set(earlier.facts.get(_OLDER, ()) if earlier else ())
    wanted = [name for name in listed if name not in older and not (name in known and known[name].done)]
    read, errors = _described(visit, deadline, {name: listed[name] for name in wanted})
    if errors and not read:
        raise errors[0]
    known |= {update.id: update for update in read}
    if failed := next((part for part in parts if part.outcome in ("failed", "denied")), None):
        detail = f"the updates of its parts are not known, because {failed.source} failed."
        reading = Reading(UPDATES, "partial", detail, cause=failed.source)
    else:
        reading, older = Reading(UPDATES, "ok"), older & listed.keys()
        # One that was running when its part was deleted would otherwise seem to run for ever.
        known = {name: item if name in listed else replace(item, done=True) for name, item in known.items()}
    if errors:
        out_of_time = not deadline.allows(deadline.seconds / 5)
        reading = Reading(UPDATES, "partial", _UNFINISHED if out_of_time else str(errors[0]))
    finished = {name for name in listed if name in known and known[name].done}
    return replace(reading, observations=(_history(visit, list(known.values()), older | finished),))


def _listed(visit: Visit[Eks], deadline: Deadline, parts: list[Reading]) -> dict[str, _Owner]:
    def of(owner: _Owner) -> dict[str, _Owner]:
        return dict.fromkeys(visit.cloud.call("ListUpdates", deadline, **owner.parameters), owner)

    owners = [
        _Owner({parameter: name}, tuple(subject("eks", kind, name) for kind in kinds))
        for part, (parameter, kinds) in zip(parts, PARTS.values(), strict=True)
        for name in by_name(part, kinds[0])
    ]
    lists = [of(_Owner({}, (subject("eks", "cluster"),))), *existing(of, owners)]
    return {name: owner for some in lists for name, owner in some.items()}


def _described(
    visit: Visit[Eks], deadline: Deadline, wanted: dict[str, _Owner]
) -> tuple[list[Update], list[SourceError]]:
    """What was read before a failure is kept, or a history that takes longer than the timeout would never be."""
    errors: list[SourceError] = []

    def read(name: str) -> Update | None:
        try:
            if not errors:
                body = visit.cloud.call("DescribeUpdate", deadline, updateId=name, **wanted[name].parameters)
                return _update(body, wanted[name])
        except Gone:
            pass
        except SourceError as error:
            errors.append(error)
        return None

    return [update for update in each(read, wanted) if update], errors


def _update(body: Tree, owner: _Owner) -> Update:
    params = {item.get("type"): item.get("value") for item in body.get("params") or ()}
    kind = body.get("type") or "Unknown"
    return Update(
        id=body["id"],
        type=kind,
        subjects=(*owner.subjects, *(subject("eks", _ALSO[key], "*") for key in (kind, *params) if key in _ALSO)),
        started=round(body["createdAt"] * 1000),
        done=body["status"] in _DONE,
        status=body["status"],
        automatic=kind == "PlatformVersionUpdate",
        overwrites=params.get("ResolveConflicts") == "OVERWRITE",
    )


def _history(visit: Visit[Eks], updates: list[Update], finished: set[str]) -> Observation:
    history = visit.history(updates)
    older = finished - {item["id"] for item in history.document.facts["updates"]}
    facts = history.document.facts | ({_OLDER: sorted(older)} if older else {})
    return replace(history, document=replace(history.document, facts=facts))
