"""Answers that would look surer, or more complete, than the record is."""

import json

import pytest

from recorder.store import database, writes
from tests.support import past
from tests.support.auditlog import append, line, switch_on
from tests.support.cli import named, only
from tests.support.past import MINUTE, START, time
from tests.support.world import cprec

ROLE, BINDING = "ClusterRole/a", "ClusterRoleBinding/brief"
ROLES = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
ADDONS = "system:serviceaccount:kube-system:addons"


@pytest.fixture
def log(world):
    switch_on(world)
    world.cluster["audit"] = {"files": ["audit.log"]}
    (path := world.folder / "audit.log").touch()
    return lambda minute, *arguments, **more: append(path, line(*arguments, at=START + round(minute * MINUTE), **more))


def blamed(world, *arguments):
    return {row["subject"]: (row["actor"], row["confidence"]) for row in world.data("diff", "prod", *arguments)}


def written(world, *arguments):
    return {row["subject"]: row["effect"] for row in world.data("timeline", *arguments) if row["type"] == "write"}


def test_each_recreation_is_told_and_no_write_is_blamed_for_it(world, log):
    for number, resource in enumerate(("pods", "secrets", "nodes")):
        world.api.apply(past.role("a", resource))
        if number:
            log(number * 10 - 8, "alice", "patch", ROLE)
            world.api.uid = f"cluster-{number}"
            past.record(world, number * 10 - 5)
            assert world.run("cluster", "confirm", "prod").status == 0
        past.record(world, number * 10)
    world.api.apply(past.role("a", "events"))
    log(22, "bob", "patch", ROLE)
    past.record(world, 25)
    result = world.run("history", "prod", ROLE, "--format", "json")
    expected = [(True, "unknown"), (True, "unknown"), (False, "bob")]
    assert [(row["recreated"], row["actor"]) for row in result.json] == expected
    assert "recreated before @3" in result.err and "recreated before @5" in result.err
    assert "recreated before @3" in world.run("diff", "prod", "--from", "@1", "--to", "@4").err
    events = [event for event in map(json.loads, world.run("feed").out.splitlines()) if event["type"] == "change"]
    assert [(event["recreated"], event["actor"]) for event in events] == expected
    assert [event["change_id"] for event in events] == [row["id"] for row in result.json]


def test_the_timeline_has_a_write_from_after_the_last_read_and_claims_nothing_of_it(world, log):
    world.api.apply(past.role("a", "pods"))
    swept = world.api.apply(past.role("b", "pods", namespace="shop"))
    past.record(world, 0)
    world.api.delete(swept)
    log(1, "alice", "deletecollection", "Role/shop/*")
    log(2, "bob", "patch", "ClusterRole/idle")
    log(3, "bob", "patch", ROLE)
    log(5.1, "eve", "create", BINDING)
    world.api.faults[ROLES] = lambda request: request.answer(403, b"{}")
    past.record(world, 5)
    found = written(world)
    assert found.keys() == {"ClusterRole/idle", ROLE, BINDING}
    assert found[ROLE] == found[BINDING] == "No snapshot of this period has read it since."
    assert f"create {BINDING} by eve" in world.run("diff", "prod").err
    assert "api:clusterroles of prod" in world.run("sql", "SELECT 1").err


def test_an_instant_before_a_failed_read_is_in_doubt(world):
    world.api.apply(past.role("a", "pods"))
    past.record(world, 0)
    world.api.faults[ROLES] = lambda request: request.answer(403, b"{}")
    past.record(world, 5)
    for question in (("show", "prod", ROLE), ("who-can", "prod", "get", "pods")):
        assert "could not read api:clusterroles" in world.run(*question, "--at", time(3)).err
    assert "no changes in what could be read" in world.run("diff", "prod").out
    assert "warning" not in world.run("show", "prod", "kube-apiserver/cp1", "--at", time(3)).err


def test_who_can_tells_of_a_binding_that_no_snapshot_saw_and_of_the_end_of_the_record(world, log):
    past.record(world, 0)
    log(1, "eve", "create", BINDING)
    log(2, "bob", "patch", "Namespace/shop")
    log(4, "eve", "delete", BINDING)
    past.record(world, 5)
    question = ("--db", world.database, "who-can", "prod", "get", "secrets", "--at")
    told = world.run(*question, time(3)).err
    assert f"this instant: create {BINDING} by eve." in told and "its record of prod ends at @2" in told
    assert "What happened since is unknown" in world.run(*question, time(90)).err


def test_a_time_that_the_clock_showed_twice_is_said_to_be_ambiguous(world):
    for minute in (0, 10, 20, 12, 30):
        past.record(world, minute)
    assert "clock was put back" in world.run("show", "prod", "kubelet/w1", "--at", time(15)).err
    assert "warning" not in world.run("show", "prod", "kubelet/w1", "--at", time(5)).err


