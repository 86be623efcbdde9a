"""Every request that may be sent to Azure."""

from typing import NamedTuple

from collectors.clouds.aks.ids import CLUSTERS, cluster_id

_CLUSTER = cluster_id("{subscription}", "{resource_group}", "{name}")


class Limit(NamedTuple):
    """A documented token bucket. Each subscription has its own, or else each cluster."""

    name: str
    burst: int
    per_second: int = 1
    per_cluster: bool = False


ALL_READS = Limit("Resource Manager", 250, 25)
_OTHER = Limit("other AKS calls", 60)


class Operation(NamedTuple):
    reads: str  # for messages
    path: str
    permission: str
    method: str | None = None  # of the SDK's client; it has none for Azure Monitor
    api_version: str | None = None  # where there is no method
    limit: Limit | None = None  # beside ALL_READS
    listing: bool = True


OPERATIONS = {
    "cluster": Operation(
        "the cluster",
        _CLUSTER,
        f"{CLUSTERS}/read",
        "managed_clusters.get",
        limit=Limit("get", 60, per_cluster=True),
        listing=False,
    ),
    "clusters": Operation(
        "the list of clusters",
        f"/subscriptions/{{subscription}}/providers/{CLUSTERS}",
        f"{CLUSTERS}/read",
        "managed_clusters.list",
        limit=Limit("list", 500),
    ),
    "maintenance": Operation(
        "the maintenance windows",
        f"{_CLUSTER}/maintenanceConfigurations",
        f"{CLUSTERS}/maintenanceConfigurations/read",
        "maintenance_configurations.list_by_managed_cluster",
        limit=_OTHER,
    ),
    "trusted-access": Operation(
        "the trusted access bindings",
        f"{_CLUSTER}/trustedAccessRoleBindings",
        f"{CLUSTERS}/trustedAccessRoleBindings/read",
        "trusted_access_role_bindings.list",
        limit=_OTHER,
    ),
    "identity-bindings": Operation(
        "the identity bindings",
        f"{_CLUSTER}/identityBindings",
        f"{CLUSTERS}/identityBindings/read",
        "identity_bindings.list_by_managed_cluster",
        limit=_OTHER,
    ),
    "diagnostics": Operation(
        "the diagnostic settings",
        f"{_CLUSTER}/providers/Microsoft.Insights/diagnosticSettings",
        "Microsoft.Insights/diagnosticSettings/read",
        api_version="2021-05-01-preview",
    ),
    "activity": Operation(
        "the activity log",
        "/subscriptions/{subscription}/providers/Microsoft.Insights/eventtypes/management/values",
        "Microsoft.Insights/eventtypes/values/read",
        api_version="2015-04-01",
    ),
}
