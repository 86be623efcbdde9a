"""Schedules, gaps, steps of the clock, and the watchdog."""

import threading

import pytest
import yaml

from recorder.clock import wall_clock
from recorder.daemon.health import Health
from recorder.daemon.runs import Runs
from recorder.daemon.service import Service
from recorder.gaps import past_gaps
from recorder.recording import Recorder
from recorder.schedule import Schedule
from recorder.setup import find_setup
from recorder.store import database
from schemas import times
from schemas.config import Cluster
from tests.support.daemon import eventually

MINUTE = 60_000
FRIDAY = times.instant("2026-12-25T10:02:00Z", 0)


@pytest.mark.parametrize(
    ("cron", "due"),
    [
        ("*/5 * * * *", "2026-12-25T10:05"),
        ("2 10 * * *", "2026-12-26T10:02"),
        ("0 3 * * 0", "2026-12-27T03:00"),
        ("0 3 * * 7", "2026-12-27T03:00"),
        ("0 3 * * 1-5", "2026-12-28T03:00"),
        ("0 3 * * SAT-SUN", "2026-12-26T03:00"),
        ("0 3 * * */3", "2026-12-26T03:00"),
        ("0 3 15 * mon", "2026-12-28T03:00"),
        ("0 3 26 * mon", "2026-12-26T03:00"),
        ("0 3 * * sun-sun", "2026-12-27T03:00"),
        ("0 3 * jan-dec/3 *", "2027-01-01T03:00"),
        ("0 3 * nov-12 *", "2026-12-26T03:00"),
        ("*/60 */24 * * *", "2026-12-26T00:00"),
        ("0 3 30 2 mon", "2027-02-01T03:00"),
        ("@monthly", "2027-01-01T00:00"),
    ],
)
def test_cron_means_what_it_means_to_cron(cron, due):
    assert times.iso(Schedule(cron=cron).due(FRIDAY)).startswith(due)


@pytest.mark.parametrize(
    ("settings", "cluster", "told"),
    [
        ({}, {"cron": "* * * *"}, "five fields"),
        ({}, {"cron": "61 * * * *"}, "`cron`"),
        ({}, {"cron": "0 0 * jan;feb *"}, "is no month"),
        ({}, {"cron": "0 0 31 2 *"}, "no day matches"),
        ({}, {"cron": "@daily", "interval": "5m"}, "`interval` or `cron`"),
        ({}, {"interval": "often"}, "not a length of time"),
        ({"daemon": {"listen": "9753"}}, {}, "HOST:PORT"),
        ({"daemon": {"concurrency": 0}}, {}, "`concurrency`"),
        ({"daemon": {"jitter": "some"}}, {}, "`jitter`"),
        ({"retention": "5m"}, {}, "a day or more"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_line(world, settings, cluster, told):
    world.settings |= settings
    world.cluster |= cluster
    result = world.run("daemon")
    assert result.status == 2 and told in result.err and "cprec.yaml:" in result.err


def test_time_without_snapshots_is_a_gap_in_the_coverage(world):
    world.settings["interval"] = "5m"
    world.run("declared", "nothing")  # writes the config
    setup = find_setup(world.config, None)

    def notes(minutes):
        recorder = Recorder(setup, clock=lambda: FRIDAY + minutes * MINUTE)
        return recorder.record(setup.config.clusters[0], None, print).views.state.coverage.get("note:gap")

    assert [notes(0), notes(5), notes(14)] == [None] * 3
    assert "from 2026-12-25 10:16:00 UTC to 2026-12-25 11:02:00 UTC" in notes(60).detail
    assert notes(65) is None
    with database.readable(world.database) as db:
        assert [gap[:2] for gap in past_gaps(db, 1, 0, 2**62)] == [(FRIDAY + 14 * MINUTE, FRIDAY + 60 * MINUTE)]


def test_a_cluster_whose_snapshots_stop_makes_the_daemon_unhealthy():
    now = [FRIDAY]
    health = Health(lambda: now[0])
    health.watch([Cluster(name="prod", interval="5m")])
    health.recorded("prod", FRIDAY + MINUTE, 1, [], [])
    now[0] += 10 * MINUTE
    assert health.problems() == {}
    now[0] += 2 * MINUTE
    assert "no snapshot since 2026-12-25 10:03:00 UTC" in health.problems()["cluster:prod"]


def test_a_step_of_the_clock_is_unhealthy_and_recording_goes_on_in_order(world):
    settings = {"database": "history.db", "interval": "1h", "daemon": {"listen": "off"}, "clusters": [world.cluster]}
    world.config.write_text(yaml.safe_dump(settings))
    step = [0]
    service = Service(lambda: find_setup(world.config, None), clock=lambda: wall_clock() + step[0])
    (thread := threading.Thread(target=service.run)).start()
    try:
        eventually(lambda: sum(item.results.total() for item in service.health.clusters().values()) == 1)
        step[0] = -600 * MINUTE
        eventually(lambda: service.health.clusters()["prod"].results["complete"] == 2)
        assert list(service.health.problems()) == ["clock"] and "stepped back by" in service.health.problems()["clock"]
    finally:
        service.ask_to_stop()
        thread.join()
    assert world.data("verify")["heads"][0]["snapshots"] == 2


def test_a_run_that_takes_no_step_is_stuck_and_so_starves_the_watchdog(monkeypatch):
    release = threading.Event()
    runs = Runs(lambda cluster, step: (step("reading api:nodes"), release.wait()), 2)
    runs.ask(Cluster(name="prod", timeout="0.01s"))
    assert runs.stuck() == []
    monkeypatch.setattr("recorder.daemon.runs._LEAST_PATIENCE", 0)
    assert eventually(runs.stuck) == ["prod (reading api:nodes)"]
    release.set()
    assert runs.stop(30) == [] and runs.stuck() == []


def test_a_thread_for_alerts_that_hangs_is_unhealthy_and_starves_the_watchdog(world, monkeypatch):
    settings = {"database": "history.db", "interval": "1h", "daemon": {"listen": "off"}, "clusters": [world.cluster]}
    world.config.write_text(yaml.safe_dump(settings))
    release, fed = threading.Event(), []
    monkeypatch.setattr("recorder.alerts.alerter.Alerter._plan", lambda _: release.wait())
    monkeypatch.setattr("recorder.daemon.service.patience", lambda timeout: 0.3)
    service = Service(lambda: find_setup(world.config, None))
    monkeypatch.setattr("recorder.daemon.systemd.Notifier.feed_watchdog", lambda _: fed.append(problems()))
    problems = service.health.problems
    (thread := threading.Thread(target=service.run)).start()
    try:
        eventually(lambda: "planning alerts" in problems().get("stuck", ""))
    finally:
        service.ask_to_stop()
        thread.join()
        release.set()
    assert not any("stuck" in then for then in fed)


def test_only_so_many_run_at_once_and_a_cluster_never_runs_beside_itself():
    started, release = [], threading.Semaphore(0)
    runs = Runs(lambda cluster, step: (started.append(cluster.name), release.acquire()), 2)
    for name in "aaabc":
        runs.ask(Cluster(name=name))
    eventually(lambda: len(started) == 2)
    assert sorted(started) == ["a", "b"]
    release.release(4)
    eventually(lambda: len(started) == 4)
    assert runs.stop(30) == [] and sorted(started) == ["a", "a", "b", "c"]
