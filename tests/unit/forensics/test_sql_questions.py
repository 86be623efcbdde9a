"""The ten questions of docs/reference/sql.md, and the events of its feed, on one eventful night."""

import json
import re
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from recorder.store import clusters, database, writer, writes
from recorder.store.chain import AlertSent
from schemas import times
from schemas.audit import Write
from tests.support.apiserver import ApiServer
from tests.support.cli import only
from tests.support.waiving import waive
from tests.support.world import World

SQL_DOC, FEED_DOC = (Path(__file__).parents[3] / "docs/reference/sql.md").read_text().split("\n## The feed\n")
QUESTIONS = re.findall(r"```sql\n(.*?)```", SQL_DOC, re.DOTALL)
SERVER, SUPPORT = "kube-apiserver/cp1", "ClusterRoleBinding/support"
HARDENED = {"audit-log-path": "/var/log/audit.log", "profiling": "false"}


def at(clock):
    return f"2026-03-04T{clock}:00.000Z"


def ms(clock):
    return times.instant(at(clock), 0)


def binding(*users):
    group = "rbac.authorization.k8s.io"
    return {
        "apiVersion": f"{group}/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": "support"},
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"apiGroup": group, "kind": "User", "name": user} for user in users],
    }


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("night")
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("XDG_CACHE_HOME", str(folder))
        world = World(folder, stack.enter_context(ApiServer(folder)), stack)
        world.settings["owners"] = {"ClusterRole*": "security", "*": "platform"}

        def check(clock):
            patch.setattr(time, "time_ns", lambda: ms(clock) * 10**6)
            return world.check()

        world.flags(HARDENED)
        world.in_configmap(HARDENED)
        check("02:00")
        world.api.apply(binding("mallory"))
        world.flags({"audit-log-maxage": "7"})
        risky = only(check("03:00"), subject=SUPPORT)
        logged = [("02:40", SUPPORT, "create"), ("02:41", "Role/shop/brief", "create")]
        logged += [("02:45", "Role/shop/brief", "delete"), ("04:30", SUPPORT, "delete")]
        with database.writable(world.database) as db, database.transaction(db):
            cluster = clusters.named(db, "prod").id
            made = [Write(id=c, at=ms(c), subject=s, verb=v, actor="eve", address="10.0.0.9") for c, s, v in logged]
            writes.add(db, cluster, ms("03:00"), "audit:file", made)
            writer.append(db, cluster, ms("03:00"), AlertSent("pager", "opened", ((risky["id"], 1),)))
        world.run("ack", risky["id"], "--reason", "Break-glass")
        world.api.faults["/api/v1/nodes/w1/proxy/configz"] = 500
        check("03:40")
        world.api.faults.clear()
        world.in_configmap({})
        world.api.upgrade("1.34.3")
        world.api.delete(SUPPORT)
        found = check("05:00")
        waive(world, only(found, setting="audit-log-path")["id"], until="2026-03-10")
        world.flags({"profiling": "false"})
        check("06:30")
    return world


def answer(world, number):
    return [tuple(row.values()) for row in world.data("sql", QUESTIONS[number - 1])]


def test_the_doc_has_ten_questions():
    assert len(QUESTIONS) == 10


def test_what_the_api_server_ran_with(night):
    found = {setting: value for setting, value, _ in answer(night, 1)}
    assert (
        found.items() >= {"audit-log-maxage": 7, "profiling": "false", "authorization-mode": '["Node","RBAC"]'}.items()
    )
    assert len(found) == len(answer(night, 1))


def test_what_changed_in_the_night(night):
    between = (at("02:00"), at("03:00"))
    assert answer(night, 2) == [(SUPPORT, None, "added", *between), (SERVER, "audit-log-maxage", "added", *between)]


def test_who_was_bound_to_cluster_admin(night):
    assert answer(night, 3) == [(SUPPORT, "User", "mallory", at("03:00"), at("05:00"))]


def test_who_wrote_to_a_binding(night):
    assert answer(night, 4) == [
        (SUPPORT, "added", at("02:40"), "create", "eve", "10.0.0.9"),
        (SUPPORT, "removed", at("04:30"), "delete", "eve", "10.0.0.9"),
    ]


def test_what_no_snapshot_saw(night):
    assert answer(night, 5) == [("Role/shop/brief", "eve", at("02:41"), at("02:45"))]


def test_which_api_servers_write_no_audit_log(night, world):
    assert answer(night, 6) == [("prod", SERVER, 0)]
    world.flags(HARDENED)
    world.run("snapshot")
    assert answer(world, 6) == []


def test_what_upgrades_reset(night):
    assert answer(night, 7) == [
        ("prod", SERVER, "audit-log-maxage", 7, "open", None),
        ("prod", SERVER, "audit-log-path", "/var/log/audit.log", "open", None),  # its waiver has expired since
        ("prod", SERVER, "profiling", "false", "resolved", 1.5),
    ]


def test_when_the_recorder_was_blind(night):
    assert [row[:4] for row in answer(night, 8)] == [("api:configz", "partial", at("03:40"), at("05:00"))]


def test_which_exceptions_were_in_force(night):
    assert answer(night, 9) == [
        (SERVER, "audit-log-path", "Load test", "platform", at("05:00"), "2026-03-10T23:59:59.999Z", 1)
    ]


def test_of_which_serious_findings_nobody_was_told(night):
    assert answer(night, 10) == [("prod", "reset", SERVER, "audit-log-path", "platform", at("05:00"))]


def test_an_episode_s_events_say_who_closed_it_and_why(night):
    rows = night.data("sql", f"SELECT * FROM finding_events WHERE subject = '{SUPPORT}' ORDER BY entry")
    assert [(row["event"], row["reason"], bool(row["actor"])) for row in rows] == [
        ("opened", None, False),
        ("acknowledged", "Break-glass", True),
    ]


def test_the_findings_view_agrees_with_the_command(night):
    keys = ("id", "episode", "state", "kind", "severity", "subject", "setting", "owner", "first_seen")
    listed, selected = night.data("findings", "--all"), night.data("sql", "SELECT * FROM findings")
    assert {tuple(map(row.get, keys)) for row in selected} == {tuple(map(row.get, keys)) for row in listed}


def test_each_event_of_the_feed_has_the_keys_that_its_doc_lists(night):
    own = {name: keys.split() for name, keys in re.findall(r"^\| `(\w+)` \| `([\w ]+)` \|$", FEED_DOC, re.MULTILINE)}
    of_finding = re.search(r"^`(finding episode .*)`", FEED_DOC, re.MULTILINE)[1].split()
    events = [json.loads(line) for line in night.run("feed").out.splitlines()]
    assert {event["type"] for event in events} == own.keys() - {"prune", "redaction", "gap"}
    for event in events:
        more = of_finding if event["type"] in ("finding", "ack", "alert") else []
        assert set(event) == {
            "id",
            "type",
            "at",
            "cluster",
            "cluster_uid",
            "entry",
            "snapshot",
            *own[event["type"]],
            *more,
        }
    about = {event["type"]: event for event in reversed(events) if event.get("subject") == SUPPORT}
    assert (about["alert"]["severity"], about["ack"]["reason"]) == ("critical", "Break-glass")
    assert (about["change"]["change"], about["change"]["snapshot"]) == ("added", 2)
    assert [event["complete"] for event in events if event["type"] == "snapshot"] == [True, True, False, True, True]
