"""The providers' replies, as they become settings.

A known field keeps the JSON type that its API gives it, though it may be null or missing. Other fields hold anything.
"""

import json
from contextlib import suppress
from functools import cache
from types import SimpleNamespace

import msgspec

from collectors.clouds.aks import cluster as aks
from collectors.clouds.eks import cluster as eks
from collectors.clouds.eks.addonvalues import parsed_values
from collectors.clouds.gke import sources as gke
from collectors.clouds.visit import Visit
from collectors.deadline import Deadline
from schemas import times
from schemas.clouds.model import shipped
from schemas.config import Aks, Eks, Gke
from schemas.errors import SourceError
from schemas.secrets import Fingerprinter
from schemas.state import canonical
from tests.fuzz.target import target

SECRETS, SECRET, TABLE = Fingerprinter(b"key"), "hunter2", cache(shipped)
POOL = {"name": "work", "count": 3, "powerState": {"code": "Running"}, "virtualMachinesProfile": {"scale": {}}}
REPLIES = {
    "eks": {
        "arn": "arn:aws:eks:eu-west-1:1:cluster/shop",
        "createdAt": 1.7e9,
        "status": "ACTIVE",
        "version": "1.33",
        "endpoint": "https://shop.invalid",
        "certificateAuthority": {"data": "YQ=="},
        "tags": {"a.b": "c"},
        "logging": {"clusterLogging": [{"types": ["audit", "api"], "enabled": True}]},
        "resourcesVpcConfig": {"publicAccessCidrs": ["203.0.113.7/24", "::/0"], "endpointPublicAccess": True},
        "remoteNetworkConfig": {"remoteNodeNetworks": [{"cidrs": ["10.0.0.0/8"]}]},
        "encryptionConfig": [{"resources": ["secrets"], "provider": {"keyArn": "k"}}],
        "kubeApiServerConfig": {"eventTtl": "60m"},
        "connectorConfig": {"activationCode": "SECRET"},
    },
    "gke": {
        "name": "shop",
        "id": "1",
        "currentMasterVersion": "1.34.9",
        "status": "RUNNING",
        "endpoint": "192.0.2.1",
        "masterAuth": {"clusterCaCertificate": "YQ==", "password": "SECRET"},
        "privateClusterConfig": {"enablePrivateNodes": True, "masterGlobalAccessConfig": {"enabled": True}},
        "masterAuthorizedNetworksConfig": {"cidrBlocks": [{"cidrBlock": "192.0.2.0/24", "displayName": "office"}]},
        "loggingConfig": {"componentConfig": {"enableComponents": ["API_SERVER", "WORKLOADS"]}},
        "maintenancePolicy": {"window": {"maintenanceExclusions": {"sale": {"maintenanceExclusionOptions": {}}}}},
        "nodePools": [{"name": "a", "config": {"metadata": {"startup-script": "SECRET"}}, "autoscaling": {}}],
    },
    "aks": {
        "id": "/subscriptions/S",
        "name": "shop",
        "sku": {"name": "Base"},
        "properties": {
            "kubernetesVersion": "1.33",
            "fqdn": "shop.invalid",
            "agentPoolProfiles": [POOL],
            "addonProfiles": {"omsAgent": {"enabled": True, "config": {"version": "v2", "other": "SECRET"}}},
            "httpProxyConfig": {"httpProxy": "http://ann:SECRET@proxy.invalid", "noProxy": ["b", "a"]},
            "apiServerAccessProfile": {"authorizedIPRanges": ["203.0.113.0/24"]},
            "autoScalerProfile": {"scan-interval": "10s"},
        },
    },
}


