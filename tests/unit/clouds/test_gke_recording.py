"""What is recorded of a GKE cluster, and what is found without any code."""

import json
import sqlite3
from contextlib import closing

import pytest
from google.cloud import container_v1

from collectors.clouds.gke.client import Connection
from tests.support.cli import named, only
from tests.support.clouds.gke import ALLOWED, IP, edit, pair, ranges, recorded

__all__ = ["pair"]
CLUSTER, BATCH, NEXT = "gke/cluster", "gke/nodepool/batch", "1.35.6-gke.1127000"
LOGS, STOCK_LOGS = "loggingConfig.componentConfig.enableComponents", ["SYSTEM_COMPONENTS", "WORKLOADS"]
RESTRICTED = {ALLOWED: {"enabled": True, "cidrBlocks": ranges("198.51.100.0/24", "192.0.2.0/24")}}


def documents(world):
    with closing(sqlite3.connect(world.database)) as database:
        return database.execute("select count(*) from documents").fetchone()[0]


@pytest.mark.parametrize("options", [{}, {"autopilot": True}, {"version": "1.31.9-gke.1", "location": "us-east1-b"}])
def test_a_stock_cluster_is_quiet_through_a_routine_upgrade(tmp_path, options):
    with recorded(tmp_path, **options) as (gke, world):
        first = world.run("check", "--format", "json")
        assert (first.status, first.json["findings"]) == (0, [])
        assert {row["source"]: row["outcome"] for row in first.json["coverage"]} == {
            "gke:cluster": "ok",
            "gke:nodepools": "ok",
            "gke:updates": "ok",
            "gke:control-plane": "hidden",
        }
        gke.upgrade("shop", NEXT)
        gke.upgrade("shop", NEXT, {"config.nodeImageConfig.image": "newer"}, pool="default-pool")
        assert world.check() == []
        assert world.changes()[CLUSTER, "currentMasterVersion"][1] == NEXT


def test_noise_and_order_store_nothing_new(pair):
    gke, world = pair
    cluster, pool = edit(gke.cluster("shop"), RESTRICTED), gke.pool("shop", "batch")
    pool["config"]["taints"] = [{"key": key, "effect": "NO_SCHEDULE"} for key in "ab"]
    gke.upgrade("shop", NEXT)
    world.run("snapshot")
    world.run("snapshot")
    stored = documents(world)

    def reverse(value):
        for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            reverse(item)
        if isinstance(value, list):
            value.reverse()

    reverse(cluster)
    edit(cluster, {"currentNodeCount": 40, "labelFingerprint": "b", "maintenancePolicy.resourceVersion": "c"})
    edit(cluster, {"ipAllocationPolicy.defaultPodIpv4RangeUtilization": 0.5, "conditions": [{"message": "Hm."}]})
    edit(cluster, {"legacyAbac.enabled": False, "nodeConfig": pool["config"], "releaseChannel.channel": 2})
    edit(
        pool,
        {"etag": "d", "initialNodeCount": 9, "instanceGroupUrls": [], "management.upgradeOptions.description": "e"},
    )
    gke.operation("shop", "AUTO_REPAIR_NODES", "batch")
    gke.add("other")
    gke.operation("other", "UPDATE_CLUSTER")
    assert world.check() == []
    assert documents(world) == stored


def test_deprecated_fields_are_the_same_settings_as_their_successors(pair):
    gke, world = pair
    cluster = gke.cluster("shop")
    newer = cluster.pop("controlPlaneEndpointsConfig")
    edit(cluster, {"masterAuthorizedNetworksConfig": RESTRICTED[ALLOWED], "binaryAuthorization.enabled": True})
    cluster["privateClusterConfig"] |= {"enablePrivateEndpoint": True, "enablePrivateNodes": True}
    world.run("snapshot")
    cluster["controlPlaneEndpointsConfig"] = {"ipEndpointsConfig": newer["ipEndpointsConfig"]}
    edit(cluster, RESTRICTED | {f"{IP}.enablePublicEndpoint": False, "networkConfig.defaultEnablePrivateNodes": True})
    edit(cluster, {"masterAuthorizedNetworksConfig": {}, "privateClusterConfig": None})
    cluster["binaryAuthorization"] = {"evaluationMode": "PROJECT_SINGLETON_POLICY_ENFORCE"}
    assert world.check() == []
    assert world.changes() == {}
    assert world.shown(CLUSTER)[f"{ALLOWED}.cidrBlocks"]["value"] == ["192.0.2.0/24", "198.51.100.0/24"]


