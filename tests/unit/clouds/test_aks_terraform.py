"""AKS clusters against what azurerm's states and code declare."""

import pytest

from collectors.terraform.clouds.aks import MAPPED
from schemas.clouds.model import shipped
from tests.support.cli import named, only
from tests.support.clouds.aks import ADMINS, AUTO_UPGRADE, SHARED, SUBSCRIPTION, WORKSPACE, diagnostic
from tests.support.clouds.aks_world import AUDIT, CLUSTER, POOL, WINDOW, azure, corp, state_of, stored, world

__all__ = ["azure", "corp", "world"]  # fixtures

RANGES = "apiServerAccessProfile.authorizedIPRanges"
CODE = """
terraform {
  required_providers {
    azurerm = { source = "hashicorp/azurerm", version = "~> 4.0" }
  }
}
provider "azurerm" {
  subscription_id = "@SUBSCRIPTION@"
  features {}
}
variable "logs" { default = ["kube-audit", "guard"] }
resource "azurerm_resource_group" "main" {
  name     = "platform"
  location = "West Europe"
}
resource "azurerm_kubernetes_cluster" "main" {
  name                      = "corp"
  resource_group_name       = azurerm_resource_group.main.name
  kubernetes_version        = "1.33"
  sku_tier                  = "Standard"
  automatic_upgrade_channel = "patch"
  azure_policy_enabled      = true
  local_account_disabled    = true
  identity { type = "SystemAssigned" }
  oms_agent { log_analytics_workspace_id = azurerm_log_analytics_workspace.main.id }
  auto_scaler_profile { expander = "least-waste" }
  api_server_access_profile { authorized_ip_ranges = ["203.0.113.0/24", "198.51.100.7"] }
  azure_active_directory_role_based_access_control {
    azure_rbac_enabled     = true
    admin_group_object_ids = ["@ADMINS@"]
  }
  default_node_pool {
    name                         = "system"
    node_count                   = 3
    zones                        = [1, 2, 3]
    only_critical_addons_enabled = true
  }
  maintenance_window_auto_upgrade {
    frequency   = "Weekly"
    interval    = 1
    day_of_week = "Sunday"
    duration    = 4
    utc_offset  = "+01:00"
  }
}
resource "azurerm_kubernetes_cluster_node_pool" "work" {
  name                  = "work"
  kubernetes_cluster_id = azurerm_kubernetes_cluster.main.id
  auto_scaling_enabled  = true
  node_count            = 1
  min_count             = 1
  max_count             = 9
  zones                 = ["1", "2", "3"]
  kubelet_config { pod_max_pid = 4096 }
}
resource "azurerm_monitor_diagnostic_setting" "audit" {
  name                       = "audit"
  target_resource_id         = azurerm_kubernetes_cluster.main.id
  log_analytics_workspace_id = "@WORKSPACE@"
  dynamic "enabled_log" {
    for_each = var.logs
    content { category = enabled_log.value }
  }
}
resource "azurerm_key_vault" "main" { name = "vault" }
resource "azurerm_monitor_diagnostic_setting" "vault" {
  name               = "vault"
  target_resource_id = azurerm_key_vault.main.id
  enabled_log { category = "AuditEvent" }
}
"""
CODE = CODE.replace("@SUBSCRIPTION@", SUBSCRIPTION).replace("@ADMINS@", ADMINS).replace("@WORKSPACE@", WORKSPACE)


def declared(world, name):
    return {(row["subject"], row["setting"]): row["value"] for row in world.data("declared", world.folder / name)}


def test_a_cluster_that_matches_its_state_and_code_is_quiet_among_others(azure, world, corp):
    other = state_of(azure.add("corp", group="Elsewhere"))
    azure.clusters["corp"] = corp
    other[CLUSTER]["local_account_disabled"], other[POOL]["name"], other[AUDIT]["name"] = False, "theirs", "theirs"
    vault = other[AUDIT] | {"target_resource_id": f"{SHARED}/Microsoft.KeyVault/vaults/corp"}
    others = [(f"{address}2", attributes) for address, attributes in other.items()]
    world.state(*state_of(corp).items(), *others, (f"{AUDIT}3", vault))
    world.declare("infra/main.tf", CODE)
    corp.diagnostics["by-policy"] = diagnostic("allLogs")
    corp.pool("work")["nodeLabels"]["kubernetes.azure.com/role"] = "agent"
    result = world.run("check", "--format", "json")
    assert (result.status, result.json["findings"]) == (0, [])
    assert b"-SECRET" not in stored(world)
    corp.upgrade("1.34.1")
    assert named(world.check()) == set()


