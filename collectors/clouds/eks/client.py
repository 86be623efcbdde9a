"""EKS through boto3."""

import base64
import json
import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import botocore
import msgspec

from collectors.clouds import aws
from collectors.clouds.api import Gone
from collectors.clouds.eks.operations import LOG_OPERATIONS, OPERATIONS, Operation
from collectors.clouds.pacing import bucket
from collectors.deadline import Deadline
from schemas.config import Eks
from schemas.errors import SourceError
from schemas.records import Json

PERMISSIONS = {name: f"{operation.service}:{name}" for name, operation in OPERATIONS.items()}
LOG_PERMISSIONS = {name: f"{operation.service}:{name}" for name, operation in LOG_OPERATIONS.items()}
# Burst and rate, for each operation in an account and region. They are a little under the documented ones, since
# requests bunch on their way. EKS publishes none, so its own only keep a large estate from arriving all at once.
_PACE = {"ec2": (90, 18), "eks": (200, 50), "logs": (5, 4.5), "cloudtrail": (2, 1.8)}
_CLUSTER_HEADER = "x-k8s-aws-id"
_TOKEN_LIFE = timedelta(minutes=14)  # EKS accepts one for 15, whatever the URL says
_registering = threading.Lock()


@dataclass(frozen=True)
class EksCloud:
    """`call` gives a reply's content, without the key around it, and names the cluster by itself."""

    place: Eks
    reader = f"botocore {botocore.__version__}"

    def call(self, operation: str, deadline: Deadline, /, **parameters: str) -> Json:
        if operation in LOG_OPERATIONS:
            return self._log_page(operation, deadline, parameters)
        if (spec := OPERATIONS.get(operation)) is None:
            raise SourceError(f"{operation} is not one of the recorder's reads, and was not sent.")
        doing = f"calling {operation}"
        if operation == "DescribeCluster":
            doing = f"describing the cluster {self.place.name} in {self.place.region}"
        arguments = _arguments(operation, parameters) | ({spec.cluster: self.place.name} if spec.cluster else {})

        def page(**more: Json) -> tuple[Json, Json]:
            send = partial(self._send, spec.service, operation, arguments | more, deadline, doing)
            reply = aws.attempt(send, deadline, permission=PERMISSIONS[operation], doing=doing)
            if not isinstance(reply, dict) or not _fits(spec, reply.get(spec.key)):
                raise SourceError(f"{doing} failed: the reply is not AWS's. Check `endpoint` and any proxy.")
            return reply[spec.key], reply.get("nextToken") if spec.listing else None

        content, token = page()
        followed = []
        while token:
            if token in followed or not isinstance(token, str):
                raise SourceError(f"{doing} failed: its pages do not end. Check `endpoint` and any proxy.")
            followed.append(token)
            try:
                items, token = page(nextToken=token)
            except Gone:
                raise SourceError(f"{doing} failed: a later page was not found. Try again.") from None
            content += items
        return content

    def token(self, deadline: Deadline) -> tuple[str, datetime]:
        """A signed request to STS, which the cluster sends in order to learn who signed it."""

        def presign() -> str:
            sts = self._client("sts")
            with _registering:
                for event, hook in (("before-parameter-build", _set_aside), ("before-sign", _sign_cluster)):
                    sts.meta.events.register(f"{event}.sts.GetCallerIdentity", hook, unique_id=hook.__name__)
            named = {_CLUSTER_HEADER: self.place.name}
            return str(sts.generate_presigned_url("get_caller_identity", named, ExpiresIn=60, HttpMethod="GET"))

        url = aws.attempt(presign, deadline, permission="sts:GetCallerIdentity", doing="signing a Kubernetes token")
        token = "k8s-aws-v1." + base64.urlsafe_b64encode(url.encode()).decode().rstrip("=")
        return token, datetime.now(UTC) + _TOKEN_LIFE

    def _log_page(self, operation: str, deadline: Deadline, parameters: dict[str, str]) -> Json:
        spec, doing = LOG_OPERATIONS[operation], f"calling {operation}"
        send = partial(self._send, spec.service, operation, _arguments(operation, parameters), deadline, doing)
        reply = aws.attempt(send, deadline, permission=LOG_PERMISSIONS[operation], doing=doing)
        if not isinstance(reply, dict) or not isinstance(reply.get(spec.events), list):
            raise SourceError(f"{doing} failed: the reply is not AWS's. Check `endpoint` and any proxy.")
        return {"events": reply[spec.events], "next": reply.get(spec.token)}

    def _client(self, service: str) -> Any:
        at = self.place
        return aws.client(service, region=at.region, profile=at.profile, role_arn=at.role_arn, endpoint=at.endpoint)

    def _send(self, service: str, operation: str, arguments: dict[str, Json], deadline: Deadline, doing: str) -> Json:
        at, client = self.place, self._client(service)
        bucket((at.endpoint, at.region, at.role_arn or at.profile, operation), *_PACE[service]).take(deadline, doing)
        reply = getattr(client, botocore.xform_name(operation))(**arguments)
        if service != "eks":
            return json.loads(json.dumps(reply, default=datetime.isoformat))
        try:
            return msgspec.json.decode(reply[aws.RAW])  # it refuses what could not be stored, such as half a surrogate
        except ValueError:
            return None


def connect(place: Eks, base: Path) -> EksCloud:
    return EksCloud(place)


def _arguments(operation: str, parameters: dict[str, str]) -> dict[str, Json]:
    """The few that are not plain text in the SDK."""
    if operation == "DescribeIdentityProviderConfig":
        return {"identityProviderConfig": parameters}
    if operation == "FilterLogEvents":
        return {key: int(value) if key.endswith("Time") else value for key, value in parameters.items()}
    if operation == "LookupEvents":
        attribute = {"AttributeKey": "ReadOnly", "AttributeValue": parameters["ReadOnly"]}
        return {key: value for key, value in parameters.items() if key != "ReadOnly"} | {
            "LookupAttributes": [attribute]
        }
    listed = ("clusterVersions", "Versions")
    return {key: [value] if key in listed else value for key, value in parameters.items()}


def _fits(spec: Operation, content: Json) -> bool:
    def whole(item: Json) -> bool:
        if not spec.has:
            return isinstance(item, str) and item != ""
        return isinstance(item, dict) and all(item.get(key) is not None for key in spec.has)

    return isinstance(content, list) and all(map(whole, content)) if spec.listing else whole(content)


def _set_aside(params: dict[str, str], context: dict[str, Any], **_: object) -> None:
    """The client is shared by clusters, so the name travels with each request."""
    context[_CLUSTER_HEADER] = params.pop(_CLUSTER_HEADER)


def _sign_cluster(request: Any, **_: object) -> None:
    request.headers[_CLUSTER_HEADER] = request.context[_CLUSTER_HEADER]
