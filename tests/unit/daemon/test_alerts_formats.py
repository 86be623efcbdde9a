"""What later versions must keep: the first format of the outbox, and the keys of the webhook's body."""

import sqlite3
from contextlib import closing
from pathlib import Path

from recorder.doctor.local import check_host
from recorder.store import clusters, database
from tests.support.alerting import finding, rig, told

__all__ = ["rig"]
FIRST_FORMAT = Path(__file__).with_name("outbox-1.sql").read_text()
TOLD, WAITING = finding(setting="told"), finding(setting="waiting")
KEYS = (
    "version delivery route time event source key state severity cluster labels owners title text ids findings events"
)


def inherit(rig, script):
    rig.configure(after="0s")
    rig.write(TOLD)
    rig.write(WAITING)
    with database.readable(rig.database) as db, closing(sqlite3.connect(rig.outbox)) as outbox:
        outbox.executescript(script.replace("CLUSTER-UID", clusters.named(db, "prod").uid))


def test_an_outbox_of_the_first_format_sends_what_waits_repeats_nothing_and_closes_its_tickets(rig):
    inherit(rig, FIRST_FORMAT)
    rig.restart()
    rig.snapshot(resolved=[TOLD])
    trouble, opened, resolved = sorted(rig.hook.bodies, key=lambda body: body["source"] == "cluster")
    assert told([trouble, opened, resolved]) == [("resolved", "resolved"), ("opened", "open"), ("resolved", "resolved")]
    assert "a key is unknown" in trouble["text"]
    assert opened["findings"][0]["setting"] == "waiting" and opened["delivery"] in FIRST_FORMAT
    assert resolved["findings"][0]["setting"] == "told" and resolved["key"] in FIRST_FORMAT
    assert all(body["version"] == 1 and body.keys() >= set(KEYS.split()) for body in rig.hook.bodies)


def test_an_outbox_of_a_newer_format_is_left_alone_and_refused_in_words_that_say_so(rig):
    inherit(rig, FIRST_FORMAT.replace("user_version = 1", "user_version = 999"))
    before = rig.outbox.read_bytes()
    rig.restart()
    (check,) = (check for check in check_host(rig.setup(), rig.now) if check.check == "alerts")
    for said in (rig.health.problems()["alerts"], rig.hook.bodies[0]["text"], check.detail):
        assert "a newer cprec wrote it (format 999" in said and "Upgrade cprec" in said
    assert check.result == "fatal" and rig.outbox.read_bytes() == before
