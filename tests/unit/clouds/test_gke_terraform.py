"""GKE against its Terraform: states of several provider versions, plans and code."""

import json

import pytest

from collectors.terraform.clouds import gke as mapping
from tests.support.cli import named, only
from tests.support.clouds.gke import ALLOWED, IP, VERSION, edit, pair, ranges, recorded
from tests.support.clouds.terraform import hcl

__all__ = ["pair"]
CLUSTER, BATCH = "gke/cluster", "gke/nodepool/batch"
PLACE = {"name": "shop", "project": "acme", "location": "europe-west1"}
DNS, WINDOW = "controlPlaneEndpointsConfig.dnsEndpointConfig", "maintenancePolicy.window"
PORT, TF_PORT = "insecureKubeletReadonlyPortEnabled", "insecure_kubelet_readonly_port_enabled"
NETWORKS, PRIVATE = "master_authorized_networks_config", "private_cluster_config"
TF_DNS, KUBELET = "control_plane_endpoints_config.dns_endpoint_config", "node_config.kubelet_config"
SCOPE, KEY = "https://www.googleapis.com/auth/cloud-platform", "projects/acme/locations/eu/keyRings/a/cryptoKeys/b"
EXCLUSION = {"exclusion_name": "sale", "start_time": "2030-11-01T01:00:00+01:00", "end_time": "2030-12-01T00:00:00Z"}


def on(attribute):
    return attribute, True, True, False


def off(attribute):
    return attribute, False, False, True


def same(attribute, value, drifted):
    return attribute, value, value, drifted


