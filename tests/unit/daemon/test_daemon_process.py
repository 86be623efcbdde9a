"""The daemon as systemd and an operator meet it: a real process, signals, and its endpoints."""

import json
import os
import resource
import signal
import socket
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.clouds.server import HANG, CloudServer
from tests.support.daemon import Daemon, eventually


def problems(daemon):
    status, body = daemon.get("/healthz")
    assert (status == 200) == json.loads(body)["healthy"]
    return json.loads(body)["problems"]


@contextmanager
def between_snapshots(daemon, database):
    """Holds the daemon still, at a moment when it does not have the file open."""
    process = Path("/proc", str(daemon.process.pid))

    def held():
        daemon.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, daemon.process.pid, os.WSTOPPED)
        if database.resolve() not in [link.resolve() for link in (process / "fd").iterdir()]:
            return True
        daemon.process.send_signal(signal.SIGCONT)
        return False

    eventually(held)
    try:
        yield
    finally:
        daemon.process.send_signal(signal.SIGCONT)


def test_it_records_on_schedule_tells_of_findings_and_lets_other_commands_work_beside_it(world):
    world.flags({"profiling": "false"})
    world.in_configmap({"profiling": "false"})
    with Daemon(world.folder, [world.cluster]) as daemon:
        daemon.cycles()
        assert problems(daemon) == [] and daemon.metric("cprec_open_findings", severity="medium") == 0
        world.flags({"profiling": None})
        told = eventually(lambda: daemon.events("finding", kind="reset", setting="profiling", state="open"))
        assert world.run("snapshot").status == 0
        assert told[0]["id"] in [row["id"] for row in world.data("findings")]
        daemon.cycles()
        assert len(daemon.events("finding", kind="reset")) == 1
        assert daemon.metric("cprec_findings", kind="reset") == 1
        assert daemon.metric("cprec_oldest_finding_timestamp_seconds", kind="reset") > 0
        assert "profiling" not in daemon.get("/metrics")[1] and daemon.get("/other")[0] == 404
        with Daemon(world.folder, [world.cluster]) as second:
            assert second.process.wait(30) == 2
            assert f"another daemon (process {daemon.process.pid})" in second.log[-1]["message"]
        assert daemon.stop() == 0 and daemon.events("stopped")
    assert world.run("verify").status == 0


def test_a_reload_takes_in_a_good_config_and_leaves_the_old_one_for_a_bad(world):
    with Daemon(world.folder, [world.cluster]) as daemon:
        daemon.settings["intervall"] = "1s"
        daemon.reload()
        (refusal,) = eventually(lambda: daemon.events("reload-refused"))
        assert "daemon.yaml:" in refusal["message"] and "'interval'" in refusal["message"]
        daemon.cycles()
        assert daemon.metric("cprec_config_valid") == 0
        del daemon.settings["intervall"]
        daemon.clusters = [world.cluster | {"name": "other", "cron": "0 0 1 1 *"}]
        daemon.reload()
        eventually(lambda: daemon.snapshots("other"))
        assert daemon.metric("cprec_config_valid") == 1
        assert daemon.metric("cprec_last_snapshot_timestamp_seconds", cluster="prod") is None
        daemon.settings["database"] = "another.db"
        daemon.reload()
        assert "takes a restart" in eventually(lambda: daemon.events("reload-refused")[1:])[0]["message"]


def test_hung_clusters_keep_no_other_waiting_and_do_not_hold_up_the_stop(world):
    with CloudServer() as silent:
        silent.fail("", HANG)
        place = {"name": "x", "region": "eu-west-1", "profile": "dummy", "endpoint": silent.url}
        hung = [{"name": f"hung{number}", "timeout": "1h", "eks": place} for number in range(2)]
        with Daemon(world.folder, [*hung, world.cluster], daemon={"concurrency": 1}) as daemon:
            daemon.cycles()
            assert silent.requests and not daemon.snapshots("hung0")
            assert daemon.metric("cprec_open_findings", cluster="hung0") is None
            assert daemon.stop() == 0 and "abandoning the reads of 2 clusters" in daemon.log[-1]["message"]


def test_systemd_hears_of_readiness_progress_reloads_and_the_stop(world):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(name := f"\0cprec-test-{world.api.kubeconfig.stat().st_ino}")
        systemd.settimeout(60)

        def hear(start):
            while not systemd.recv(4096).decode().startswith(start):
                pass

        environment = {"NOTIFY_SOCKET": f"@{name[1:]}", "WATCHDOG_USEC": "1000000"}
        with Daemon(world.folder, [world.cluster], environment) as daemon:
            for start in ("READY=1", "STATUS=recording 1 cluster", "WATCHDOG=1"):
                hear(start)
            daemon.reload()
            hear("RELOADING=1\nMONOTONIC_USEC=")
            hear("READY=1")
            daemon.process.terminate()
            hear("STOPPING=1")
            assert daemon.process.wait(30) == 0


@pytest.mark.parametrize("fault", ["full disk", "damaged"])
def test_a_fault_of_the_database_is_unhealthy_loses_nothing_and_heals_by_itself(world, fault):
    with Daemon(world.folder, [world.cluster]) as daemon:
        daemon.cycles(1)
        stored = daemon.snapshots()
        if fault == "damaged":
            with between_snapshots(daemon, world.database):
                whole = world.database.read_bytes()
                world.database.write_bytes(garbage := b"not a database" * 1000)
        else:
            resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        assert "history.db" in eventually(lambda: problems(daemon))[0]
        assert daemon.metric("cprec_healthy") == 0 and eventually(lambda: daemon.events("failed"))
        if fault == "damaged":
            with between_snapshots(daemon, world.database):
                assert world.database.read_bytes() == garbage
                world.database.write_bytes(whole)
        else:
            resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        eventually(lambda: not problems(daemon))
    assert world.data("verify")["ok"] and world.data("cluster", "list")[0]["snapshots"] > stored


def test_a_retired_cluster_is_no_fault_and_is_recorded_again_when_it_resumes(world):
    world.run("snapshot")
    world.run("cluster", "retire", "prod")
    with Daemon(world.folder, [world.cluster]) as daemon:
        eventually(lambda: daemon.events("retired"))
        assert problems(daemon) == [] and daemon.metric("cprec_last_snapshot_timestamp_seconds") is None
        world.run("cluster", "resume", "prod")
        daemon.cycles(1)


def test_a_port_that_is_taken_is_named(world):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        with Daemon(world.folder, [world.cluster], daemon={"listen": listen}) as daemon:
            assert daemon.process.wait(30) == 2 and f"cannot listen on {listen}" in daemon.log[-1]["message"]


def test_root_makes_no_file_in_the_service_s_own_folder(world, monkeypatch):
    world.settings["database"] = "state/history.db"
    world.run("snapshot")
    state = world.folder / "state"
    if os.geteuid() == 0:
        os.chown(state, 65534, 65534)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    before = set(state.rglob("*"))
    world.cluster["name"] = "new"
    result = world.run("snapshot")
    assert result.status == 2 and "Run this as" in result.err and set(state.rglob("*")) == before
