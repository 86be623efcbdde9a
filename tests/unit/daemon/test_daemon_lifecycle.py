"""What years bring to a running daemon: renames, retirement, new schedules, retention, and reading its log."""

import logging
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from recorder.clock import wall_clock
from recorder.daemon import logs
from recorder.daemon.service import Service
from recorder.daemon.timetable import Timetable
from recorder.recording import Recorder
from recorder.setup import find_setup
from schemas.config import Cluster
from tests.support.daemon import CPREC, Daemon, eventually
from tests.support.world import cprec

HOUR = 3_600_000
YEARLY = "0 0 1 1 *"


def written(world):
    world.settings["daemon"] = {"listen": "off"}
    world.config.write_text(yaml.safe_dump(world.settings | {"clusters": [world.cluster]}))
    return find_setup(world.config, None)


def record(world, *hours_ago):
    setup = written(world)
    for hours in hours_ago:
        at = wall_clock() - hours * HOUR
        Recorder(setup, clock=lambda at=at: at).record(setup.config.clusters[0], None, print)


@contextmanager
def running(world):
    service = Service(lambda: written(world))
    (thread := threading.Thread(target=service.run)).start()
    try:
        yield service
    finally:
        service.ask_to_stop()
        thread.join()


def stored(service, name="prod"):
    cluster = service.health.clusters().get(name)
    return cluster.results["complete"] if cluster else 0


def test_a_rename_beside_the_daemon_starts_no_new_record_that_would_look_clear(world):
    world.cluster["interval"] = "1s"
    with running(world) as service:
        eventually(lambda: stored(service))
        cprec("--db", world.database, "cluster", "rename", "prod", "prod-eu")
        before = stored(service)
        eventually(lambda: service.health.problems() or stored(service) > before + 1)
        assert "renamed to prod-eu" in service.health.problems().get("cluster:prod", "")
        world.cluster["name"] = "prod-eu"
        service.ask_to_reload()
        eventually(lambda: stored(service, "prod-eu"))
        assert service.health.problems() == {}
    assert [row["cluster"] for row in world.data("status")["clusters"]] == ["prod-eu"]


def test_a_resumed_cluster_whose_snapshots_fail_is_unhealthy(world):
    world.cluster["interval"] = "1s"
    record(world, 0)
    world.run("cluster", "retire", "prod")
    with Daemon(world.folder, [world.cluster]) as daemon:
        eventually(lambda: daemon.events("retired"))
        (world.folder / "history.db.key").write_text("not a key")
        world.run("cluster", "resume", "prod")
        eventually(lambda: daemon.events("failed"))
        assert daemon.get("/healthz")[0] == 503


def test_a_cron_that_replaces_an_interval_is_recorded_at_once_so_that_no_gap_is_invented(world):
    world.cluster["interval"] = "5m"
    record(world, 0)
    del world.cluster["interval"]
    world.cluster["cron"] = YEARLY
    with running(world) as service:
        eventually(lambda: stored(service), 20)
    assert world.data("status")["clusters"][0]["schedule"] == {"interval": None, "cron": YEARLY}


