"""An hour in a cluster's life, asked about afterwards from its database alone."""

import csv
import io
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from recorder.forensics import periods
from recorder.forensics.register import changes_over
from recorder.forensics.timeline import landmarks
from recorder.store import clusters, database, writer, writes
from schemas.audit import Write
from schemas.rules.model import shipped
from schemas.state import State, Upgrade
from tests.support import past
from tests.support.apiserver import ApiServer
from tests.support.histories import record, seen
from tests.support.past import MINUTE, START, time
from tests.support.world import World, cprec

API, BACKDOOR = "kube-apiserver/cp1", "ClusterRoleBinding/backdoor"


@pytest.fixture(scope="module")
def incident(tmp_path_factory):
    folder = tmp_path_factory.mktemp("incident")
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
            patch.setenv(name, str(folder))
        world = World(folder, stack.enter_context(ApiServer(folder)), stack)
        world.cluster["interval"] = "5m"
        world.flags({"profiling": "false"})
        past.record(world, 0)
        world.api.apply(past.binding("backdoor", "mallory"))
        world.api.add_node("w2")
        past.record(world, 5)
        world.api.delete(BACKDOOR)
        world.api.remove_node("w2")
        world.api.add_node("w3")
        world.api.faults["/api/v1/nodes/w1/proxy/configz"] = lambda request: request.answer(403, b"{}")
        past.record(world, 10)
        world.api.faults.clear()
        world.api.upgrade("1.34.3")
        past.record(world, 60, "upgraded")
    logged = [
        (2, BACKDOOR, "create", "mallory"),
        (7, "ClusterRoleBinding/brief", "create", "eve"),
        (8, "ClusterRoleBinding/brief", "delete", "eve"),
    ]
    with database.writable(world.database) as db, database.transaction(db):
        made = [Write(id=str(m), at=START + m * MINUTE, subject=s, verb=v, actor=a) for m, s, v, a in logged]
        writes.add(db, 1, START + 60 * MINUTE, "audit:files", made)
    (folder / "copy").mkdir()
    return shutil.copy(world.database, folder / "copy" / "history.db")


def ask(path, *arguments):
    return cprec("--db", path, *arguments)


def rows(path, *arguments):
    return ask(path, *arguments, "--format", "json").json


def warnings(result):
    return [line for line in result.err.splitlines() if line.startswith("warning:")]


def test_history_gives_each_value_of_a_setting_with_its_period(incident):
    first, second = rows(incident, "history", "prod", API, "profiling")
    assert (first["after"], first["since"], first["until"], first["first_seen"]) == (False, time(0), time(10), True)
    assert (second["change"], second["before"], second["after"], second["until"]) == ("changed", False, True, None)
    assert second["between"] == [time(10), time(60)]
    result = ask(incident, "history", "prod", API)
    assert "seen from 2026-03-04 04:00:00 (@4) on" in result.out and "feature-gates" not in result.out
    assert "nothing was recorded from 2026-03-04 03:10:00 UTC to 2026-03-04 04:00:00 UTC" in result.err


def test_a_setting_that_never_changed_has_its_one_value(incident):
    assert [row["after"] for row in rows(incident, "history", "prod", "kubelet/cp1", "maxPods")] == [110]
    assert "no changes" in ask(incident, "history", "prod", "kubelet/cp1").out


def test_the_history_of_a_deleted_object_names_who_made_it(incident):
    made, gone = rows(incident, "history", "prod", BACKDOOR, "roleRef.name")
    assert (made["after"], made["actor"], made["until"]) == ("cluster-admin", "mallory", time(5))
    assert (gone["change"], gone["before"], gone["actor"]) == ("removed", "cluster-admin", "unknown")
    for option in (("--severity", "high"), ("--actor", "MALL*")):
        assert [row["change"] for row in rows(incident, "history", "prod", BACKDOOR, *option)] == ["added"]
    assert rows(incident, "diff", "prod", "--to", "@2")[0].items() >= {"subject": BACKDOOR, "actor": "mallory"}.items()


