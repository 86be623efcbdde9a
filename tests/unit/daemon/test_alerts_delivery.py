"""Outages, refusals, crashes and damage; the recorder's own trouble; and the heartbeat."""

import resource
import sqlite3
import threading
from contextlib import closing, contextmanager

import pytest

from recorder.alerts.outbox import Box
from recorder.store import database
from schemas.state import Coverage
from tests.support.alerting import HOUR, MINUTE, deliveries, finding, rig, told
from tests.support.daemon import eventually
from tests.support.receiver import Receiver
from tests.support.world import cprec

__all__ = ["rig"]
ONE, TWO = finding(setting="one"), finding(setting="two")
READ = [Coverage("api:version", "ok")]


def settings(bodies):
    return [(body["event"], body["findings"][0]["setting"]) for body in bodies]


@contextmanager
def full_disk():
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("outage", [503, 401, 302, "drop"])
def test_messages_wait_in_order_through_an_outage_and_a_restart(rig, outage):
    rig.start(after="0s")
    rig.hook.answer, rig.hook.headers = outage, {"Location": "/elsewhere"}
    rig.snapshot(ONE)
    since = rig.now
    rig.snapshot(TWO)
    rig.snapshot(resolved=[ONE])
    assert (rig.health.alerts_waiting, rig.health.oldest_alert) == (3, since)
    rig.hook.answer = 200
    rig.restart()
    assert settings(rig.hook.bodies) == [("opened", "one"), ("opened", "two"), ("resolved", "one")]
    assert rig.hook.bodies[0] == rig.hook.requests[0].body and rig.hook.bodies[0]["findings"][0]["state"] == "open"
    assert {request.path for request in rig.hook.requests} == {"/hook/s3cret-path"}
    assert (rig.health.alerts_waiting, rig.health.oldest_alert) == (0, None)
    assert [entry["at"] for entry in deliveries(rig.database)] == [rig.now] * 3
    assert rig.outbox.stat().st_mode & 0o777 == 0o600


def test_pauses_grow_and_a_receiver_can_ask_for_a_longer_one(rig):
    rig.start(after="0s")
    rig.hook.answer = 429
    rig.snapshot(ONE)
    counts = []
    for later in (1999, 1, 3999, 1, 8000, 599_000, 1000):
        rig.hook.headers = {"Retry-After": "600"} if later == 8000 else {}
        rig.run(later)
        counts.append(len(rig.hook.requests))
    assert counts == [1, 2, 2, 3, 4, 4, 5]


@pytest.mark.parametrize(("status", "later"), [(422, MINUTE), (500, 12 * HOUR)])
def test_a_message_that_is_always_refused_gives_way_and_its_end_goes_untold(rig, status, later):
    rig.start(after="0s")
    rig.hook.answer = lambda body: status if body["findings"][0]["setting"] == "one" else 200
    rig.snapshot(ONE)
    rig.snapshot(TWO)
    rig.run(later)
    rig.run(later)
    assert settings(rig.hook.bodies) == [("opened", "two")] and rig.health.alerts_waiting == 0
    rig.hook.answer = 200
    assert rig.snapshot(resolved=[ONE]) == [] and len(deliveries(rig.database)) == 1


def test_a_ticket_whose_opening_was_refused_opens_with_its_next_event(rig):
    rig.start(after="0s")
    rig.hook.answer = 400
    for findings in ([ONE], [], []):
        rig.snapshot(*findings)
    rig.hook.answer = 200
    assert told(rig.snapshot(finding(setting="one", value=2))) == [("opened", "open")]


def test_a_route_that_hangs_delays_neither_another_nor_the_stop(rig):
    with Receiver() as dead:
        dead.answer = "hang"
        rig.start({"name": "dead", "webhook": dead.url, "timeout": "1h"}, {"webhook": rig.hook.url}, after="0s")
        rig.alerter.start()
        try:
            for count, each in enumerate((ONE, TWO), 1):
                rig.write(each)
                rig.alerter.recorded("prod")
                eventually(lambda count=count: dead.requests and len(deliveries(rig.database)) == count)
        finally:
            rig.alerter.stop()
        assert len(dead.requests) == 1
    eventually(lambda: not any(worker.thread.is_alive() for worker in rig.alerter.workers.values()))


@pytest.mark.parametrize("form", ["webhook", "apprise"])
def test_an_answer_that_trickles_meets_the_deadline_and_leaves_one_thread_that_cannot_keep_the_process(rig, form):
    before = set(threading.enumerate())
    rig.hook.answer = "trickle"
    url = rig.hook.url if form == "webhook" else f"json://{rig.hook.address}"
    rig.start({form: url, "timeout": "0.3s"}, after="0s")
    rig.snapshot(ONE)
    eventually(lambda: rig.hook.requests)
    rig.run(MINUTE)
    assert len(rig.hook.requests) == 1 and rig.health.alerts_waiting == 1
    assert all(thread.daemon for thread in set(threading.enumerate()) - before)


