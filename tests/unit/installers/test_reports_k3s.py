"""k3s and RKE2 1.32 opened the kubelet's read-only port, and 1.32.4 closed it by leaving the key out of /configz."""

import pytest

from tests.support.cli import named, only
from tests.support.installed import Installed


def open_the_port(world, cluster, version, nodes=("cp1", "w1")):
    cluster.upgrade(version, nodes)
    for node in nodes:
        world.api.kubelet_configs[node]["readOnlyPort"] = 10255


@pytest.mark.parametrize("installer", ["k3s", "rke2"])
def test_the_upgrade_that_opens_the_port_is_a_moved_default_until_the_next_one_closes_it(make_world, installer):
    world = make_world(version="1.31.7")
    cluster = Installed(world, installer)
    assert named(world.check()) == set()

    open_the_port(world, cluster, "1.32.3")
    result = world.run("check", "--format", "json")
    findings = [row for row in result.json["findings"] if row["subject"].startswith("kubelet/")]
    assert result.status == 1
    assert named(findings) == {("default-moved", f"kubelet/{node}", "readOnlyPort") for node in ("cp1", "w1")}
    finding = only(findings, subject="kubelet/w1")
    assert (finding["previous"], finding["value"], finding["severity"]) == (0, 10255, "high")
    assert "after the upgrade from 1.31.7 to 1.32.3" in finding["message"]

    cluster.upgrade("1.32.4")
    assert "readOnlyPort" not in world.api.kubelet_configs["w1"]
    assert [row for row in world.check() if row["setting"] == "readOnlyPort"] == []
    assert world.ended() == [("default-moved", "readOnlyPort", "resolved")] * 2
    history = world.data("history", "prod", "kubelet/w1", "readOnlyPort")
    assert [row["after"] for row in history if row["change"] == "changed"] == [10255, 0]


def test_a_half_upgraded_pool_has_the_one_finding_and_no_skew(make_world):
    world = make_world(version="1.31.7", workers=("w1", "w2", "w3"))
    cluster = Installed(world, "k3s")
    world.run("snapshot")
    open_the_port(world, cluster, "1.32.3", ["w1"])
    assert named(world.check()) == {("default-moved", "kubelet/w1", "readOnlyPort")}


def test_a_new_node_that_comes_up_with_the_port_open_is_a_finding_of_its_pool(make_world):
    world = make_world(version="1.31.7")
    cluster = Installed(world, "k3s")
    world.run("snapshot")
    world.api.add_node("w2")
    open_the_port(world, cluster, "1.32.3", ["w2"])
    assert named(world.check()) == {("default-moved", "Pool/worker", "readOnlyPort")}


def test_a_release_that_the_catalogue_does_not_expect_to_open_it_is_a_risky_change(world):
    cluster = Installed(world, "k3s")
    world.run("snapshot")
    open_the_port(world, cluster, "1.33.5", ["w1"])
    finding = only(world.check())
    assert (finding["kind"], finding["setting"], finding["severity"]) == ("risky-change", "readOnlyPort", "high")


def test_the_forecast_warns_of_it_before_the_upgrade(make_world):
    world = make_world(version="1.31.7")
    Installed(world, "k3s")
    assert ("kubelet/w1", "readOnlyPort") in named(world.check("--upgrade-to", "1.32.3"), "default-moved")
    assert named(world.check("--upgrade-to", "1.32.4")) == set()
