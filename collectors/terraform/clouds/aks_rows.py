"""The attributes of azurerm_kubernetes_cluster, and the kinds of row that azurerm's ways of storing values call for."""

from dataclasses import replace
from operator import not_

from collectors.terraform.clouds.rows import NO_OPINION, Mapped, Row, is_true
from schemas.records import Json

CLUSTER_TYPE = "azurerm_kubernetes_cluster"


def computed(setting: str, attribute: str, *older: str) -> Row:
    """No opinion when it is left out, for which a state holds an empty text or 0."""
    return Row(setting, attribute, older, read=lambda value: NO_OPINION if value in ("", 0) else value)


def defaulting(setting: str, attribute: str, default: Json, *older: str) -> Row:
    """Leaving it out asks for the default, for which a state holds an empty text or 0."""
    return Row(setting, attribute, older, omitted=default, read=lambda value: value or default)


def textual(row: Row) -> Row:
    """For a number that Azure holds as text."""
    return replace(row, read=lambda value: read if (read := row.read(value)) is NO_OPINION else str(read))


def _switch(setting: str, attribute: str) -> Row:
    return Row(setting, attribute, omitted=False)


def _block(setting: str, attribute: str) -> Row:
    return Row(setting, attribute, omitted=False, presence=True)


def _in_block(setting: str, attribute: str, omitted: Json) -> Row:
    """Without its block, the provider keeps what is there or has nothing to say."""
    return Row(
        setting,
        attribute,
        omitted=omitted,
        without_block=NO_OPINION,
        read=lambda value: NO_OPINION if value == "" else value,
    )


def _scaler(key: str, attribute: str, omitted: Json = NO_OPINION) -> Row:
    return _in_block(f"autoScalerProfile.{key}", f"auto_scaler_profile.0.{attribute}", omitted)