def test_the_timeline_has_upgrades_gaps_and_writes_that_left_no_change(incident):
    found = rows(incident, "timeline")
    assert [row["at"] for row in found] == sorted(row["at"] for row in found)
    told = [(row["type"], row["subject"], row["before"], row["after"]) for row in found if row["type"] != "change"]
    assert told == [
        *[("write", "ClusterRoleBinding/brief", None, None)] * 2,
        ("blind", "api:configz", None, None),
        ("gap", None, None, None),
        ("nodes", "Node/*", ["w2"], ["w2", "w3"]),
        ("upgrade", "Cluster", "1.33.4", "1.34.3"),
    ]
    assert not [row for row in found if row["subject"] == "Node/w2"]
    each = rows(incident, "timeline", "--nodes")
    assert [row["change"] for row in each if row["subject"] == "Node/w2"] == ["added", "removed"]


def test_no_filter_hides_a_gap_or_a_write_of_unknown_severity(incident):
    def listed(*options):
        return {(row["type"], row["subject"]) for row in rows(incident, "timeline", "prod", *options)}

    unseen, brief = {("gap", None), ("blind", "api:configz")}, ("write", "ClusterRoleBinding/brief")
    assert listed("--actor", "eve") == {brief, *unseen}
    assert listed("--severity", "critical") == {("change", BACKDOOR), brief, ("upgrade", "Cluster"), *unseen}
    assert listed("--subject", "ClusterRoleBinding/brief") == {brief, *unseen}
    assert listed("--from", time(1), "--to", time(4), "--subject", "ClusterRoleBinding") == {("change", BACKDOOR)}


@pytest.mark.parametrize("command", [("timeline",), ("history", "prod", API)])
def test_every_format_is_there(incident, command):
    header = next(csv.reader(io.StringIO(ask(incident, *command, "--format", "csv").out)))
    assert {"subject", "setting", "change", "before", "after", "between", "actor", "evidence", "confidence"} < {*header}
    table = ask(incident, *command).out
    assert "profiling" in table and max(map(len, table.splitlines())) <= 80


def test_a_change_keeps_its_id_in_any_period(incident):
    with database.readable(incident) as db:
        cluster = clusters.named(db, "prod")
        always, minute = (
            periods.covering(db, cluster, *ends) for ends in ((0, 2**60), (START + MINUTE, START + 2 * MINUTE))
        )
        whole = [entry.id for entry in changes_over(db, cluster, always, None, ["running"])]
        (entry,) = changes_over(db, cluster, minute, BACKDOOR, ["running"])
    assert len(set(whole)) == len(whole) and entry.id in whole
    assert (entry.severity, entry.snapshots, entry.between) == ("critical", (1, 2), (START, START + 5 * MINUTE))


@pytest.mark.parametrize(
    ("command", "says"),
    [
        (("show", "prod", API, "--at", time(2)), []),
        (("show", "prod", "--at", "@1"), []),
        (("show", "prod", "--at", time(1)), [f"differs in {BACKDOOR} (added)"]),
        (("show", "prod", BACKDOOR, "--at", time(6)), [f"differs in {BACKDOOR} (removed)"]),
        (("show", "prod", "ClusterRoleBinding", "--at", time(9)), ["differs in", "create ClusterRoleBinding/brief"]),
        (("show", "prod", API, "--at", time(30)), ["stale, from @2", "lies in a gap", f"differs in {API} version"]),
        (("show", "prod", API, "--at", time(180)), ["the record ends at 2026-03-04 04:00:00 UTC, 2h before"]),
        (("findings", "--at", time(2)), ["opened 1 finding"]),
        (("diff", "prod", "--from", time(1), "--to", "@2"), ["differs in"]),
        (("timeline", "--from", "2020-01-01", "--to", "@2"), ["not recorded before its first snapshot"]),
    ],
)
def test_an_answer_warns_of_just_what_makes_it_doubtful(incident, command, says):
    result = ask(incident, *command)
    assert result.status == 0 and len(warnings(result)) == len(says), result.err
    assert all(text in line for text, line in zip(says, warnings(result), strict=True)), result.err
    assert "its record of prod ends at @4, 2026-03-04 04:00:00 UTC" in result.err


