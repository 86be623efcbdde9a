"""A stateful stand-in for GKE's REST API.

with Gke() as gke:
    cluster = gke.add("shop")                  # the body that is served, to edit
    gke.update("shop", {"legacyAbac.enabled": True})
    gke.upgrade("shop", "1.35.6-gke.1127000")
"""

import base64
import itertools
import re
import time
import uuid
from collections import defaultdict, deque
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from tests.support.clouds.server import BARE_404, CloudServer, Response
from tests.support.clouds.world import Managed

PROJECT, LOCATION, VERSION, TOKEN = "acme", "europe-west1", "1.34.9-gke.1065000", "dummy-google-token"
IP = "controlPlaneEndpointsConfig.ipEndpointsConfig"
ALLOWED = f"{IP}.authorizedNetworksConfig"
_API = "https://container.googleapis.com/v1"
_ROUTE = re.compile(
    r"/v1/projects/(?P<project>[^/]+)/locations/(?P<location>[^/]+)/(?P<things>clusters|operations)"
    r"(?:/(?P<name>[^/:]+)(?:/nodePools/(?P<pool>[^/:]+))?(?P<verb>:fetch(?:Cluster|NodePool)UpgradeInfo)?)?"
)
_STATUSES = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND"}
_STATUSES |= {429: "RESOURCE_EXHAUSTED", 500: "INTERNAL", 503: "UNAVAILABLE"}


def error(code, message="It failed.", reason=None):
    details = [{"@type": "type.googleapis.com/google.rpc.RequestInfo", "requestId": uuid.uuid4().hex}]
    details += [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason}] if reason else []
    return Response({"error": {"code": code, "message": message, "status": _STATUSES[code], "details": details}}, code)


def edit(body, changes):
    """Sets each dotted path, or removes one that is given None."""
    for path, value in changes.items():
        *above, last = path.split(".")
        tree = body
        for key in above:
            tree = tree.setdefault(key, {})
        if value is None:
            tree.pop(last, None)
        else:
            tree[last] = value
    return body


def ranges(*networks):
    return [{"cidrBlock": network} for network in networks]


def _now():
    return datetime.now(UTC).isoformat().replace("+00:00", "Z")


