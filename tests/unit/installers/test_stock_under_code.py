"""What the comparison makes of an installer's code: whom it is for, and what it means by leaving a setting out."""

import yaml

from tests.support.cli import named, only
from tests.support.installed import Installed


def declare(world, files):
    for name, content in files.items():
        path = world.folder / "code" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yaml.safe_dump_all(content if isinstance(content, list) else [content]))
    world.cluster["declared"] = ["code/"]


def rke2(**more):
    return {"server/etc/rancher/rke2/config.yaml": {"cni": "calico", "tls-san": ["api.example.com"], **more}}


def test_a_whole_config_holds_the_cluster_to_the_stock_values_and_has_no_opinion_on_its_own(world):
    Installed(world, "rke2")
    declare(world, rke2())
    assert named(world.check()) == set()
    world.flags({"max-requests-inflight": 9, "profiling": None, "service-cluster-ip-range": "10.99.0.0/16"})
    assert named(world.check(), "drift") == {
        ("kube-apiserver/cp1", name) for name in ("max-requests-inflight", "profiling")
    }


def test_beyond_the_known_versions_only_what_the_code_says_is_compared(make_world):
    world = make_world(version="1.37.0")
    Installed(world, "rke2")
    declare(world, rke2(**{"kube-apiserver-arg": ["event-ttl=2h"]}))
    world.flags({"max-requests-inflight": 9})
    report = world.data("check")
    assert named(report["findings"]) == {("drift", "kube-apiserver/cp1", "event-ttl")}
    assert "are assumed" in next(row["detail"] for row in report["coverage"] if row["source"] == "note:stock")


def test_another_installers_config_says_nothing_by_leaving_a_setting_out(world):
    Installed(world, "talos")
    declare(world, rke2())
    world.flags({"max-requests-inflight": 9})
    assert named(world.check(), "drift") == set()


def test_a_servers_config_is_not_for_the_workers_and_its_eviction_thresholds_replace_the_stock_ones(world):
    Installed(world, "rke2")
    declare(world, rke2(**{"kubelet-arg": ["max-pods=200", "eviction-hard=memory.available<500Mi"]}))
    world.api.kubelet_configs["cp1"]["evictionHard"] = {"memory.available": "500Mi"}
    assert named(world.check()) == {("drift", "kubelet/cp1", "maxPods")}


def kops(kind, name, spec):
    return {"apiVersion": "kops.k8s.io/v1alpha2", "kind": kind, "metadata": {"name": name}, "spec": spec}


def test_a_pools_value_wins_and_a_declared_value_is_reset_even_where_stock_values_are_not_known(world):
    cluster = Installed(world, "kops")
    groups = [kops("InstanceGroup", name, {"role": "Node", "kubelet": {"maxPods": 50}}) for name in ("nodes", "gpu")]
    declare(world, {"cluster.yaml": [kops("Cluster", "shop.example.com", {"kubelet": {"maxPods": 110}}), *groups]})
    world.api.kubelet_configs["w1"]["maxPods"] = 50
    report = world.data("check")
    assert [row for row in report["findings"] if row["setting"] == "maxPods"] == []
    assert "kubelet of gpu" in next(row["detail"] for row in report["coverage"] if row["source"] == "note:unmatched")
    cluster.upgrade("1.33.5")
    finding = only(world.check(), setting="maxPods")
    assert (finding["kind"], finding["subject"], finding["declared"]) == ("reset", "kubelet/w1", 50)
