"""Findings on a managed cluster over several snapshots, where one step could hide another."""

from datetime import UTC, datetime, timedelta

from tests.support.cli import named, only
from tests.support.clouds import aks as azure
from tests.support.clouds import gke as google
from tests.support.clouds.eks_plain import CIDRS, LOGS, OFFICE, WIDER, allow, code, on, state
from tests.support.clouds.eks_world import cluster, eks, eks_server, world
from tests.support.clouds.terraform import hcl
from tests.support.clouds.world import Managed

__all__ = ["cluster", "eks", "eks_server", "world"]
ENTRY = "aws_eks_access_entry.admin"


def test_a_switch_that_is_put_back_does_not_hide_what_changed_behind_it(tmp_path):
    def restrict(*networks):
        gke.update("shop", {google.ALLOWED: {"enabled": bool(networks), "cidrBlocks": google.ranges(*networks)}})
        return world.check()

    with google.recorded(tmp_path) as (gke, world):
        restrict(*OFFICE)
        assert only(restrict())["kind"] == "reset"
        assert named(restrict(*OFFICE)) == set()
        restrict()
        found = only(restrict("0.0.0.0/0"))
        assert (found["setting"], found["severity"]) == (f"{google.ALLOWED}.cidrBlocks", "high")
        assert only(world.check())["previous"] == OFFICE


def test_an_unverified_default_makes_no_new_pool_grave(tmp_path):
    with google.recorded(tmp_path) as (gke, world):
        gke.update("shop", {"workloadIdentityConfig.workloadPool": "acme.svc.id.goog"})
        world.run("snapshot")
        gke.add_pool("shop", "silent", {"config.workloadMetadataConfig": None})
        gke.add_pool("shop", "open", {"config.workloadMetadataConfig.mode": "GCE_METADATA"})
        found = {row["subject"]: row["severity"] for row in world.check()}
    assert found == {"gke/nodepool/silent": "medium", "gke/nodepool/open": "high"}


def test_drift_outlasts_a_refresh_that_comes_with_more_drift_or_before_it(cluster, world):
    widest = ["198.50.0.0/15"]
    state(world, cluster)
    allow(cluster, WIDER)
    world.run("snapshot")
    allow(cluster, widest)
    state(world, cluster, widest)
    assert only(world.check()).items() >= {"value": widest, "declared": OFFICE}.items()
    allow(cluster, OFFICE)
    assert named(world.check()) == set()
    allow(cluster, widest)
    found = only(world.check())
    assert found["declared"] == OFFICE and world.run("ack", found["id"], "--reason", "applied").status == 0
    assert world.check() == []


def test_a_refresh_does_not_end_the_loss_of_a_resource_that_the_code_may_still_have(cluster, world):
    def lost_and_refreshed(*written):
        """With what the code says of the entry while it is there, and when it is missing."""
        cluster.add_access_entry(role)
        state(world, cluster, more=[(ENTRY, {"cluster_name": "shop", "principal_arn": role})])
        world.run("snapshot")
        del cluster.access_entries[role]
        for text in written:
            world.declare("infra/access.tf", text or "locals {}\n")
            assert (f"eks/access-entry/{role}", None) in named(world.check(), "drift")
        state(world, cluster)
        return (f"eks/access-entry/{role}", None) in named(world.check(), "drift")

    role = cluster.role("ops")
    by_name = hcl({ENTRY: {"cluster_name": "shop", "principal_arn": role}})
    nameless = by_name.replace(f'"{role}"', "aws_iam_role.ops.arn")
    code(world)
    assert not lost_and_refreshed(None)
    assert lost_and_refreshed(nameless)
    assert not lost_and_refreshed(by_name, 'module "vpc" { source = "acme/vpc/aws" }\n')


def test_code_may_ask_for_the_default_while_a_risky_change_stands(cluster, world):
    world.run("snapshot")
    allow(cluster, WIDER)
    assert on(world.check(), CIDRS) == {("risky-change", CIDRS)}
    code(world, ["0.0.0.0/0"])
    allow(cluster, ["0.0.0.0/0"])
    assert on(world.check(), CIDRS) == set()


