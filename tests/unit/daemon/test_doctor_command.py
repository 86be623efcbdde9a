"""`cprec doctor`. What it does under root for another user is in the live test of the service."""

import shutil

import pytest

from tests.support.apiserver import status
from tests.support.daemon import Daemon
from tests.support.world import cprec


def doctor(world, *arguments):
    """The exit status, and the worst that is said of each thing."""
    result, order = (
        world.run("doctor", *arguments, "--format", "json"),
        ["ok", "note", "warning", "incomplete", "fatal"],
    )
    return result.status, {row["check"]: row for row in sorted(result.json, key=lambda row: order.index(row["result"]))}


def test_a_sound_setup_passes_and_nothing_is_left_behind(world):
    world.declare()
    world.run("--help")  # writes the config
    before = set(world.folder.rglob("*"))
    code, said = doctor(world)
    assert code == 0 and {row["result"] for row in said.values()} == {"ok", "note"}
    assert (said["api:nodes"]["cluster"], said["api:nodes"]["outcome"], said["daemon"]["result"]) == (
        "prod",
        "ok",
        "note",
    )
    assert set(world.folder.rglob("*")) == before


def test_each_denial_names_the_file_that_grants_it_even_for_a_source_that_is_read_only_daily(world):
    world.run("snapshot")
    for path in ("/metrics", "*/clusterroles", "*/networkpolicies", "*/configz"):
        world.api.faults[path] = status(403)
    code, said = doctor(world)
    fixes = {name: row["fix"] for name, row in said.items() if row["result"] == "incomplete"}
    assert code == 3 and "clusterrole-nodes-proxy.yaml" in fixes.pop("api:configz")
    assert fixes.keys() == {"api:metrics", "api:clusterroles", "api:networkpolicies"}
    assert all("Apply clusterrole.yaml" in fix for fix in fixes.values())
    printed = " ".join(world.run("doctor").out.split())
    assert printed.count("Apply clusterrole.yaml") == 1 and "cprec init --files" in printed
    assert world.data("status")["clusters"][0]["last_snapshot"]["snapshot"] == 1


def test_another_cluster_under_the_name_does_not_pass(world):
    world.run("snapshot")
    world.api.uid = "another"
    code, said = doctor(world)
    assert code == 3 and "cluster confirm" in said["api:identity"]["detail"]


def test_a_bad_config_or_name_is_a_result_like_any_other(world):
    assert "Did you mean 'prod'" in doctor(world, "prodd")[1]["config"]["detail"]
    world.settings["intervall"] = "5m"
    code, said = doctor(world)
    assert code == 2 and "cprec.yaml:" in said["config"]["detail"]


def overwrite_a_page(path):
    with path.open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 4096)


@pytest.mark.parametrize(
    ("name", "harm", "check", "code", "told"),
    [
        ("history.db", lambda path: path.chmod(0o644), "database", 0, "chmod 600"),
        ("history.db", overwrite_a_page, "database", 2, "backup"),
        ("history.db", lambda path: path.unlink(), "database", 2, "is gone"),
        ("history.db.id", lambda path: path.write_text("another"), "database", 2, "replaced"),
        ("history.db.key", lambda path: path.write_text("short"), "key", 2, "not a fingerprint key"),
        ("history.db.key", lambda path: path.unlink(), "key", 0, "Restore it"),
        ("waivers.yaml", lambda path: path.write_text("wavers: []"), "waivers", 3, "waivers.yaml:1"),
    ],
)
def test_a_fault_in_its_own_files_is_told_and_the_sources_are_still_tried(world, name, harm, check, code, told):
    world.run("snapshot")
    harm(world.folder / name)
    exited, said = doctor(world)
    assert exited == code and told in f"{said[check]['detail']} {said[check]['fix']}"
    assert said["api:nodes"]["result"] == "ok"


def test_a_full_disk_is_fatal(world, monkeypatch):
    full = shutil.disk_usage(world.folder)._replace(free=4096)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    code, said = doctor(world)
    assert (code, said["space"]["result"]) == (2, "fatal")


def test_an_alert_secret_that_would_stop_the_daemon_is_fatal(world):
    world.settings["alerts"] = {"routes": [{"webhook": {"file": "hook"}}]}
    code, said = doctor(world)
    assert (code, said["alerts"]["result"]) == (2, "fatal")
    (world.folder / "hook").write_text("http://127.0.0.1:9/secret-path")
    code, said = doctor(world)
    assert code == 0 and "secret-path" not in str(said)


def test_so_is_a_checkpoint_secret(world):
    world.settings["checkpoints"] = {"webhook": {"file": "hook"}}
    code, said = doctor(world)
    assert (code, said["checkpoints"]["result"]) == (2, "fatal")


def test_a_missing_program_is_named(world, monkeypatch):
    monkeypatch.setenv("PATH", str(world.folder))
    world.cluster["declared"] = [{"helm": "chart"}]
    code, said = doctor(world)
    assert code == 3 and said["programs"]["detail"] == "helm, for prod, is not on the PATH."


def test_the_services_config_is_warned_of_what_the_unit_hides(world):
    world.cluster["declared"] = ["/home/nobody-at-all/code"]
    world.config = world.folder / "etc/cprec.yaml"
    world.config.parent.mkdir()
    told = [f"{row['detail']} {row['fix']}" for row in world.data("doctor") if row["check"] == "sandbox"]
    assert "ReadWritePaths=" in told[0] and any("code is in /home" in text for text in told)


def test_it_tells_whether_the_daemon_runs(world):
    world.settings["interval"] = "5m"
    with Daemon(world.folder, [world.cluster], interval="5m") as daemon:
        daemon.cycles(1 - daemon.snapshots())
        assert doctor(world)[1]["daemon"]["detail"] == f"running as process {daemon.process.pid}"
    assert doctor(world)[1]["daemon"]["result"] == "warning"


def test_without_a_config_it_tries_the_current_context(world, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(world.api.kubeconfig))
    assert {row["cluster"] for row in cprec("doctor", "--format", "json").json} == {None, "test"}
