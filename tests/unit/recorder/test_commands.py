"""The commands as a user meets them: options, formats, errors and exit statuses."""

import csv
import io
import subprocess
import sys
from datetime import UTC, datetime

import pytest
import yaml

from recorder.cli.main import run
from tests.support.apiserver import ApiServer
from tests.support.cli import named, only
from tests.support.world import cprec

API = "kube-apiserver/cp1"


@pytest.fixture
def upgraded(world):
    world.declare()
    world.flags(
        {
            "profiling": "false",
            "tls-cipher-suites": ",".join(f"TLS_ECDHE_RSA_WITH_AES_{n}_GCM_SHA256" for n in range(6)),
        }
    )
    world.first = world.data("snapshot", "--tag", "hardened")[0]
    world.api.upgrade("1.34.3")
    world.check()
    return world


def test_with_no_config_the_current_context_is_recorded_into_the_data_folder(world, tmp_path):
    result = cprec("snapshot")
    assert result.status == 0 and result.out.startswith("test @1 recorded")
    assert (tmp_path / "home/data/cprec/history.db").exists()
    assert "Node,RBAC" in cprec("show", "test", API).out.replace(" ", "")


def test_config_and_db_work_before_and_after_the_command(upgraded):
    expected = upgraded.data("findings")
    for option in (("--db", upgraded.database), ("--config", upgraded.config)):
        assert cprec(*option, "findings", "--format", "json").json == expected
        assert cprec("findings", *option, "--format", "json").json == expected


def test_json_has_the_promised_keys(upgraded):
    findings = "id cluster kind severity state subject setting value previous declared declared_at default trigger"
    promised = {
        ("findings",): f"{findings} first_seen message",
        ("show", "prod"): "subject setting value origin snapshot stale",
        ("diff", "prod"): "subject setting change before after between actor",
    }
    for command, keys in promised.items():
        assert set(keys.split()) <= upgraded.data(*command)[0].keys()
        header = next(csv.reader(io.StringIO(upgraded.run(*command, "--format", "csv").out)))
        assert set(keys.split()) <= set(header)
    assert upgraded.data("check")["coverage"][0].keys() == {"cluster", "source", "outcome", "detail"}


@pytest.mark.parametrize(
    "command", [("check",), ("findings", "--all"), ("diff", "prod"), ("show", "prod"), ("verify",)]
)
def test_tables_fit_in_80_columns_with_no_colour_in_a_pipe(upgraded, command):
    out = upgraded.run(*command).out
    assert out and max(map(len, out.splitlines())) <= 80 and "\x1b" not in out and "…" not in out


def test_a_finding_shows_its_four_values_together(upgraded):
    block = next(part for part in upgraded.run("findings").out.split("\n\n") if "profiling" in part)
    lines = [" ".join(line.split()) for line in block.splitlines()]
    assert lines[-5:-1] == ["previous false", "running true", "declared not set (kubeadm.yaml:1)", "default true"]


def test_a_long_list_is_shown_by_what_it_lost_and_gained(world):
    for suites in ("A,B,C,D", "B,C,D,E"):
        world.flags({"tls-cipher-suites": suites})
        world.check()
    assert "  tls-cipher-suites: lost A; gained E\n" in world.run("diff", "prod").out


def test_each_form_of_an_instant_finds_the_snapshot_in_force(upgraded):
    at = upgraded.first["at"]
    offset = datetime.fromisoformat(at).astimezone(datetime.fromisoformat("2000-01-01T00:00+05:30").tzinfo).isoformat()
    for instant in ("@1", "hardened", at, at.removesuffix("Z"), offset):
        assert upgraded.shown(API, "--at", instant)["profiling"]["value"] is False, instant
        assert {row["kind"] for row in upgraded.data("findings", "--at", instant)} == {"at-risk"}
    for instant in ("now", "0s ago", f"{datetime.now(UTC).year + 1}-01-01"):
        assert upgraded.shown(API, "--at", instant)["profiling"].items() >= {"value": True, "origin": "default"}.items()