_ENTRA, _ACCESS = "azure_active_directory_role_based_access_control", "api_server_access_profile.0"
_KMS, _VAULT = "securityProfile.azureKeyVaultKms", "addonProfiles.azurekeyvaultsecretsprovider"
_RANGES = "apiServerAccessProfile.authorizedIPRanges"
_VNET = "apiServerAccessProfile.enableVnetIntegration"
_ROWS = (
    computed("kubernetesVersion", "kubernetes_version"),
    _switch("disableLocalAccounts", "local_account_disabled"),
    Row("enableRBAC", "role_based_access_control_enabled", omitted=True),
    _block("aadProfile.managed", _ENTRA),
    _in_block("aadProfile.enableAzureRBAC", f"{_ENTRA}.0.azure_rbac_enabled", False),
    _in_block("aadProfile.adminGroupObjectIDs", f"{_ENTRA}.0.admin_group_object_ids", []),
    computed("aadProfile.tenantID", f"{_ENTRA}.0.tenant_id"),
    computed("identity.type", "identity.0.type"),
    Row("oidcIssuerProfile.enabled", "oidc_issuer_enabled"),
    _switch("securityProfile.workloadIdentity.enabled", "workload_identity_enabled"),
    Row(_RANGES, f"{_ACCESS}.authorized_ip_ranges", ("api_server_authorized_ip_ranges",)),
    _switch("apiServerAccessProfile.enablePrivateCluster", "private_cluster_enabled"),
    _switch("apiServerAccessProfile.enablePrivateClusterPublicFQDN", "private_cluster_public_fqdn_enabled"),
    Row(
        "apiServerAccessProfile.disableRunCommand",
        "run_command_enabled",
        omitted=True,
        read=lambda value: not is_true(value),
        write=not_,
    ),
    Row(_VNET, f"{_ACCESS}.virtual_network_integration_enabled", (f"{_ACCESS}.vnet_integration_enabled",)),
    _block(f"{_KMS}.enabled", "key_management_service"),
    computed(f"{_KMS}.keyId", "key_management_service.0.key_vault_key_id"),
    _in_block(f"{_KMS}.keyVaultNetworkAccess", "key_management_service.0.key_vault_network_access", "Public"),
    defaulting("diskEncryptionSetID", "disk_encryption_set_id", None),
    _block("securityProfile.defender.securityMonitoring.enabled", "microsoft_defender"),
    computed(
        "securityProfile.defender.logAnalyticsWorkspaceResourceId", "microsoft_defender.0.log_analytics_workspace_id"
    ),
    _switch("securityProfile.imageCleaner.enabled", "image_cleaner_enabled"),
    computed("securityProfile.imageCleaner.intervalHours", "image_cleaner_interval_hours"),
    _block("azureMonitorProfile.metrics.enabled", "monitor_metrics"),
    _switch("metricsProfile.costAnalysis.enabled", "cost_analysis_enabled"),
    _switch("addonProfiles.azurepolicy.enabled", "azure_policy_enabled"),
    _block("addonProfiles.omsagent.enabled", "oms_agent"),
    computed("addonProfiles.omsagent.config.logAnalyticsWorkspaceResourceID", "oms_agent.0.log_analytics_workspace_id"),
    _block(f"{_VAULT}.enabled", "key_vault_secrets_provider"),
    _in_block(f"{_VAULT}.config.enableSecretRotation", "key_vault_secrets_provider.0.secret_rotation_enabled", False),
    _in_block(f"{_VAULT}.config.rotationPollInterval", "key_vault_secrets_provider.0.secret_rotation_interval", "2m"),
    _switch("addonProfiles.httpapplicationrouting.enabled", "http_application_routing_enabled"),
    _block("addonProfiles.ingressapplicationgateway.enabled", "ingress_application_gateway"),
    _switch("addonProfiles.openservicemesh.enabled", "open_service_mesh_enabled"),
    _block("ingressProfile.webAppRouting.enabled", "web_app_routing"),
    _switch("workloadAutoScalerProfile.keda.enabled", "workload_autoscaler_profile.0.keda_enabled"),
    _switch(
        "workloadAutoScalerProfile.verticalPodAutoscaler.enabled",
        "workload_autoscaler_profile.0.vertical_pod_autoscaler_enabled",
    ),
    _in_block("storageProfile.blobCSIDriver.enabled", "storage_profile.0.blob_driver_enabled", False),
    _in_block("storageProfile.diskCSIDriver.enabled", "storage_profile.0.disk_driver_enabled", True),
    _in_block("storageProfile.fileCSIDriver.enabled", "storage_profile.0.file_driver_enabled", True),
    _in_block("storageProfile.snapshotController.enabled", "storage_profile.0.snapshot_controller_enabled", True),
    Row("networkProfile.networkPolicy", "network_profile.0.network_policy", read=lambda value: value or "none"),
    _in_block("networkProfile.outboundType", "network_profile.0.outbound_type", "loadBalancer"),
    computed("networkProfile.networkPlugin", "network_profile.0.network_plugin"),
    computed(
        "networkProfile.networkDataplane", "network_profile.0.network_data_plane", "network_profile.0.ebpf_data_plane"
    ),
    replace(
        defaulting("autoUpgradeProfile.upgradeChannel", "automatic_upgrade_channel", "none"),
        older=("automatic_channel_upgrade",),
        write=lambda value: None if str(value).lower() == "none" else value,
    ),
    computed("autoUpgradeProfile.nodeOSUpgradeChannel", "node_os_upgrade_channel", "node_os_channel_upgrade"),
    defaulting("sku.tier", "sku_tier", "Free"),
    defaulting("supportPlan", "support_plan", "KubernetesOfficial"),
    _scaler("balance-similar-node-groups", "balance_similar_node_groups", False),
    _scaler("daemonset-eviction-for-empty-nodes", "daemonset_eviction_for_empty_nodes_enabled"),
    _scaler("daemonset-eviction-for-occupied-nodes", "daemonset_eviction_for_occupied_nodes_enabled"),
    _scaler("ignore-daemonsets-utilization", "ignore_daemonsets_utilization_enabled"),
    _scaler("expander", "expander"),
    _scaler("max-empty-bulk-delete", "empty_bulk_delete_max"),
    _scaler("max-graceful-termination-sec", "max_graceful_termination_sec"),
    _scaler("max-node-provision-time", "max_node_provisioning_time", "15m"),
    _scaler("max-total-unready-percentage", "max_unready_percentage", 45),
    _scaler("new-pod-scale-up-delay", "new_pod_scale_up_delay"),
    _scaler("ok-total-unready-count", "max_unready_nodes", 3),
    _scaler("scan-interval", "scan_interval"),
    _scaler("scale-down-delay-after-add", "scale_down_delay_after_add"),
    _scaler("scale-down-delay-after-delete", "scale_down_delay_after_delete"),
    _scaler("scale-down-delay-after-failure", "scale_down_delay_after_failure"),
    _scaler("scale-down-unneeded-time", "scale_down_unneeded"),
    _scaler("scale-down-unready-time", "scale_down_unready"),
    textual(_scaler("scale-down-utilization-threshold", "scale_down_utilization_threshold")),
    _scaler("skip-nodes-with-local-storage", "skip_nodes_with_local_storage"),
    _scaler("skip-nodes-with-system-pods", "skip_nodes_with_system_pods", True),
)
CLUSTER = Mapped(CLUSTER_TYPE, "cluster", _ROWS)

# What leaving a setting out asks for in azurerm 3, 4 and 5, where they differ. With no known version it is no opinion.
OMITTED_BY_MAJOR: dict[str, tuple[Json, Json, Json]] = {
    _RANGES: (NO_OPINION, [], []),
    _VNET: (NO_OPINION, NO_OPINION, False),
    "oidcIssuerProfile.enabled": (False, NO_OPINION, True),
    "autoUpgradeProfile.nodeOSUpgradeChannel": (NO_OPINION, "NodeImage", "NodeImage"),
    "autoScalerProfile.expander": (NO_OPINION, "random", "random"),
    "autoScalerProfile.skip-nodes-with-local-storage": (True, False, False),
}