def full_state(corp):
    """It says something of every mapped setting."""
    state = state_of(corp)
    main, work = state[CLUSTER], state[POOL]
    main |= {"private_cluster_enabled": True, "image_cleaner_enabled": True, "image_cleaner_interval_hours": 48}
    main["azure_active_directory_role_based_access_control"][0]["tenant_id"] = "tenant"
    main["key_management_service"] = [{"key_vault_key_id": "https://v/keys/k", "key_vault_network_access": "Private"}]
    main["microsoft_defender"] = main["oms_agent"]
    main["key_vault_secrets_provider"] = [{"secret_rotation_enabled": True, "secret_rotation_interval": "5m"}]
    drivers = dict.fromkeys(("blob_driver", "disk_driver", "file_driver", "snapshot_controller"))
    main["storage_profile"] = [{f"{name}_enabled": True for name in drivers}]
    durations = "scan_interval new_pod_scale_up_delay max_node_provisioning_time scale_down_unneeded scale_down_unready"
    durations += " scale_down_delay_after_add scale_down_delay_after_delete scale_down_delay_after_failure"
    numbers = "empty_bulk_delete_max max_graceful_termination_sec max_unready_percentage max_unready_nodes"
    switches = "balance_similar_node_groups skip_nodes_with_local_storage skip_nodes_with_system_pods"
    switches += " daemonset_eviction_for_empty_nodes_enabled daemonset_eviction_for_occupied_nodes_enabled"
    switches += " ignore_daemonsets_utilization_enabled"
    for names, value in (
        (durations, "7m"),
        (numbers, 7),
        (switches, True),
        ("scale_down_utilization_threshold", "0.7"),
    ):
        main["auto_scaler_profile"][0] |= dict.fromkeys(names.split(), value)
    span = {"start": "2027-01-01T00:00:00Z", "end": "2027-01-02T00:00:00Z"}
    main["maintenance_window"] = [{"allowed": [{"day": "Monday", "hours": [1]}], "not_allowed": [span]}]
    main["maintenance_window_node_os"] = [WINDOW | {"frequency": "Daily"}]
    work["vnet_subnet_id"] = f"{SHARED}/subnet"
    work["upgrade_settings"][0] |= {"drain_timeout_in_minutes": 5, "max_unavailable": "1"}
    work["kubelet_config"][0]["container_log_max_files"] = 9
    work["linux_os_config"] = [
        {"swap_file_size_mb": 1, "transparent_huge_page": "never", "transparent_huge_page_defrag": "never"}
    ]
    return state


def put(corp, subject, setting, value):
    _, kind, *names = subject.split("/")
    if kind == "cluster":
        tree = corp.body() if setting.startswith(("sku.", "identity.")) else corp.properties
    elif kind == "nodepool":
        tree = corp.pool(names[0])
    else:
        children = {"maintenance": corp.maintenance, "trusted-access": corp.trusted_access}.get(kind, corp.diagnostics)
        tree = children.setdefault(names[0], {})
    *above, last = setting.split(".")
    for key in above:
        tree[key] = tree.get(key) or {}
        tree = tree[key]
    tree[last] = [{"category": name, "enabled": True} for name in value] if setting == "logs" else value


def other_than(setting, value, kind):
    special = {"timeInWeek": [], "notAllowedTime": [], "nodeLabels": {}, RANGES: ["192.0.2.0/24"]}
    by_type = {"bool": not value, "int": 77, "duration": "77m", "version": "1.20", "set": ["x"], "words": ["x"]}
    spans = [{"start": "2030-01-01", "end": "2030-01-02"}]
    return spans if setting.endswith("Dates") else special.get(setting, by_type.get(kind, "other"))


def test_every_mapped_setting_is_found_when_it_drifts(world, corp):
    state, table, found = full_state(corp), shipped("aks"), set()
    switches = {name for kind in table.subjects.values() for spec in kind.settings.values() for name in spec.only_with}
    corp.properties["addonProfiles"] = {}
    # What a switch governs is compared only while that is on, and a window has one kind of schedule at a time.
    rounds = [(switches, {}), (set(), {"frequency": "AbsoluteMonthly", "day_of_month": 3})]
    outer = {name for name in switches if not name.endswith("enableSecretRotation")}
    rounds.append((outer, {"frequency": "RelativeMonthly", "week_index": "First"}))
    for number, (kept, window) in enumerate(rounds):
        state[CLUSTER]["maintenance_window_auto_upgrade"][0] |= window
        state[CLUSTER]["private_cluster_enabled"] = number < 2
        world.state(*state.items())
        for (subject, setting), value in declared(world, "terraform.tfstate").items():
            if subject != "aks/diagnostics":
                kind = table.spec(subject.split("/")[1], setting).type
                put(corp, subject, setting, value if setting in kept else other_than(setting, value, kind))
        world.settings["database"] = f"{number}.db"
        found |= {(row["subject"].split("/")[1], row["setting"]) for row in world.check() if row["kind"] == "drift"}
    assert found == {(mapped.kind, row.setting) for mapped in MAPPED for row in mapped.rows}


