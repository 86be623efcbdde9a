"""Alerts through the real daemon."""

import json

from tests.support.alerting import deliveries
from tests.support.daemon import Daemon, eventually
from tests.support.receiver import Receiver


def test_an_alert_outlives_a_kill_in_mid_delivery_and_is_entered_in_the_chain_once(world):
    world.flags({"profiling": "false"})
    world.in_configmap({"profiling": "false"})
    with Receiver() as hook, Receiver() as switch:
        alerts = {"routes": [{"webhook": hook.url}], "after": "0s", "heartbeat": switch.url}
        hook.answer = "hang"
        with Daemon(world.folder, [world.cluster], alerts=alerts) as killed:
            eventually(lambda: switch.requests)
            world.flags({"profiling": None})
            eventually(lambda: hook.requests and killed.metric("cprec_alerts_waiting") == 1)
            killed.cycles(1)
        hook.answer = 200
        with Daemon(world.folder, [world.cluster], alerts=alerts) as daemon:
            (opened,) = eventually(lambda: hook.bodies)
            assert opened == hook.requests[0].body and opened["findings"][0]["kind"] == "reset"
            world.flags({"profiling": "false"})
            eventually(lambda: len(deliveries(world.database)) == 2 and daemon.metric("cprec_alerts_waiting") == 0)
            alerts["routes"] = [{"webhook": {"file": "missing"}}]
            daemon.reload()
            eventually(lambda: len(hook.bodies) == 3)
            assert daemon.stop() == 0
    assert hook.events == ["opened", "resolved", "opened"] and hook.bodies[1]["key"] == opened["key"]
    assert hook.bodies[2]["source"] == "recorder" and "cannot be read" in hook.bodies[2]["text"]
    entered = [(entry["route"], entry["event"], entry["episodes"]) for entry in deliveries(world.database)]
    assert entered == [("webhook", event, [[opened["ids"][0], 1]]) for event in ("opened", "resolved")]
    assert world.run("verify").status == 0
    assert "s3cret" not in json.dumps(killed.log + daemon.log)
    assert not [path for path in world.folder.glob("history.db*") if path.is_file() and b"s3cret" in path.read_bytes()]
