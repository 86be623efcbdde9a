"""An EKS cluster's Kubernetes audit log, from CloudWatch Logs."""

import dataclasses
import re
from collections.abc import Collection, Iterator, Mapping
from functools import partial

from msgspec.structs import replace

from collectors.audit.clouds.spans import OPEN, Span
from collectors.audit.clouds.sweep import Log, follow
from collectors.audit.events import VERBS, Recorded, decoded, recorded_kinds, short, write_among
from collectors.audit.model import Asked, LogRead
from collectors.clouds.api import Gone
from schemas.audit import LOST, Write
from schemas.clouds.subjects import RESOURCE
from schemas.errors import SourceError
from schemas.loose import at, items, text
from schemas.objects.awsauth import AWS_AUTH
from schemas.records import Json
from schemas.state import State, canonical

_STREAMS = "kube-apiserver-audit"
# Nearly all writes are to these. A pattern has 1,024 characters, too few to name the kinds that are wanted.
_CHATTER = ("leases", "events", "pods", "endpoints", "endpointslices", "tokenreviews", "subjectaccessreviews")
_OFF = "The cluster's audit logging is off. Switch on the log type `audit`, or remove `audit.cloudwatch`."
_SERVICE_ROLE = re.compile(r"arn:[^:]+:sts::\d+:assumed-role/AWSServiceRoleForAmazonEKS\w*/.*")


def read(asked: Asked) -> LogRead:
    place, cluster = asked.cluster.eks, asked.state.running("eks:cluster", "eks/cluster", RESOURCE)
    assert place and cluster
    cloud, recorded = asked.outside.cloud(place, asked.base), recorded_kinds(asked.state)
    group, is_on = f"/aws/eks/{place.name}/cluster", "audit" in (cluster.settings.get("logging.clusterLogging") or ())
    fixed = {"logGroupName": group, "logStreamNamePrefix": _STREAMS, "filterPattern": _pattern(recorded)}

    def page(span: Span, token: str | None) -> Json:
        more = ({"endTime": str(span.end)} if span.end != OPEN else {}) | ({"nextToken": token} if token else {})
        return cloud.call("FilterLogEvents", asked.deadline, startTime=str(span.start), **fixed, **more)

    parse = partial(_writes, recorded, {cluster.facts["place"]["account"], *_mapped_accounts(asked.state)})
    try:
        done = follow(Log(name=group, page=page, time_of=_time, parse=parse, first="oldest"), asked)
    except Gone:
        missing = f"The log group {group} does not exist. EKS makes it within minutes, if it is allowed to."
        raise SourceError(f"{missing if is_on else _OFF} {LOST}.") from None
    if is_on:
        return done
    # What was logged until it was switched off is still worth having.
    return dataclasses.replace(done, outcome="partial", detail=f"{_OFF} {LOST}.")


def _mapped_accounts(state: State) -> list[str]:
    mappings = [state.entries[slot].document.settings for slot in state.slots(AWS_AUTH, "running")]
    return re.findall(r"\d{12}", canonical(mappings).decode())


def _pattern(recorded: Mapping[tuple[str, str], Recorded]) -> str:
    plurals = {plural for _, plural in recorded}
    terms = (
        '$.stage = "ResponseComplete"',
        " || ".join(f'$.verb = "{verb}"' for verb in VERBS),
        '$.objectRef.subresource NOT EXISTS || $.objectRef.subresource != "status"',
        *(f'$.objectRef.resource != "{plural}"' for plural in _CHATTER if plural not in plurals),
    )
    return "{ " + " && ".join(f"({term})" for term in terms) + " }"


def _time(line: Json) -> int | None:
    stamp = at(line, "timestamp")
    return stamp if type(stamp) is int else None


def _writes(recorded: Mapping[tuple[str, str], Recorded], accounts: Collection[str], line: Json) -> Iterator[Write]:
    event = decoded(text(line, "message") or "")
    if write := write_among(event, recorded):
        principal = short({"arn": next(iter(items(event, "user", "extra", "arn")), None)}, "arn")
        if principal in (None, write.actor) or _is_of_eks(write.actor, principal or "", accounts):
            yield write
        else:  # many people can be mapped to one user
            yield replace(write, actor=principal, acting_as=write.acting_as or write.actor)


def _is_of_eks(user: str, principal: str, accounts: Collection[str]) -> bool:
    """aws-auth can give the name of a component, or one of EKS's own, to any role of any account."""
    of_customer = any(f"::{account}:" in principal for account in accounts)
    return user.startswith(("eks:", "system:")) and (not of_customer or bool(_SERVICE_ROLE.fullmatch(principal)))