# By setting: the attribute and its value, what the API then says, and what it says after drifting.
SWITCHES = {  # each governs other settings, so they drift in a step of their own
    f"{ALLOWED}.enabled": (NETWORKS, [{}], True, False),
    "databaseEncryption.state": (
        "database_encryption.state",
        "ENCRYPTED",
        "ALL_OBJECTS_ENCRYPTION_ENABLED",
        "DECRYPTED",
    ),
    f"{DNS}.allowExternalTraffic": on(f"{TF_DNS}.allow_external_traffic"),
}
OF_CLUSTER = SWITCHES | {
    "currentMasterVersion": ("min_master_version", "1.34", VERSION, "1.33.1-gke.1"),
    f"{IP}.enabled": on("control_plane_endpoints_config.ip_endpoints_config.enabled"),
    f"{IP}.enablePublicEndpoint": (f"{PRIVATE}.enable_private_endpoint", True, False, True),
    f"{IP}.globalAccess": on(f"{PRIVATE}.master_global_access_config.enabled"),
    f"{ALLOWED}.cidrBlocks": (
        f"{NETWORKS}.cidr_blocks",
        [{"cidr_block": "10.2.0.0/16", "display_name": "office"}, {"cidr_block": "10.1.0.0/16"}],
        ranges("10.1.0.0/16", "10.2.0.0/16"),
        ranges("10.0.0.0/8"),
    ),
    f"{ALLOWED}.gcpPublicCidrsAccessEnabled": off(f"{NETWORKS}.gcp_public_cidrs_access_enabled"),
    f"{ALLOWED}.privateEndpointEnforcementEnabled": on(f"{NETWORKS}.private_endpoint_enforcement_enabled"),
    f"{DNS}.enableK8sTokensViaDns": off(f"{TF_DNS}.enable_k8s_tokens_via_dns"),
    f"{DNS}.enableK8sCertsViaDns": off(f"{TF_DNS}.enable_k8s_certs_via_dns"),
    "anonymousAuthenticationConfig.mode": same("anonymous_authentication_config.mode", "LIMITED", "ENABLED"),
    **{
        f"rbacBindingConfig.enableInsecureBindingSystem{who}": off(
            f"rbac_binding_config.enable_insecure_binding_system_{who.lower()}"
        )
        for who in ("Authenticated", "Unauthenticated")
    },
    "legacyAbac.enabled": off("enable_legacy_abac"),
    "masterAuth.clientCertificate": (
        "master_auth.client_certificate_config.issue_client_certificate",
        False,
        "",
        "eA==",
    ),
    "authenticatorGroupsConfig.securityGroup": same("authenticator_groups_config.security_group", "g@acme.test", ""),
    "identityServiceConfig.enabled": off("identity_service_config.enabled"),
    "workloadIdentityConfig.workloadPool": same("workload_identity_config.workload_pool", "acme.svc.id.goog", ""),
    "databaseEncryption.keyName": same("database_encryption.key_name", KEY, KEY + "2"),
    "secretManagerConfig.enabled": on("secret_manager_config.enabled"),
    "binaryAuthorization.evaluationMode": same(
        "binary_authorization.evaluation_mode", "PROJECT_SINGLETON_POLICY_ENFORCE", None
    ),
    "shieldedNodes.enabled": on("enable_shielded_nodes"),
    "confidentialNodes.enabled": on("confidential_nodes.enabled"),
    "autopilot.enabled": off("enable_autopilot"),
    "autopilot.workloadPolicyConfig.allowNetAdmin": off("allow_net_admin"),
    f"nodePoolDefaults.nodeConfigDefaults.nodeKubeletConfig.{PORT}": (
        (f"node_pool_defaults.node_config_defaults.{TF_PORT}", "FALSE", False, True)
    ),
    f"nodePoolAutoConfig.nodeKubeletConfig.{PORT}": (
        (f"node_pool_auto_config.node_kubelet_config.{TF_PORT}", "FALSE", False, True)
    ),
    "enableKubernetesAlpha": off("enable_kubernetes_alpha"),
    "enableK8sBetaApis.enabledApis": same("enable_k8s_beta_apis.enabled_apis", ["a/v1beta1/b"], []),
    "network": ("network", "projects/acme/global/networks/main", "main", "other"),
    "subnetwork": same("subnetwork", "nodes", "other"),
    "networkConfig.defaultEnablePrivateNodes": on(f"{PRIVATE}.enable_private_nodes"),
    "networkPolicy.enabled": on("network_policy.enabled"),
    "networkConfig.datapathProvider": ("datapath_provider", "", None, "ADVANCED_DATAPATH"),
    "networkConfig.serviceExternalIpsConfig.enabled": off("service_external_ips_config.enabled"),
    "networkConfig.inTransitEncryptionConfig": (
        ("in_transit_encryption_config", "", None, "IN_TRANSIT_ENCRYPTION_INTER_NODE_TRANSPARENT")
    ),
    "networkConfig.enableIntraNodeVisibility": on("enable_intranode_visibility"),
    "networkConfig.defaultSnatStatus.disabled": on("default_snat_status.disabled"),
    "loggingConfig.componentConfig.enableComponents": same("logging_config.enable_components", ["APISERVER"], []),
    "monitoringConfig.componentConfig.enableComponents": (
        "monitoring_config.enable_components",
        ["POD"],
        ["POD", "HPA"],
        [],
    ),
    "monitoringConfig.managedPrometheusConfig.enabled": on("monitoring_config.managed_prometheus.enabled"),
    "securityPostureConfig.mode": same("security_posture_config.mode", "BASIC", "DISABLED"),
    "securityPostureConfig.vulnerabilityMode": same(
        "security_posture_config.vulnerability_mode", "VULNERABILITY_BASIC", None
    ),
    "notificationConfig.pubsub.enabled": on("notification_config.pubsub.enabled"),
    "releaseChannel.channel": ("release_channel.channel", "UNSPECIFIED", None, "RAPID"),
    f"{WINDOW}.recurringWindow.recurrence": (
        (
            "maintenance_policy.recurring_window.recurrence",
            "FREQ=DAILY",
            "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR,SA,SU",
            "FREQ=WEEKLY",
        )
    ),
    **{
        f"{WINDOW}.recurringWindow.window.{edge}Time": (
            f"maintenance_policy.recurring_window.{edge}_time",
            "2030-01-01T03:00:00+01:00",
            "2030-01-01T02:00:00Z",
            "2030-01-01T03:00:00Z",
        )
        for edge in ("start", "end")
    },
    f"{WINDOW}.maintenanceExclusions": (
        "maintenance_policy.maintenance_exclusion",
        [EXCLUSION | {"exclusion_options": [{"scope": "NO_UPGRADES"}]}],
        {
            "sale": {
                "startTime": "2030-11-01T00:00:00Z",
                "endTime": EXCLUSION["end_time"],
                "maintenanceExclusionOptions": {},
            }
        },
        None,
    ),
    "autoscaling.enableNodeAutoprovisioning": off("cluster_autoscaling.enabled"),
    "autoscaling.autoscalingProfile": same(
        "cluster_autoscaling.autoscaling_profile", "BALANCED", "OPTIMIZE_UTILIZATION"
    ),
    "verticalPodAutoscaling.enabled": on("vertical_pod_autoscaling.enabled"),
    "defaultMaxPodsConstraint.maxPodsPerNode": ("default_max_pods_per_node", 64, "64", "110"),
    "resourceLabels": ("resource_labels", {"team": "shop"}, {"team": "shop", "billing": "1"}, {"team": "lab"}),
    **{
        f"addonsConfig.{setting}": on(f"addons_config.{block}.{setting.partition('.')[2]}")
        for setting, block in {
            "httpLoadBalancing.disabled": "http_load_balancing",
            "horizontalPodAutoscaling.disabled": "horizontal_pod_autoscaling",
            "networkPolicyConfig.disabled": "network_policy_config",
            "cloudRunConfig.disabled": "cloudrun_config",
            "gcePersistentDiskCsiDriverConfig.enabled": "gce_persistent_disk_csi_driver_config",
            "gcpFilestoreCsiDriverConfig.enabled": "gcp_filestore_csi_driver_config",
            "gcsFuseCsiDriverConfig.enabled": "gcs_fuse_csi_driver_config",
            "gkeBackupAgentConfig.enabled": "gke_backup_agent_config",
            "configConnectorConfig.enabled": "config_connector_config",
            "dnsCacheConfig.enabled": "dns_cache_config",
        }.items()
    },
}
POOL_SWITCHES = {
    "autoscaling.enabled": ("autoscaling", [{}], True, False),
    "upgradeSettings.strategy": same("upgrade_settings.strategy", "SURGE", "BLUE_GREEN"),
}
OF_POOL = POOL_SWITCHES | {
    "version": ("version", "1.34.", VERSION, "1.33.1-gke.1"),
    "locations": same("node_locations", ["europe-west1-b"], ["europe-west1-c"]),
    "management.autoUpgrade": on("management.auto_upgrade"),
    "management.autoRepair": on("management.auto_repair"),
    "autoscaling.minNodeCount": same("autoscaling.min_node_count", 0, 1),
    "autoscaling.maxNodeCount": same("autoscaling.max_node_count", 5, 9),
    "autoscaling.totalMinNodeCount": same("autoscaling.total_min_node_count", 0, 1),
    "autoscaling.totalMaxNodeCount": same("autoscaling.total_max_node_count", 0, 9),
    "upgradeSettings.maxSurge": same("upgrade_settings.max_surge", 2, 0),
    "upgradeSettings.maxUnavailable": same("upgrade_settings.max_unavailable", 0, 1),
    "maxPodsConstraint.maxPodsPerNode": ("max_pods_per_node", 64, "64", "110"),
    "networkConfig.enablePrivateNodes": on("network_config.enable_private_nodes"),
    "config.machineType": same("node_config.machine_type", "n2-standard-4", "e2-small"),
    "config.imageType": ("node_config.image_type", "cos_containerd", "COS_CONTAINERD", "UBUNTU_CONTAINERD"),
    "config.diskSizeGb": same("node_config.disk_size_gb", 50, 100),
    "config.diskType": same("node_config.disk_type", "pd-ssd", "pd-standard"),
    "config.spot": on("node_config.spot"),
    "config.preemptible": off("node_config.preemptible"),
    "config.labels": ("node_config.labels", {"a": "1"}, {"a": "1", "b": "2"}, {"b": "2"}),
    "config.resourceLabels": ("node_config.resource_labels", {"a": "1", "goog-gke-x": "y"}, {"a": "1"}, {}),
    "config.taints": (
        "node_config.taint",
        [{"key": "batch", "value": "", "effect": "NO_SCHEDULE"}],
        [{"key": key, "effect": "NO_SCHEDULE"} for key in ("batch", "gpu")],
        [{"key": "gpu", "effect": "NO_SCHEDULE"}],
    ),
    "config.tags": same("node_config.tags", ["web"], ["web", "ssh"]),
    "config.oauthScopes": ("node_config.oauth_scopes", [SCOPE, "monitoring"], [SCOPE], []),
    "config.linuxNodeConfig.sysctls": same("node_config.linux_node_config.sysctls", {"net.core.somaxconn": "4096"}, {}),
    "config.bootDiskKmsKey": same("node_config.boot_disk_kms_key", KEY, ""),
    "config.sandboxConfig.type": ("node_config.sandbox_config.sandbox_type", "gvisor", "GVISOR", None),
    "config.serviceAccount": same("node_config.service_account", "nodes@acme.test", "default"),
    "config.workloadMetadataConfig.mode": same("node_config.workload_metadata_config.mode", "GKE_METADATA", None),
    "config.shieldedInstanceConfig.enableSecureBoot": on("node_config.shielded_instance_config.enable_secure_boot"),
    "config.shieldedInstanceConfig.enableIntegrityMonitoring": on(
        "node_config.shielded_instance_config.enable_integrity_monitoring"
    ),
    "config.metadata.disable-legacy-endpoints": (
        ("node_config.metadata", {"disable-legacy-endpoints": "true", "startup-script": "hush"}, "true", "false")
    ),
    **{
        f"config.kubeletConfig.{setting}": (f"{KUBELET}.{attribute}", *values)
        for setting, (attribute, *values) in {
            PORT: (TF_PORT, "FALSE", False, True),
            "podPidsLimit": ("pod_pids_limit", 0, None, "2048"),
            "allowedUnsafeSysctls": same("allowed_unsafe_sysctls", [], ["net.*"]),
            "cpuManagerPolicy": ("cpu_manager_policy", "", "none", "static"),
            "cpuCfsQuota": ("cpu_cfs_quota", True, None, False),
            "cpuCfsQuotaPeriod": ("cpu_cfs_quota_period", "", None, "50ms"),
            "imageGcLowThresholdPercent": same("image_gc_low_threshold_percent", 0, 50),
            "imageGcHighThresholdPercent": same("image_gc_high_threshold_percent", 82, 0),
            "imageMinimumGcAge": ("image_minimum_gc_age", "60s", "1m0s", None),
            "imageMaximumGcAge": ("image_maximum_gc_age", "60m", "1h0m0s", None),
            "containerLogMaxSize": same("container_log_max_size", "50Mi", ""),
            "containerLogMaxFiles": same("container_log_max_files", 3, 0),
            "maxParallelImagePulls": same("max_parallel_image_pulls", 4, 2),
        }.items()
    },
}


