"""`redact`: the value is gone from every byte, and what held it is unknown from then on."""

import io
import sqlite3
from contextlib import closing

import pytest

from recorder.store import database
from schemas.records import Reading
from tests.support.cli import named, only
from tests.support.histories import record, seen
from tests.support.waiving import waive
from tests.support.world import cprec

LEAK = 'zq7-le"ak-é-81'
TRACE = b"zq7-le"
APISERVER = "kube-apiserver/cp1"


def redact(world, *arguments):
    (world.folder / "leak.txt").write_text(LEAK + "\n")
    return world.run("redact", *(arguments or ("--text-from", world.folder / "leak.txt")), "--reason", "SEC-1")


def traces(path):
    return sum(file.read_bytes().count(TRACE) for file in path.parent.glob(f"{path.name}*") if file.is_file())


def test_a_flag_is_erased_from_settings_findings_waivers_and_acks_once_it_is_out_of_force(world):
    world.flags({"oidc-client-id": LEAK, "profiling": "false"})
    world.run("snapshot")
    waive(world, "--setting", "oidc-client-id")
    refusal = redact(world)
    assert refusal.status == 2 and f"still in {APISERVER}" in refusal.err and "waivers file" in refusal.err
    assert "still in" in redact(world, "prod", APISERVER, "oidc-client-id").err
    (world.folder / "waivers.yaml").unlink()
    world.flags({"oidc-client-id": None})
    reset = only(world.check(), kind="reset")
    assert f"finding {reset['id']}" in redact(world).err
    world.run("ack", reset["id"], "--reason", f"{LEAK} was a secret")
    standing, count = world.data("findings"), traces(world.database)
    arguments = ("prod", APISERVER, "oidc-client-id")
    assert "Would erase" in redact(world, *arguments, "--dry-run").out and traces(world.database) == count > 0
    result = redact(world, *arguments, "--format", "json")
    assert {row["kind"] for row in result.json["places"]} >= {"state", "finding", "waiver", "acknowledgement"}
    assert traces(world.database) == 0 and "zq7" not in result.out + result.err + refusal.err

    assert world.data("verify")["redacted"] == result.json["documents"]
    past = world.run("show", "prod", APISERVER, "--at", "@1", "--format", "json")
    assert "was redacted" in past.err and "profiling" not in past.out
    diff = world.run("diff", "prod", "--format", "json")
    assert diff.json == [] and "was redacted" in diff.err
    ended = only(world.data("findings", "--all"), kind="reset")
    assert (ended["setting"], ended["previous"]) == ("oidc-client-id", "(redacted)") and "redacted" in ended["note"]
    assert only(world.data("findings", "--all", "--at", "@1"), setting="oidc-client-id")["state"] == "open"
    assert world.run("findings", "--all").status == world.run("status").status == 0
    assert world.check() == standing
    assert world.run("prune", "--before", "now").status == world.run("verify").status == 0