def test_nobody_is_certain_beside_a_broken_line_or_a_kubelet(world, log):
    world.api.apply(past.role("a", "pods"))
    past.record(world, 0)
    log(1, "alice", "patch", world.api.apply(past.role("a", "secrets")))
    append(world.folder / "audit.log", b'{"kind":"Event","verb":"patch","user":{"username":"mall\n')
    past.record(world, 5)
    assert blamed(world) == {ROLE: ("alice", "likely")}
    past.record(world, 6)
    world.api.nodes["w1"]["metadata"]["labels"]["node.kubernetes.io/instance-type"] = "larger"
    log(7, "bob", "patch", "Node/w1")
    past.record(world, 10)
    assert blamed(world) == {"Node/w1": ("bob", "likely")}


def test_an_anonymous_write_to_a_node_is_out_of_band_and_is_shown_as_by_its_user(world, log):
    world.cluster["trusted_actors"] = ["ci"]
    past.record(world, 0)
    log(1, "system:anonymous", "patch", "Node/w1")
    past.record(world, 5)
    assert named(world.data("findings")) == {("out-of-band", "Node/w1", None)}
    assert "by system:anonymous" in " ".join(world.run("findings").out.split())


def test_a_controllers_idle_writes_are_kept_once_a_day_and_everyone_elses_always(world, log):
    def kept():
        with database.readable(world.database) as db:
            return [(write.at - START) // MINUTE for write, _ in writes.between(db, 1, 0, 2**62)]

    world.cluster["trusted_actors"] = [ADDONS, "alice"]
    world.api.apply(past.role("a", "pods"))
    past.record(world, 0)
    for minutes in ((2, 3, 4), (6, 7)):
        for minute in minutes:
            log(minute, ADDONS, "patch", ROLE)
        past.record(world, minutes[-1] + 1)
    assert kept() == [2]
    for minute, user in enumerate(("alice", "alice", ADDONS, ADDONS, *["system:serviceaccount:shop:x"] * 2), 10):
        log(minute, user, "patch", ROLE)
    log(16, ADDONS, "patch", ROLE, sourceIPs=["203.0.113.9"])
    past.record(world, 20)
    assert kept() == [2, 10, 11, 12, 14, 15, 16]
    log(22, ADDONS, "patch", world.api.apply(past.role("a", "secrets")))
    past.record(world, 25)
    assert blamed(world) == {ROLE: (ADDONS, "certain")}
    for minute in (30, 1500, 1501):
        log(minute, ADDONS, "patch", ROLE)
    past.record(world, 1505)
    assert kept()[-2:] == [22, 1500]


def test_the_empty_resource_name_allows_only_requests_that_name_nothing(world):
    role = past.role("a", "secrets")
    role["rules"][0] |= {"verbs": ["get", "list"], "resourceNames": [""]}
    world.api.apply(role)
    world.api.apply(past.binding("a", "olga", to="a"))
    past.record(world, 0)
    asked = {
        verb: world.data("who-can", "prod", verb, what) for verb, what in (("get", "secrets/db"), ("list", "secrets"))
    }
    assert [verb for verb, rows in asked.items() if "olga" in {row["name"] for row in rows}] == ["list"]


def test_waive_gives_the_triage_and_the_owner(world):
    world.settings |= {"owners": {"*": "platform"}, "waivers": "waivers.yaml"}
    world.declare({"profiling": "false"})
    drift = only(world.check(), kind="drift")
    (row,) = world.data("waive", drift["id"], "--reason", "r", "--owner", "me", "--until", "3d")
    assert (row["triage"], row["owner"]) == ("waived-emergency", "platform")


def test_the_demo_gives_the_triage_as_findings_does(own_home, tmp_path):
    told = cprec("demo", "--db", tmp_path / "demo.db", "--format", "json").json
    listed = cprec("findings", "--db", tmp_path / "demo.db", "--format", "json").json
    assert told["findings"] + told["simulated"] == listed and any(row["triage"] for row in listed)


def test_what_came_and_went_between_two_snapshots_is_never_simply_absent(world, log):
    world.api.apply(past.role("a", "pods"))
    past.record(world, 0)
    log(1, "eve", "create", BINDING)
    log(2, "bob", "patch", ROLE)
    log(3, "ann", "create", world.api.apply(past.role("b", "pods")), userAgent="tool/hunter2-hunter2")
    log(4, "eve", "delete", BINDING, userAgent="tool/hunter2-hunter2")
    past.record(world, 5)
    for question in (("history", "prod", BINDING), ("show", "prod", BINDING, "--at", time(2))):
        assert "An audit log shows 2 writes to it, the last by eve" in world.run(*question).err
    assert f"no change here: patch {ROLE} by bob." in world.run("history", "prod", ROLE).err
    assert "audit log" not in world.run("history", "prod", "ClusterRole/b").err
    assert f"by bob, delete {BINDING} by eve." in world.run("diff", "prod").err

    (secret := world.folder / "secret").write_text("hunter2-hunter2")
    assert world.run("redact", "--text-from", secret, "--reason", "a leak").status == 0
    last = world.data("timeline", "--subject", BINDING)[-1]
    assert (last["actor"], last["confidence"]) == ("unknown", "none")