def test_the_names_and_shapes_of_azurerm_3_say_the_same(world, corp):
    state = state_of(corp)
    world.state(*state.items())
    expected = declared(world, "terraform.tfstate")
    main, audit = state[CLUSTER], state[AUDIT]
    for new, old in (
        ("automatic_upgrade_channel", "automatic_channel_upgrade"),
        ("node_os_upgrade_channel", "node_os_channel_upgrade"),
    ):
        main[old] = main.pop(new)
    main["api_server_authorized_ip_ranges"] = main["api_server_access_profile"][0].pop("authorized_ip_ranges")
    for pool in (state[POOL], main["default_node_pool"][0]):
        for name in ("auto_scaling", "node_public_ip", "host_encryption"):
            pool[f"enable_{name}"] = pool.pop(f"{name}_enabled")
    audit["log"] = [each | {"enabled": True} for each in audit.pop("enabled_log")]
    audit["log"].append({"category": "kube-scheduler", "enabled": False})
    world.state(*state.items())
    assert declared(world, "terraform.tfstate") == expected


def test_spot_pools_and_time_zones_are_spelled_as_azure_spells_them(world, corp):
    state = state_of(corp)
    state[POOL]["priority"] = "Spot"
    corp.pool("work").update(
        scaleSetPriority="Spot", nodeTaints=["kubernetes.azure.com/scalesetpriority=spot:NoSchedule"]
    )
    span = {"start": "2027-01-01T01:00:00+01:00", "end": "2027-01-02T00:00:00Z"}
    state[CLUSTER]["maintenance_window"] = [{"allowed": [{"day": "Monday", "hours": [2, 1]}], "not_allowed": [span]}]
    state[CLUSTER]["maintenance_window_auto_upgrade"][0]["not_allowed"] = [span]
    corp.maintenance[AUTO_UPGRADE]["maintenanceWindow"]["notAllowedDates"] = [
        {"start": "2027-01-01", "end": "2027-01-02"}
    ]
    corp.maintenance["default"] = {
        "timeInWeek": [{"day": "Monday", "hourSlots": [hour]} for hour in (1, 2)],
        "notAllowedTime": [{"start": "2027-01-01T00:00:00Z", "end": "2027-01-02T00:00:00.000Z"}],
    }
    world.state(*state.items())
    assert world.check() == []


@pytest.mark.parametrize(
    ("major", "expected"),
    [(3, ("unsaid", False, "unsaid")), (4, ([], "unsaid", "NodeImage")), (5, ([], True, "NodeImage"))],
)
def test_what_code_leaves_out_depends_on_the_providers_version(world, corp, major, expected):
    code = "".join(line for line in CODE.splitlines(keepends=True) if "authorized_ip_ranges" not in line)
    world.declare("infra/main.tf", code.replace("~> 4.0", f"~> {major}.0"))
    world.run("snapshot")
    shown = world.shown("aks/cluster", "--view", "declared")
    settings = (RANGES, "oidcIssuerProfile.enabled", "autoUpgradeProfile.nodeOSUpgradeChannel")
    assert tuple(shown[name]["value"] if name in shown else "unsaid" for name in settings) == expected


@pytest.mark.parametrize("seen_before", [True, False])
def test_a_declared_audit_log_that_is_off_is_one_high_finding(world, corp, seen_before):
    world.declare("infra/main.tf", CODE)
    if seen_before:
        world.run("snapshot")
    corp.diagnostics.clear()
    assert {(row["kind"], row["subject"], row["severity"]) for row in world.check()} == {
        ("reset" if seen_before else "drift", "aks/diagnostics", "high"),
        ("drift", "aks/diagnostic-setting/audit", "medium"),
    }


def test_code_without_an_audit_log_does_not_vouch_for_the_loss_of_one_kept_elsewhere(world, corp):
    world.declare("infra/main.tf", CODE.replace('"kube-audit", ', ""))
    corp.diagnostics = {"audit": diagnostic("guard"), "by-policy": diagnostic("kube-audit")}
    assert world.check() == []
    del corp.diagnostics["by-policy"]
    assert only(world.check(), subject="aks/diagnostics")["severity"] == "high"


def test_a_reset_points_at_its_line_and_is_none_once_the_code_asks_for_it(world, corp):
    world.declare("infra/main.tf", CODE)
    world.run("snapshot")
    corp.update(disableLocalAccounts=False)
    found = only(world.check(), kind="reset", declared=True)
    assert "local_account_disabled" in CODE.splitlines()[int(found["declared_at"].split(":")[1].split("@")[0]) - 1]
    world.declare("infra/main.tf", CODE.replace("local_account_disabled    = true", "local_account_disabled = false"))
    assert world.check() == []


def test_what_cannot_be_named_tied_or_read_is_noted(world, corp):
    state = state_of(corp)
    state[POOL]["kubernetes_cluster_id"] = "nonsense"
    state[AUDIT]["enabled_log"] = "kube-audit"
    world.state(*state.items())
    world.declare("infra/main.tf", CODE.replace('= "system"', "= data.external.pool.result.name"))
    told = " ".join(world.run("declared", world.folder / "terraform.tfstate", world.folder / "infra").err.split())
    assert "`kubernetes_cluster_id` names no known cluster" in told
    rows = world.run("declared", world.folder / "terraform.tfstate", "--format", "json").json
    assert [row["setting"] for row in rows if row["unknown"]] == ["logs"]
    assert f"the default_node_pool of {CLUSTER} is not compared" in told
    assert "setting.vault" not in told