class Gke(CloudServer):
    """No list of GKE's has pages."""

    def __init__(self, latency=0):
        super().__init__(latency)
        self.clusters = {}  # by project, location and name
        self.operations = defaultdict(list)  # by project
        self.upgrades = defaultdict(list)  # by a cluster's or a pool's selfLink
        self.missing_zones, self.denied, self.tokens = [], set(), {TOKEN}
        self.permissions = set()  # that the requests needed
        self.per_minute = 3000
        self._recent, self._numbers = defaultdict(deque), itertools.count(1)

    def add(self, name, account=PROJECT, location=LOCATION, version=VERSION, autopilot=False):
        """A cluster as GKE makes it when it is told nothing. Adding a name again recreates it."""
        cluster = self.clusters[account, location, name] = _cluster(account, location, name, version)
        if autopilot:
            edit(cluster, _AUTOPILOT | {"workloadIdentityConfig.workloadPool": f"{account}.svc.id.goog"})
        for pool in ("default-pool", "pool-1") if autopilot else ("default-pool", "batch"):
            cluster["nodePools"].append(_pool(cluster, pool))
        return cluster

    def block(self, name, folder):
        project, location, _ = self._key(name)
        (folder / "google-token").write_text(TOKEN + "\n")
        place = {"project": project, "location": location, "name": name}
        return {"gke": place | {"endpoint": self.url, "token_file": str(folder / "google-token")}}

    def cluster(self, name):
        return self.clusters[self._key(name)]

    def pool(self, name, pool):
        return next(each for each in self.cluster(name)["nodePools"] if each["name"] == pool)

    def add_pool(self, name, pool, changes=None):
        self.cluster(name)["nodePools"].append(edit(_pool(self.cluster(name), pool), changes or {}))
        self.operation(name, "CREATE_NODE_POOL", pool)
        return self.pool(name, pool)

    def remove_pool(self, name, pool):
        self.cluster(name)["nodePools"].remove(self.pool(name, pool))
        self.operation(name, "DELETE_NODE_POOL", pool)

    def update(self, name, changes, pool=None, automatic=False, kind=None):
        """Edits the cluster or one pool, with an operation in the history."""
        target = edit(self.pool(name, pool) if pool else self.cluster(name), changes)
        operation = self.operation(name, kind or ("UPGRADE_NODES" if pool else "UPDATE_CLUSTER"), pool)
        if automatic:
            times = {key: operation[key] for key in ("startTime", "endTime")}
            self.upgrades[target["selfLink"]].append({"state": "SUCCEEDED", "startType": "AUTOMATIC", **times})
        return operation

    def upgrade(self, name, version, changes=None, pool=None, automatic=True):
        moved = {"version" if pool else "currentMasterVersion": version}
        return self.update(name, moved | (changes or {}), pool, automatic, None if pool else "UPGRADE_MASTER")

    def operation(self, name, kind, pool=None):
        project, location, _ = self._key(name)
        above = f"{_API}/projects/123456789012/{'zones' if location[-2] == '-' else 'locations'}/{location}"
        identifier = f"operation-{next(self._numbers):013}-5e1f"
        operation = {
            "name": identifier,
            "zone": location,
            "operationType": kind,
            "status": "DONE",
            "selfLink": f"{above}/operations/{identifier}",
            "targetLink": f"{above}/clusters/{name}" + (f"/nodePools/{pool}" if pool else ""),
            "startTime": _now(),
            "endTime": _now(),
        }
        self.operations[project].append(operation)
        return operation

    def answer(self, request):
        route = _ROUTE.fullmatch(request.path)
        if not route or request.method != "GET":
            return BARE_404
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
            return error(401, "Request had invalid authentication credentials.")
        if self._over_quota(route["project"]):
            return error(429, "Quota exceeded.", "RATE_LIMIT_EXCEEDED")
        permission = f"container.{route['things']}.{'get' if route['name'] else 'list'}"
        self.permissions.add(permission)
        if permission in self.denied:
            return error(403, f'Required "{permission}" permission(s).')
        return self._one(route) if route["name"] else self._list(route["project"], route["location"], route["things"])

    def _list(self, project, location, things):
        clusters = [cluster for key, cluster in self.clusters.items() if key[0] == project]
        items = clusters if things == "clusters" else self.operations[project]
        listed = [item for item in items if location in ("-", item["zone"]) and item["zone"] not in self.missing_zones]
        missing = [zone for zone in self.missing_zones if location in ("-", zone)]
        return Response({key: value for key, value in {things: listed, "missingZones": missing}.items() if value})

    def _one(self, route):
        found = self.clusters.get(route.group("project", "location", "name"))
        if found and route["pool"]:
            found = next((pool for pool in found["nodePools"] if pool["name"] == route["pool"]), None)
        if found is None:
            return error(404, f"Not found: {route[0].removeprefix('/v1/')}.")
        if route["verb"]:
            return Response({"autoUpgradeStatus": ["ACTIVE"], "upgradeDetails": self.upgrades[found["selfLink"]]})
        return Response(found | {"etag": str(uuid.uuid4())})

    def _over_quota(self, project):
        recent, now = self._recent[project], time.monotonic()
        while recent and recent[0] < now - 60:
            recent.popleft()
        if len(recent) >= self.per_minute:
            self.throttled += 1
            return True
        recent.append(now)
        return False

    def _key(self, name):
        return next(key for key in self.clusters if key[2] == name)


_AUTOPILOT = {
    "autopilot.enabled": True,
    "autoscaling": {"enableNodeAutoprovisioning": True, "autoscalingProfile": "OPTIMIZE_UTILIZATION"},
    "networkConfig.datapathProvider": "ADVANCED_DATAPATH",
    "networkConfig.enableIntraNodeVisibility": True,
    "verticalPodAutoscaling.enabled": True,
    "addonsConfig.gcpFilestoreCsiDriverConfig.enabled": True,
}