def role(**annotations):
    rules = [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"], **annotations}]
    return {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": "r"},
        "rules": rules,
    }


def test_a_redacted_object_was_neither_created_nor_deleted(world):
    for version in (role(), role(resourceNames=[LEAK]), role(resourceNames=["other"])):
        world.api.apply(version)
        world.run("snapshot")
    assert redact(world).status == 0 and traces(world.database) == 0
    assert world.changes("--to", "@2") == world.changes("--from", "@2") == {}
    assert set(world.changes("--from", "@1")) == {("ClusterRole/r", "rules")}
    result = world.run("show", "prod", "ClusterRole/r", "--at", "@2")
    assert result.status == 2 and "ClusterRole/r was redacted" in result.err


def test_a_component_that_returns_from_a_redacted_past_is_no_reset(world):
    world.api.kubelet_configs["w1"] |= {"clusterDomain": LEAK, "seccompDefault": True}
    world.run("snapshot")
    world.api.remove_node("w1")
    world.run("snapshot")
    assert redact(world).status == 0
    world.api.add_node("w1")
    assert named(world.check()) == set()


def test_a_retired_cluster_can_lose_its_last_state_and_content_seen_again_is_recorded_again(world):
    world.flags({"oidc-client-id": LEAK})
    world.cluster["labels"] = {"note": LEAK}
    world.run("snapshot")
    waive(world, "--setting", "oidc-client-id")
    world.run("cluster", "retire", "prod")
    assert "config" in redact(world).out and traces(world.database) == 0
    assert world.run("status").status == world.run("cluster", "resume", "prod").status == 0
    assert world.run("snapshot").status == 0
    assert world.shown(APISERVER)["oidc-client-id"]["value"] == LEAK
    result = world.run("verify")
    assert result.status == 0 and "came back" in result.err
    with closing(sqlite3.connect(world.database, isolation_level=None)) as db:  # the old entry does not cover this
        db.execute("UPDATE documents SET body = NULL WHERE instr(body, 'zq7') AND instr(body, 'etcd-servers')")
    assert "no redaction accounts" in world.run("verify").out


@pytest.fixture
def path(tmp_path, monkeypatch):
    """Two clusters that shared a document with the leak, which one also had in its coverage."""
    path = tmp_path / "history.db"
    failed = Reading("api:things", "failed", f"refused {LEAK}")
    record(path, "one", [(1, seen(a=LEAK * 900)), (2, failed), (3, seen(a="clean"))])
    record(path, "two", [(1, seen(b=LEAK * 900)), (2, seen(b="clean"))])
    monkeypatch.setattr("recorder.cli.options.user_name", lambda: "ada")
    return path


def piped(monkeypatch, path, text, reason="SEC-1"):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    return cprec("--db", path, "redact", "--text-from", "-", "--reason", reason)


def test_each_affected_chain_says_who_and_why_and_an_open_wal_keeps_no_trace(path, monkeypatch):
    with database.writable(path) as db:
        record(path, "two", [(3, seen(b=LEAK)), (4, seen(b="clean"))])
        assert piped(monkeypatch, path, LEAK).status == 0
        entries = "SELECT cluster, payload ->> 'by', payload ->> 'reason' FROM chain WHERE type = 'redaction'"
        assert db.execute(entries).fetchall() == [(1, "ada", "SEC-1"), (2, "ada", "SEC-1")]
        assert traces(path) == 0
    assert cprec("verify", path).status == 0
    assert "api:things failed: what it saw of Thing/a was redacted" in cprec("--db", path, "diff", "one").err


def test_a_reader_that_keeps_the_old_bytes_is_reported_and_a_second_run_finishes(path, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0.01)
    with database.writable(path):
        with database.readable(path):
            result = piped(monkeypatch, path, LEAK)
        assert result.status == 2 and "run this command again" in result.err
        assert "nothing was erased" in piped(monkeypatch, path, LEAK).out and traces(path) == 0


@pytest.mark.parametrize(
    ("text", "reason", "told"),
    [
        ("zq7", "r", "at least 6"),
        (LEAK, " ", "--reason is empty"),
        (LEAK, f"leaked {LEAK}", "holds the value itself"),
        ("Thing/a", "r", "in the chain itself"),
        ("critical", "r", "own catalogue"),
    ],
)
def test_what_cannot_be_erased_is_refused_whole(path, monkeypatch, text, reason, told):
    before = path.read_bytes()
    result = piped(monkeypatch, path, text, reason)
    assert result.status == 2 and told in result.err and path.read_bytes() == before


def test_a_wrong_name_suggests_the_nearest(path):
    for arguments, told in (
        (["one", "Thing/aa"], "Did you mean 'Thing/a'"),
        (["one", "Thing/a", "xx"], "Did you mean 'x'"),
        (["one"], "give either"),
    ):
        result = cprec("--db", path, "redact", *arguments, "--reason", "r")
        assert result.status == 2 and told in result.err
