"""The attributes of google_container_cluster."""

from collectors.terraform.clouds import gke_values as values
from collectors.terraform.clouds.gke_values import in_block, read_only_port
from collectors.terraform.clouds.rows import Row, filled

_IP = "controlPlaneEndpointsConfig.ipEndpointsConfig"
_DNS = "controlPlaneEndpointsConfig.dnsEndpointConfig"
_ALLOWED = f"{_IP}.authorizedNetworksConfig"
_WINDOW = "maintenancePolicy.window"
NETWORKS = "master_authorized_networks_config"
_DNS_BLOCK = "control_plane_endpoints_config.0.dns_endpoint_config.0"
_RECURRING = "maintenance_policy.0.recurring_window.0"

# Attributes that are required in their block, or computed: leaving one out is no opinion.
_PLAIN = {
    f"{_IP}.enabled": "control_plane_endpoints_config.0.ip_endpoints_config.0.enabled",
    f"{_IP}.globalAccess": "private_cluster_config.0.master_global_access_config.0.enabled",
    f"{_ALLOWED}.gcpPublicCidrsAccessEnabled": f"{NETWORKS}.0.gcp_public_cidrs_access_enabled",
    f"{_ALLOWED}.privateEndpointEnforcementEnabled": f"{NETWORKS}.0.private_endpoint_enforcement_enabled",
    "anonymousAuthenticationConfig.mode": "anonymous_authentication_config.0.mode",
    "masterAuth.clientCertificate": "master_auth.0.client_certificate_config.0.issue_client_certificate",
    "authenticatorGroupsConfig.securityGroup": "authenticator_groups_config.0.security_group",
    "identityServiceConfig.enabled": "identity_service_config.0.enabled",
    "workloadIdentityConfig.workloadPool": "workload_identity_config.0.workload_pool",
    "databaseEncryption.state": "database_encryption.0.state",
    "databaseEncryption.keyName": "database_encryption.0.key_name",
    "secretManagerConfig.enabled": "secret_manager_config.0.enabled",
    "confidentialNodes.enabled": "confidential_nodes.0.enabled",
    "enableK8sBetaApis.enabledApis": "enable_k8s_beta_apis.0.enabled_apis",
    "networkConfig.datapathProvider": "datapath_provider",
    "networkConfig.serviceExternalIpsConfig.enabled": "service_external_ips_config.0.enabled",
    "networkConfig.enableIntraNodeVisibility": "enable_intranode_visibility",
    "networkConfig.defaultSnatStatus.disabled": "default_snat_status.0.disabled",
    "loggingConfig.componentConfig.enableComponents": "logging_config.0.enable_components",
    "monitoringConfig.managedPrometheusConfig.enabled": "monitoring_config.0.managed_prometheus.0.enabled",
    "securityPostureConfig.mode": "security_posture_config.0.mode",
    "securityPostureConfig.vulnerabilityMode": "security_posture_config.0.vulnerability_mode",
    "notificationConfig.pubsub.enabled": "notification_config.0.pubsub.0.enabled",
    "releaseChannel.channel": "release_channel.0.channel",
    "autoscaling.enableNodeAutoprovisioning": "cluster_autoscaling.0.enabled",
    "autoscaling.autoscalingProfile": "cluster_autoscaling.0.autoscaling_profile",
    "verticalPodAutoscaling.enabled": "vertical_pod_autoscaling.0.enabled",
}
_ADDONS = {
    "httpLoadBalancing.disabled": "http_load_balancing.0.disabled",
    "horizontalPodAutoscaling.disabled": "horizontal_pod_autoscaling.0.disabled",
    "networkPolicyConfig.disabled": "network_policy_config.0.disabled",
    "cloudRunConfig.disabled": "cloudrun_config.0.disabled",
    "gcePersistentDiskCsiDriverConfig.enabled": "gce_persistent_disk_csi_driver_config.0.enabled",
    "gcpFilestoreCsiDriverConfig.enabled": "gcp_filestore_csi_driver_config.0.enabled",
    "gcsFuseCsiDriverConfig.enabled": "gcs_fuse_csi_driver_config.0.enabled",
    "gkeBackupAgentConfig.enabled": "gke_backup_agent_config.0.enabled",
    "configConnectorConfig.enabled": "config_connector_config.0.enabled",
    "dnsCacheConfig.enabled": "dns_cache_config.0.enabled",
}
# Switches that are off when their block is written without them.
_OFF_IN_BLOCK = {
    f"{_DNS}.allowExternalTraffic": f"{_DNS_BLOCK}.allow_external_traffic",
    f"{_DNS}.enableK8sTokensViaDns": f"{_DNS_BLOCK}.enable_k8s_tokens_via_dns",
    f"{_DNS}.enableK8sCertsViaDns": f"{_DNS_BLOCK}.enable_k8s_certs_via_dns",
    "networkConfig.defaultEnablePrivateNodes": "private_cluster_config.0.enable_private_nodes",
    "rbacBindingConfig.enableInsecureBindingSystemUnauthenticated": (
        "rbac_binding_config.0.enable_insecure_binding_system_unauthenticated"
    ),
    "rbacBindingConfig.enableInsecureBindingSystemAuthenticated": (
        "rbac_binding_config.0.enable_insecure_binding_system_authenticated"
    ),
}

