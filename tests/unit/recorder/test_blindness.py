"""Unknown is not absent: what a failed read does, and what it must not do."""

import pytest
import yaml

from tests.support import rbac
from tests.support.apiserver import cut_off, hang, html, status
from tests.support.cli import named, only
from tests.support.probe import Probe
from tests.support.world import pod_host

API = "kube-apiserver/cp1"
FAULTS = {
    "403": (status(403), "denied"),
    "expired": (status(401), "failed"),
    "html": (html(), "failed"),
    "cut-off": (cut_off, "failed"),
    "hung": (hang, "failed"),
}
PATHS = {
    "/api/v1/nodes": "api:nodes",
    "/api/v1/namespaces/kube-system/pods": "api:pods",
    "/api/v1/nodes/*/proxy/configz": "api:configz",
    "/api/v1/namespaces/kube-system/configmaps*": "api:kubeadm",
}
AT_RISK = {("at-risk", API, "profiling"), ("at-risk", "kubelet/w1", "maxPods")}


@pytest.fixture
def hardened(world):
    world.flags({"profiling": "false"})
    world.api.kubelet_configs["w1"]["maxPods"] = 250
    assert named(world.check()) == AT_RISK
    return world


def scheduler(world, *flags):
    world.host(pod_host().static_pod("kube-scheduler", "--bind-address=127.0.0.1", *flags))


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_source_is_one_blind_finding_and_nothing_else_changes(hardened, path, fault):
    hardened.api.faults[path], outcome = FAULTS[fault]
    hardened.cluster["timeout"] = "1s" if fault == "hung" else "10s"
    assert hardened.run("snapshot").status == 3
    found = hardened.data("findings")
    assert named(found) == AT_RISK | {("blind", PATHS[path], None)}
    assert only(found, kind="blind")["value"] == outcome
    assert hardened.changes() == {}
    hardened.api.faults.clear()
    hardened.cluster["timeout"] = "10s"
    assert named(hardened.check()) == AT_RISK
    assert hardened.changes() == {}
    assert hardened.ended() == [("blind", None, "resolved")]


def test_blindness_gates_only_through_exit_status_3(world):
    world.api.stop()
    result = world.run("check", "--fail-on", "info", "--format", "json")
    assert result.status == 3
    assert "refused" in only(result.json["findings"], subject="api:identity")["message"]
    assert {row["outcome"] for row in result.json["coverage"]} == {"failed"}


def test_findings_at_the_gate_come_before_incomplete_coverage(hardened):
    hardened.api.stop()
    assert hardened.run("check").status == 1


def test_a_stale_value_names_the_snapshot_that_read_it_and_a_change_spans_the_gap(hardened):
    first = hardened.data("snapshot")[0]
    hardened.api.faults["*"] = status(401)
    hardened.check()
    blind = hardened.data("snapshot")[0]
    assert hardened.shown(API)["profiling"].items() >= {"value": False, "stale": True, "snapshot": 2}.items()
    hardened.api.faults.clear()
    hardened.flags({"profiling": None})
    last = hardened.data("snapshot")[0]
    (change,) = hardened.data("diff", "prod")
    assert change["between"][0] <= first["at"] < blind["at"] < last["at"] == change["between"][1]


def test_what_is_first_read_after_a_failure_was_not_added(world):
    world.api.faults["/api/v1/namespaces/kube-system/pods"] = status(403)
    world.check()
    world.api.faults.clear()
    world.check()
    assert world.changes() == {}


