"""The cluster and its pools, which come in one reply. Listing pools would draw on the subscription's scarcest limit."""

import re

from collectors.clouds.aks import replies
from collectors.clouds.aks.ids import cluster_id
from collectors.clouds.noise import drop
from collectors.clouds.visit import Described, Visit
from collectors.deadline import Deadline
from schemas.clouds.subjects import RESOURCE, subject
from schemas.config import Aks
from schemas.errors import SourceError
from schemas.loose import at
from schemas.records import Json, Observation, Reading
from schemas.secrets import Fingerprinter

CLUSTER, POOLS = "aks:cluster", "aks:nodepools"
# What differs between two clusters that had one name, best first. Not every reply has each.
_MARKS = ("resourceUID", "fqdn", "privateFQDN")
_NOISE = (
    "agentPoolProfiles",
    "resourceUID",
    "maxAgentPools",
    "azurePortalFQDN",
    "addonProfiles.*.identity",
    "ingressProfile.webAppRouting.identity",
    "networkProfile.loadBalancerProfile.effectiveOutboundIPs",
    "networkProfile.natGatewayProfile.effectiveOutboundIPs",
    "podIdentityProfile.userAssignedIdentities.*.provisioningState",
    "podIdentityProfile.userAssignedIdentities.*.provisioningInfo",
)
# An add-on's config is free text, so that any other key's value is stored as a fingerprint.
_HARMLESS = {
    key.lower(): key
    for key in (
        *("logAnalyticsWorkspaceResourceID", "useAADAuth", "enableRetinaNetworkFlags", "version"),
        *("enableSecretRotation", "rotationPollInterval", "HTTPApplicationRoutingZoneName", "SubnetName"),
        *("applicationGatewayId", "applicationGatewayName", "effectiveApplicationGatewayId", "subnetCIDR", "subnetId"),
        *("watchNamespace", "ACCSGXQuoteHelperEnabled"),
    )
}
_SIZED_BY_AZURE = ("machines", "managedsystem")  # modes of pools


def describe(visit: Visit[Aks], deadline: Deadline) -> Described:
    body = visit.cloud.call("cluster", deadline)
    tree = replies.unwrapped(body)
    version = tree.get("currentKubernetesVersion") or tree.get("kubernetesVersion")
    if not version:
        raise SourceError("Azure's reply has no Kubernetes version, so it is not the whole cluster. Try again later.")
    place = {key: getattr(visit.place, key).lower() for key in ("subscription", "resource_group", "name")}
    identity, marks = _identity(visit, tree, place)
    if addons := tree.get("addonProfiles"):
        tree["addonProfiles"] = _addons(_block(addons), visit.secrets)
    if proxy := tree.get("httpProxyConfig"):
        tree["httpProxyConfig"] = {key: _proxy(key, value, visit.secrets) for key, value in _block(proxy).items()}
    drop(tree, _NOISE)
    mode = "automatic" if str(at(tree, "sku", "name")).lower() == "automatic" else None
    facts = {"version": version, "mode": mode, "place": place, "identity": identity, "marks": marks}
    found = replies.observed(visit, CLUSTER, "cluster", None, tree, **facts)
    return Described(identity=identity, body=body, observations=(found,))


def _identity(visit: Visit[Aks], tree: dict[str, Json], place: dict[str, str]) -> tuple[str, dict[str, str]]:
    """A mark that comes or goes must not make it another cluster, so the best one that both reads have decides."""
    marks = {key: str(tree[key]).lower() for key in _MARKS if tree.get(key)}
    earlier = visit.previous(CLUSTER, subject("aks", "cluster"), RESOURCE)
    if earlier:
        known = earlier.facts["marks"]
        if next((known[key] == mark for key, mark in marks.items() if key in known), earlier.facts["place"] == place):
            return earlier.facts["identity"], known | marks
    return re.sub(r"\s", "_", next(iter(marks.values()), cluster_id(**place))), marks


def _block(value: Json) -> dict[str, Json]:
    """Of those that may hold secrets, which could not be found in another shape."""
    if not isinstance(value, dict):
        raise SourceError("Azure's reply has an add-on or a proxy in a shape that is not known. Upgrade cprec.")
    return value


def _addons(addons: dict[str, Json], secrets: Fingerprinter) -> dict[str, Json]:
    def config(given: dict[str, Json]) -> dict[str, Json]:
        return {
            _HARMLESS.get(key.lower(), key): value if key.lower() in _HARMLESS else secrets.of_text(str(value))
            for key, value in _block(given).items()
        }

    # One add-on can be listed in two spellings, of which the one that is on counts.
    ordered = sorted(addons.items(), key=lambda pair: (bool(_block(pair[1]).get("enabled")), pair[0]))
    return {name.lower(): addon | {"config": config(addon.get("config", {})) or None} for name, addon in ordered}


def _proxy(key: str, value: Json, secrets: Fingerprinter) -> Json:
    if key == "trustedCa":
        return secrets.of_text(str(value))
    if not isinstance(value, str):
        return value
    # Up to the last `@`, whatever the password holds, and with or without a scheme.
    return re.sub(r"(?s)^(\w+://)?(.+)@", lambda match: f"{match[1] or ''}{secrets.of_text(match[2])}@", value)


def pools(visit: Visit[Aks], deadline: Deadline) -> Reading:
    cluster = replies.unwrapped(visit.cluster)
    listed = cluster.get("agentPoolProfiles") or []
    # Only a cluster whose system nodes Azure hosts can have no pool.
    whole = listed or at(cluster, "hostedSystemProfile", "enabled")
    if not (whole and isinstance(listed, list) and all(isinstance(at(pool, "name"), str) for pool in listed)):
        raise SourceError("Azure's reply does not list the cluster's node pools. Try again later.")
    return Reading(POOLS, "ok", observations=tuple(_pool(visit, pool, cluster) for pool in listed))


def _pool(visit: Visit[Aks], pool: dict[str, Json], cluster: dict[str, Json]) -> Observation:
    name = pool["name"].lower()
    drop(pool, ["virtualMachineNodesStatus"])
    scaled = pool.get("enableAutoScaling") or at(pool, "virtualMachinesProfile", "scale", "autoscale")
    if scaled or str(pool.get("mode")).lower() in _SIZED_BY_AZURE:
        pool["count"] = None
    elif any(replies.is_stopped(each) or replies.is_busy(each) for each in (pool, cluster)):
        # Stopping takes the count to nothing and an upgrade adds surge nodes, but nobody has resized the pool.
        earlier = visit.previous(POOLS, subject("aks", "nodepool", name), RESOURCE)
        pool["count"] = earlier.settings.get("count") if earlier else None
    version = pool.get("currentOrchestratorVersion") or pool.get("orchestratorVersion")
    return replies.observed(visit, POOLS, "nodepool", name, pool, version=version)