def test_states_from_before_and_after_an_upgrade_are_no_conflict(world):
    world.state(("aws_eks_cluster.main", {"name": "shop", "version": "1.32"}))
    world.declare("fresh.tfstate", (world.folder / "terraform.tfstate").read_text().replace("1.32", "1.33"))
    assert named(world.check()) == set()


def test_code_that_changes_during_an_update_is_no_all_clear(cluster, world):
    code(world)
    world.run("snapshot")
    cluster.body["status"] = "UPDATING"
    assert world.coverage()["updating"]["outcome"] == "ok"
    code(world, WIDER)
    assert world.coverage()["updating"]["outcome"] == "partial"


def test_a_redaction_during_an_update_makes_nothing_new_and_hides_no_later_change(cluster, world):
    cluster.body["tags"]["note"] = "leaked-value-123"
    world.run("snapshot")
    del cluster.body["tags"]["note"]
    cluster.body["status"] = "UPDATING"
    world.run("snapshot")
    (world.folder / "leak").write_text("leaked-value-123")
    assert world.run("redact", "--text-from", world.folder / "leak", "--reason", "a leak").status == 0
    cluster.set_logging()
    assert world.run("check").status == 3
    cluster.body["status"] = "ACTIVE"
    assert named(world.check()) == {("reset", "eks/cluster", LOGS)}


def test_a_template_that_cannot_be_read_is_not_new_later_and_hides_no_other_s_coming_or_going(cluster, world):
    lax = {"MetadataOptions": {"HttpTokens": "optional"}}
    cluster.launch_templates.clear()
    assert world.run("snapshot").status == 3
    cluster.add_nodegroup("web", launchTemplate=cluster.add_launch_template("web", **lax))
    assert named(world.check(), "risky-change") == {("eks/launch-template/web", None)}
    del cluster.nodegroups["web"]
    assert named(world.check()) == {("blind", "eks:launch-templates", None)}
    cluster.add_launch_template("main", **lax)
    assert named(world.check()) == set()


def test_code_without_an_audit_log_does_not_vouch_for_the_loss_of_one_kept_elsewhere(tmp_path):
    with azure.Aks() as aks:
        corp = aks.add("corp")
        corp.diagnostics = {"own": azure.diagnostic("guard"), "policy": azure.diagnostic("kube-audit")}
        world = Managed(tmp_path, **aks.block("corp", tmp_path))
        own = {"name": "own", "target_resource_id": corp.id, "log_analytics_workspace_id": azure.WORKSPACE}
        own["enabled_log"] = [{"category": "guard"}]
        world.declare("main.tf", hcl({"azurerm_monitor_diagnostic_setting.own": own}))
        world.run("snapshot")
        del corp.diagnostics["policy"]
        for _ in range(2):
            assert only(world.check(), severity="high")["kind"] == "reset"


def test_a_group_that_is_replaced_under_its_prefix_is_not_missing_even_while_the_state_lags(cluster, world):
    old, new = "web-2025010112000000010000000a", "web-2026010112000000010000000b"
    group = {"cluster_name": "shop", "node_group_name_prefix": "web-", "labels": {"pool": "web"}}
    world.declare("main.tf", hcl({"aws_eks_node_group.web": group}))
    state(world, cluster, more=[("aws_eks_node_group.web", group | {"node_group_name": old})])
    cluster.add_nodegroup(old, labels={"pool": "wrong"})
    assert named(world.check()) == {("drift", f"eks/nodegroup/{old}", "labels")}
    del cluster.nodegroups[old]
    cluster.add_nodegroup(new, labels={"pool": "web"})
    assert named(world.check()) == set()
    del cluster.nodegroups[new]
    assert named(world.check()) == {("drift", "eks/nodegroup/web-*", None)}


def test_a_refresh_does_not_end_the_waiver_of_a_reset(cluster, world):
    state(world, cluster)
    world.run("snapshot")
    cluster.set_logging()
    until = datetime.now(UTC) + timedelta(days=3)
    world.run("waive", only(world.check())["id"], "--reason", "costs", "--owner", "ops", "--until", f"{until:%F}")
    state(world, cluster, logs=[])
    assert world.check() == [] and only(world.data("findings", "--all"))["state"] == "waived"
