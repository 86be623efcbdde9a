"""Expectations, compared with components, objects and managed resources."""

import pytest
import yaml

from tests.support.apiserver import status
from tests.support.cli import named, only
from tests.support.clouds.eks_world import cluster, eks, eks_server
from tests.support.clouds.eks_world import world as managed
from tests.support.installed import Installed

__all__ = ["cluster", "eks", "eks_server", "managed"]
ENFORCE = 'metadata.labels."pod-security.kubernetes.io/enforce"'


def expect(world, *entries):
    rows = [{"subject": subject, "setting": setting, "value": value} for subject, setting, value in entries]
    (world.folder / "expected.yaml").write_text(yaml.safe_dump({"expectations": rows}))
    world.cluster["declared"] = ["expected.yaml"]


def namespace(name, level):
    labels = {"pod-security.kubernetes.io/enforce": level}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def test_each_matching_object_is_compared_and_an_outage_resolves_nothing(world):
    for name in ("team-a", "team-b", "team-lab"):
        world.api.apply(namespace(name, "restricted" if name == "team-a" else "baseline"))
    expect(world, ("Namespace/team-*", ENFORCE, "restricted"), ("Namespace/team-lab", ENFORCE, "baseline"))
    unmet = {("Namespace/team-b", ENFORCE)}
    assert named(world.check(), "drift") == unmet
    world.api.faults["/api/v1/namespaces"] = status(500)
    assert named(world.check(), "drift") == unmet
    world.api.faults.clear()
    world.api.apply(namespace("team-b", "restricted"))
    assert named(world.check()) == set()
    assert ("drift", ENFORCE, "resolved") in world.ended()


def test_a_mapping_that_has_keys_does_not_pass_for_an_empty_one(world):
    spec = {"podSelector": {"matchLabels": {"app": "web"}}, "policyTypes": ["Ingress"]}
    metadata = {"name": "deny", "namespace": "default"}
    world.api.apply({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": metadata, "spec": spec})
    expect(world, ("NetworkPolicy/*/deny", "spec.podSelector", {}))
    assert named(world.check()) == {("drift", "NetworkPolicy/default/deny", "spec.podSelector")}


def test_a_reset_stands_in_for_the_unmet_expectation_and_names_it(world):
    installed = Installed(world, "microk8s")
    world.api.kubelet_configs["w1"]["registryBurst"] = 40
    expect(world, ("kubelet/w*", "registry-burst", 40))
    assert named(world.check()) == set()
    installed.upgrade("1.33.5")
    finding = only(world.check())
    assert (finding["kind"], finding["setting"], finding["declared"]) == ("reset", "registryBurst", 40)


@pytest.mark.parametrize(
    ("installer", "entry", "told"),
    [
        ("k3s", ("kube-*/*", "profiling", False), "nothing that is read matches kube-*/*"),
        ("talos", ("kube-apiserver/*", "authorization-mode", ["Node", "RBAC"]), "no source shows authorization-mode"),
    ],
)
def test_what_cannot_be_seen_is_a_gap(world, installer, entry, told):
    Installed(world, installer)
    expect(world, entry)
    result = world.run("check", "--format", "json")
    assert result.status == 3
    assert told in only(result.json["findings"], kind="blind")["message"]


def test_a_pattern_for_managed_resources_is_no_resource_that_is_missing(cluster, managed):
    cluster.nodegroups["batch"]["capacityType"] = "SPOT"
    expect(managed, ("eks/nodegroup/b*", "capacityType", "ON_DEMAND"))
    assert named(managed.check()) == {("drift", "eks/nodegroup/batch", "capacityType")}
    cluster.nodegroups["batch"]["capacityType"] = "ON_DEMAND"
    assert named(managed.check()) == set()
    assert only(managed.data("findings", "--all"), setting="capacityType")["state"] == "resolved"
