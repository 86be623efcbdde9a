"""An AKS node pool, as a resource of its own or as a cluster's `default_node_pool`."""

from dataclasses import replace

from collectors.terraform.clouds.aks_rows import CLUSTER_TYPE, computed, defaulting, textual
from collectors.terraform.clouds.rows import NO_OPINION, Mapped, Row, is_true, strings
from collectors.terraform.resource import Resource
from schemas.objects.documents import UNKNOWN
from schemas.records import Json

DEFAULT = "default_node_pool.0."
_CRITICAL = "CriticalAddonsOnly=true:NoSchedule"
_SPOT = "kubernetes.azure.com/scalesetpriority=spot:NoSchedule"
_SCALING = Row("enableAutoScaling", "auto_scaling_enabled", ("enable_auto_scaling",), omitted=False)


def _kubelet(setting: str, attribute: str, default: Json) -> Row:
    return defaulting(f"kubeletConfig.{setting}", f"kubelet_config.0.{attribute}", default)


_SHARED = (
    computed("orchestratorVersion", "orchestrator_version"),
    computed("vmSize", "vm_size"),
    _SCALING,
    Row("count", "node_count"),
    Row("minCount", "min_count"),
    Row("maxCount", "max_count"),
    defaulting("scaleDownMode", "scale_down_mode", "Delete"),
    computed("maxPods", "max_pods"),
    Row("availabilityZones", "zones", omitted=[], read=lambda zones: list(map(str, zones))),
    computed("vnetSubnetID", "vnet_subnet_id"),
    computed("osSKU", "os_sku"),
    computed("osDiskSizeGB", "os_disk_size_gb"),
    defaulting("osDiskType", "os_disk_type", "Managed"),
    Row("enableNodePublicIP", "node_public_ip_enabled", ("enable_node_public_ip",), omitted=False),
    Row("enableEncryptionAtHost", "host_encryption_enabled", ("enable_host_encryption",), omitted=False),
    Row("enableFIPS", "fips_enabled", omitted=False),
    Row(
        "nodeLabels",
        "node_labels",
        read=lambda labels: strings(labels) or NO_OPINION,
        match="subset",  # AKS adds its own
    ),
    textual(computed("upgradeSettings.maxSurge", "upgrade_settings.0.max_surge")),
    computed("upgradeSettings.drainTimeoutInMinutes", "upgrade_settings.0.drain_timeout_in_minutes"),
    Row("upgradeSettings.nodeSoakDurationInMinutes", "upgrade_settings.0.node_soak_duration_in_minutes"),
    _kubelet("allowedUnsafeSysctls", "allowed_unsafe_sysctls", []),
    _kubelet("podMaxPids", "pod_max_pid", None),
    _kubelet("cpuManagerPolicy", "cpu_manager_policy", "none"),
    _kubelet("topologyManagerPolicy", "topology_manager_policy", "none"),
    Row("kubeletConfig.cpuCfsQuota", "kubelet_config.0.cpu_cfs_quota_enabled", without_block=True),
    _kubelet("cpuCfsQuotaPeriod", "cpu_cfs_quota_period", "100ms"),
    _kubelet("imageGcHighThreshold", "image_gc_high_threshold", 85),
    _kubelet("imageGcLowThreshold", "image_gc_low_threshold", 80),
    _kubelet("containerLogMaxSizeMB", "container_log_max_size_mb", None),
    computed(
        "kubeletConfig.containerLogMaxFiles",
        "kubelet_config.0.container_log_max_files",
        "kubelet_config.0.container_log_max_line",
    ),
    defaulting("linuxOSConfig.swapFileSizeMB", "linux_os_config.0.swap_file_size_mb", None),
    computed(
        "linuxOSConfig.transparentHugePageEnabled",
        "linux_os_config.0.transparent_huge_page",
        "linux_os_config.0.transparent_huge_page_enabled",
    ),
    defaulting("linuxOSConfig.transparentHugePageDefrag", "linux_os_config.0.transparent_huge_page_defrag", None),
)
POOL = Mapped(
    "azurerm_kubernetes_cluster_node_pool",
    "nodepool",
    (
        *_SHARED,
        defaulting("mode", "mode", "User"),
        defaulting("osType", "os_type", "Linux"),
        defaulting("scaleSetPriority", "priority", "Regular"),
        Row("nodeTaints", "node_taints", omitted=[]),
        textual(computed("upgradeSettings.maxUnavailable", "upgrade_settings.0.max_unavailable")),
    ),
)
DEFAULT_POOL = Mapped(
    CLUSTER_TYPE,
    "nodepool",
    (
        *(
            replace(row, attribute=DEFAULT + row.attribute, older=tuple(DEFAULT + name for name in row.older))
            for row in _SHARED
        ),
        Row(  # the provider knows of no other taint on this pool
            "nodeTaints",
            f"{DEFAULT}only_critical_addons_enabled",
            read=lambda only: [_CRITICAL] if is_true(only) else NO_OPINION,
            write=lambda taints: _CRITICAL in (taints or ()),
            match="subset",
        ),
    ),
)


def fitted(mapped: Mapped, resource: Resource) -> Mapped:
    """Without the counts that mean nothing for this pool, and with the taint that AKS gives to a spot pool."""
    prefix = DEFAULT if mapped is DEFAULT_POOL else ""
    scaling = [resource.get(prefix + name) for name in (_SCALING.attribute, *_SCALING.older)]
    idle = {"count"} if UNKNOWN in scaling or any(map(is_true, scaling)) else {"minCount", "maxCount"}
    rows = {row.setting: row for row in mapped.rows if row.setting not in idle}
    if not prefix and (priority := resource.get("priority")) == UNKNOWN:
        rows["nodeTaints"] = replace(rows["nodeTaints"], match="subset")
    elif not prefix and priority == "Spot":
        rows["nodeTaints"] = replace(rows["nodeTaints"], read=lambda taints: [*taints, _SPOT])
    return replace(mapped, rows=tuple(rows.values()))