def test_each_absence_means_what_the_api_means_by_it(pair):
    gke, world = pair
    edit(gke.cluster("shop"), {"shieldedNodes": {}, "addonsConfig.networkPolicyConfig": {}, "rbacBindingConfig": {}})
    edit(gke.cluster("shop"), {"addonsConfig.kubernetesDashboard": None, f"{IP}.enablePublicEndpoint": False})
    world.run("snapshot")
    shown = {setting: row["value"] for setting, row in world.shown(CLUSTER, "--all").items()}
    wanted = {
        "shieldedNodes.enabled": False,
        "addonsConfig.networkPolicyConfig.disabled": False,
        "addonsConfig.kubernetesDashboard.disabled": True,
        "addonsConfig.httpLoadBalancing.disabled": False,
        f"{IP}.enablePublicEndpoint": False,
    }
    assert wanted.items() <= shown.items()
    assert not [name for name in shown if name.startswith(("rbacBindingConfig", "masterAuth.clientCertificate"))]
    assert world.shown(BATCH, "--all")["config.kubeletConfig.cpuCfsQuota"]["value"] is True


def test_what_the_sdk_does_not_know_is_kept_and_a_new_sdk_is_no_change(pair, monkeypatch):
    gke, world = pair
    edit(gke.cluster("shop"), {"teleport.mode": "ON", "releaseChannel.channel": "GLACIAL", LOGS: ["ETCD", *STOCK_LOGS]})
    edit(gke.pool("shop", "batch"), {"config.taints": [{"key": "a", "effect": "NO_LUNCH", "until": 3}]})
    world.run("snapshot")
    shown = world.shown(CLUSTER)
    assert [shown[name]["value"] for name in ("teleport.mode", "releaseChannel.channel")] == ["ON", "GLACIAL"]
    assert shown[LOGS]["value"] == ["ETCD", *STOCK_LOGS]
    assert world.shown(BATCH)["config.taints"]["value"] == [{"key": "a", "effect": "NO_LUNCH", "until": 3}]
    monkeypatch.setattr(Connection, "reader", "google-cloud-container 99.0.0, API v1")
    gke.cluster("shop")["warp"] = {"factor": 9}
    assert world.check() == []
    assert world.changes() == {}


def test_no_secret_is_stored_and_a_rotation_shows(pair):
    gke, world = pair
    node = {
        "containerdConfig": {"registryHosts": [{"hosts": [{"header": [{"key": "X-Auth", "value": ["hush-1"]}]}]}]},
        "linuxNodeConfig": {"customNodeInit": {"initScript": {"args": ["hush-2"]}}},
    }
    auth = {"password": "hush-3", "clientKey": "hush-4", "clientCertificate": "hush-5"}
    gke.cluster("shop")["masterAuth"] |= auth
    gke.cluster("shop")["nodePoolDefaults"]["nodeConfigDefaults"]["containerdConfig"] = node["containerdConfig"]
    gke.cluster("shop")["nodePoolAutoConfig"]["linuxNodeConfig"] = node["linuxNodeConfig"]
    config = gke.pool("shop", "batch")["config"]
    config |= node
    config["metadata"]["startup-script"] = "hush-6"
    gke.operation("shop", "UPDATE_CLUSTER").update(detail="hush-7", error={"code": 3, "message": "hush-8"})
    world.run("snapshot")
    config["metadata"]["startup-script"] = "hush-9"
    world.run("snapshot")
    assert list(world.changes()) == [(BATCH, "config.metadata.startup-script")]
    with closing(sqlite3.connect(world.database)) as database:
        stored = str(database.execute("select * from documents").fetchall())
    assert "X-Auth" in stored
    assert "hush" not in stored
    assert "dummy-google-token" not in stored


@pytest.mark.parametrize(
    ("change", "trigger", "words"),
    [
        (lambda gke, back: gke.upgrade("shop", NEXT, back), "upgrade", NEXT),
        (lambda gke, back: gke.update("shop", back, automatic=True), "provider-update", "the provider's own"),
        (lambda gke, back: gke.update("shop", back), "provider-update", "a provider update (UPDATE_CLUSTER)"),
        (lambda gke, back: (edit(gke.cluster("shop"), back), gke.update("shop", {}, "batch")), "none", ""),
    ],
)
def test_a_setting_back_at_its_default_is_a_reset_with_its_trigger(pair, change, trigger, words):
    gke, world = pair
    gke.update("shop", RESTRICTED | {LOGS: ["APISERVER", *STOCK_LOGS], "databaseEncryption.state": "ENCRYPTED"})
    world.run("snapshot")
    change(gke, {ALLOWED: {}, LOGS: STOCK_LOGS, "databaseEncryption.state": "DECRYPTED"})
    found = world.check()
    assert {row["setting"] for row in found} == {f"{ALLOWED}.enabled", LOGS, "databaseEncryption.state"}
    assert {(row["kind"], row["severity"], row["trigger"]) for row in found} == {("reset", "high", trigger)}
    assert words in found[0]["message"]


