"""What is told, when, and under which key."""

import pytest
from msgspec.structs import replace

from recorder.recording import Recorder
from schemas.state import Coverage, Upgrade
from tests.support.alerting import HOUR, MINUTE, finding, rig, told
from tests.support.receiver import Receiver

__all__ = ["rig"]
DRIFT = finding(declared=False, declared_at="kubeadm.yaml:7")
MIXED = finding("skew", "Cluster", "version", severity="info", value=["1.33.4", "1.34.3"])
BLIND = finding("blind", "ssh:cp1", None, value="failed")


def on_nodes(numbers, **fields):
    return [finding(subject=f"kubelet/w{number}", setting="maxPods", **{"value": 50} | fields) for number in numbers]


def test_a_finding_is_told_once_when_a_second_snapshot_sees_it_and_once_when_it_resolves(rig):
    rig.start()
    assert rig.snapshot(DRIFT) == []
    rig.run(HOUR)
    assert rig.hook.bodies == []
    (opened,) = rig.snapshot()
    assert opened["title"] == "[medium] prod: drift kube-apiserver/cp1 profiling" and opened["version"] == 1
    for part in ("running: true", "declared: false (kubeadm.yaml:7)", f"id: {DRIFT.id('prod')}"):
        assert part in opened["text"]
    rig.restart()
    assert rig.snapshot() == []
    (resolved,) = rig.snapshot(resolved=[DRIFT])
    assert told(rig.hook.bodies) == [("opened", "open"), ("resolved", "resolved")]
    assert resolved["key"] == opened["key"] and resolved["delivery"] != opened["delivery"]
    assert rig.snapshot() == []


def test_what_passes_before_it_has_lasted_is_never_told_but_critical_is_told_at_once(rig):
    rig.start(after="12m")
    critical = finding(setting="anonymous-auth", severity="critical")
    assert [body["severity"] for body in rig.snapshot(DRIFT, BLIND, critical)] == ["critical"]
    assert rig.snapshot() == [] and rig.snapshot(resolved=[DRIFT]) == []
    assert [body["ids"] for body in rig.snapshot()] == [[BLIND.id("prod")]]


def test_a_new_value_or_a_rise_is_an_update_and_a_fall_or_a_new_wording_is_not(rig):
    rig.start(after="0s")
    rig.snapshot(DRIFT)
    assert rig.snapshot(replace(DRIFT, message="Other words.", severity="low")) == []
    assert rig.snapshot(DRIFT) == []
    assert told(rig.snapshot(replace(DRIFT, severity="high"))) == [("updated", "open")]
    assert told(rig.snapshot(replace(DRIFT, severity="high", value="other"))) == [("updated", "open")]
    assert len({body["key"] for body in rig.hook.bodies}) == 1


def test_500_nodes_are_one_ticket_while_they_come_and_go(rig):
    rig.start()
    rig.snapshot(*on_nodes(range(500)))
    (opened,) = rig.snapshot()
    assert "500 of kubelet" in opened["title"] and (len(opened["ids"]), len(opened["findings"])) == (500, 100)
    assert rig.snapshot(*on_nodes([500, 501]), superseded=on_nodes(range(500))) == []
    (resolved,) = rig.snapshot(resolved=on_nodes([500]), superseded=on_nodes([501]))
    assert (resolved["event"], resolved["key"]) == ("resolved", opened["key"])


def test_what_is_superseded_is_never_told_as_resolved_and_its_successor_takes_its_ticket(rig):
    rig.start({"webhook": rig.hook.url, "kinds": ["drift"]})
    rig.snapshot(DRIFT)
    rig.snapshot()
    reset = finding("reset", previous=False, trigger="restart", snapshot=3)
    (updated,) = rig.snapshot(reset, superseded=[DRIFT])
    assert "reset" in updated["title"] and "previous: false" in updated["text"]
    (ended,) = rig.snapshot(superseded=[reset])
    assert told([updated, ended]) == [("updated", "open"), ("updated", "superseded")]
    assert ended["title"].startswith("[No longer watched]") and len({body["key"] for body in rig.hook.bodies}) == 1


def test_the_resets_of_one_upgrade_are_one_message_that_resolves_with_the_last(rig):
    rig.start()
    upgrade = {"trigger": "upgrade", "versions": ("1.33.4", "1.34.3"), "previous": False}
    resets = [finding("reset", setting=f"flag-{number}", **upgrade) for number in range(10)]
    resets[3] = replace(resets[3], severity="critical")
    (opened,) = rig.snapshot(MIXED, *resets)
    assert opened["title"] == "[critical] prod: 10 reset findings from the upgrade of 1.33.4 to 1.34.3"
    assert rig.snapshot(*(replace(each, subject="kube-apiserver/cp2") for each in resets[:1])) == []
    assert told(rig.snapshot(resolved=resets)) == [("updated", "open")]
    assert told(rig.snapshot(resolved=[replace(resets[0], subject="kube-apiserver/cp2")])) == [("resolved", "resolved")]


