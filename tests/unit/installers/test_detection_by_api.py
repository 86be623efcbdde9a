"""Telling the installer from the API alone, and naming it in the config."""

import pytest

from collectors.kubernetes.installers import of_node
from tests.support.apiserver import status
from tests.support.cli import named, only
from tests.support.installed import Installed


@pytest.mark.parametrize(
    ("metadata", "info", "installer"),
    [
        ({}, {"kubeletVersion": "v1.32.4-rc1+k3s1"}, "k3s"),
        ({}, {"kubeletVersion": "v1.33.4+rke2r1"}, "rke2"),
        ({"annotations": {"rke2.io/node-args": "[]"}}, {"kubeletVersion": "v1.33.4"}, "rke2"),
        ({"labels": {"microk8s.io/cluster": "true"}}, {}, "microk8s"),
        ({"labels": {"kops.k8s.io/instancegroup": "nodes"}}, {}, "kops"),
        ({}, {"osImage": "Talos (v1.10.6)"}, "talos"),
        (
            {},
            {"osImage": "Bottlerocket OS 1.44.0 (aws-k8s-1.33)", "kubeletVersion": "v1.33.1-eks-b9364f6"},
            "bottlerocket",
        ),
        ({"labels": {"k3s": "true"}}, {"osImage": "Ubuntu 24.04", "kubeletVersion": 7}, None),
    ],
)
def test_a_node_gives_its_installer_away(metadata, info, installer):
    assert of_node({"metadata": metadata, "status": {"nodeInfo": info}}) == installer


@pytest.mark.parametrize("installer", ["k3s", "microk8s"])
def test_without_ssh_an_embedded_control_plane_is_said_not_to_be_read_and_its_code_is_no_pass(world, installer):
    Installed(world, installer)
    coverage = world.coverage()
    assert coverage["api:pods"]["outcome"] == "off"
    assert "flags are not read" in coverage["note:not-collected"]["detail"]
    world.declare({"profiling": "false"})
    result = world.run("check", "--format", "json")
    assert result.status == 3
    assert "kube-apiserver" in only(result.json["findings"], kind="blind")["message"]


def test_talos_is_complete_over_the_api_and_is_never_tried_over_ssh(world):
    Installed(world, "talos")
    (world.folder / "ssh_config").write_text("Host *\n  ProxyCommand false\n")
    world.cluster["ssh"] = {"config": "ssh_config"}
    result = world.run("check", "--format", "json")
    coverage = {row["source"]: row["detail"] for row in result.json["coverage"]}
    assert result.status == 0
    assert "not collected: etcd" in coverage["note:not-collected"]
    assert [source for source in coverage if source.startswith("ssh") or source == "note:files"] == []


def test_a_bottlerocket_worker_of_a_kubeadm_cluster_is_not_held_to_kubeadms_kubelet_config(world):
    world.api.nodes["w1"]["status"]["nodeInfo"]["osImage"] = "Bottlerocket OS 1.44.0 (vmware-k8s-1.33)"
    for node in ("cp1", "w1"):
        world.api.kubelet_configs[node]["hairpinMode"] = "hairpin-veth"
    assert named(world.check()) == {("at-risk", "kubelet/cp1", "hairpinMode")}


def test_an_installer_of_static_pods_with_no_mirror_pod_is_a_gap(world):
    Installed(world, "rke2")
    world.api.pods.clear()
    assert world.run("check").status == 3


def test_kubespray_is_told_by_its_kubeadm_config_and_a_hand_edit_of_its_pods_is_still_at_risk(world):
    Installed(world, "kubespray")
    world.flags({"profiling": "true"})
    finding = only(world.check())
    assert (finding["kind"], finding["setting"], finding["default"]) == ("at-risk", "profiling", False)
    assert world.shown("kube-apiserver/cp1", "--view", "regenerated")["profiling"]["value"] is False


def test_kubeadms_leftover_configmaps_put_nothing_at_risk_under_another_installer(world):
    leftovers = dict(world.api.configmaps)
    Installed(world, "talos")
    world.api.configmaps |= leftovers
    assert named(world.check()) == set()


def test_an_outage_of_a_k3s_cluster_does_not_bring_kubeadm_into_its_coverage(world):
    Installed(world, "k3s")
    world.run("snapshot")
    world.api.faults["*"] = status(503)
    coverage = world.coverage()
    assert (coverage["api:nodes"]["outcome"], "api:kubeadm" in coverage) == ("failed", False)


def test_naming_the_installer_changes_the_baseline_and_is_no_change_to_the_cluster(world):
    cluster = Installed(world, "talos")
    for node in world.api.nodes.values():
        node["status"]["nodeInfo"]["osImage"] = "A fork of it"
    world.flags({"audit-log-maxage": 365})
    world.run("snapshot")
    world.cluster["installer"] = "talos"
    assert (named(world.check()), world.changes()) == (set(), {})
    cluster.upgrade("1.33.5")
    assert only(world.check(), kind="reset")["default"] == 30
    world.cluster["installer"] = "none"
    assert (named(world.check()), world.changes()) == ({("reset", "kube-apiserver/cp1", "audit-log-maxage")}, {})


def test_the_config_wins_over_kubeadms_marks_and_a_misspelt_installer_is_refused(world):
    world.flags({"audit-log-maxage": 365})
    assert named(world.check(), "at-risk")
    world.cluster["installer"] = "none"
    assert (named(world.check()), world.changes()) == (set(), {})
    world.cluster["installer"] = "rke"
    result = world.run("check")
    assert (result.status, "rke2" in result.err) == (2, True)