@pytest.mark.parametrize(("version", "trigger"), [(NEXT, "upgrade"), (None, "provider-update")])
def test_a_pool_that_loses_its_kubelet_settings_is_reset(pair, version, trigger):
    gke, world = pair
    pool = gke.pool("shop", "batch")
    stock = dict(pool["config"]["kubeletConfig"])
    pool["config"]["kubeletConfig"] |= {"podPidsLimit": "1024", "cpuManagerPolicy": "static"}
    world.run("snapshot")
    gke.upgrade("shop", version or pool["version"], {"config.kubeletConfig": stock}, pool="batch")
    found = world.check()
    assert named(found, "reset") == {
        (BATCH, f"config.kubeletConfig.{key}") for key in ("podPidsLimit", "cpuManagerPolicy")
    }
    assert {row["trigger"] for row in found} == {trigger}
    assert version or "the provider's own" in found[0]["message"]


def test_a_default_that_moves_with_an_upgrade_is_told_as_that(pair):
    gke, world = pair
    world.run("snapshot")
    gke.upgrade("shop", NEXT, {"anonymousAuthenticationConfig.mode": "LIMITED"})
    assert named(world.check()) == {("default-moved", CLUSTER, "anonymousAuthenticationConfig.mode")}


def test_weakening_is_risky_and_hardening_or_another_kind_of_window_is_not(pair):
    gke, world = pair
    edit(gke.cluster("shop"), {"maintenancePolicy.window.dailyMaintenanceWindow.startTime": "03:00"})
    world.run("snapshot")
    gke.update("shop", RESTRICTED | {"workloadIdentityConfig.workloadPool": "acme.svc.id.goog"})
    gke.update("shop", {"maintenancePolicy.window": {"recurringWindow": {"recurrence": "FREQ=DAILY"}}})
    gke.add_pool("shop", "web")
    assert world.check() == []
    gke.update("shop", {f"{ALLOWED}.cidrBlocks": ranges("0.0.0.0/0"), "legacyAbac.enabled": True})
    gke.add_pool("shop", "leaky", {"config.workloadMetadataConfig.mode": "GCE_METADATA"})
    found = world.check()
    risky = {(CLUSTER, f"{ALLOWED}.cidrBlocks"), (CLUSTER, "legacyAbac.enabled"), ("gke/nodepool/leaky", None)}
    assert named(found, "risky-change") == risky
    assert {row["severity"] for row in found} == {"high"}


@pytest.mark.parametrize("autopilot", [False, True])
def test_pools_that_gke_makes_come_and_go_quietly(tmp_path, autopilot):
    with recorded(tmp_path, autopilot=autopilot) as (gke, world):
        world.run("snapshot")
        made = {"autoscaling.autoprovisioned": not autopilot, "config.shieldedInstanceConfig": {}}
        gke.add_pool("shop", "nap-e2-1a2b", made)
        assert world.check() == []
        gke.remove_pool("shop", "nap-e2-1a2b")
        assert world.check() == []


def test_a_cluster_in_mid_update_is_judged_when_that_ends(pair):
    gke, world = pair
    edit(gke.cluster("shop"), RESTRICTED)
    world.run("snapshot")
    gke.update("shop", {ALLOWED: {}, "status": "RECONCILING"})
    assert named(world.check(), "reset") == set()
    gke.cluster("shop")["status"] = "RUNNING"
    assert only(world.check(), kind="reset")["trigger"] == "provider-update"


def test_an_operation_that_was_forgotten_while_running_explains_nothing_later(pair):
    gke, world = pair
    edit(gke.cluster("shop"), RESTRICTED)
    edit(gke.operation("shop", "UPDATE_CLUSTER"), {"status": "RUNNING", "endTime": None})
    world.run("snapshot")
    gke.operations.clear()
    world.run("snapshot")
    edit(gke.cluster("shop"), {ALLOWED: {}})
    assert only(world.check(), kind="reset")["trigger"] == "none"


def test_a_recreated_cluster_is_refused_until_confirmed_and_is_no_reset(pair):
    gke, world = pair
    edit(gke.cluster("shop"), RESTRICTED)
    world.run("snapshot")
    gke.add("shop")
    assert "cluster confirm" in only(world.check(), kind="blind")["message"]
    assert world.run("cluster", "confirm", "prod").status == 0
    assert named(world.check()) == set()


def test_the_stand_in_speaks_the_sdks_own_model(pair):
    gke, _ = pair
    gke.add("pilot", autopilot=True)
    gke.upgrade("shop", NEXT)
    bodies = {
        container_v1.ListClustersResponse: {"clusters": list(gke.clusters.values())},
        container_v1.ListOperationsResponse: {"operations": gke.operations["acme"]},
        container_v1.ClusterUpgradeInfo: {"upgradeDetails": gke.upgrades[gke.cluster("shop")["selfLink"]]},
    }
    for model, body in bodies.items():
        assert model.from_json(json.dumps(body), ignore_unknown_fields=False)