def test_a_broken_declared_file_gives_its_line_and_resolves_nothing(world):
    world.declare({"profiling": "false"})
    world.check()
    (world.folder / "kubeadm.yaml").write_text(
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\napiServer: [\n"
    )
    found = world.check()
    assert named(found) == {("drift", API, "profiling"), ("blind", "declared:kubeadm.yaml", None)}
    assert "kubeadm.yaml:3" in only(found, kind="blind")["message"]


def test_when_ssh_fails_the_mirror_pod_takes_over_with_no_change(world):
    world.api.add_pod("kube-scheduler", "cp1", ["--bind-address=127.0.0.1"])
    scheduler(world)
    world.check()
    world.cut_off("cp1")
    assert named(world.check(), "blind") == {("ssh:cp1", None)}
    assert world.changes() == {}
    assert not world.shown("kube-scheduler/cp1")["profiling"]["stale"]


def test_the_process_beats_a_mirror_pod_that_is_wrong_even_once_ssh_fails(world):
    world.api.configmaps.clear()
    world.api.add_pod("kube-scheduler", "cp1", ["--bind-address=127.0.0.1"])
    world.check()
    scheduler(world, "--profiling=false")
    assert "profiling of kube-scheduler/cp1" in world.coverage()["note:mirror-pods"]["detail"]
    assert world.shown("kube-scheduler/cp1")["profiling"]["value"] is False
    assert world.changes() == {}
    world.cut_off("cp1")
    assert named(world.check()) == {("blind", "ssh:cp1", None)}
    assert world.shown("kube-scheduler/cp1")["profiling"].items() >= {"value": False, "stale": True}.items()


def test_hosts_that_were_known_are_read_while_the_api_is_down(make_world):
    world = make_world(workers=())
    scheduler(world)
    del world.cluster["ssh"]["hosts"]
    world.check()
    world.api.stop()
    assert world.coverage()["ssh:cp1"]["outcome"] == "ok"


def test_a_host_stops_being_blind_when_its_node_is_confirmed_gone(world):
    world.kubelet("w1")
    world.check()
    world.cut_off("w1")
    assert named(world.check()) == {("blind", "ssh:w1", None)}
    world.api.remove_node("w1")
    for _ in range(2):
        assert world.run("check").status == 0
    assert world.coverage()["ssh:w1"]["outcome"] == "off"


def test_an_external_etcd_that_cannot_be_reached_stays_blind_though_it_is_no_node(world):
    world.host(Probe("db1").process("etcd", "--name=db1", unit="etcd.service", version="3.5.21"))
    assert named(world.check()) == set()
    world.cut_off("db1")
    assert named(world.check()) == {("blind", "ssh:db1", None)}


def test_ssh_stands_in_for_a_configz_that_was_never_permitted(world):
    world.api.faults["/api/v1/nodes/*/proxy/configz"] = status(403)
    world.api.faults["kubelet:*"] = status(403)
    for node in ("cp1", "w1"):
        world.api.serve_kubelet(node)
    assert named(world.check()) == {("blind", "api:configz", None)}
    for node in ("cp1", "w1"):
        world.kubelet(node)
    assert world.run("check").status == 0


def test_a_managed_cluster_hides_its_control_plane_and_is_not_incomplete(make_world):
    world = make_world(control_plane=())
    world.api.configmaps.clear()
    assert world.coverage()["api:pods"]["outcome"] == "hidden"
    assert world.run("check").status == 0
    world.api.version = "1.34.3"
    world.check()
    assert world.changes() == {("Cluster", "version"): ("1.33.4", "1.34.3")}


def test_another_cluster_under_the_name_is_refused_until_it_is_confirmed(hardened):
    hardened.api.uid = "another-cluster"
    hardened.api.upgrade("1.34.3")
    hardened.api.upgrade_kubelet("w1", "1.34.3")
    result = hardened.run("snapshot")
    assert result.status == 3 and "cprec cluster confirm prod" in result.err
    assert hardened.shown(API)["profiling"]["value"] is False
    assert hardened.data("cluster", "list")[0]["state"] == "unconfirmed"
    assert hardened.run("cluster", "confirm", "prod").status == 0
    assert named(hardened.check()) == set()  # a recreated cluster is not a reset
    assert hardened.shown(API, "--at", "@1")["profiling"]["value"] is False
    assert "recreated" in hardened.run("diff", "prod").err
    assert hardened.run("verify").status == 0


def test_where_the_identity_may_not_be_read_only_a_known_node_vouches_for_the_cluster(hardened):
    hardened.api.faults["/api/v1/namespaces/kube-system"] = status(403)
    assert hardened.coverage()["api:pods"]["outcome"] == "ok"
    for node in hardened.api.nodes.values():
        node["metadata"]["uid"] = "of-another-cluster"
    coverage = hardened.coverage()
    assert coverage["api:pods"]["outcome"] == "failed"
    assert any("None of the recorded nodes is left" in str(row["detail"]) for row in coverage.values())


@pytest.fixture
def unpinned(world):
    """Its identity was denied at the first read, and is permitted now."""
    world.api.faults["/api/v1/namespaces/kube-system"] = status(403)
    world.flags({"profiling": "false"})
    assert ("at-risk", API, "profiling") in named(world.check())
    world.api.faults.clear()
    return world


def test_the_first_identity_that_is_read_is_refused_if_none_of_its_nodes_was_there_before(unpinned):
    for node in unpinned.api.nodes.values():
        node["metadata"]["uid"] = "of-another-cluster"
    unpinned.flags({"profiling": "true"})
    for _ in range(2):
        assert "cprec cluster confirm prod" in only(unpinned.check(), kind="blind")["message"]
    assert unpinned.shown(API)["profiling"]["value"] is False
    assert unpinned.run("cluster", "confirm", "prod").status == 0
    assert unpinned.check() == []


def test_the_first_identity_that_is_read_is_pinned_once_a_known_node_vouches_for_it(unpinned):
    uid, unpinned.api.uid = unpinned.api.uid, "another-cluster"
    unpinned.api.faults["/api/v1/nodes"] = status(500)
    assert "only the nodes can show" in only(unpinned.check(), kind="blind")["message"]
    assert unpinned.data("cluster", "list")[0]["state"] != "unconfirmed"
    unpinned.api.uid = uid
    unpinned.api.faults.clear()
    assert named(unpinned.check()) == {("at-risk", API, "profiling")}
    unpinned.api.uid = "another-cluster"
    assert f"not {uid}" in only(unpinned.check(), kind="blind")["message"]


def test_the_way_out_that_a_component_gone_for_good_is_told_ends_its_finding(world):
    world.without_api()
    world.host(pod_host("cp2").static_pod("kube-scheduler"))
    world.host(pod_host().static_pod("kube-scheduler").static_pod("kube-controller-manager"))
    world.check()
    world.host(pod_host().static_pod("kube-controller-manager"))
    assert "take one snapshot without this host" in only(world.check(), kind="blind")["message"]
    world.cluster["ssh"]["hosts"].remove("cp1")
    world.check()
    world.cluster["ssh"]["hosts"].append("cp1")
    assert world.run("check").status == 0


def test_a_name_that_a_kubeconfig_has_twice_is_not_recorded(world):
    config = yaml.safe_load(world.api.kubeconfig.read_text())
    config["contexts"] += [{"name": "another-customer"}] * 2
    world.api.kubeconfig.write_text(yaml.safe_dump(config))
    detail = world.coverage()["api:identity"]["detail"]
    assert "a second context" in detail and "another-customer" not in detail


@pytest.mark.parametrize("context", ["tset", "elsewhere"])
def test_a_context_that_is_not_there_is_blind_and_no_other_cluster_s_name_is_recorded(world, context):
    world.cluster["context"] = context
    detail = world.coverage()["api:identity"]["detail"]
    assert context in detail and detail.endswith("`kubectl config view` has the names.")
    assert "test'" not in detail and "It has" not in detail


def test_a_role_that_spells_billions_of_permissions_is_a_named_hole_and_the_others_are_still_judged(world):
    words = " ".join(f"w{number}" for number in range(300))
    world.api.apply(rbac.role("shop/wide", rbac.rule("get", "pods")))
    world.check()
    world.api.apply(rbac.role("shop/wide", rbac.rule(words, words, words, words)))
    world.api.apply(rbac.role("shop/reader", rbac.rule("get", "secrets")))
    assert "Role/shop/wide: over 1,000,000 permissions" in only(world.check(), kind="blind")["message"]
    assert world.changes() == {("Role/shop/reader", None): (None, None)}
    assert world.shown("Role/shop/wide")["rules"]["stale"]
    assert world.run("who-can", "prod", "get", "secrets", "-n", "shop").status == 3