ROWS = (
    *(Row(setting, attribute) for setting, attribute in _PLAIN.items()),
    *(Row(f"addonsConfig.{setting}", f"addons_config.0.{attribute}") for setting, attribute in _ADDONS.items()),
    *(in_block(setting, attribute, False) for setting, attribute in _OFF_IN_BLOCK.items()),
    Row("currentMasterVersion", "min_master_version", read=values.version, match="floor"),
    Row(f"{_ALLOWED}.enabled", NETWORKS, presence=True),
    in_block(
        f"{_ALLOWED}.cidrBlocks",
        f"{NETWORKS}.0.cidr_blocks",
        [],
        read=lambda blocks: [block.get("cidr_block") for block in blocks],
        write=lambda ranges: [{"cidr_block": each} for each in ranges or ()],
    ),
    in_block(
        f"{_IP}.enablePublicEndpoint",
        "private_cluster_config.0.enable_private_endpoint",
        False,
        read=values.negated,
        write=values.negated,
    ),
    Row("legacyAbac.enabled", "enable_legacy_abac", omitted=False),
    Row("shieldedNodes.enabled", "enable_shielded_nodes", omitted=True),
    Row("enableKubernetesAlpha", "enable_kubernetes_alpha", omitted=False),
    Row("autopilot.enabled", "enable_autopilot", omitted=False),
    Row("autopilot.workloadPolicyConfig.allowNetAdmin", "allow_net_admin", omitted=False),
    Row("networkPolicy.enabled", "network_policy.0.enabled", omitted=False),
    Row("networkConfig.inTransitEncryptionConfig", "in_transit_encryption_config", omitted=None),
    Row(
        "binaryAuthorization.evaluationMode",
        "binary_authorization.0.evaluation_mode",
        older=("binary_authorization.0.enabled", "enable_binary_authorization"),
        read=values.binary_authorization,
    ),
    read_only_port(
        "nodePoolDefaults.nodeConfigDefaults.nodeKubeletConfig.insecureKubeletReadonlyPortEnabled",
        "node_pool_defaults.0.node_config_defaults",
    ),
    read_only_port(
        "nodePoolAutoConfig.nodeKubeletConfig.insecureKubeletReadonlyPortEnabled",
        "node_pool_auto_config.0.node_kubelet_config",
    ),
    Row("network", "network", read=values.last_name),
    Row("subnetwork", "subnetwork", read=values.last_name),
    Row("defaultMaxPodsConstraint.maxPodsPerNode", "default_max_pods_per_node", read=filled),
    Row("monitoringConfig.componentConfig.enableComponents", "monitoring_config.0.enable_components", match="subset"),
    Row("resourceLabels", "resource_labels", read=values.own_labels, match="subset"),
    Row(
        f"{_WINDOW}.dailyMaintenanceWindow.startTime",
        "maintenance_policy.0.daily_maintenance_window.0.start_time",
        omitted=None,
        read=lambda time: time and str(time).zfill(len("03:00")),
    ),
    Row(f"{_WINDOW}.recurringWindow.recurrence", f"{_RECURRING}.recurrence", omitted=None),
    Row(f"{_WINDOW}.recurringWindow.window.startTime", f"{_RECURRING}.start_time", read=values.instant),
    Row(f"{_WINDOW}.recurringWindow.window.endTime", f"{_RECURRING}.end_time", read=values.instant),
    Row(
        f"{_WINDOW}.maintenanceExclusions",
        "maintenance_policy.0.maintenance_exclusion",
        omitted=[],
        read=values.exclusions,
        write=values.unwritable,
    ),
)