def _cluster(project, location, name, version):
    addresses = {"privateEndpoint": "10.132.0.2", "publicEndpoint": "203.0.113.7"}
    return {
        "name": name,
        "id": uuid.uuid4().hex * 2,
        "selfLink": f"{_API}/projects/{project}/locations/{location}/clusters/{name}",
        "zone": location,
        "location": location,
        "locations": _zones(location),
        "createTime": _now(),
        "status": "RUNNING",
        "initialClusterVersion": version,
        "currentMasterVersion": version,
        "currentNodeVersion": version,
        "currentNodeCount": 6,
        "endpoint": addresses["publicEndpoint"],
        "masterAuth": {"clusterCaCertificate": base64.b64encode(b"not a certificate").decode()},
        "controlPlaneEndpointsConfig": {
            "dnsEndpointConfig": {"endpoint": f"{name}.gke.invalid", "allowExternalTraffic": False},
            "ipEndpointsConfig": {
                "enabled": True,
                "enablePublicEndpoint": True,
                "authorizedNetworksConfig": {"gcpPublicCidrsAccessEnabled": True},
                **addresses,
            },
        },
        "masterAuthorizedNetworksConfig": {"gcpPublicCidrsAccessEnabled": True},
        "privateClusterConfig": dict(addresses),
        "controlPlaneEgress": {"mode": "VIA_CONTROL_PLANE"},
        "anonymousAuthenticationConfig": {"mode": "LIMITED" if version >= "1.35" else "ENABLED"},
        "rbacBindingConfig": {
            "enableInsecureBindingSystemAuthenticated": True,
            "enableInsecureBindingSystemUnauthenticated": True,
        },
        "legacyAbac": {},
        "autopilot": {},
        "binaryAuthorization": {},
        "shieldedNodes": {"enabled": True},
        "databaseEncryption": {"state": "DECRYPTED", "currentState": "CURRENT_STATE_DECRYPTED"},
        "securityPostureConfig": {"mode": "BASIC", "vulnerabilityMode": "VULNERABILITY_MODE_UNSPECIFIED"},
        "releaseChannel": {"channel": "REGULAR"},
        "maintenancePolicy": {"resourceVersion": "e3b0c442"},
        "labelFingerprint": "a9dc16a7",
        "network": "default",
        "subnetwork": "default",
        "networkConfig": {
            "network": f"projects/{project}/global/networks/default",
            "defaultSnatStatus": {},
            "serviceExternalIpsConfig": {},
        },
        "ipAllocationPolicy": {"useIpAliases": True, "stackType": "IPV4", "defaultPodIpv4RangeUtilization": 0.0059},
        "defaultMaxPodsConstraint": {"maxPodsPerNode": "110"},
        "loggingConfig": {"componentConfig": {"enableComponents": ["SYSTEM_COMPONENTS", "WORKLOADS"]}},
        "monitoringConfig": {
            "componentConfig": {"enableComponents": ["SYSTEM_COMPONENTS", "POD", "KUBELET"]},
            "managedPrometheusConfig": {"enabled": True},
        },
        "notificationConfig": {"pubsub": {}},
        "autoscaling": {"autoscalingProfile": "BALANCED"},
        "addonsConfig": {
            "kubernetesDashboard": {"disabled": True},
            "networkPolicyConfig": {"disabled": True},
            "dnsCacheConfig": {"enabled": True},
            "gcePersistentDiskCsiDriverConfig": {"enabled": True},
        },
        "nodePoolDefaults": {"nodeConfigDefaults": {"nodeKubeletConfig": _read_only_port(version)}},
        "nodePoolAutoConfig": {"nodeKubeletConfig": _read_only_port(version)},
        "nodePools": [],
    }


def _pool(cluster, name):
    scopes = ("devstorage.read_only", "logging.write", "monitoring")
    identity = {"workloadMetadataConfig": {"mode": "GKE_METADATA"}} if "workloadIdentityConfig" in cluster else {}
    return {
        "name": name,
        "selfLink": f"{cluster['selfLink']}/nodePools/{name}",
        "etag": str(uuid.uuid4()),
        "status": "RUNNING",
        "version": cluster["currentMasterVersion"],
        "initialNodeCount": 1,
        "locations": _zones(cluster["location"]),
        "instanceGroupUrls": [f"https://compute.invalid/instanceGroupManagers/gke-{name}-grp"],
        "management": {"autoUpgrade": True, "autoRepair": True},
        "maxPodsConstraint": {"maxPodsPerNode": "110"},
        "upgradeSettings": {"maxSurge": 1, "strategy": "SURGE"},
        "networkConfig": {"podRange": "pods", "podIpv4RangeUtilization": 0.0059},
        "config": {
            "machineType": "e2-medium",
            "imageType": "COS_CONTAINERD",
            "diskSizeGb": 100,
            "diskType": "pd-balanced",
            "serviceAccount": "default",
            "oauthScopes": [f"https://www.googleapis.com/auth/{scope}" for scope in scopes],
            "metadata": {"disable-legacy-endpoints": "true"},
            "resourceLabels": {"goog-gke-node-pool-provisioning-model": "on-demand"},
            "shieldedInstanceConfig": {"enableIntegrityMonitoring": True},
            "kubeletConfig": _read_only_port(cluster["initialClusterVersion"]) | {"maxParallelImagePulls": 2},
            "windowsNodeConfig": {},
            **identity,
        },
    }


def _read_only_port(version):
    return {"insecureKubeletReadonlyPortEnabled": version < "1.32"}


def _zones(location):
    return [location] if location[-2] == "-" else [f"{location}-{letter}" for letter in "bcd"]


@contextmanager
def recorded(folder, **options):
    """The stand-in with the cluster `shop`, and a recorder of it."""
    with Gke() as gke:
        gke.add("shop", **options)
        yield gke, Managed(folder, **gke.block("shop", folder))


@pytest.fixture
def pair(tmp_path):
    with recorded(tmp_path) as both:
        yield both