def attributes(table):
    tree = {}
    for path, value, *_ in table.values():
        *blocks, last = path.split(".")
        inner = tree
        for block in blocks:
            inner = inner.setdefault(block, [{}])[0]
        inner[last] = json.loads(json.dumps(value))
    return tree


def subjects(world):
    rows = world.data("declared", *(world.folder / entry for entry in world.cluster["declared"]))
    return {row["subject"].removeprefix("gke/nodepool/") for row in rows} - {CLUSTER}


@pytest.mark.parametrize("form", ["state", "code"])
def test_a_matching_cluster_is_quiet_and_every_mapped_setting_is_found_when_it_drifts(pair, form):
    gke, world = pair
    daily = f"{WINDOW}.dailyMaintenanceWindow.startTime"  # excludes the recurring window, so the code leaves it out
    assert {row.setting for mapped in mapping.MAPPED for row in mapped.rows} == {*OF_CLUSTER, *OF_POOL, daily}
    cluster = attributes(OF_CLUSTER) | PLACE
    cluster["maintenance_policy"][0]["daily_maintenance_window"] = []
    resources = (
        ("google_container_cluster.main", cluster),
        ("google_container_node_pool.batch", attributes(OF_POOL) | PLACE | {"name": "batch", "cluster": "shop"}),
    )
    if form == "state":
        world.state(*resources)
    else:
        del cluster["maintenance_policy"][0]["daily_maintenance_window"]
        world.declare("main.tf", hcl(dict(resources)))
    bodies = {CLUSTER: (gke.cluster("shop"), OF_CLUSTER), BATCH: (gke.pool("shop", "batch"), OF_POOL)}

    def found_after(drifts):
        wanted = set()
        for subject, (body, table) in bodies.items():
            edit(body, {setting: row[3 if drifts(setting) else 2] for setting, row in table.items()})
            wanted |= {(subject, setting) for setting in table if drifts(setting)}
        world.settings["database"] = f"{len(gke.requests)}.db"  # with no past, nothing is a reset
        found = world.check()
        assert {row["kind"] for row in found} <= {"drift"}
        return {(row["subject"], row["setting"]) for row in found}, wanted

    switches = {*SWITCHES, *POOL_SWITCHES}
    for drifts in (lambda _: False, switches.__contains__, f"{IP}.enabled".__eq__):
        found, wanted = found_after(drifts)
        assert found == wanted
    found, wanted = found_after(lambda setting: setting not in {*switches, f"{IP}.enabled"})
    assert found == wanted
    assert not [path for path in world.folder.glob("*.db") if b"hush" in path.read_bytes()]