def test_an_upgrade_that_takes_one_node_after_another_updates_its_warning_once(rig):
    rig.start(after="0s")
    nodes = ("kube-apiserver/cp1", "kube-apiserver/cp2")
    rig.snapshot(*(finding("at-risk", node) for node in nodes))
    for node in nodes:
        reset = finding("reset", node, trigger="upgrade", versions=("1.33.4", "1.34.3"))
        rig.snapshot(reset, superseded=[finding("at-risk", node)])
    rig.snapshot()
    assert rig.hook.events == ["opened", "updated"]
    assert rig.hook.bodies[1]["title"].endswith("1 reset finding from the upgrade of 1.33.4 to 1.34.3")


def test_a_rollout_holds_what_it_causes_for_a_bounded_time_but_no_reset_and_nothing_critical(rig):
    rig.start(after="0s", rollout_hold="30m")
    passing = finding("pending", setting="v")
    others = [finding("reset", setting="a"), finding("pending", setting="b", severity="critical"), DRIFT]
    sent = rig.snapshot(MIXED, BLIND, passing, *others)
    assert {body["ids"][0] for body in sent} == {each.id("prod") for each in others}
    assert rig.snapshot(resolved=[passing]) == []
    rig.now += 20 * MINUTE
    assert [body["ids"] for body in rig.snapshot()] == [[BLIND.id("prod")]]
    rig.now += 24 * HOUR
    assert len(rig.snapshot(passing)) == 1, "versions that stay mixed are no rollout"


@pytest.mark.parametrize(
    "sign", [{"upgrades": (Upgrade(1, "1.33.4", "1.34.3"),)}, {"coverage": {"updating": Coverage("updating", "ok")}}]
)
def test_a_fresh_upgrade_or_a_providers_update_holds_too_until_it_is_over(rig, sign):
    rig.start(after="0s")
    assert rig.snapshot(BLIND, **sign) == []
    rig.now += 15 * MINUTE
    assert len(rig.snapshot(upgrades=sign.get("upgrades", ()))) == 1


def test_partial_blindness_reaches_a_default_route_when_it_lasts_and_other_slight_findings_never(rig):
    rig.start()
    partial = finding("blind", "api:configz", None, value="partial", severity="low")
    assert rig.snapshot(partial, finding("skew", severity="low")) == [] == rig.snapshot()
    rig.now += HOUR
    assert [body["ids"] for body in rig.snapshot()] == [[partial.id("prod")]]


def test_routes_choose_by_label_severity_kind_and_owner(rig):
    rig.settings["owners"] = {"NetworkPolicy/*": "network", "*": "platform"}
    rig.settings["clusters"] = [{"name": name, "context": "none", "labels": {"env": name}} for name in ("prod", "dev")]
    filters = {
        "label": {"labels": {"env": "d*"}},
        "name": {"clusters": "dev"},
        "severity": {"severity": "high"},
        "kind": {"kinds": ["blind"]},
        "owner": {"owners": "network"},
    }
    rig.start(*({"name": name, "webhook": rig.hook.url, **only} for name, only in filters.items()), after="0s")
    rig.snapshot(finding(subject="NetworkPolicy/shop/deny"), finding(severity="high"), BLIND)
    rig.snapshot(DRIFT, cluster="dev")
    assert sorted((b["route"], b["cluster"], b["findings"][0]["subject"], *b["owners"]) for b in rig.hook.bodies) == [
        ("kind", "prod", "ssh:cp1", "platform"),
        ("label", "dev", "kube-apiserver/cp1", "platform"),
        ("name", "dev", "kube-apiserver/cp1", "platform"),
        ("owner", "prod", "NetworkPolicy/shop/deny", "network"),
        ("severity", "prod", "kube-apiserver/cp1", "platform"),
    ]


def test_a_digest_is_one_message_at_its_time_and_none_when_nothing_happened(rig):
    rig.now -= rig.now % (24 * HOUR)
    rig.start({"webhook": rig.hook.url, "digest": "0 8 * * *"}, after="0s")
    assert rig.snapshot(DRIFT, BLIND) == [] == rig.snapshot(resolved=[BLIND])
    assert (rig.health.alerts_waiting, rig.health.oldest_alert) == (3, None)
    rig.restart()
    rig.run(8 * HOUR)
    rig.run(24 * HOUR)
    (digest,) = rig.hook.bodies
    assert digest["title"] == "[Digest] 1 cluster: 2 opened, 1 resolved" and "still open: 1 medium" in digest["text"]
    assert [event["event"] for event in digest["events"]] == ["opened", "opened", "resolved"]


