"""Why a drift is there, as `check` and `findings` tell it."""

import pytest
import yaml

from tests.support.cli import only
from tests.support.clouds.eks import Eks
from tests.support.clouds.world import Managed
from tests.support.waiving import days_later, waive


def labels(findings, key="setting"):
    return {row[key]: row["triage"] for row in findings if row["severity"] != "info" and row["kind"] != "skew"}


def agreed(world, key="setting"):
    """The labels, which a check that records nothing, one that does and the record alone all give."""
    dry, real = labels(world.check("--no-record"), key), labels(world.check(), key)
    assert dry == real == labels(world.data("findings"), key)
    return real


def test_flags_are_labelled_by_the_side_that_moved_whatever_stands_in_for_their_drift(world):
    shared = {"audit-log-maxage": "30", "audit-log-maxbackup": "5", "audit-log-maxsize": "50", "profiling": "false"}
    world.flags(shared | {"event-ttl": "2h"})
    world.in_configmap(shared | {"event-ttl": "2h"})
    world.declare(shared)
    assert labels(world.check()) == {"event-ttl": None}
    world.flags({"audit-log-maxage": "7", "audit-log-maxsize": "1", "oidc-client-id": "x"})
    world.declare(shared | {"audit-log-maxbackup": "9", "audit-log-maxsize": "2", "event-ttl": "3h"})
    assert agreed(world) == {
        "audit-log-maxage": "out-of-band",
        "oidc-client-id": "out-of-band",
        "audit-log-maxbackup": "unapplied-merge",
        "audit-log-maxsize": None,
        "event-ttl": None,
    }
    world.flags({"audit-log-maxbackup": "1"})
    assert labels(world.check())["audit-log-maxbackup"] == "out-of-band"
    assert labels(world.data("findings", "--at", "@2"))["audit-log-maxbackup"] == "unapplied-merge"


def test_a_reset_keeps_its_label_through_an_ack_and_a_waiver_until_its_cause_is_pruned(world, monkeypatch):
    world.settings["owners"] = {"kubelet/*": "nodes", "*": "platform"}
    world.flags({"profiling": "false"})
    world.declare({"profiling": "false"})
    world.run("snapshot")
    world.api.upgrade("1.34.3")
    reset = only(world.check(), kind="reset")
    assert (reset["triage"], reset["owner"]) == ("out-of-band", "platform")
    assert "triage     out-of-band (the cluster moved)\n    owner      platform" in world.run("findings").out
    world.run("ack", reset["id"], "--reason", "Seen")
    drift = only(world.check(), setting="profiling")
    assert (drift["kind"], drift["triage"]) == ("drift", "out-of-band")
    waive(world, drift["id"], until="2d")
    assert only(world.data("findings", "--all"), kind="drift")["triage"] == "waived-emergency"
    days_later(monkeypatch, 3)
    assert only(world.data("findings"), kind="drift")["triage"] == "out-of-band"
    world.run("snapshot")
    world.run("prune", "prod", "--before", "now")
    assert only(world.data("findings"), kind="drift")["triage"] is None


def quota(name, pods, *managers):
    """Its managers wrote in this order."""
    fields = [{"manager": manager, "time": f"2026-01-0{day}T00:00:00Z"} for day, manager in enumerate(managers, 1)]
    metadata = {"name": name, "namespace": "shop"} | ({"managedFields": fields} if fields else {})
    return {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": {"hard": {"pods": str(pods)}}}


def declare(world, pods):
    (world.folder / "quotas.yaml").write_text(yaml.safe_dump_all(quota(*item) for item in pods.items()))
    world.cluster["declared"] = ["quotas.yaml"]


def test_objects_are_labelled_by_what_moved_and_who_wrote_last(world):
    edits = {
        "edited": ("deployer", "kubectl-edit"),
        "scaled": ("deployer", "quota-operator"),
        "edited-then-scaled": ("deployer", "kubectl-edit", "quota-operator"),
        "redeployed": ("deployer",),
        "helmed": ("deployer", "helm"),
        "provided": ("deployer", "eks"),
        "both": ("deployer",),
    }
    code = dict.fromkeys([*edits, "merged", "deleted", "lagging"], 10)
    for name in code:
        world.api.apply(quota(name, 10, "deployer"))
    world.api.apply(quota("old", 99, "deployer"))
    declare(world, code := code | {"old": 10})
    world.run("snapshot")
    for name, managers in edits.items():
        world.api.apply(quota(name, 20, *managers))
    world.api.delete("ResourceQuota/shop/deleted")
    declare(world, code := code | {"merged": 5, "new": 5, "both": 5, "lagging": 5})
    expected = {
        **dict.fromkeys(["edited", "edited-then-scaled", "redeployed", "helmed", "deleted"], "out-of-band"),
        **dict.fromkeys(["merged", "new", "lagging"], "unapplied-merge"),
        "scaled": "controller",
        "provided": "provider",
        "both": None,
        "old": None,
    }
    assert agreed(world, "subject") == {f"ResourceQuota/shop/{name}": label for name, label in expected.items()}
    world.api.apply(quota("lagging", 5, "deployer"))
    world.api.apply(quota("merged", 77, "deployer", "kubectl-edit"))
    world.api.apply(quota("scaled", 20, "deployer", "quota-operator", "kubectl-label"))
    declare(world, code | {"lagging": 4, "edited": 3})
    expected["merged"] = "out-of-band"
    assert agreed(world, "subject") == {f"ResourceQuota/shop/{name}": label for name, label in expected.items()}


def test_code_that_is_read_for_the_first_time_has_not_moved(world):
    world.api.apply(quota("a", 20))
    world.run("snapshot")
    declare(world, {"a": 10, "missing": 10})
    assert labels(world.check(), "subject") == {"ResourceQuota/shop/a": None, "ResourceQuota/shop/missing": None}


@pytest.mark.parametrize(
    ("happening", "label"),
    [
        (lambda cluster: cluster.record("LoggingUpdate"), "out-of-band"),
        (lambda cluster: cluster.record("PlatformVersionUpdate"), "provider"),
        (lambda cluster: cluster.upgrade("1.34"), "provider"),
    ],
    ids=["someone's call", "the provider's own update", "an upgrade"],
)
def test_a_managed_cluster_s_drift_is_the_provider_s_only_if_nobody_asked_for_it(tmp_path, happening, label):
    with Eks() as eks:
        cluster, world = eks.add("shop"), Managed(tmp_path, **eks.block("shop"))
        cluster.set_logging("audit")
        code = 'name = "shop"\nversion = "1.33"\nenabled_cluster_log_types = ["audit"]'
        world.declare("main.tf", f'resource "aws_eks_cluster" "this" {{\n{code}\n}}\n')
        world.run("snapshot")
        cluster.set_logging()
        happening(cluster)
        found = labels(world.check())
    assert found["logging.clusterLogging"] == label
    assert found.get("version") is None
