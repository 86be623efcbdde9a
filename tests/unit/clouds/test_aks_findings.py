"""Resets and risky changes of an AKS cluster that has no code, and the history that explains them."""

from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from collectors.clouds.aks.client import connect
from collectors.clouds.aks.sources import SOURCES
from collectors.clouds.visit import Visit
from collectors.deadline import Deadline
from schemas.clouds.model import shipped
from schemas.config import Aks as Place
from schemas.secrets import Fingerprinter
from tests.support.cli import named, only
from tests.support.clouds.aks import AUTO_UPGRADE, SHARED, diagnostic, pool
from tests.support.clouds.aks_world import azure, corp, world
from tests.support.clouds.server import Response

__all__ = ["azure", "corp", "world"]  # fixtures

RANGES = "apiServerAccessProfile.authorizedIPRanges"


def ranked(findings):
    return {(row["kind"], row["subject"], row["setting"]): row["severity"] for row in findings}


@pytest.mark.parametrize(
    ("cause", "trigger"),
    [
        (lambda cluster: cluster.upgrade("1.34.1"), "upgrade"),
        (lambda cluster: cluster.log(), "provider-update"),
        (lambda cluster: cluster.log("agentPools/work"), "none"),
        (lambda cluster: cluster.log(verb="listClusterUserCredential/action"), "none"),
        (lambda cluster: cluster.log(ago=1800), "none"),
    ],
)
def test_local_accounts_back_on_is_a_reset_with_its_trigger(world, corp, cause, trigger):
    world.run("snapshot")
    del corp.properties["disableLocalAccounts"]
    cause(corp)
    found = only(world.check())
    assert (found["kind"], found["setting"], found["severity"]) == ("reset", "disableLocalAccounts", "high")
    assert (found["trigger"], found["previous"]) == (trigger, True)


def test_a_late_entry_corrects_the_trigger_and_restoring_resolves(azure, world, corp):
    world.run("snapshot")
    profile = corp.properties.pop("apiServerAccessProfile")
    corp.log()
    azure.fail("eventtypes", Response({"value": []}), times=1)
    assert only(world.check(), setting=RANGES, severity="high", kind="reset")["trigger"] == "none"
    assert only(world.check())["trigger"] == "provider-update"
    corp.update(apiServerAccessProfile=profile)
    assert world.check() == []


def test_what_a_partial_put_drops_is_reset(world, corp):
    corp.pool("work")["securityProfile"]["sshAccess"] = "Disabled"
    world.run("snapshot")
    corp.update(autoScalerProfile=None, addonProfiles={"omsagent": corp.properties["addonProfiles"]["omsAgent"]})
    corp.pool("work").update(securityProfile={}, kubeletConfig=None)
    corp.pool("system")["nodeTaints"] = []
    corp.maintenance.clear()
    assert named(world.check()) == {
        ("reset", "aks/cluster", "autoScalerProfile.expander"),
        ("reset", "aks/cluster", "addonProfiles.azurepolicy.enabled"),
        ("reset", "aks/nodepool/work", "securityProfile.sshAccess"),
        ("reset", "aks/nodepool/work", "kubeletConfig.podMaxPids"),
        ("reset", "aks/nodepool/system", "nodeTaints"),
        ("reset", f"aks/maintenance/{AUTO_UPGRADE}", None),
    }


def test_changes_that_weaken_security_are_risky(world, corp):
    world.run("snapshot")
    corp.properties["aadProfile"]["adminGroupObjectIDs"].append("bbbbbbbb-0000-0000-0000-00000000000b")
    corp.properties["apiServerAccessProfile"]["authorizedIPRanges"].append("0.0.0.0/0")
    corp.properties["agentPoolProfiles"].append(pool("edge", "1.33.5", enableNodePublicIP=True))
    corp.trusted_access["ml"] = {"sourceResourceId": f"{SHARED}/a/b/c", "roles": ["a/b/mlworkload"]}
    corp.identity_bindings["app"] = {"managedIdentity": {"resourceId": f"{SHARED}/a/b/app"}}
    assert ranked(world.check()) == {
        ("risky-change", "aks/cluster", "aadProfile.adminGroupObjectIDs"): "critical",
        ("risky-change", "aks/cluster", RANGES): "high",
        ("risky-change", "aks/nodepool/edge", None): "medium",
        ("risky-change", "aks/trusted-access/ml", None): "medium",
        ("risky-change", "aks/identity-binding/app", None): "medium",
    }


@pytest.mark.parametrize("sku", ["Base", "Automatic"])
def test_routine_life_is_quiet(world, corp, sku):
    corp.sku["name"] = sku
    world.run("snapshot")
    corp.upgrade("1.34.1")
    corp.properties["networkProfile"] |= {"networkPolicy": "cilium", "networkDataplane": "cilium"}
    corp.pool("work")["nodeImageVersion"] = "AKSUbuntu-2404gen2containerd-202612.01.0"
    corp.properties["agentPoolProfiles"] += [pool("more", "1.34.1"), pool("aksmanagedap", "1.34.1", mode="Machines")]
    assert world.check() == []