def fitted(value, model):
    """Less what has another type than in the model, and with a secret wherever the model has one."""
    if isinstance(model, dict):
        first = next(iter(model.values()), None)
        is_map = model.keys() & {"omsAgent", "sale", "startup-script"}
        pairs = ((key, item, model.get(key, first if is_map else None)) for key, item in value.items())
        return {key: fitted(item, its) for key, item, its in pairs if its is None or type(item) is type(its)} | {
            key: None for key, item in value.items() if item is None
        }
    if isinstance(model, list):
        return [fitted(item, model[0]) for item in value if type(item) is type(model[0])]
    return model.replace("SECRET", SECRET) if isinstance(model, str) and "SECRET" in model else value


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return list(map(reversed_keys, value)) if isinstance(value, list) else value


def check(data, place, observe):
    try:
        body = msgspec.json.decode(data, type=dict)
    except (ValueError, RecursionError):
        return
    if data.count(b"[") + data.count(b"{") > 100:
        return

    def recorded(reply):
        cloud = SimpleNamespace(reader="fuzz", call=lambda *_, **__: reply)
        parts = {"table": TABLE(place.provider), "secrets": SECRETS, "now": times.moment(0), "reading": None}
        found = observe(
            reply, lambda **more: Visit(place=place, cloud=cloud, previous=lambda *_: None, **parts, **more)
        )
        return canonical([item.document for item in found])

    body = fitted(body, REPLIES[place.provider]) | {"addedLater": {"switch": "is on"}}
    with suppress(SourceError):
        text = recorded(reversed_keys(reversed_keys(body)))
        assert SECRET.encode() not in text and b'"addedLater.switch":"is on"' in text
        assert recorded(reversed_keys(body)) == text


@target(seeds=[json.dumps(REPLIES["eks"])], rounds=150)
def eks_cluster(data):
    def observe(reply, visit):
        is_whole = all(reply.get(key) is not None for key in ("arn", "createdAt", "status"))  # as the client demands
        if not is_whole:
            raise SourceError("the reply is not AWS's.")
        return eks.describe(visit(), Deadline(60)).observations

    check(data, Eks(name="shop", region="eu-west-1"), observe)


@target(seeds=[json.dumps(REPLIES["aks"])], rounds=150)
def aks_cluster(data):
    def observe(reply, visit):
        described = aks.describe(visit(), Deadline(60))
        return described.observations + aks.pools(visit(cluster=described.body), Deadline(60)).observations

    check(data, Aks(subscription="s", resource_group="g", name="shop"), observe)


@target(seeds=[json.dumps(REPLIES["gke"])], rounds=100)
def gke_cluster(data):
    from google.cloud.container_v1 import Cluster
    from google.protobuf.json_format import ParseError

    from collectors.clouds.gke.replies import whole

    def observe(reply, visit):
        try:  # as the client does
            body = whole(Cluster.from_json(json.dumps(reply), ignore_unknown_fields=True), reply)
        except ParseError:
            raise SourceError("the reply is not GKE's data.") from None
        if not (body.get("name") and body.get("currentMasterVersion")):
            raise SourceError("the reply is not GKE's data.")
        reply.clear()
        reply |= body
        described = gke.SOURCES.describe(visit(), Deadline(60))
        return described.observations + gke.SOURCES.others[0].read(visit(cluster=body), Deadline(60)).observations

    check(data, Gke(project="acme", location="us", name="shop"), observe)


@target(
    seeds=['{"replicaCount": 3, "env": [{"name": "A", "value": "b"}]}', "a: &x {b: [1, .inf, 2026-01-01]}\nc: *x\n"],
    words=["licenseKey", "<<", "!!binary ", "? ", "---\n", "|\n"],
    rounds=150,
)
def addon_values(data):
    text = data.decode(errors="replace")
    json.loads(canonical(parsed_values(text, SECRETS)))
    for tail in (f"licenseKey: {SECRET}", f"licenseKey: {{a: [{SECRET}]}}", "ingestKey: 271828182845"):
        kept = canonical(parsed_values(f"{text}\n{tail}\n", SECRETS))
        assert not any(secret in kept and secret not in data for secret in (SECRET.encode(), b"271828182845"))
