"""From a CloudTrail event to the subjects that it wrote."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from msgspec.structs import replace

from collectors.audit.events import decoded, short
from collectors.clouds.eks.access import OWN_ROLE
from collectors.instants import instant
from schemas.audit import Verb, Write
from schemas.clouds.subjects import RESOURCE, source_of, subject
from schemas.loose import at, mapping, text
from schemas.records import Json
from schemas.state import State

_EKS, _EC2 = "eks.amazonaws.com", "ec2.amazonaws.com"
_OPERATION = re.compile(r"(Create|Update|Delete|Associate|Disassociate|Activate|Tag|Untag)(\w+)")
_VERBS: dict[str, Verb] = {"Create": "create", "Associate": "create", "Delete": "delete", "Disassociate": "delete"}
# By what follows the verb: the kind, then each part of the name, as the paths in the request or reply that can hold it.
_PARTS = {
    "Nodegroup": ("nodegroup", "nodegroupName"),
    "NodegroupConfig": ("nodegroup", "nodegroupName"),
    "NodegroupVersion": ("nodegroup", "nodegroupName"),
    "Addon": ("addon", "addonName"),
    "AccessEntry": ("access-entry", "principalArn"),
    "AccessPolicy": ("access-policy", "principalArn", "policyArn"),
    "IdentityProviderConfig": ("identity-provider", "oidc.identityProviderConfigName identityProviderConfig.name"),
    "PodIdentityAssociation": (
        "pod-identity",
        "namespace association.namespace",
        "serviceAccount association.serviceAccount",
    ),
    "FargateProfile": ("fargate", "fargateProfileName"),
    "Capability": ("capability", "capabilityName"),
    "CertificateAuthority": ("certificate-authority", "certificateAuthorityId certificateAuthority.id"),
}
# By the type in an ARN: the kind, and the setting that holds the ARN if the name is not its last part but one.
_TAGGED = {
    "nodegroup": ("nodegroup", None),
    "addon": ("addon", None),
    "fargateprofile": ("fargate", None),
    "identityproviderconfig": ("identity-provider", None),
    "capability": ("capability", None),
    "access-entry": ("access-entry", "accessEntryArn"),
    "podidentityassociation": ("pod-identity", "associationArn"),
}
# A numbered version of a launch template never changes. These calls move a group that follows one of the others.
_FOLLOWED = {"CreateLaunchTemplateVersion": "$Latest", "ModifyLaunchTemplate": "$Default"}
_ONLY_NAMES = {"name", "clusterName", "nodegroupName", "clientRequestToken", "scalingConfig"}


class Call(NamedTuple):
    cluster: str | None  # None for a call of EC2
    write: Write
    key: str | None = None  # where the subject ends in `*`: an ARN or a template, by which the state can name it


def calls_in(account: str, region: str, found: Json) -> Iterator[Call]:
    """Raises ValueError for a malformed event."""
    if text(found, "EventSource") not in (_EKS, _EC2, None):
        return
    event = decoded(text(found, "CloudTrailEvent") or "")
    source, operation, when = text(event, "eventSource"), short(event, "eventName"), instant(event, "eventTime")
    if source is None or operation is None or when is None:
        raise ValueError("it is not an event of CloudTrail")
    here = (text(event, "recipientAccountId") or account, text(event, "awsRegion") or region) == (account, region)
    if not here or event.get("errorCode") or event.get("errorMessage") or event.get("readOnly") is True:
        return
    request = mapping(event, "requestParameters")
    if source == _EC2 and operation in _FOLLOWED:
        body = mapping(request, f"{operation}Request")
        template = short(body, "LaunchTemplateId") or short(body, "LaunchTemplateName")
        yield Call(None, _write(event, operation, when, subject("eks", "launch-template", "*"), "update"), template)
    elif source == _EKS and (words := _OPERATION.fullmatch(operation)) and "EksAnywhere" not in operation:
        reply = mapping(event, "responseElements")
        if words[2] == "Resource":
            owner, name, key = _tagged(unquote(text(request, "resourceArn") or ""), account, region)
            yield Call(owner, _write(event, operation, when, name, "update"), key)
        elif (cluster := short(request, "clusterName") or short(request, "name")) is None:
            raise ValueError("it names no cluster")
        elif not (request.keys() <= _ONLY_NAMES and mapping(request, "scalingConfig").keys() == {"desiredSize"}):
            for name, verb in _subjects(words[1], words[2], reply | request):
                yield Call(cluster, _write(event, operation, when, name, verb))


def writes_to(cluster: str, state: State, calls: Iterable[Call]) -> Iterator[Write]:
    for call in calls:
        if call.cluster is None:
            for name, settings in _parts(state, "nodegroup"):
                uses = call.key and call.key in (settings.get("launchTemplate.id"), settings.get("launchTemplate.name"))
                version = settings.get("launchTemplate.version") or "$Default"
                if uses and version == _FOLLOWED[call.write.operation or ""]:
                    yield replace(call.write, subject=subject("eks", "launch-template", name))
        elif call.cluster == cluster:
            yield _named(call.write, call.key, state) if call.key else call.write


def _subjects(action: str, noun: str, told: dict[str, Json]) -> Iterator[tuple[str, Verb]]:
    verb = _VERBS.get(action, "update")
    if noun not in _PARTS:  # which takes in the calls that EKS has yet to add
        yield subject("eks", "cluster"), verb if noun == "Cluster" else "update"
        return
    kind, *parts = _PARTS[noun]
    names = [_name(told, paths) for paths in parts]
    name = "/".join(names[: names.index("*") + 1] if "*" in names else names)
    yield subject("eks", kind, name), verb
    if kind == "access-entry" and verb == "delete" and name != "*":
        yield subject("eks", "access-policy", f"{name}/*"), "deletecollection"
    if kind == "nodegroup" and (told.get("launchTemplate") or at(told, "nodegroup", "launchTemplate")):
        yield subject("eks", "launch-template", name), verb


def _name(told: dict[str, Json], paths: str) -> str:
    """What was part of a request's path is logged percent-encoded."""
    name = unquote(next(filter(None, (short(told, *path.split(".")) for path in paths.split())), "*"))
    return name.rpartition("/")[2] if paths == "policyArn" else name


