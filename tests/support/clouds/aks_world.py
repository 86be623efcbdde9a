"""Fixtures for the tests of AKS, and the Terraform state that goes with the stand-in's cluster."""

import copy

import pytest

from tests.support.clouds.aks import ADMINS, SHARED, WORKSPACE
from tests.support.clouds.logs import LoggedAks
from tests.support.clouds.world import Managed

CLUSTER, POOL = "azurerm_kubernetes_cluster.main", "azurerm_kubernetes_cluster_node_pool.work"
AUDIT = "azurerm_monitor_diagnostic_setting.audit"
BACKUP = "azurerm_kubernetes_cluster_trusted_access_role_binding.backup"


@pytest.fixture
def azure():
    with LoggedAks() as server:
        yield server


@pytest.fixture
def corp(azure):
    return azure.add("corp")


@pytest.fixture
def world(azure, corp, tmp_path):
    return Managed(tmp_path, **azure.block("corp", tmp_path))


def stored(world):
    return b"".join(path.read_bytes() for path in world.folder.glob("history.db*") if path.is_file())


_POOL = {
    "orchestrator_version": "1.33",
    "vm_size": "Standard_D4s_v5",
    "auto_scaling_enabled": False,
    "node_count": 3,
    "min_count": 0,
    "max_count": 0,
    "scale_down_mode": "Delete",
    "max_pods": 110,
    "zones": ["3", "1", "2"],
    "vnet_subnet_id": "",
    "os_sku": "Ubuntu",
    "os_disk_size_gb": 128,
    "os_disk_type": "Managed",
    "node_public_ip_enabled": False,
    "host_encryption_enabled": False,
    "fips_enabled": False,
    "node_labels": {},
    "upgrade_settings": [{"max_surge": "10%", "drain_timeout_in_minutes": 0, "node_soak_duration_in_minutes": 0}],
    "kubelet_config": [],
    "linux_os_config": [],
}
_KUBELET = {
    **dict.fromkeys(("cpu_manager_policy", "topology_manager_policy", "cpu_cfs_quota_period"), ""),
    **dict.fromkeys(("image_gc_high_threshold", "image_gc_low_threshold", "container_log_max_size_mb"), 0),
    "allowed_unsafe_sysctls": [],
    "container_log_max_files": 0,
    "cpu_cfs_quota_enabled": True,
    "pod_max_pid": 4096,
}
WINDOW = {"frequency": "Weekly", "interval": 1, "day_of_week": "Sunday", "day_of_month": 0, "week_index": ""}
WINDOW |= {"duration": 4, "start_time": "02:00", "utc_offset": "+01:00", "not_allowed": []}
_UNSET_BLOCKS = "key_management_service microsoft_defender monitor_metrics key_vault_secrets_provider web_app_routing"
_UNSET_BLOCKS += " ingress_application_gateway workload_autoscaler_profile storage_profile maintenance_window"
_OFF = "oidc_issuer workload_identity private_cluster private_cluster_public_fqdn image_cleaner cost_analysis"
_OFF += " http_application_routing open_service_mesh"


def state_of(cluster):
    """Attributes by address, as azurerm 4 stores them."""
    identifier = cluster.id.replace("resourcegroups", "resourceGroups")
    main = {
        **{name: [] for name in _UNSET_BLOCKS.split()},
        **{f"{name}_enabled": False for name in _OFF.split()},
        "id": identifier,
        "name": cluster.name,
        "resource_group_name": cluster.group,
        "kubernetes_version": "1.33",
        "kube_config_raw": "client-key-data: KUBECONFIG-SECRET",
        "service_principal": [{"client_secret": "PRINCIPAL-SECRET"}],
        "local_account_disabled": True,
        "role_based_access_control_enabled": True,
        "run_command_enabled": True,
        "azure_policy_enabled": True,
        "azure_active_directory_role_based_access_control": [
            {"azure_rbac_enabled": True, "admin_group_object_ids": [ADMINS.upper()], "tenant_id": ""}
        ],
        "identity": [{"type": "SystemAssigned"}],
        "api_server_access_profile": [
            {"authorized_ip_ranges": ["198.51.100.7", "203.0.113.0/24"], "virtual_network_integration_enabled": False}
        ],
        "disk_encryption_set_id": "",
        "oms_agent": [{"log_analytics_workspace_id": WORKSPACE}],
        "network_profile": [
            {"network_plugin": "azure", "network_policy": "calico", "network_data_plane": "azure"}
            | {"outbound_type": "loadBalancer"}
        ],
        "automatic_upgrade_channel": "patch",
        "node_os_upgrade_channel": "NodeImage",
        "sku_tier": "Standard",
        "support_plan": "KubernetesOfficial",
        "auto_scaler_profile": [{"expander": "least-waste", "scan_interval": "10s", "scale_down_unneeded": "600s"}],
        "default_node_pool": [copy.deepcopy(_POOL) | {"name": "system", "only_critical_addons_enabled": True}],
        "maintenance_window_auto_upgrade": [dict(WINDOW)],
        "maintenance_window_node_os": [],
    }
    work = copy.deepcopy(_POOL) | {"name": "work", "kubernetes_cluster_id": identifier, "node_labels": {"team": "shop"}}
    work |= {"auto_scaling_enabled": True, "node_count": 7, "min_count": 1, "max_count": 9, "node_taints": []}
    work |= {"mode": "User", "os_type": "Linux", "priority": "Regular", "kubelet_config": [dict(_KUBELET)]}
    audit = {"name": "audit", "target_resource_id": identifier, "log_analytics_workspace_id": WORKSPACE}
    audit |= {"enabled_log": [{"category": name, "category_group": ""} for name in ("kube-audit", "guard")]}
    audit |= {"storage_account_id": None, "eventhub_authorization_rule_id": "", "eventhub_name": ""}
    audit |= {"partner_solution_id": None, "log_analytics_destination_type": "AzureDiagnostics"}
    backup = {"name": "backup", "kubernetes_cluster_id": identifier}
    backup |= {"source_resource_id": f"{SHARED}/Microsoft.DataProtection/backupVaults/Vault"}
    backup |= {"roles": ["Microsoft.DataProtection/backupVaults/backup-operator"]}
    return {CLUSTER: main, POOL: work, AUDIT: audit, BACKUP: backup}