@pytest.mark.parametrize("step", ["save", "remove"])
def test_a_crash_on_either_side_of_the_records_commit_enters_each_delivery_once(rig, monkeypatch, step):
    rig.start(after="0s")
    for value in range(3):
        rig.write(finding(value=value))
        rig.run(without="entering deliveries")

    def crash(box, letters):
        if step == "save":
            real(box, letters)
            box._db.execute("COMMIT")
        raise KeyboardInterrupt

    real = getattr(Box, step)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Box, step, crash)
        rig.alerter.workers["entering deliveries"].step()
    assert len(deliveries(rig.database)) == (0 if step == "save" else 3)
    rig.write()
    rig.restart()
    assert [entry["event"] for entry in deliveries(rig.database)] == ["opened", "updated", "updated"] == rig.hook.events


def test_a_locked_record_delays_only_the_chains_entry(rig, monkeypatch):
    monkeypatch.setattr("recorder.store.database._BUSY_SECONDS", 0.01)
    rig.start(after="0s")
    rig.write(ONE)
    sent = rig.now
    with closing(sqlite3.connect(rig.database, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        rig.run()
        assert rig.hook.bodies[0]["ids"] == [ONE.id("prod")] and "locked" in rig.health.problems()["alerts"]
    rig.run(MINUTE)
    assert [entry["at"] for entry in deliveries(rig.database)] == [sent] and not rig.health.problems()


def test_a_redaction_reaches_what_still_waits(rig):
    leaked = finding(value="hunter2-leaked")
    rig.start(after="0s")
    rig.hook.answer = 503
    rig.snapshot(leaked)
    rig.snapshot(resolved=[leaked])
    assert b"hunter2" not in rig.outbox.read_bytes() and b"profiling" not in rig.outbox.read_bytes()
    (rig.folder / "leak").write_text("hunter2-leaked")
    result = cprec("--config", rig.config, "redact", "--text-from", rig.folder / "leak", "--reason", "leak")
    assert result.status == 0, result.err
    rig.hook.answer = 200
    rig.run(HOUR)
    assert rig.hook.events == ["opened", "resolved"] and "hunter2" not in str(rig.hook.bodies)


def test_a_damaged_record_resolves_nothing_and_what_waited_goes_without_its_details(rig):
    rig.start()
    rig.hook.answer = 503
    rig.snapshot(finding(severity="critical"))
    rig.database.write_bytes(b"not a database" * 100)
    rig.hook.answer = 200
    rig.run(MINUTE)
    rig.run(MINUTE)
    bare, trouble = rig.hook.bodies
    assert (bare["event"], bare["severity"], bare["findings"]) == ("opened", "critical", []) and bare["ids"]
    assert trouble["source"] == "recorder" and "not a database" in trouble["text"]


def test_a_damaged_outbox_is_left_alone_and_told_of_and_a_new_one_uses_the_same_keys(rig):
    rig.start(after="0s")
    (first,) = rig.snapshot(ONE)
    rig.outbox.write_bytes(b"rubbish" * 100)
    (trouble,) = rig.snapshot()
    assert "Move it away" in trouble["text"] and rig.outbox.read_bytes() == b"rubbish" * 100
    rig.outbox.unlink()
    rig.run(MINUTE)
    assert {(body["event"], body["key"]) for body in rig.hook.bodies[2:]} == {
        ("opened", first["key"]),
        ("resolved", trouble["key"]),
    }


def test_on_a_full_disk_trouble_is_sent_from_memory_and_no_delivery_repeats(rig):
    rig.start(after="0s")
    rig.health.watch(rig.setup().config.clusters)
    rig.hook.answer = lambda body: 200 if disk_is_full else 503
    disk_is_full = False
    rig.snapshot(ONE)
    disk_is_full = True
    with database.readable(rig.database), full_disk():  # a first reader would need room for the WAL's index
        rig.health.failed("prod", "the disk is full.")
        for _ in range(3):
            rig.run(MINUTE)
    assert [(body["source"], body["event"]) for body in rig.hook.bodies] == [
        ("recorder", "opened"),
        ("cluster", "opened"),
    ]
    rig.run(MINUTE)
    assert len(rig.hook.bodies) == 2 and len(deliveries(rig.database)) == 1


def test_trouble_with_many_clusters_is_one_ticket_which_a_restart_alone_does_not_resolve(rig):
    rig.settings["clusters"] = [{"name": f"c{number}", "context": "none"} for number in range(20)]
    rig.start({"name": "all", "webhook": rig.hook.url}, {"webhook": rig.hook.url, "owners": "network"})
    clusters = rig.setup().config.clusters
    rig.health.watch(clusters)
    for cluster in clusters:
        rig.health.failed(cluster.name, "the disk is full.")
    rig.run()
    assert rig.hook.bodies == []
    rig.run(MINUTE)
    rig.restart(watching=clusters)
    rig.run(MINUTE)
    assert rig.hook.events == ["opened"] and "and 10 more" in rig.hook.bodies[0]["text"]
    for cluster in clusters:
        rig.health.recorded(cluster.name, rig.now, 1, READ, [])
    rig.run()
    assert rig.hook.events == ["opened", "resolved"]
    assert {(body["route"], body["key"]) for body in rig.hook.bodies} == {("all", rig.hook.bodies[0]["key"])}


def test_the_other_routes_hear_of_a_dead_one_and_removing_it_empties_its_outbox(rig):
    with Receiver() as dead:
        dead.answer = 404
        rig.start({"name": "dead", "webhook": dead.url}, {"webhook": rig.hook.url, "kinds": "blind", "recorder": True})
        rig.snapshot(finding(severity="critical"))
        rig.run(15 * MINUTE)
        rig.run(MINUTE)
        rig.restart()
    assert len(rig.hook.bodies) == 1 and "route dead: the receiver answered 404" in rig.hook.bodies[0]["text"]
    rig.alerter.reconfigure(rig.configure())
    rig.run()
    assert [body["event"] for body in rig.hook.bodies if body["source"] == "recorder"] == ["opened", "resolved"]
    assert rig.health.alerts_waiting == 0


def test_the_heartbeat_goes_only_while_it_is_healthy_sees_a_cluster_and_can_be_heard(rig):
    def beats(coverage=None, later=MINUTE):
        if coverage:
            rig.health.recorded("prod", rig.now + later, 1, coverage, [])
        before = len(switch.requests)
        rig.run(later)
        return len(switch.requests) - before

    with Receiver() as switch:
        rig.start(heartbeat=switch.url)
        rig.health.watch(rig.setup().config.clusters)
        assert [beats(), beats(READ), beats(later=1000), beats()] == [0, 1, 0, 1]
        assert beats([Coverage("api:version", "failed"), Coverage("declared", "ok")]) == 0
        rig.health.fault("stuck", "no progress.")
        assert beats(READ) == 0
        rig.health.fault("stuck", None)
        assert [beats(READ), beats(later=HOUR), beats(READ)] == [1, 0, 1]
        rig.hook.answer = 503
        rig.snapshot(finding(severity="critical"))
        assert [beats(READ), beats(READ, 15 * MINUTE)] == [1, 0]


def test_a_recorder_whose_only_route_refuses_everything_is_unhealthy_until_it_takes_one(rig):
    rig.start(after="0s")
    rig.hook.answer = 400
    for findings in ([ONE], [], [], []):
        rig.snapshot(*findings)
    assert "no alert route works" in rig.health.problems()["unheard"]
    assert (rig.health.alerts_waiting, rig.health.alerts_refused) == (0, 1)
    rig.hook.answer = 200
    cprec("--config", rig.config, "alerts", "retry")
    rig.run()
    assert rig.hook.events == ["opened"] and (rig.health.problems(), rig.health.alerts_refused) == ({}, 0)


def test_a_receiver_that_is_down_behind_its_proxy_for_days_loses_nothing(rig):
    rig.start(after="0s")
    rig.hook.answer = 502
    rig.snapshot(ONE)
    rig.run(72 * HOUR)
    rig.hook.answer = 200
    rig.run(HOUR)
    assert settings(rig.hook.bodies) == [("opened", "one")]


@pytest.mark.parametrize(("key", "headline"), [("checkpoints", "checkpoints"), ("prune:prod", "cannot be pruned")])
def test_a_fault_is_not_resolved_by_a_restart_before_it_has_been_looked_for_again(rig, key, headline):
    rig.start(after="0s")
    rig.health.watch(clusters := rig.setup().config.clusters)
    rig.health.fault(key, "it fails.")
    rig.run()
    rig.restart(watching=clusters)
    rig.health.recorded("prod", rig.now, 1, READ, [])
    rig.run()
    assert rig.hook.events == ["opened"] and headline in rig.hook.bodies[0]["title"]
    rig.health.fault(key, None)
    rig.run()
    assert rig.hook.events == ["opened", "resolved"]


def test_missed_snapshots_are_not_resolved_by_starting_the_schedule_afresh(rig):
    rig.start(after="0s")
    rig.health.watch(clusters := rig.setup().config.clusters)
    rig.health.recorded("prod", rig.now, 1, READ, [])
    rig.run(HOUR)
    rig.health.watch(clusters, afresh=True)
    rig.run()
    assert rig.hook.events == ["opened"]


@pytest.mark.parametrize("answer", [200, 503, 400])
def test_a_node_that_joins_a_ticket_is_in_the_chain_once_the_route_has_that_ticket(rig, answer):
    def entered():
        return [episode for entry in deliveries(rig.database) for episode, _ in entry["episodes"]]

    first, second = (finding(subject=f"kubelet/w{number}") for number in (1, 2))
    rig.start(after="0s")
    rig.hook.answer = answer
    for findings in ([first], [second], [], []):
        rig.snapshot(*findings)
    assert bool(entered()) == (answer == 200)
    rig.hook.answer = 200
    rig.run(31 * 24 * HOUR)  # by when a refused one is forgotten
    assert entered() == ([] if answer == 400 else [first.id("prod"), second.id("prod")])
    assert len(rig.hook.bodies) == (answer != 400)
    assert [entry["event"] for entry in deliveries(rig.database)] == ([] if answer == 400 else ["opened", "joined"])