def test_automatic_clusters_have_defaults_of_their_own(world, corp):
    corp.sku["name"] = "Automatic"
    world.run("snapshot")
    corp.properties["autoUpgradeProfile"]["upgradeChannel"] = "stable"
    assert only(world.check(), kind="reset")["default"] == "stable"


def test_a_setting_that_follows_the_new_versions_default_has_moved(world, corp):
    world.run("snapshot")
    corp.upgrade("1.34.1")
    corp.update(oidcIssuerProfile={"enabled": True})
    assert set(ranked(world.check())) == {("default-moved", "aks/cluster", "oidcIssuerProfile.enabled")}


@pytest.mark.parametrize(
    "settled",
    [{"provisioningState": "Failed"}, {"provisioningState": "Succeeded", "powerState": {"code": "Stopped"}}],
)
def test_findings_wait_for_an_update_but_not_for_a_failed_or_stopped_cluster(world, corp, settled):
    world.run("snapshot")
    corp.update(provisioningState="Updating", disableLocalAccounts=False)
    corp.pool("system")["count"] = 4
    assert named(world.check()) == set()
    corp.properties |= settled
    corp.pool("system")["count"] = 0 if "powerState" in settled else 3
    assert only(world.check(), kind="reset")["trigger"] == "provider-update"
    assert set(world.changes("--from", "@1")) == {("aks/cluster", "disableLocalAccounts")}


@pytest.mark.parametrize(
    "spread",
    [
        {"audit": diagnostic("kube-audit", "guard")},
        {"reads": diagnostic("kube-audit"), "writes": diagnostic("kube-audit-admin", storageAccountId=f"{SHARED}/s")},
        {"all": diagnostic("allLogs"), "group": diagnostic("audit")},
    ],
)
def test_audit_logging_going_off_is_one_high_reset_however_it_was_spread(world, corp, spread):
    corp.diagnostics = dict(spread)
    world.run("snapshot")
    for name in spread:
        corp.log(f"diagnosticSettings/{name}", "delete")
    corp.diagnostics = {name: diagnostic() for name in list(spread)[1:]}
    found = world.check()
    assert ranked(found) == {("reset", "aks/diagnostics", "logs"): "high"}
    assert found[0]["trigger"] == "provider-update"


def test_losing_the_audit_log_beside_other_logs_is_high_and_losing_its_reads_is_medium(world, corp):
    world.run("snapshot")
    for left, severity in ((("guard", "kube-audit-admin"), "medium"), (("guard",), "high")):
        corp.diagnostics["audit"] = diagnostic(*left)
        assert only(world.check(), subject="aks/diagnostics")["severity"] == severity


def test_moving_audit_logging_or_widening_it_is_quiet(world, corp):
    corp.diagnostics = {"audit": diagnostic("kube-audit-admin")}
    world.run("snapshot")
    for name, log in (("moved", "kube-audit"), ("everything", "allLogs")):
        corp.diagnostics = {name: diagnostic(log, storageAccountId=f"{SHARED}/{name}")}
        assert world.check() == []


@pytest.fixture
def history(azure, corp, tmp_path):
    """Reads the history again, some hours from now."""
    place, last = Place(**azure.block("corp", tmp_path)["aks"]), [None]
    source = next(source for source in SOURCES.others if source.name == "aks:updates")

    def read(hours=0):
        visit = Visit(
            place=place,
            cloud=connect(place, tmp_path),
            table=shipped("aks"),
            secrets=Fingerprinter(b"key"),
            now=datetime.now(UTC) + timedelta(hours=hours),
            previous=lambda *_: last[0],
            reading=None,
        )
        last[0] = source.read(visit, Deadline(10)).observations[0].document
        return msgspec.to_builtins(last[0].facts["updates"])

    return read


def test_the_history_is_of_this_cluster_only_and_grouped_by_correlation(azure, corp, history):
    azure.add("corp2").log()
    corp.log(verb="runCommand/action")
    deployment = corp.log("agentPools/work", ago=60)
    corp.log("maintenanceConfigurations/default", correlation=deployment)
    (update,) = history()
    assert (update["id"], update["type"], update["status"]) == (
        deployment,
        "managedClusters/agentPools/write",
        "Succeeded",
    )
    assert update["subjects"] == ["aks/maintenance/*", "aks/nodepool/work"]
    assert update["ended"] - update["started"] >= 60_000


def test_the_history_is_read_from_its_last_entry_and_keeps_the_earlier_ones(azure, corp, history):
    corp.log(ago=3 * 86400)
    long = corp.log(statuses=["Started"], ago=5 * 3600)
    corp.log("agentPools/work")
    assert [update.get("done", True) for update in history()] == [True, False, True]
    corp.log(statuses=["Succeeded"], correlation=long)
    finished = history()
    assert finished[1]["ended"] - finished[1]["started"] >= 5 * 3_600_000
    assert history() == finished
    since = datetime.fromisoformat(azure.requests[-1].query["$filter"].split("'")[1])
    assert datetime.now(UTC) - since < timedelta(hours=2)


def test_an_operation_whose_end_is_never_logged_is_given_up(corp, history):
    corp.log(statuses=["Started"])
    assert [history(hours)[0].get("done", True) for hours in (0, 25, 26)] == [False, True, True]
