"""The cluster itself, and the defaults that EKS publishes for it."""

import base64

from collectors.clouds.api import Endpoint
from collectors.clouds.eks.replies import Tree, hashed, observed, without
from collectors.clouds.visit import Described, Visit
from collectors.deadline import Deadline
from schemas import times
from schemas.clouds.subjects import PUBLISHED
from schemas.clouds.values import settings_of
from schemas.config import Eks
from schemas.errors import SourceError
from schemas.loose import at, text
from schemas.records import Json, Reading

DEFAULTS = "eks:defaults"
_SUPPORT_ENDS = {"standard_support_ends": "endOfStandardSupportDate", "support_ends": "endOfExtendedSupportDate"}


def describe(visit: Visit[Eks], deadline: Deadline) -> Described:
    body = visit.cloud.call("DescribeCluster", deadline)
    if len(arn := body["arn"].split(":")) < 6:
        raise SourceError("the cluster's ARN is malformed, so the reply is not AWS's. Check `endpoint` and any proxy.")
    cluster = observed(
        visit,
        "cluster",
        None,
        body | {key: reduce(body[key]) for key, reduce in _REDUCED.items() if body.get(key) is not None},
        version=body.get("version"),
        platform_version=body.get("platformVersion"),
        mode="auto" if at(body, "computeConfig", "enabled") else None,
        place={"name": visit.place.name, "region": visit.place.region, "account": arn[4]},
    )
    # The ARN alone is the same for a cluster that was made again under its name.
    identity = f"{body['arn']}@{int(body['createdAt'])}"
    return Described(identity=identity, body=body, observations=(cluster,), endpoint=_endpoint(body))


def read_defaults(visit: Visit[Eks], deadline: Deadline) -> Reading:
    version = visit.cluster.get("version")
    listed = visit.cloud.call("DescribeClusterVersions", deadline, clusterVersions=version) if version else []
    matching = (item for item in listed if (item["clusterVersion"], item.get("clusterType", "eks")) == (version, "eks"))
    if (entry := next(matching, None)) is None:
        return Reading(DEFAULTS, "ok", "EKS publishes no defaults for this version, so the recorder's own are used.")
    tier = text(visit.cluster, "controlPlaneScalingConfig", "tier") or "standard"
    tiers = {item.get("tierName"): item for item in entry.get("controlPlaneScalingTiers") or ()}
    defaults: Tree = {}
    for layer in (entry.get("controlPlaneComponentConfig"), at(tiers, tier, "controlPlaneComponentConfigOverrides")):
        defaults |= settings_of(_default_values(layer) or {}, "cluster", visit.table)
    ends = {fact: times.iso(int(entry[key] * 1000)) for fact, key in _SUPPORT_ENDS.items() if entry.get(key)}
    published = visit.observed(PUBLISHED, None, {}, defaults=defaults, support=entry.get("versionStatus"), **ends)
    return Reading(DEFAULTS, "ok", observations=(published,))


def _default_values(tree: Json) -> Json:
    """Each `defaultValue` in the place of the mapping that holds it."""
    if not isinstance(tree, dict):
        return None
    if "defaultValue" in tree:
        return tree["defaultValue"]
    below = {key: _default_values(value) for key, value in tree.items()}
    return {key: value for key, value in below.items() if value is not None} or None


def _endpoint(body: Tree) -> Endpoint | None:
    url, authority = text(body, "endpoint") or "", text(body, "certificateAuthority", "data")
    if not url.startswith("https://") or not authority:  # a token must not travel in the clear
        return None
    try:
        return Endpoint(url, base64.b64decode(authority))
    except ValueError:
        return None


def _logging(logging: Tree) -> Tree:
    groups = logging.get("clusterLogging") or ()
    enabled = [name for group in groups if group.get("enabled") for name in group.get("types") or ()]
    return logging | {"clusterLogging": enabled}


def _remote_networks(config: Tree) -> Tree:
    keys = [key for key in ("remoteNodeNetworks", "remotePodNetworks") if config.get(key)]
    return config | {key: [cidr for network in config[key] for cidr in network.get("cidrs") or ()] for key in keys}


_REDUCED: dict[str, Json] = {
    "logging": _logging,
    "remoteNetworkConfig": _remote_networks,
    "certificateAuthority": hashed,
    "encryptionConfig": lambda listed: listed[0] if len(listed) == 1 else listed or None,  # EKS allows one
    "connectorConfig": lambda config: without(config, "activationId", "activationCode", "activationExpiry"),
}
