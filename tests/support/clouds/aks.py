"""A stand-in for Azure Resource Manager, as far as AKS clusters and their logs go."""

import copy
import re
import uuid
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from urllib.parse import quote, unquote, urlencode

from tests.support.clouds.server import BARE_404, CloudServer, Response

SUBSCRIPTION, TOKEN = "11111111-2222-3333-4444-555555555555", "dummy-azure-token"
MC = "Microsoft.ContainerService/managedClusters"
ADMINS, CALLER = "aaaaaaaa-0000-0000-0000-00000000000a", "someone@example.com"
SHARED = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/Shared/providers"
WORKSPACE = f"{SHARED}/Microsoft.OperationalInsights/workspaces/Logs"
CATEGORIES = ("kube-apiserver", "kube-audit", "kube-audit-admin", "kube-scheduler", "cluster-autoscaler", "guard")
AUTO_UPGRADE = "aksManagedAutoUpgradeSchedule"

_GROUP = r"/subscriptions/([^/]+)/resourceGroups/([^/]+)"
_DIAGNOSTICS = "providers/Microsoft.Insights/diagnosticSettings"
_CHILDREN = {
    "maintenanceConfigurations": "maintenance",
    "trustedAccessRoleBindings": "trusted_access",
    "identityBindings": "identity_bindings",
    _DIAGNOSTICS: "diagnostics",
}
_LIMITS = {"all": (250, 25), "list": (500, 1), "get": (60, 1), "other": (60, 1)}


def error(status, code, **headers):
    message = f"{code} for client {CALLER}, request {uuid.uuid4()}"
    return Response({"error": {"code": code, "message": message}}, status, headers)


THROTTLED, DENIED = error(429, "Throttled"), error(403, "AuthorizationFailed")


def pool(name, version, **fields):
    return {
        "name": name,
        "eTag": str(uuid.uuid4()),
        "count": 3,
        "vmSize": "Standard_D4s_v5",
        "osDiskSizeGB": 128,
        "osDiskType": "Managed",
        "kubeletDiskType": "OS",
        "maxPods": 110,
        "type": "VirtualMachineScaleSets",
        "availabilityZones": ["1", "2", "3"],
        "enableAutoScaling": False,
        "scaleDownMode": "Delete",
        "provisioningState": "Succeeded",
        "powerState": {"code": "Running"},
        "orchestratorVersion": version.rpartition(".")[0],
        "currentOrchestratorVersion": version,
        "enableNodePublicIP": False,
        "mode": "User",
        "osType": "Linux",
        "osSKU": "Ubuntu",
        "nodeImageVersion": "AKSUbuntu-2204gen2containerd-202610.05.0",
        "upgradeSettings": {"maxSurge": "10%", "maxUnavailable": "0"},
        "enableFIPS": False,
        "securityProfile": {"enableVTPM": False, "enableSecureBoot": False},
    } | fields


def _properties(name, group, version):
    """As a careful team would have it: Entra ID only, from the office only."""
    outbound = {"id": f"{SHARED}/Microsoft.Network/publicIPAddresses/{uuid.uuid4()}"}
    return {
        "provisioningState": "Succeeded",
        "powerState": {"code": "Running"},
        "kubernetesVersion": version.rpartition(".")[0],
        "currentKubernetesVersion": version,
        "dnsPrefix": name,
        "azurePortalFQDN": f"{name}.portal.aks.example",
        "agentPoolProfiles": [
            pool("system", version, mode="System", nodeTaints=["CriticalAddonsOnly=true:NoSchedule"]),
            pool("work", version, enableAutoScaling=True, minCount=1, maxCount=9, nodeLabels={"team": "shop"})
            | {"kubeletConfig": {"podMaxPids": 4096, "cpuCfsQuota": True, "failSwapOn": False}},
        ],
        "servicePrincipalProfile": {"clientId": "msi"},
        "addonProfiles": {
            "azurepolicy": {"enabled": True, "config": {"version": "v2"}, "identity": {"clientId": str(uuid.uuid4())}},
            "omsAgent": {"enabled": True, "config": {"logAnalyticsWorkspaceResourceID": WORKSPACE}},
            "azureKeyvaultSecretsProvider": {"enabled": False, "config": None},
        },
        "nodeResourceGroup": f"MC_{group}_{name}_westeurope",
        "enableRBAC": True,
        "supportPlan": "KubernetesOfficial",
        "networkProfile": {
            "networkPlugin": "azure",
            "networkPluginMode": "overlay",
            "networkPolicy": "calico",
            "networkDataplane": "azure",
            "loadBalancerSku": "standard",
            "loadBalancerProfile": {"effectiveOutboundIPs": [outbound], "backendPoolType": "nodeIPConfiguration"},
            "outboundType": "loadBalancer",
            "serviceCidrs": ["10.0.0.0/16"],
            "ipFamilies": ["IPv4"],
        },
        "aadProfile": {"managed": True, "enableAzureRBAC": True, "adminGroupObjectIDs": [ADMINS]},
        "apiServerAccessProfile": {"authorizedIPRanges": ["203.0.113.0/24", "198.51.100.7/32"]},
        "autoScalerProfile": {"expander": "least-waste", "scan-interval": "10s", "skip-nodes-with-system-pods": "true"},
        "autoUpgradeProfile": {"upgradeChannel": "patch", "nodeOSUpgradeChannel": "NodeImage"},
        "maxAgentPools": 100,
        "disableLocalAccounts": True,
        "securityProfile": {},
        "storageProfile": {
            name: {"enabled": True} for name in ("diskCSIDriver", "fileCSIDriver", "snapshotController")
        },
        "oidcIssuerProfile": {"enabled": False},
        "workloadAutoScalerProfile": {},
    }