def test_a_version_4_state_is_read_by_its_older_names_and_says_nothing_of_what_it_lacks(pair):
    gke, world = pair
    kubelet = {"cpu_cfs_quota": False, "cpu_manager_policy": "", "pod_pids_limit": 0}
    pool = {"name": "default-pool", "version": "1.30.1-gke.1", "node_config": [{"kubelet_config": [kubelet]}]}
    window = {"daily_maintenance_window": [{"start_time": "3:00"}], "recurring_window": [], "maintenance_exclusion": []}
    older = {"enable_binary_authorization": True, "binary_authorization": [], NETWORKS: [], "network_policy": []}
    older |= {"min_master_version": "latest", "node_pool": [pool], "maintenance_policy": [window]}
    world.state(("google_container_cluster.main", PLACE | older))
    edit(
        gke.cluster("shop"),
        {"binaryAuthorization.enabled": True, f"{WINDOW}.dailyMaintenanceWindow.startTime": "03:00"},
    )
    assert world.check() == []
    edit(gke.cluster("shop"), {"binaryAuthorization": {}, f"{WINDOW}.dailyMaintenanceWindow.startTime": "05:00"})
    assert named(world.check()) == {
        ("reset", CLUSTER, "binaryAuthorization.evaluationMode"),
        ("drift", CLUSTER, f"{WINDOW}.dailyMaintenanceWindow.startTime"),
    }