def _tagged(arn: str, account: str, region: str) -> tuple[str, str, str | None]:
    """The cluster, the subject, and the key that can name it."""
    match = re.fullmatch(r"arn:[^:]+:eks:([^:]+):(\d+):([\w-]+)/([\w-]+)((?:/[!-~]{1,300})?)", arn)
    if match is None:
        raise ValueError("it names no resource")
    kind, setting = _TAGGED.get(match[3], ("cluster", None))
    ours = match.group(1, 2) == (region, account) and (match[3] == "cluster" or match[3] in _TAGGED)
    name = None if kind == "cluster" else "*" if setting else match[5].rpartition("/")[0].rpartition("/")[2] or "*"
    return match[4] if ours else "", subject("eks", kind, name), arn if setting else None


def _named(write: Write, arn: str, state: State) -> Write:
    kind, setting = _TAGGED[arn.split(":")[5].partition("/")[0]]
    names = (name for name, settings in _parts(state, kind) if settings.get(setting or "") == arn)
    return replace(write, subject=subject("eks", kind, next(names, "*")))


def _parts(state: State, kind: str) -> Iterator[tuple[str, dict[str, Json]]]:
    prefix = subject("eks", kind) + "/"
    for name in state.subjects("running", ["eks"]):
        if name.startswith(prefix) and (document := state.running(source_of(name), name, RESOURCE)):
            yield name.removeprefix(prefix), document.settings


def _write(event: Json, operation: str, when: int, name: str, verb: Verb) -> Write:
    who = mapping(event, "userIdentity")
    role = short(who, "sessionContext", "sessionIssuer", "arn")
    # A session's ARN ends in its name, which single sign-on makes the person's.
    actor = next(filter(None, (short(who, key) for key in ("arn", "invokedBy", "principalId", "accountId"))), None)
    if actor is None:
        raise ValueError("it lacks its caller")
    by_eks = OWN_ROLE.fullmatch(role or "") or re.fullmatch(r"eks[\w-]*\.amazonaws\.com", actor)
    return Write(
        id=short(event, "eventID") or "",
        at=when,
        subject=name,
        verb=verb,
        actor="eks" if by_eks else actor,
        acting_as=role,
        operation=operation,
        address=short(event, "sourceIPAddress"),
        agent=short(event, "userAgent"),
    )
