"""The providers' controls, on what the real collectors make of a reply."""

from tests.support.clouds.aks_world import azure, corp, world
from tests.support.clouds.gke import recorded

__all__ = ["azure", "corp", "world"]


def decided(managed, pattern):
    managed.run("snapshot")
    return {row["number"]: row["result"] for row in managed.data("controls", "prod", pattern)}


def test_a_stock_gke_cluster_leaves_nothing_unobserved(tmp_path):
    with recorded(tmp_path) as (_, managed):
        found = decided(managed, "cis-gke-*")
    assert set(found.values()) == {"held", "breached", "manual"}
    assert (found["5.6.2"], found["5.6.3"], found["5.6.5"]) == ("held", "breached", "breached")


def test_an_aks_cluster_leaves_nothing_unobserved(world):
    found = decided(world, "cis-aks-*")
    assert set(found.values()) == {"held", "breached", "manual"}
    assert (found["5.4.3"], found["5.4.2"]) == ("held", "breached")