@pytest.mark.parametrize(
    ("command", "says"),
    [
        (("show", "prod", BACKDOOR), "was recorded from @2 (2026-03-04 03:05:00 UTC) to @2"),
        (("show", "prod", "backdoor"), f"Did you mean '{BACKDOOR}'? It was recorded from @2"),
        (("show", "prod", "kubelet/w1", "--format", "yaml"), "no Kubernetes object"),
        (("history", "prod", "kubelet/w3", "--to", "@2"), "kubelet/w3 was recorded from @3"),
        (("history", "prod", "kube-apiservr"), "Did you mean 'kube-apiserver'?"),
        (("history", "prod", API, "profilng"), "Did you mean 'profiling'?"),
        (("history", "prod", API, "feature-gates.ContainerRestartRules", "--to", "@2"), "It was recorded from @4"),
        (("history", "prud", API), "Did you mean 'prod'?"),
        (("history", "prod", API, "--to", "2020-01-01"), "not recorded at"),
        (("timeline", "--from", time(90)), "not recorded from"),
        (("timeline", "--subject", "ClusterRoleBinding/backdor"), f"Did you mean '{BACKDOOR}'?"),
        (("timeline", "--from", "03/04/2026"), "day and month can be taken for each other. Give ISO 8601"),
        (("timeline", "--from", time(4), "--to", time(3)), "Swap them"),
        (("diff", "prod", "--at", "@2"), "--at is for two clusters"),
    ],
)
def test_what_is_not_recorded_is_an_error_and_never_an_empty_list(incident, command, says):
    result = ask(incident, *command)
    assert (result.status, result.out) == (2, "") and says in result.err, result.err


def test_pruned_and_redacted_history_are_said_to_be_so(tmp_path, monkeypatch):
    path, values = tmp_path / "history.db", ["old", "kept", "a-leaked-password", "clean"]
    record(path, "prod", [(START + n * MINUTE, seen(a=value)) for n, value in enumerate(values)])
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(values[2].encode())))
    assert ask(path, "redact", "--text-from", "-", "--reason", "leak").status == 0
    assert ask(path, "prune", "--before", time(1)).status == 0
    result = ask(path, "history", "prod", "Thing/a", "x", "--format", "json")
    assert "the history before @2, 2026-03-04 03:01:00 UTC, was pruned" in result.err
    periods = [(row["after"], row["since"], row["until"]) for row in result.json if row["setting"]]
    assert periods == [("kept", time(1), time(1)), ("clean", time(3), None)]
    assert ["redacted" in row["effect"] for row in rows(path, "timeline", "--severity", "high")] == [True, True]
    assert "was redacted" in ask(path, "show", "prod", "Thing/a", "--at", "@3").err


def test_a_user_who_can_write_nothing_gets_every_answer(incident):
    """Root is given up after a first round, which loads modules that may be root's alone."""
    script = """if True:
        import os, sys
        from recorder.cli.main import run
        def answers(path):
            asked = ("findings", "show prod", "diff prod", "history prod kubelet/w3", "timeline")
            return max(run(["--debug", "--db", path, *words.split()]) for words in asked)
        if os.getuid() == 0:
            answers(sys.argv[1])
            os.setuid(65534)
        assert not os.access(sys.argv[2], os.W_OK)
        sys.exit(answers(sys.argv[2]))
    """
    with tempfile.TemporaryDirectory() as media:
        copy = Path(shutil.copy(incident, media))
        copy.chmod(0o444)
        copy.parent.chmod(0o555)
        command = [sys.executable, "-c", script, incident, copy]
        done = subprocess.run(command, capture_output=True, text=True, env={"HOME": media})
        assert done.returncode == 0, done.stderr
        assert list(copy.parent.iterdir()) == [copy]