def test_findings_at_a_snapshot_do_not_know_of_a_later_ack(upgraded):
    finding = only(upgraded.data("findings"), setting="profiling")
    upgraded.run("ack", finding["id"], "--reason", "seen")
    assert finding not in upgraded.data("findings")
    assert finding in upgraded.data("findings", "--at", "@2")


@pytest.mark.parametrize(
    ("command", "says"),
    [
        (("show", "prod", "--at", "2h ago"), "not recorded at"),
        (("findings", "--at", "2001-01-01"), "not recorded at"),
        (("show", "prod", "--at", "03/04/2026"), "ISO 8601"),
        (("show", "prod", "--at", "hardend"), "Did you mean 'hardened'?"),
        (("show", "prod", "--at", "@9"), "from @1 to @2"),
        (("show", "prud"), "Did you mean 'prod'?"),
        (("show", "prod", "kubelet/w2"), "Did you mean 'kubelet/w1'?"),
        (("show", "prod", "--view", "on-disk"), "needs `ssh`"),
        (("diff", "prod", "--from", "@2", "--to", "@1"), "Swap them"),
        (("diff", "prod", "--to", "@1"), "nothing is recorded before @1"),
        (("snapshot", "prud"), "Did you mean 'prod'?"),
        (("snapshot", "--tag", "2026-01-01"), "cannot be a tag"),
        (("check", "--upgrade-to", "next"), "not a Kubernetes version"),
        (("check", "--fail-on", "severe"), "--fail-on"),
        (("ack", "ffffffff", "--reason", "x"), "no open finding"),
        (("cluster", "confirm", "prod"), "none to confirm"),
        (("defaults", "show", "apiserver"), "Did you mean 'kube-apiserver'?"),
        (("defaults", "learn", "no-such-folder"), "no-such-folder"),
        (("declared", "no-such-file.yaml"), "no-such-file.yaml"),
    ],
)
def test_an_error_says_what_is_wrong_and_exits_with_2(upgraded, command, says):
    result = upgraded.run(*command)
    assert (result.status, result.out) == (2, "") and says in result.err


def test_there_is_no_traceback_without_debug_and_a_query_makes_no_database(tmp_path, capsys):
    assert run(["findings", "--db", str(tmp_path / "none.db")]) == 2
    assert capsys.readouterr().err.startswith(f"cprec: {tmp_path}/none.db: there is no database here.")
    assert not list(tmp_path.iterdir())


def test_a_finding_about_the_present_cannot_be_acknowledged(world):
    world.flags({"profiling": "false"})
    result = world.run("ack", only(world.check())["id"], "--reason", "x")
    assert result.status == 2 and "resolves when its cause is gone" in result.err


def test_no_record_compares_with_the_last_snapshot_and_writes_nothing(world):
    world.flags({"profiling": "false"})
    unrecorded = only(world.check("--no-record"))
    assert not list(world.folder.glob("history.db*"))
    assert only(world.check())["id"] == unrecorded["id"]
    before = world.database.read_bytes()
    world.api.upgrade("1.34.3")
    assert named(world.check("--no-record")) == {("reset", API, "profiling")}
    assert world.database.read_bytes() == before


def test_cluster_text_stays_text(world):
    hostile = "=cmd()\x1b]0;owned\x07[bold red]\u202e\nHIGH forged"
    world.flags({"audit-log-path": hostile})
    world.check()
    for command in (("findings",), ("show", "prod", API), ("show", "prod", API, "--format", "csv")):
        out = world.run(*command).out
        assert "[bold" in out and not any(mark in out for mark in ("\x1b", "\x07", "\u202e", "\nHIGH forged"))
    assert ",'=cmd()" in out
    assert world.shown(API)["audit-log-path"]["value"] == hostile


def test_secrets_in_flags_reach_neither_the_database_nor_the_output(world):
    flags = {"etcd-servers": "https://root:hunter2hunter2@db:2379", "oidc-client-secret": "hunter2hunter2"}
    world.declare(flags)
    world.in_configmap(flags)
    world.flags(flags)
    assert world.check() == []
    printed = "".join(
        world.run("show", "prod", "--view", view, "--all").out for view in ("running", "declared", "regenerated")
    )
    assert "@db:2379" in printed.replace("\n", "").replace(" ", "")
    assert "hunter2" not in printed and b"hunter2" not in world.database.read_bytes()


