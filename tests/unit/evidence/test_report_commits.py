import json
import os
import subprocess

import pytest
import yaml

from tests.support import past
from tests.support.clouds import eks_plain
from tests.support.clouds.eks import Eks
from tests.support.clouds.world import Managed
from tests.support.reports import export

DAY = 24 * 60


@pytest.fixture
def commit(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)

    def git(*words):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.invalid", *words]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    def run(name):
        git("add", name)
        git("commit", "--message", name)
        return git("rev-parse", "HEAD")[:12]

    git("init", "--initial-branch=main")
    return run


def matched(report, key):
    """By setting or subject, what each of its changes was matched with."""
    found = {}
    for item in report.cluster["changes"]:
        found.setdefault(item[key], []).append((item["code"]["match"], item["code"]["commit"]))
    return found


def test_a_flag_matches_the_commit_that_came_to_ask_for_its_value(world, commit):
    code = {"audit-log-maxsize": "5", "event-ttl": "2h"}
    world.declare(code)
    commit("kubeadm.yaml")
    world.flags(code)
    past.record(world, 0)

    code = {"audit-log-maxsize": "5", "request-timeout": "300s", "audit-log-maxbackup": "7"}
    world.declare(code)
    asked = commit("kubeadm.yaml")
    world.flags({"audit-log-maxsize": "9"})
    past.record(world, 5)

    code["audit-log-maxbackup"] = "8"
    world.declare(code)
    commit("kubeadm.yaml")
    by_hand = {"audit-log-maxage": "3", "max-requests-inflight": "10", "min-request-timeout": "60"}
    world.flags({"request-timeout": "5m", "event-ttl": None, "audit-log-maxbackup": "6", "audit-log-maxsize": "5"})
    world.flags(by_hand)
    past.record(world, 10)

    code["audit-log-maxage"] = "3"
    world.declare(code)
    past.record(world, 15)
    followed = commit("kubeadm.yaml")
    past.record(world, 20)
    code["max-requests-inflight"] = "10"
    world.declare(code)
    past.record(world, 25)
    past.record(world, 2 * DAY)
    world.declare(code | by_hand)
    commit("kubeadm.yaml")
    past.record(world, 2 * DAY + 5)

    report = export(world, 0, 2 * DAY + 5)
    assert matched(report, "setting") == {
        "request-timeout": [("commit", asked)],  # not the later one that touched the file
        "event-ttl": [("commit", asked)],  # by leaving it out
        "audit-log-maxbackup": [("none", None)],  # the code asks for another value
        "audit-log-maxsize": [("none", None), ("none", None)],  # drift, and its undoing
        "audit-log-maxage": [("commit", followed)],
        "max-requests-inflight": [("uncommitted", None)],
        "min-request-timeout": [("none", None)],  # the code came too late
    }
    rows = {row["setting"]: row for row in report.rows("changes")}
    assert (rows["audit-log-maxage"]["code_afterwards"], rows["event-ttl"]["code_afterwards"]) == ("true", "false")
    assert rows["audit-log-maxsize"]["code"] == "no matching code change"
    assert "already said" in rows["audit-log-maxsize"]["code_note"]
    assert rows["max-requests-inflight"]["code_location"].endswith("+dirty")
    assert asked in report.page.text("changes")


def test_objects_match_when_they_are_made_edited_and_deleted_as_the_code_says(world, commit):
    def declare(*objects):
        (world.folder / "rbac.yaml").write_text(yaml.safe_dump_all(objects))
        return commit("rbac.yaml")

    world.cluster["declared"] = ["rbac.yaml"]
    before = [past.role(name, "pods") for name in ("edited", "deleted", "drifted", "lost")]
    declare(*before)
    for item in before:
        world.api.apply(item)
    past.record(world, 0)

    edited, made = past.role("edited", "pods", "services"), past.role("made", "pods")
    asked = declare(edited, made, *before[2:], past.role("mismade", "pods"))
    for item in (edited, made, *(past.role(name, "secrets") for name in ("drifted", "mismade", "stray"))):
        world.api.apply(item)
    world.api.delete("ClusterRole/deleted")
    world.api.delete("ClusterRole/lost")
    past.record(world, 5)

    assert matched(export(world, 0, 5), "subject") == {
        **{f"ClusterRole/{name}": [("commit", asked)] for name in ("edited", "made", "deleted")},
        **{f"ClusterRole/{name}": [("none", None)] for name in ("drifted", "mismade", "stray", "lost")},
    }


def test_a_change_while_the_code_could_not_be_read_has_an_unknown_match(world):
    world.declare({})
    past.record(world, 0)
    (world.folder / "kubeadm.yaml").unlink()
    world.flags({"profiling": "false"})
    past.record(world, 5)
    assert matched(export(world, 0, 5), "setting") == {"profiling": [("unknown", None)]}


def test_terraform_code_matches_and_a_state_that_takes_a_change_in_does_not(tmp_path, commit):
    with Eks() as eks:
        cluster, world = eks.add("shop"), Managed(tmp_path, **eks.block("shop", tmp_path))

        def step(minute, cidrs, code):
            eks_plain.allow(cluster, cidrs)
            eks_plain.state(world, cluster, cidrs)
            commit("terraform.tfstate")
            if code:
                eks_plain.code(world, cidrs)
            made = commit(world.cluster["declared"][-1]) if code else None
            past.record(world, minute)
            return made

        step(0, ["192.0.2.0/24"], code=True)
        asked = step(5, ["198.51.100.0/24"], code=True)
        step(10, ["0.0.0.0/0"], code=False)
    report = export(world, 0, 10)
    assert matched(report, "setting") == {"resourcesVpcConfig.publicAccessCidrs": [("commit", asked), ("none", None)]}
    assert json.loads(report.rows("changes")[1]["after"]) == ["0.0.0.0/0"]