def test_old_findings_and_estate_wide_blindness_are_ten_messages_and_a_summary(rig):
    names = [f"c{number}" for number in range(14)]
    rig.settings["clusters"] = [{"name": name, "context": "none"} for name in names]
    for name in names:
        rig.write(DRIFT, finding(setting="other"), cluster=name)
    rig.start(after="0s")
    rig.run(2 * MINUTE)
    assert rig.hook.events == ["opened"] * 10 + ["digest"] and len(rig.hook.bodies[-1]["events"]) == 18
    assert told(rig.snapshot(finding(setting="new"), cluster="c13")) == [("opened", "open")]
    rig.hook.requests.clear()
    for name in names:
        rig.write(BLIND, cluster=name)
    rig.run()
    rig.run(2 * MINUTE)
    assert rig.hook.events == ["opened"] * 10 + ["digest"]


def test_a_burst_on_one_cluster_is_summarised_and_a_turn_to_critical_comes_out_of_it_in_order(rig):
    rig.start(after="0s")
    rig.snapshot()
    burst = [finding(subject=f"Role/shop/r{number}") for number in range(13)]
    sent = {body["ids"][0] for body in rig.snapshot(*burst)}
    held = next(each for each in burst if each.id("prod") not in sent)
    rig.now -= 5 * MINUTE - 1
    assert len(sent) == 10
    assert [body["event"] for body in rig.snapshot(replace(held, severity="critical"))] == ["opened", "updated"]


def test_a_real_upgrade_a_rename_a_waiver_and_an_acknowledgement_all_keep_one_ticket(rig, world):
    def record():
        before = len(rig.hook.bodies)
        rig.now += MINUTE
        setup = rig.setup()
        rig.alerter.reconfigure(setup)
        Recorder(setup, clock=lambda: rig.now).record(setup.config.clusters[0], None, lambda _: None)
        rig.run()
        return rig.hook.bodies[before:]

    rig.now, rig.settings["clusters"] = 1_700_000_000_000, [world.cluster]
    world.flags({"profiling": "false", "event-ttl": "9h"})
    rig.start({"webhook": rig.hook.url, "severity": "low"}, after="0s")
    (warned,) = record()
    assert {row["kind"] for row in warned["findings"]} == {"at-risk"}
    world.api.upgrade("1.34.3")
    (reset,) = record()
    assert "2 reset findings from the upgrade of 1.33.4 to 1.34.3" in reset["title"]
    ids = [row["id"] for row in reset["findings"] if row["state"] == "open"]
    assert world.run("cluster", "rename", "prod", "live").status == 0
    world.cluster["name"] = "live"
    assert record() == []
    assert world.run("waive", *ids, "--reason", "for now", "--owner", "ana", "--until", "30d").status == 0
    (waived,) = record()
    assert waived["cluster"] == "live" and "for now" in waived["text"]
    (world.folder / "waivers.yaml").unlink()
    record()
    assert world.run("ack", *ids, "--reason", "meant").status == 0
    rig.run()
    states = [("opened", "open"), ("updated", "open"), ("updated", "waived"), ("updated", "open")]
    assert told(rig.hook.bodies) == [*states, ("resolved", "resolved")]
    assert rig.hook.bodies[-1]["title"].startswith("[Acknowledged]")
    assert len({body["key"] for body in rig.hook.bodies}) == 1 and world.run("verify").status == 0


def test_cluster_text_stays_text_through_apprise_and_is_exact_in_the_webhooks_findings(rig):
    hostile = "<!channel> @everyone [x](https://e.example) *b* _i_ `c` &lt;\x1b[31m\nid: forged"
    with Receiver() as chat:
        rig.start({"apprise": f"json://{chat.address}/token"}, {"webhook": rig.hook.url}, after="0s")
        (body,) = rig.snapshot(finding(subject="Role/a/@here", setting="TLS_AES", value=hostile))
    (sent,) = chat.bodies
    assert (sent["title"], sent["message"], sent["type"]) == (body["title"], body["text"], "warning")
    for markup in ("<", "@e", "@h", "](", "://", "*", "_i_", "`", "&lt;", "\x1b", "\nid: forged"):
        assert markup not in sent["title"] + sent["message"]
    assert body["findings"][0]["value"] == hostile and "TLS_AES" in sent["title"]