def diagnostic(*enabled, **destination):
    """A setting's properties. Azure lists the categories that are off too, unless it has groups."""
    key, names = (
        ("category", CATEGORIES) if set(enabled) <= set(CATEGORIES) else ("categoryGroup", ("audit", "allLogs"))
    )
    blank = {"category": None, "categoryGroup": None, "retentionPolicy": {"enabled": False, "days": 0}}
    nowhere = dict.fromkeys(("workspaceId", "storageAccountId", "eventHubName", "logAnalyticsDestinationType"))
    return (nowhere | (destination or {"workspaceId": WORKSPACE})) | {
        "logs": [copy.deepcopy(blank) | {key: name, "enabled": name in enabled} for name in names],
        "metrics": [{"category": "AllMetrics", "enabled": False}],
    }


class Cluster:
    """Tests edit `properties`, `sku` and the children, which are properties by name."""

    def __init__(self, name, subscription, group, version, log):
        self.name, self.subscription, self.group, self._log = name, subscription, group, log
        self.id = f"/subscriptions/{subscription}/resourcegroups/{group}/providers/{MC}/{name}"
        self.properties, self.sku = _properties(name, group, version), {"name": "Base", "tier": "Standard"}
        self.identity, self.tags = {"type": "SystemAssigned", "principalId": str(uuid.uuid4())}, {"env": "production"}
        window = {"schedule": {"weekly": {"intervalWeeks": 1, "dayOfWeek": "Sunday"}}, "durationHours": 4}
        window |= {"utcOffset": "+01:00", "startDate": "2026-01-04", "startTime": "02:00"}
        self.maintenance = {AUTO_UPGRADE: {"maintenanceWindow": window}}
        vault = f"{SHARED}/Microsoft.DataProtection/backupVaults/Vault"
        roles = ["Microsoft.DataProtection/backupVaults/backup-operator"]
        self.trusted_access = {"backup": {"provisioningState": "Succeeded", "sourceResourceId": vault, "roles": roles}}
        self.identity_bindings, self.diagnostics = {}, {"audit": diagnostic("kube-audit", "guard")}
        self.recreate()

    def recreate(self):
        self.properties["resourceUID"] = uuid.uuid4().hex[:24]
        self.properties["fqdn"] = f"{self.name}-{uuid.uuid4().hex[:8]}.aks.example"

    def pool(self, name):
        return next(each for each in self.properties["agentPoolProfiles"] if each["name"] == name)

    def body(self):
        top = {"id": self.id, "name": self.name, "type": "Microsoft.ContainerService/ManagedClusters"}
        top |= {"location": "westeurope", "kind": self.sku["name"], "eTag": str(uuid.uuid4()), "tags": self.tags}
        return top | {"sku": self.sku, "identity": self.identity, "properties": self.properties}

    def update(self, **properties):
        self.properties |= properties
        self.log()

    def upgrade(self, version):
        minor = version.rpartition(".")[0]
        self.update(kubernetesVersion=minor, currentKubernetesVersion=version)
        for each in self.properties["agentPoolProfiles"]:
            each |= {"orchestratorVersion": minor, "currentOrchestratorVersion": version}

    def log(self, child="", verb="write", statuses=("Started", "Accepted", "Succeeded"), ago=0, correlation=None):
        """Puts an operation in the activity log. `child` is like `agentPools/work` or `diagnosticSettings/audit`."""
        kind, correlation = child.partition("/")[0], correlation or str(uuid.uuid4())
        monitor = kind == "diagnosticSettings"
        resource = f"{self.id}/{'providers/microsoft.insights/' if monitor else ''}{child}".rstrip("/")
        operation = "/".join(filter(None, ("microsoft.insights" if monitor else MC, kind, verb)))
        for status in statuses:
            self._log.append(
                {
                    "caller": CALLER,
                    "claims": {"ipaddr": "192.0.2.55"},
                    "correlationId": correlation,
                    "eventTimestamp": f"{datetime.now(UTC) - timedelta(seconds=ago):%Y-%m-%dT%H:%M:%S.%f}0Z",
                    "operationName": {"value": operation, "localizedValue": operation},
                    "resourceGroupName": self.group,
                    "resourceId": resource.upper() if status == "Succeeded" else resource,
                    "status": {"value": status, "localizedValue": status},
                }
            )
        return correlation