def test_a_renamed_cluster_keeps_its_history_and_its_old_name_can_be_used_again(upgraded):
    ids = {row["id"] for row in upgraded.data("findings")}
    assert upgraded.run("cluster", "rename", "prod", "old").status == 0
    upgraded.cluster["name"] = "old"
    assert {row["id"] for row in upgraded.check()} == ids
    upgraded.cluster["name"] = "prod"
    assert ids.isdisjoint(row["id"] for row in upgraded.check())
    assert [(row["name"], row["snapshots"]) for row in upgraded.data("cluster", "list")] == [("old", 3), ("prod", 1)]
    assert upgraded.run("verify").status == 0


def test_a_retired_cluster_is_not_read_and_its_history_stays(upgraded):
    assert upgraded.run("cluster", "retire", "prod").status == 0
    assert upgraded.run("snapshot").status == 2
    assert upgraded.data("findings", "prod") == []
    assert upgraded.shown(API, "--at", "hardened")["profiling"]["value"] is False
    upgraded.run("cluster", "resume", "prod")
    assert ("reset", API, "profiling") in named(upgraded.check())


def test_clusters_are_recorded_side_by_side_and_one_that_is_down_costs_the_others_nothing(world, tmp_path):
    (tmp_path / "b").mkdir()
    with ApiServer(tmp_path / "b", version="1.32.3") as other:
        clusters = [{"name": "a", "kubeconfig": "kubeconfig"}, {"name": "b", "kubeconfig": str(other.kubeconfig)}]
        clusters.append({"name": "c", "kubeconfig": "missing"})
        world.config.write_text(yaml.safe_dump({"database": "history.db", "clusters": clusters}))
        result = cprec("snapshot", "--config", world.config, "--format", "json")
    assert result.status == 3
    assert [(row["cluster"], row["complete"]) for row in result.json] == [("a", True), ("b", True), ("c", False)]
    for name, version in (("a", "1.33.4"), ("b", "1.32.3")):
        assert cprec("show", name, API, "--db", world.database, "--format", "json").json[0]["value"] == version


def test_declared_needs_no_cluster_and_gives_each_line(world, monkeypatch):
    world.declare({"request-timeout": "300s"}, kubelet={"maxPods": 250})
    monkeypatch.chdir(world.folder)
    rows = [
        {"subject": "kube-apiserver/*", "setting": "request-timeout", "value": "5m0s", "declared_at": "kubeadm.yaml:3"},
        {"subject": "kubelet/*", "setting": "maxPods", "value": 250, "declared_at": "kubeadm.yaml:11"},
    ]
    always = {"cluster": None, "unknown": False, "nodes": None}
    assert cprec("declared", "kubeadm.yaml", "--format", "json").json == [row | always for row in rows]


def test_defaults_are_shown_beside_kubeadms_and_an_unknown_version_says_so():
    (row,) = cprec("defaults", "show", "kubelet", "cgroupDriver", "--version", "1.33", "--format", "json").json
    assert (row["default"], row["stock"], row["assumed"]) == ("cgroupfs", "systemd", False)
    assert "assumed" in cprec("defaults", "show", "kubelet", "maxPods", "--version", "1.20").err
    assert "1.29 1.30" in cprec("defaults").out


def test_a_query_imports_no_network_library(upgraded):
    script = (
        "import sys; from recorder.cli.main import run; run(sys.argv[1:]);"
        "sys.exit(sorted({'paramiko', 'urllib3', 'cryptography', 'sqlite_utils'} & sys.modules.keys()) or 0)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "show", "prod", "--db", upgraded.database], capture_output=True
    )
    assert done.returncode == 0 and b"profiling" not in done.stderr, done.stderr


def test_a_reader_that_goes_away_is_not_taken_for_findings(upgraded):
    command = [sys.executable, "-c", "from recorder.cli.main import main; main()", "show", "prod"]
    for form in ("table", "json"):
        process = subprocess.Popen([*command, "--db", upgraded.database, "--format", form], stdout=subprocess.PIPE)
        process.stdout.close()
        assert process.wait() == 141