@pytest.mark.parametrize(
    ("cluster", "wanted"),
    [
        ({"initial_node_count": 0}, {"default-pool", "batch"}),
        ({"initial_node_count": 1}, {"default-pool"}),
        ({"initial_node_count": 1, "remove_default_node_pool": True}, set()),
        ({"enable_autopilot": True}, set()),
    ],
)
def test_a_state_lists_all_pools_but_speaks_only_for_the_clusters_own(pair, cluster, wanted):
    _, world = pair
    pools = [{"name": name, "version": VERSION} for name in ("default-pool", "batch", "nap-e2-1a2b")]
    world.state(("google_container_cluster.main", PLACE | cluster | {"node_pool": pools}))
    assert subjects(world) == wanted


CODE = """
provider "google-beta" {
  project = "acme"
}
resource "google_container_cluster" "main" {
  provider           = google-beta
  name               = "shop"
  location           = "europe-west1"
  min_master_version = "1.33"
  initial_node_count = 1
  node_config {
    machine_type = "e2-medium"
  }
  dynamic "master_authorized_networks_config" {
    for_each = []
    content {}
  }
  lifecycle {
    ignore_changes = [node_pool]
  }
}
resource "google_container_node_pool" "web" {
  name_prefix = "web-"
  cluster     = google_container_cluster.main.id
  version     = "1.34"
  management {
    auto_upgrade = false
    auto_repair  = true
  }
}
resource "google_container_cluster" "twin" {
  name               = "shop"
  location           = "us-east1"
  enable_legacy_abac = true
  node_pool {
    name = "inline"
  }
}
resource "google_container_node_pool" "of_twin" {
  name    = "theirs"
  cluster = "projects/acme/locations/us-east1/clusters/shop"
}
resource "google_container_node_pool" "lost" {
  name    = random_id.pool.hex
  cluster = google_container_cluster.main.name
}
"""