class Aks(CloudServer):
    def __init__(self, latency=0):
        super().__init__(latency)
        self.clusters, self.activity = {}, defaultdict(list)
        self.page_size, self.token = 100, TOKEN
        self.permissions = set()  # that the requests so far have needed

    def add(self, name, account=SUBSCRIPTION, group="Platform", version="1.33.5"):
        self.clusters[name] = Cluster(name, account, group, version, self.activity[account])
        return self.clusters[name]

    def block(self, name, folder):
        cluster = self.clusters[name]
        (folder / "azure-token").write_text(TOKEN + "\n")
        place = {"subscription": cluster.subscription, "resource_group": cluster.group, "name": name}
        return {"aks": place | {"endpoint": self.url, "token_file": str(folder / "azure-token")}}

    def answer(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return error(401, "InvalidAuthenticationToken")
        if "api-version" not in request.query:
            return error(400, "MissingApiVersionParameter")
        routes = {
            f"/subscriptions/([^/]+)/providers/{MC}": self._list,
            "/subscriptions/([^/]+)/providers/Microsoft.Insights/eventtypes/management/values": self._events,
            f"{_GROUP}/providers/{MC}/([^/]+)(?:/({'|'.join(_CHILDREN)}))?": self._cluster,
        }
        for pattern, route in routes.items():
            if request.method == "GET" and (match := re.fullmatch(pattern, unquote(request.path), re.IGNORECASE)):
                if match[1] not in self.activity:
                    return error(404, "SubscriptionNotFound")
                return self._spend("all", match[1]) or route(request, *match.groups())
        return BARE_404

    def _spend(self, limit, *scope):
        allowed = self.takes_token((limit, *scope), *_LIMITS[limit])
        return None if allowed else error(429, "Throttled", **{"Retry-After": "1"})

    def _list(self, request, subscription):
        self.permissions.add(f"{MC}/read")
        listed = [each.body() for each in self.clusters.values() if each.subscription == subscription]
        return self._spend("list", subscription) or self._page(request, listed)

    def _cluster(self, request, subscription, group, name, child):
        wanted = f"/subscriptions/{subscription}/resourcegroups/{group}/providers/{MC}/{name}".lower()
        cluster = next((each for each in self.clusters.values() if each.id.lower() == wanted), None)
        if cluster is None:
            return error(404, "ResourceNotFound")
        if child is None:
            self.permissions.add(f"{MC}/read")
            return self._spend("get", wanted) or Response(cluster.body())
        children = getattr(cluster, _CHILDREN[child]).items()
        listed = [{"id": f"{cluster.id}/{child}/{key}", "name": key, "properties": value} for key, value in children]
        if child == _DIAGNOSTICS:
            self.permissions.add("Microsoft.Insights/diagnosticSettings/read")
            return Response({"value": [each | {"type": None, "location": None, "tags": None} for each in listed]})
        self.permissions.add(f"{MC}/{child}/read")
        return self._spend("other", subscription) or self._page(request, listed)

    def _events(self, request, subscription):
        self.permissions.add("Microsoft.Insights/eventtypes/values/read")
        asked = request.query.get("$filter", "")
        if not (match := re.fullmatch("eventTimestamp ge '([^']+)' and resourceGroupName eq '([^']+)'", asked)):
            return error(400, "BadRequest")
        fields = request.query.get("$select")
        events = [
            {key: value for key, value in event.items() if not fields or key in fields.split(",")}
            for event in reversed(self.activity[subscription])
            if event["resourceGroupName"].lower() == match[2].lower()
            and datetime.fromisoformat(event["eventTimestamp"]) >= datetime.fromisoformat(match[1])
        ]
        return self._page(request, events)

    def _page(self, request, items):
        start = int(request.query.get("$skipToken", 0))
        end = start + self.page_size
        link = f"{self.url}{request.path}?{urlencode(request.query | {'$skipToken': end}, safe='$', quote_via=quote)}"
        return Response({"value": items[start:end]} | ({"nextLink": link} if items[end:] else {}))
