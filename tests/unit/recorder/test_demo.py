"""The demo: reads recorded from the lab, through the real pipeline."""

import socket

from tests.support.cli import named
from tests.support.lab import FLAGS, HARDENED, KUBELET
from tests.support.world import cprec


def test_the_demo_says_that_it_is_a_replay_and_finds_the_ten_resets_with_no_network(tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", None, raising=False)
    result = cprec("demo")
    assert result.status == 0 and "replay" in result.out
    real, simulated = result.out.split("simulated-eks: This cluster is simulated")
    assert (real.count(" reset  "), simulated.count(" reset  ")) == (10, 2)
    db = ("--db", tmp_path / "home/data/cprec/demo.db")

    def findings(at, cluster="demo"):
        return cprec("findings", cluster, *db, "--at", at, "--format", "json").json

    assert findings("stock") == []
    assert named(findings("hardened")) == {("at-risk", *key) for key in HARDENED}
    assert named(findings("upgraded")) == {("reset", *key) for key in FLAGS} | {("pending", *key) for key in KUBELET}
    assert {
        (row["subject"], row["setting"]): (row["previous"], row["value"])
        for row in findings("now")
        if row["kind"] == "reset"
    } == HARDENED
    assert findings("stock", "simulated-eks") == []
    assert {(row["severity"], row["setting"], row["trigger"]) for row in findings("now", "simulated-eks")} == {
        ("high", "logging.clusterLogging", "provider-update"),
        ("medium", "configurationValues", "provider-update"),
        ("critical", None, None),
    }
    assert cprec("verify", *db).status == 0


def test_the_demo_replaces_its_own_database_and_no_other(world, tmp_path):
    for _ in range(2):
        assert cprec("demo", "--db", tmp_path / "demo.db", "--format", "json").json["replay"]
    world.cluster["name"] = "demo"
    world.check()
    before = world.database.read_bytes()
    assert cprec("demo", "--db", world.database).status == 2
    assert world.database.read_bytes() == before