def test_code_ties_each_pool_to_its_cluster_and_says_what_it_cannot(pair):
    gke, world = pair
    world.declare("main.tf", CODE)
    web = "web-20301101000000000100000001"
    gke.add_pool("shop", web, {"management.autoUpgrade": None})
    edit(gke.cluster("shop"), {ALLOWED: {"enabled": True}})
    assert subjects(world) == {"default-pool", "web-*", "inline", "theirs"}
    assert world.check() == []
    assert "google_container_node_pool.lost is not compared" in world.run("declared", world.folder / "main.tf").err
    gke.upgrade("shop", "1.35.1-gke.1")
    gke.upgrade("shop", "1.35.1-gke.1", pool=web)
    gke.update("shop", {"config.machineType": "e2-small"}, "default-pool")
    found = world.check()
    assert named(found, "drift") == {
        (f"gke/nodepool/{web}", "version"),
        ("gke/nodepool/default-pool", "config.machineType"),
    }
    assert only(found, setting="config.machineType")["declared_at"] == "main.tf:12"


def test_inline_pools_are_compared_and_fixed_in_their_own_blocks(pair):
    gke, world = pair
    pools = [{"name": name, "node_config": [{"disk_size_gb": 100}]} for name in ("default-pool", "batch", "gone")]
    world.declare("main.tf", hcl({"google_container_cluster.main": PLACE | {"node_pool": pools}}))
    gke.update("shop", {"config.diskSizeGb": 20}, "batch")
    found = world.check()
    assert named(found, "drift") == {(BATCH, "config.diskSizeGb"), ("gke/nodepool/gone", None)}
    fix = world.run("fix", only(found, subject=BATCH)["id"]).out
    assert "node_pool {" in fix
    assert "disk_size_gb = 20" in fix


def test_a_plan_speaks_for_the_pools_that_its_code_writes(pair):
    _, world = pair
    node = {"node_config": [{"machine_type": "n2-standard-4"}]}
    after = PLACE | node | {"node_pool": [{"name": "default-pool"} | node, {"name": "elsewhere"} | node]}
    resource = {"address": "google_container_cluster.main", "mode": "managed", "type": "google_container_cluster"}
    resource["name"] = "main"
    expressions = {"node_config": [{"machine_type": {"constant_value": "n2-standard-4"}}]}
    plan = {
        "format_version": "1.2",
        "terraform_version": "1.9.0",
        "planned_values": {"root_module": {"resources": [resource | {"values": after}]}},
        "resource_changes": [resource | {"change": {"actions": ["no-op"], "after": after, "after_unknown": {}}}],
        "configuration": {"root_module": {"resources": [resource | {"expressions": expressions}]}},
    }
    world.declare("plan.json", json.dumps(plan))
    assert named(world.check()) == {("drift", "gke/nodepool/default-pool", "config.machineType")}


def test_an_autopilot_cluster_matches_its_few_lines(tmp_path):
    with recorded(tmp_path, autopilot=True) as (_, world):
        given = {"enable_autopilot": True, "cluster_autoscaling": [{"autoscaling_profile": "BALANCED"}]}
        world.declare("main.tf", hcl({"google_container_cluster.main": PLACE | given}))
        assert world.check() == []
        assert world.shown(CLUSTER, "--view", "declared")["autopilot.enabled"]["value"] is True
