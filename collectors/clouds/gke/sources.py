"""The sources of a GKE cluster. One reply holds the cluster, its add-ons, its maintenance policy and its pools."""

import re
from base64 import b64decode
from functools import partial

from collectors.clouds.api import Endpoint
from collectors.clouds.gke import history, trees
from collectors.clouds.gke.trees import Tree
from collectors.clouds.visit import Described, Source, Sources, Visit
from collectors.deadline import Deadline
from schemas.config import Gke
from schemas.errors import SourceError
from schemas.records import Reading

_POOLS = "gke:nodepools"
_BUSY = {"PROVISIONING", "RECONCILING", "STOPPING"}


def _describe(visit: Visit[Gke], deadline: Deadline) -> Described:
    place = visit.place
    body = visit.cloud.call("get_cluster", deadline, name=history.cluster_path(place))
    identity = body.get("id") or body.get("createTime")
    if body["name"] != place.name or not identity or not all("name" in pool for pool in body.get("nodePools", ())):
        raise SourceError(f"the reply does not describe {history.cluster_path(place)}. Check `endpoint` and any proxy.")
    # The config may give the project's number, while code gives its ID.
    linked = re.search(r"/projects/([^/]+)/", body.get("selfLink", "")) if place.project.isdecimal() else None
    tree = trees.of_cluster(body, visit)
    cluster = visit.observed(
        "cluster",
        None,
        tree,
        version=body["currentMasterVersion"],
        created_version=body.get("initialClusterVersion"),
        status=body.get("status"),
        busy=body.get("status") in _BUSY,
        encryption=body.get("databaseEncryption", {}).get("currentState"),
        mode="autopilot" if _is_autopilot(body) else None,
        place={"project": linked[1] if linked else place.project, "location": place.location, "name": place.name},
    )
    endpoint = _endpoint(body, tree.get("controlPlaneEndpointsConfig", {}))
    return Described(identity="".join(identity.split()), body=body, observations=(cluster,), endpoint=endpoint)


def _endpoint(body: Tree, endpoints: Tree) -> Endpoint | None:
    """The IP address where anyone may reach it, since that needs no further permission; else the DNS name if open."""
    dns, ip = endpoints.get("dnsEndpointConfig", {}), endpoints.get("ipEndpointsConfig", {})
    has_address = ip.get("enabled", True) and body.get("endpoint")
    is_open = ip.get("enablePublicEndpoint") and not ip.get("authorizedNetworksConfig", {}).get("enabled")
    if dns.get("allowExternalTraffic") and dns.get("endpoint") and not (has_address and is_open):
        return Endpoint(f"https://{dns['endpoint']}")
    try:
        authority = b64decode(body.get("masterAuth", {}).get("clusterCaCertificate", ""))
    except ValueError:
        return None
    return Endpoint(f"https://{body['endpoint']}", authority) if has_address and authority else None


def _pools(visit: Visit[Gke], deadline: Deadline) -> Reading:
    pools = (
        visit.observed(
            "nodepool",
            pool["name"],
            trees.of_pool(pool, visit),
            version=pool.get("version"),
            status=pool.get("status"),
            busy=pool.get("status") in _BUSY,
            provided=_is_provided(visit.cluster, pool["name"]),
        )
        for pool in sorted(visit.cluster.get("nodePools", ()), key=lambda pool: pool["name"])
    )
    return Reading(_POOLS, "ok", observations=tuple(pools))


def _updates(visit: Visit[Gke], deadline: Deadline) -> Reading:
    return history.read(visit, deadline, partial(_is_provided, visit.cluster))


def _is_autopilot(cluster: Tree) -> bool:
    return bool(cluster.get("autopilot", {}).get("enabled"))


def _is_provided(cluster: Tree, name: str) -> bool:
    """Whether GKE makes and deletes the pool by itself. Of one that is gone, only its name can tell."""
    pool = next((pool for pool in cluster.get("nodePools", ()) if pool["name"] == name), None)
    by_itself = pool.get("autoscaling", {}).get("autoprovisioned", False) if pool else name.startswith("nap-")
    return _is_autopilot(cluster) or bool(by_itself)


SOURCES = Sources(_describe, (Source(_POOLS, _pools), Source(history.SOURCE, _updates)))
