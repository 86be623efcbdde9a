"""Who made a change, from a stand-in cluster and a log that the test writes."""

import time

import pytest

from recorder.attribution.actors import attribute
from recorder.clock import wall_clock
from recorder.compare.changes import changes
from recorder.forensics.settings import views_at
from recorder.store import clusters, database, writes
from schemas.audit import Write
from tests.support.auditlog import append, line, switch_on
from tests.support.clouds.eks import Eks
from tests.support.clouds.world import Managed
from tests.support.probe import BOOTED, Probe
from tests.support.world import pod_host

MINUTE = 60_000


def attributed(world, first, last, view="running"):
    with database.readable(world.database) as db:
        row = clusters.named(db, world.name)
        found = list(changes(*views_at(db, row.id, first, last), view))
        actors = attribute(db, row, found, view)
        return {(change.subject, change.setting): actor for change, actor in zip(found, actors, strict=True)}


def names(world, first, last):
    return {subject.split("/")[-1]: found[:2] for (subject, _), found in attributed(world, first, last).items()}


def role(world, name, *managers, **labels):
    entries = [{"manager": tool, "time": f"2026-01-01T00:00:0{index}Z"} for index, tool in enumerate(managers)]
    metadata = {"name": name, "namespace": "shop", "labels": labels, "managedFields": entries}
    return world.api.apply({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": metadata})


@pytest.fixture
def log(world):
    switch_on(world)
    world.cluster["audit"] = {"files": ["audit.log"]}
    (path := world.folder / "audit.log").touch()

    def logged(*arguments, **more):
        append(path, line(*arguments, **more))
        time.sleep(0.002)  # so that no two have the same time

    return logged


def test_each_change_gets_the_name_that_the_evidence_supports_and_no_other(world, log):
    for name in ("one", "two", "noop", "silent", "gone", "swept", "tool", "stripped", "tied"):
        log("founder", "create", role(world, name, "helm", a="1"))
    world.run("snapshot")
    log("alice", "patch", role(world, "one", a="2"), impersonatedUser={"username": "ci"})
    log("alice", "patch", role(world, "two", a="2"))
    log("bob", "patch", role(world, "two", a="3"))
    log("alice", "patch", role(world, "noop", "helm", "kubectl-edit", a="2"))
    log("argo", "patch", "Role/shop/noop", userAgent="argocd/v3")
    role(world, "silent", a="2")
    log("bob", "patch", "Role/shop/gone")
    world.api.delete("Role/shop/gone")
    log("carol", "delete", "Role/shop/swept")
    world.api.delete("Role/shop/swept")
    log("bob", "patch", role(world, "unborn"))
    role(world, "tool", "helm", "kubectl-label", a="2")
    role(world, "stripped", "helm")
    role(world, "tied", "helm", "flux", a="2")
    world.api.objects["Role/shop/tied"]["metadata"]["managedFields"][1]["time"] = "2026-01-01T00:00:00Z"
    world.run("snapshot")
    assert names(world, 1, 2) == {
        "one": ("alice", "certain"),
        "two": ("bob", "likely"),
        "noop": ("alice", "likely"),
        "swept": ("carol", "certain"),
        "tool": ("kubectl-label", "tool-only"),
        **dict.fromkeys(("silent", "gone", "unborn", "stripped", "tied"), ("unknown", "none")),
    }
    found = attributed(world, 1, 2)
    assert found["Role/shop/one", "metadata.labels.a"].evidence.startswith("alice, as ci, patched it at 2")
    assert "alice also wrote" in found["Role/shop/two", "metadata.labels.a"].evidence


@pytest.mark.parametrize("skew", [-3 * MINUTE, 3 * MINUTE])
def test_a_wrong_clock_does_not_shift_the_blame_to_the_write_before_or_after(world, log, skew):
    for number, user in enumerate(("alice", "bob", None, "carol")):
        subject = role(world, "a", a=str(number))
        if user:
            log(user, "patch", subject, at=wall_clock() + skew)
        world.run("snapshot")
    assert [names(world, first, first + 1)["a"] for first in (1, 2, 3)] == [
        ("bob", "certain"),
        ("unknown", "none"),
        ("carol", "certain"),
    ]


def test_over_many_snapshots_each_setting_goes_to_whoever_moved_it(world, log):
    role(world, "a", x="1", y="1")
    world.run("snapshot")
    for user, labels in (("alice", {"x": "2", "y": "1"}), ("bob", {"x": "2", "y": "2"})):
        log(user, "patch", role(world, "a", **labels))
        world.run("snapshot")
    assert {setting: found[:2] for (_, setting), found in attributed(world, 1, 3).items()} == {
        "metadata.labels.x": ("alice", "certain"),
        "metadata.labels.y": ("bob", "certain"),
    }


def test_evidence_that_comes_late_is_attached_and_a_log_that_is_behind_leaves_doubt(world, log):
    world.cluster["audit"]["files"].append("second.log")
    (second := world.folder / "second.log").touch()
    role(world, "a", a="1"), role(world, "b", a="1")
    world.run("snapshot")
    second.unlink()
    log("alice", "patch", role(world, "a", a="2"))
    late = line("bob", "patch", role(world, "b", a="2"))
    assert world.run("snapshot").status == 3
    assert names(world, 1, 2) == {"a": ("alice", "likely"), "b": ("unknown", "none")}
    append(second, late)
    world.run("snapshot")
    assert names(world, 1, 2) == {"a": ("alice", "certain"), "b": ("bob", "certain")}
    assert world.run("verify").status == 0


def test_a_write_that_names_no_object_is_only_likely_and_only_with_one_actor(world, log):
    subjects = [role(world, "a"), role(world, "b")]
    world.api.objects["Role/old/c"] = {"metadata": {"name": "c", "namespace": "old"}}
    world.run("snapshot")
    for subject in (*subjects, "Role/old/c"):
        world.api.delete(subject)
    log("alice", "deletecollection", "Role/shop/*")
    log("dave", "delete", "Namespace/old")
    role(world, "job-x7")
    log("bob", "create", "Role/shop/*")
    log("carol", "create", "Role/shop/*")
    world.run("snapshot")
    alice = ("alice", "likely")
    assert names(world, 1, 2) == {"a": alice, "b": alice, "c": ("dave", "likely"), "job-x7": ("unknown", "none")}


def test_a_write_to_the_cluster_is_not_blamed_for_a_change_of_the_code(world, log):
    world.cluster["declared"] = ["role.yaml"]
    for value in "12":
        metadata = f"metadata: {{name: a, namespace: shop, labels: {{a: v{value}}}}}"
        (world.folder / "role.yaml").write_text(f"apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\n{metadata}")
        log("alice", "patch", role(world, "a", a=f"v{value}"))
        world.run("snapshot")
    (found,) = attributed(world, 1, 2, "declared").values()
    assert (found.actor, found.evidence) == ("unknown", "The code that says so is at role.yaml:3.")


def test_a_manifest_gives_the_time_of_its_edit_and_a_touch_stores_nothing(world):
    def snapshot(changed, *flags):
        probe = pod_host().process("kube-apiserver", "--profiling=false")
        world.host(probe.manifest("kube-apiserver", *flags, changed=changed).record("fact", "owner", 0))
        world.run("snapshot")
        with database.readable(world.database) as db:
            return db.execute("SELECT count(*) FROM documents").fetchone()

    world.without_api()
    now = wall_clock() // 1000 - BOOTED
    assert snapshot(10, "--profiling=false") == snapshot(20, "--profiling=false")
    snapshot(now, "--profiling=true")
    found = attributed(world, 2, 3, "on-disk")["kube-apiserver/cp1", "profiling"]
    assert (found.actor, found.at) == ("unknown", (BOOTED + now) * 1000)
    assert found.evidence.startswith("/etc/kubernetes/manifests/kube-apiserver.yaml, which UID 0 owns, was modified")


def test_an_upgrade_is_evidence_but_no_actor(world):
    world.without_api()
    for version, started, flags in (("1.33.4", 100, ["--profiling=false"]), ("1.34.3", 200, [])):
        world.host(Probe().static_pod("kube-apiserver", *flags, version=version, started=started))
        world.run("snapshot")
    found = attributed(world, 1, 2)["kube-apiserver/cp1", "profiling"]
    assert found[:3] == ("unknown", "none", "It came with the upgrade from 1.33.4 to 1.34.3.")


def test_a_providers_update_names_the_provider_only_if_it_started_it(tmp_path):
    with Eks() as eks:
        cluster, world = eks.add("shop"), Managed(tmp_path, **eks.block("shop", tmp_path))
        world.run("snapshot")
        cluster.update_addon("coredns", configurationValues='{"replicaCount": 7}')
        cluster.body["deletionProtection"] = False
        world.run("snapshot")
        cluster.record("PlatformVersionUpdate")
        cluster.body["deletionProtection"] = True
        world.run("snapshot")
    assert attributed(world, 2, 3)["eks/cluster", "deletionProtection"][:2] == ("eks", "likely")
    found = {subject: actor for (subject, _), actor in attributed(world, 1, 2).items()}
    assert found["eks/addon/coredns"].actor == "unknown"
    assert "does not say who asked" in found["eks/addon/coredns"].evidence
    assert found["eks/cluster"].evidence is None


def test_the_call_that_started_a_slow_update_is_found_and_a_call_for_tags_is_not_blamed(tmp_path):
    with Eks() as eks:
        cluster, world = eks.add("shop"), Managed(tmp_path, **eks.block("shop", tmp_path))
        started = wall_clock() - 40 * MINUTE
        update = cluster.record("LoggingUpdate", status="InProgress", createdAt=started / 1000)
        world.run("snapshot")
        tagged = wall_clock()
        update["status"] = "Successful"
        cluster.set_logging()
        world.run("snapshot")
    calls = [("alice", started, "UpdateClusterConfig"), ("bob", tagged, "TagResource")]
    with database.writable(world.database) as db, database.transaction(db):
        late = (
            Write(id=who, at=at, subject="eks/cluster", verb="update", actor=who, operation=what)
            for who, at, what in calls
        )
        writes.add(db, 1, wall_clock(), "audit:cloudtrail", late)
    assert attributed(world, 1, 2)["eks/cluster", "logging.clusterLogging"][:2] == ("alice", "certain")