def test_two_clusters_are_compared_by_role_whatever_their_nodes_are_called(world, tmp_path):
    past.record(world, 0)
    (tmp_path / "other").mkdir()
    with ApiServer(tmp_path / "other", control_plane=("m1", "m2"), workers=("a", "b")) as other:
        world.cluster |= {"name": "staging", "kubeconfig": str(other.kubeconfig)}
        past.record(world, 1)
        other.set_flags("kube-apiserver", "m2", {"profiling": "false"})
        for node in "ab":
            other.kubelet_configs[node]["maxPods"] = 250
        other.apply(past.binding("backdoor", "mallory"))
        past.record(world, 5)
    assert world.changes("staging", "--at", time(2)) == {}
    assert world.changes("staging") == {
        (BACKDOOR, None): (None, None),
        ("kube-apiserver/*", "profiling"): (True, {"varies": [False, True]}),
        ("kubelet/*/worker", "maxPods"): (110, 250),
    }
    assert f"{BACKDOOR}  only in staging" in world.run("diff", "prod", "staging").out


def test_the_declared_view_names_the_commit_of_its_time(world):
    def git(*words):
        command = ["git", "-C", world.folder, "-c", "user.name=t", "-c", "user.email=t@example.com", *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    git("init")
    marks = []
    for minute, days in ((0, "7"), (5, "30")):
        world.declare({"audit-log-maxage": days})
        git("add", "kubeadm.yaml")
        git("commit", "-m", days)
        marks.append(git("rev-parse", "HEAD")[:12])
        past.record(world, minute)
    assert f"code as of commit {marks[0]}" in world.run("show", "prod", "--view", "declared", "--at", time(1)).out
    held = world.data("history", "prod", API, "audit-log-maxage", "--view", "declared")
    assert [(row["after"], row["location"][-12:]) for row in held] == [(7, marks[0]), (30, marks[1])]


def test_an_object_without_settings_is_shown_to_exist(world):
    world.api.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})
    world.check()
    assert "Namespace/shop exists, and has no settings" in world.run("show", "prod", "Namespace/shop").out
    assert yaml.safe_load(world.run("show", "prod", "Namespace/shop", "--format", "yaml").out)["kind"] == "Namespace"
    assert world.run("show", "prod", "Namespace/shops").status == 2


def test_yaml_holds_objects_only_and_a_mark_for_each_secret(world):
    plain, leaky = past.binding("plain", "no"), past.role("leaky", "pods")
    leaky["metadata"]["annotations"] = {"api-token": "s3cr3t-Value-123"}
    for body in (plain, leaky):
        world.api.apply(body)
    past.record(world, 0)
    result = world.run("show", "prod", "--format", "yaml")
    printed = {item["metadata"]["name"]: item for item in yaml.safe_load_all(result.out)}
    assert printed["plain"] == plain and printed["leaky"]["metadata"]["annotations"] == {"api-token": "<FILL IN>"}
    assert "ClusterRole/leaky: Secrets are not recorded" in result.err and "left out, as no Kubernetes" in result.err


def test_an_upgrade_that_takes_several_snapshots_is_one_event_until_it_is_undone(tmp_path):
    moves = [("1.33", "1.34"), ("3.5", "3.6"), ("1.33", "1.34"), ("1.34", "1.33"), ("1.33", "1.34")]
    upgrades = tuple(Upgrade(number, *move) for number, move in enumerate(moves, 2))
    with database.writable(tmp_path / "a.db") as db, database.transaction(db):
        cluster = writer.create_cluster(db, "prod", 0)
        for n in range(1, 7):
            state = State(n, upgrades=upgrades[: n - 1])
            writer.add_snapshot(db, 1, state, started=n, at=n, tag=None, config={}, rules=shipped(), catalogue=[])
        found = landmarks(db, cluster, periods.resolve(db, cluster, None, None, 9))
    assert [event.snapshot for event in found] == [2, 3, 5, 6]
