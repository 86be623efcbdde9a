"""Each installer's stock values: what they make quiet, what they make a reset, and how they are kept."""

import sqlite3
from contextlib import closing

import pytest

from recorder.store import states
from schemas.catalogue import stock
from schemas.catalogue.lookup import Catalogue
from schemas.values import normalise
from tests.support.cli import named, only
from tests.support.installed import Installed

PAIRS = {"control_plane": ("cp1", "cp2"), "workers": ("w1", "w2")}


@pytest.mark.parametrize("installer", stock.WITH_OWN_FILE)
def test_a_stock_cluster_is_quiet_through_a_rolling_upgrade_and_never_hears_of_kubeadm(make_world, installer):
    world = make_world(**PAIRS if installer != "bottlerocket" else {"control_plane": (), "workers": ("w1", "w2")})
    cluster = Installed(world, installer)
    first = world.run("check")
    assert first.status == 0, first.out
    assert installer == "bottlerocket" or "kubeadm" not in first.out
    cluster.upgrade("1.34.1", nodes=["cp1", "w1"])
    assert named(world.check()) == set()


@pytest.mark.parametrize(
    ("installer", "component", "flag", "custom", "usual"),
    [
        ("rke2", "kube-controller-manager", "terminated-pod-gc-threshold", 10, 1000),
        ("kops", "kube-apiserver", "v", 4, 2),
        ("talos", "kube-apiserver", "audit-log-maxage", 365, 30),
        ("kubespray", "kube-controller-manager", "node-monitor-grace-period", "2m0s", "40s"),
    ],
)
def test_a_return_to_the_installers_value_is_a_reset(world, installer, component, flag, custom, usual):
    cluster = Installed(world, installer)
    world.flags({flag: custom}, component)
    world.api.kubelet_configs["w1"]["protectKernelDefaults" if installer == "kops" else "failSwapOn"] ^= True
    world.run("snapshot")
    cluster.upgrade("1.33.5")
    findings = world.check()
    reset = only(findings, setting=flag)
    assert (reset["kind"], reset["trigger"]) == ("reset", "upgrade")
    assert (reset["previous"], reset["value"], reset["default"]) == (custom, usual, usual)
    assert only(findings, subject="kubelet/w1")["kind"] == "reset"


def test_losing_one_of_the_installers_own_flags_is_a_risky_change_and_no_reset(world):
    Installed(world, "rke2")
    world.run("snapshot")
    world.flags({"profiling": None, "encryption-provider-config": None})
    assert named(world.check()) == {
        ("risky-change", "kube-apiserver/cp1", "profiling"),
        ("risky-change", "kube-apiserver/cp1", "encryption-provider-config"),
    }


def test_what_may_be_the_installers_own_value_is_neither_a_reset_nor_skew_and_the_coverage_says_so(make_world):
    world = make_world(workers=("w1", "w2"))
    cluster = Installed(world, "kops")
    for node in ("w1", "w2"):
        world.api.kubelet_configs[node]["runtimeRequestTimeout"] = "15m0s"
    world.run("snapshot")
    cluster.upgrade("1.33.5", nodes=["w1"])
    report = world.data("check")
    assert named(report["findings"]) == set()
    assert ("kubelet/w1", "runtimeRequestTimeout") in world.changes()
    note = next(row["detail"] for row in report["coverage"] if row["source"] == "note:stock")
    assert note.startswith("kOps's stock values for kubelet are not known in full")


def test_peers_of_one_version_that_differ_are_skew_even_where_stock_values_are_not_known(make_world):
    world = make_world(workers=("w1", "w2", "w3"))
    Installed(world, "kops")
    world.api.kubelet_configs["w3"]["runtimeRequestTimeout"] = "15m0s"
    assert named(world.check()) == {("skew", "kubelet/w3", "runtimeRequestTimeout")}


def test_the_past_reads_back_under_the_stock_values_that_it_was_recorded_with(world, monkeypatch):
    Installed(world, "rke2")
    world.run("snapshot")
    before = world.run("show", "prod", "kube-controller-manager/cp1").out
    monkeypatch.setattr(stock, "shipped", lambda _: {})
    assert world.run("show", "prod", "kube-controller-manager/cp1").out == before
    with closing(sqlite3.connect(world.database)) as db:
        catalogue = states.catalogue(db, 1, 1)
    assert catalogue.stock("rke2", "kube-controller-manager", "1.33.4").values["terminated-pod-gc-threshold"] == 1000


def test_a_kubeadm_cluster_neither_loads_nor_stores_the_other_installers(world, monkeypatch):
    monkeypatch.setattr(stock, "shipped", lambda name: pytest.fail(f"{name} was loaded"))
    assert world.run("check").status == 0
    with closing(sqlite3.connect(world.database)) as db:
        catalogue = states.catalogue(db, 1, 1)
        slices = [catalogue.get(component, "{}.{}".format(*minor)) for component, minor in catalogue.known()]
    assert len(slices) >= 5
    assert [item.installers for item in slices if item.installers] == []


@pytest.mark.parametrize("installer", stock.WITH_OWN_FILE)
def test_every_stock_value_is_of_a_real_setting_and_in_canonical_form(installer):
    catalogue = Catalogue.installed()
    for component, own in stock.shipped(installer).items():
        defaults = catalogue.get(component, "3.5" if component == "etcd" else "1.33")
        older = catalogue.get(component, "3.5" if component == "etcd" else "1.29")
        newer = catalogue.get(component, None)
        assert own.source
        assert {name: normalise(defaults.type_of(name), value) for name, value in own.values.items()} == own.values
        names = {*own.values, *own.per_cluster, *own.per_node} - {"advertise-port", "memorySwap"}
        assert [name for name in names if not any(item.type_of(name) for item in (defaults, older, newer))] == []


def test_defaults_shows_each_installer_with_its_source_and_what_is_not_known(world):
    assert "microk8s" in world.run("defaults").out
    listed = {(row["installer"], row["component"]): row for row in world.data("defaults", "--installers")}
    assert (listed["k3s", "kubelet"]["complete"], listed["kops", "kubelet"]["complete"]) == (True, False)

    def shown(installer, version):
        rows = world.data("defaults", "show", "kubelet", "--installer", installer, "--version", version)
        return {row["setting"]: (row["stock"], row["certainty"]) for row in rows}

    assert shown("k3s", "1.32.3")["readOnlyPort"] == (10255, "known")
    assert shown("k3s", "1.32")["readOnlyPort"] == (0, "known")
    assert shown("k3s", "1.37")["readOnlyPort"] == (0, "assumed")
    kops = shown("kops", "1.33")
    assert (kops["clusterDNS"], kops["maxPods"]) == ((None, "varies"), (None, "unknown"))
    assert "kubelet_spec.go" in world.run("defaults", "show", "kubelet", "--installer", "talos").out
    refused = world.run("defaults", "show", "kubelet", "--installer", "rke")
    assert (refused.status, "rke2" in refused.err) == (2, True)