def test_a_snapshot_that_failed_does_not_wait_for_a_distant_turn(world, monkeypatch):
    monkeypatch.setattr("recorder.store.database._BUSY_SECONDS", 0.01)
    monkeypatch.setattr("recorder.daemon.service._RETRY_SECONDS", 0.1)
    world.cluster["interval"] = "1d"
    record(world, 0)
    with closing(sqlite3.connect(world.database, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with running(world) as service:
            assert "locked" in eventually(lambda: service.health.problems().get("cluster:prod"))
            other.execute("ROLLBACK")
            eventually(lambda: stored(service) and not service.health.problems(), 20)


def test_a_manual_snapshot_beside_the_daemon_keeps_its_schedule_and_one_long_after_ends_it(world):
    def status():
        (row,) = world.data("status")["clusters"]
        return row["schedule"]["interval"], [gap["lasting"] for gap in row["gaps"]]

    world.cluster["interval"] = "5m"  # as the daemon gives it
    record(world, 3)
    del world.cluster["interval"]
    record(world, 3)
    assert status() == ("5m", [True])
    record(world, 2, 1)
    assert status() == (None, [False])


def test_retention_prunes_and_a_failure_to_is_a_fault_only_while_the_cluster_is_recorded(world):
    world.cluster["interval"] = "3h"
    record(world, *range(39, 0, -3))
    shutil.copy(world.database, world.folder / "edited.db")
    world.settings["retention"] = "1d"
    with closing(sqlite3.connect(world.database, isolation_level=None)) as db, running(world) as service:
        eventually(lambda: stored(service))
        eventually(lambda: db.execute("SELECT first FROM cluster_index").fetchone()[0] > 1)
        assert service.health.problems() == {} and cprec("verify", world.database).status == 0
    assert "pruned" in world.run("show", "prod", "--at", "38h ago").err
    assert world.run("show", "prod", "--at", "24h ago").status == 0

    world.settings["database"] = "edited.db"
    with closing(sqlite3.connect(world.folder / "edited.db", isolation_level=None)) as db:
        db.execute("UPDATE chain SET at = at + 1 WHERE seq = 3")
    with running(world) as service:
        assert "cannot be pruned" in eventually(lambda: service.health.problems().get("prune:prod"))
        world.cluster["name"] = "other"
        service.ask_to_reload()
        eventually(lambda: stored(service, "other"))
        assert service.health.problems() == {}


def test_a_reload_that_comes_while_it_starts_is_not_lost(world):
    os.mkfifo(secret := world.folder / "switch")  # it is read after the config, and holds the start up
    world.settings |= {"interval": "1h", "alerts": {"heartbeat": {"file": secret.name}}}
    written(world)
    command = [CPREC, "daemon", "--config", world.config]
    with (log := world.folder / "log").open("w") as stream, subprocess.Popen(command, stderr=stream) as process:
        try:
            with secret.open("w") as pipe:
                del world.settings["alerts"]
                written(world)
                process.send_signal(signal.SIGHUP)
                secret.unlink()
                pipe.write(world.api.url)  # the reload takes the switch away again
            eventually(lambda: "reloaded the config" in log.read_text(), 20)
        finally:
            process.terminate()
    assert process.returncode == 0
    assert re.match(r"\d{4}-\S+Z info: recording 1 cluster into ", log.read_text())


@pytest.mark.parametrize(("form", "line"), [("text", "<4>one.+two.+"), ("json", '<4>{"time": .*"event": "finding"}')])
def test_the_journal_gets_one_line_with_a_priority_whatever_a_cluster_says(tmp_path, monkeypatch, form, line):
    with (path := tmp_path / "journal").open("w") as stream:
        monkeypatch.setattr("sys.stderr", stream)
        monkeypatch.setattr(logging.getLogger("cprec"), "handlers", [])
        monkeypatch.setenv("JOURNAL_STREAM", f"{path.stat().st_dev}:{path.stat().st_ino}")
        logs.configure(form, False)
        handlers = len(logging.getLogger().handlers)
        logs.configure(form, False)
        logs.log(logging.WARNING, "finding", "one\n<0>two\x1b[2J", trace=ValueError("s3cret"))
    assert re.fullmatch(line + "\n", text := path.read_text()) and "\x1b" not in text and "s3cret" not in text
    assert len(logging.getLogger().handlers) == handlers


def test_the_scheduler_does_not_count_up_the_turns_that_a_leap_of_the_clock_skipped():
    (timetable := Timetable(print)).start()
    try:
        timetable.set([Cluster(name="prod", interval="5m")], None)
        for job in timetable._scheduler.get_jobs():
            assert len(job._get_run_times(datetime.now(UTC) + timedelta(days=1))) == 1
    finally:
        timetable.stop()


def test_jitter_never_puts_a_cron_off_until_it_counts_as_missed():
    (timetable := Timetable(print)).start()
    try:
        timetable.set([Cluster(name=f"c{number}", cron=YEARLY) for number in range(20)], 6 * 3600)
        new_year = datetime(time.gmtime().tm_year + 1, 1, 1, tzinfo=UTC)
        assert max(job.next_run_time for job in timetable._scheduler.get_jobs()) < new_year + timedelta(hours=1)
    finally:
        timetable.stop()
