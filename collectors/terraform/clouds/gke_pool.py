"""The attributes of google_container_node_pool, which a cluster's `node_pool` blocks have too."""

from collectors.terraform.clouds import gke_values as values
from collectors.terraform.clouds.gke_values import in_block, read_only_port
from collectors.terraform.clouds.rows import NO_OPINION, Row, filled, strings
from collectors.terraform.resource import Resource
from schemas.records import Json

_NODE = "node_config.0"
_KUBELET = f"{_NODE}.kubelet_config"
_SHIELDED = f"{_NODE}.shielded_instance_config.0"
_LEGACY = "disable-legacy-endpoints"
CFS_QUOTA = "config.kubeletConfig.cpuCfsQuota"

_COMPUTED = {
    "locations": "node_locations",
    "maxPodsConstraint.maxPodsPerNode": "max_pods_per_node",
    "upgradeSettings.strategy": "upgrade_settings.0.strategy",
    "config.machineType": f"{_NODE}.machine_type",
    "config.imageType": f"{_NODE}.image_type",
    "config.diskSizeGb": f"{_NODE}.disk_size_gb",
    "config.diskType": f"{_NODE}.disk_type",
    "config.serviceAccount": f"{_NODE}.service_account",
    "config.workloadMetadataConfig.mode": f"{_NODE}.workload_metadata_config.0.mode",
    "config.kubeletConfig.maxParallelImagePulls": f"{_KUBELET}.0.max_parallel_image_pulls",
}
_LIMITS = {
    "minNodeCount": "min_node_count",
    "maxNodeCount": "max_node_count",
    "totalMinNodeCount": "total_min_node_count",
    "totalMaxNodeCount": "total_max_node_count",
}
_KUBELET_VALUES = {
    "podPidsLimit": "pod_pids_limit",
    "allowedUnsafeSysctls": "allowed_unsafe_sysctls",
    "cpuManagerPolicy": "cpu_manager_policy",
    "cpuCfsQuotaPeriod": "cpu_cfs_quota_period",
    "imageGcLowThresholdPercent": "image_gc_low_threshold_percent",
    "imageGcHighThresholdPercent": "image_gc_high_threshold_percent",
    "imageMinimumGcAge": "image_minimum_gc_age",
    "imageMaximumGcAge": "image_maximum_gc_age",
    "containerLogMaxSize": "container_log_max_size",
    "containerLogMaxFiles": "container_log_max_files",
}


def _managed(resource: Resource) -> Json:
    """Version 5 changed the default. States and plans always spell the value out."""
    return NO_OPINION if resource.provider_major is None else resource.provider_major >= 5


def _legacy_endpoints(metadata: Json) -> Json:
    """The other keys can hold secrets."""
    return strings(metadata).get(_LEGACY, NO_OPINION)


ROWS = (
    *(Row(setting, attribute, read=filled) for setting, attribute in _COMPUTED.items()),
    *(in_block(f"autoscaling.{key}", f"autoscaling.0.{name}", read=values.nonzero) for key, name in _LIMITS.items()),
    *(
        in_block(f"config.kubeletConfig.{key}", f"{_KUBELET}.0.{name}", read=values.nonzero)
        for key, name in _KUBELET_VALUES.items()
    ),
    Row("version", "version", read=values.version, match="floor"),
    Row("autoscaling.enabled", "autoscaling", omitted=False, presence=True),
    in_block("management.autoUpgrade", "management.0.auto_upgrade", _managed),
    in_block("management.autoRepair", "management.0.auto_repair", _managed),
    Row("upgradeSettings.maxSurge", "upgrade_settings.0.max_surge", read=values.nonzero),
    Row("upgradeSettings.maxUnavailable", "upgrade_settings.0.max_unavailable", read=values.nonzero),
    Row("networkConfig.enablePrivateNodes", "network_config.0.enable_private_nodes"),
    in_block("config.spot", f"{_NODE}.spot", False),
    in_block("config.preemptible", f"{_NODE}.preemptible", False),
    in_block("config.tags", f"{_NODE}.tags"),
    in_block("config.bootDiskKmsKey", f"{_NODE}.boot_disk_kms_key"),
    in_block("config.shieldedInstanceConfig.enableSecureBoot", f"{_SHIELDED}.enable_secure_boot", False),
    in_block(
        "config.shieldedInstanceConfig.enableIntegrityMonitoring", f"{_SHIELDED}.enable_integrity_monitoring", True
    ),
    in_block(
        "config.linuxNodeConfig.sysctls",
        f"{_NODE}.linux_node_config.0.sysctls",
        read=strings,
    ),
    Row(
        "config.sandboxConfig.type",
        f"{_NODE}.sandbox_config.0.type",
        older=(f"{_NODE}.sandbox_config.0.sandbox_type",),  # google-beta's
        read=filled,
    ),
    Row("config.labels", f"{_NODE}.labels", read=values.own_labels, match="subset"),
    Row("config.resourceLabels", f"{_NODE}.resource_labels", read=values.own_labels, match="subset"),
    Row(
        "config.taints",
        f"{_NODE}.taint",
        read=values.taints,
        write=lambda taints: [{"value": ""} | taint for taint in taints or ()],
        match="subset",
    ),
    Row(  # the provider expands short names, and GKE adds scopes for logs and metrics
        "config.oauthScopes",
        f"{_NODE}.oauth_scopes",
        read=lambda scopes: [scope for scope in scopes if "://" in scope],
        match="subset",
    ),
    Row(f"config.metadata.{_LEGACY}", f"{_NODE}.metadata", read=_legacy_endpoints, write=values.unwritable),
    read_only_port("config.kubeletConfig.insecureKubeletReadonlyPortEnabled", _KUBELET),
    Row(CFS_QUOTA, f"{_KUBELET}.0.cpu_cfs_quota"),
)
