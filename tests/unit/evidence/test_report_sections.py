import json

import pytest
from msgspec.structs import replace

from recorder.evidence.report import page
from recorder.store import clusters, database, writer
from recorder.store.chain import AlertSent, ClusterEvent
from schemas.rules.model import KindRule, shipped
from tests.support import past, waiving
from tests.support.bundles import Estate
from tests.support.reports import HOSTILE, Exported, export, hostile_estate


def enter(world, minute, payload, name="prod"):
    with database.writable(world.database) as db, database.transaction(db):
        writer.append(db, clusters.named(db, name).id, past.START + round(minute * past.MINUTE), payload)


def lapses(cluster):
    """Each as its kind and its minutes."""
    return [(item["kind"], round(item["milliseconds"] / past.MINUTE)) for item in cluster["coverage"]["uncovered"]]


@pytest.fixture
def world(world):
    world.cluster["interval"] = "5m"
    return world


def test_only_a_period_with_nothing_missing_is_called_covered(world):
    for minute in (0, 5, 10, 60, 65):
        past.record(world, minute)
    whole = export(world, 0, 10)
    assert whole.json["summary"]["coverage"] == "complete"
    assert "The whole period is covered." in whole.page.text("summary")

    partly = export(world, -30, 100)
    assert lapses(partly.cluster) == [("before-first", 30), ("gap", 50), ("after-last", 30)]
    assert round(partly.cluster["coverage"]["complete"] / past.MINUTE) == 20
    for words in ("only partly covered", "30 min before the first", "in 1 gap", "30 min after the last snapshot"):
        assert words in partly.page.text("summary")
    assert partly.json["summary"]["controls"]["held"] == 0 < whole.json["summary"]["controls"]["held"]
    assert lapses(export(world, 5, 30).cluster) == [("gap", 20)]

    assert world.run("prune", "prod", "--before", past.time(60)).status == 0
    pruned = export(world, -30, 65)
    assert lapses(pruned.cluster) == [("before-first", 30), ("pruned", 60)]
    assert "1 h of history was pruned" in pruned.page.text("summary")


def test_an_estate_lists_a_retired_cluster_and_says_when_it_was_not_recorded(world):
    for name, minutes in {"old": (0, 5), "prod": (0, 5, 10, 15, 20)}.items():
        world.cluster["name"] = name
        for minute in minutes:
            past.record(world, minute)
    enter(world, 7, ClusterEvent("retire", by="alice"), "old")
    report = export(world, 0, 20, "--all")
    old, prod = report.json["clusters"]
    assert (old["state"], lapses(old), prod["state"], lapses(prod)) == ("retired", [("retired", 10)], "active", [])
    assert (old["recorder_changes"][-1]["what"], old["recorder_changes"][-1]["by"]) == (
        "It was retired from recording",
        "alice",
    )
    assert "old (retired)" in report.page.text("controls")
    assert export(world, 0, 6, "old").cluster["state"] == "active"

    assert world.run("prune", "prod", "--before", past.time(15)).status == 0
    gone = export(world, 0, 5, "--all").json["clusters"][1]
    assert (gone["state"], lapses(gone)) == ("not recorded", [("pruned", 5)])
    assert "held" not in {item["result"] for item in gone["controls"]}


def test_findings_have_their_own_times_and_nothing_later_alters_a_period(world):
    past.record(world, 0)
    world.flags({"profiling": "false", "audit-log-maxage": "3", "request-timeout": "9m"})
    ids = {episode.finding.setting: (episode.id, 1) for episode in past.record(world, 5).open}
    enter(world, 6, AlertSent("pager", "opened", (ids["profiling"],)))
    world.in_configmap({"profiling": "false", "audit-log-maxage": "3"})
    past.record(world, 10)
    enter(world, 11, AlertSent("chat", "updated", tuple(ids.values())))
    past.record(world, 15)
    report = export(world, 0, 15)
    told = {
        item["setting"]: (item["detected"], item["notified"], item["routes"], item["resolved"])
        for item in report.cluster["findings"]
        if item["kind"] == "at-risk"
    }
    assert told == {
        "profiling": (past.time(5), past.time(6), ["pager"], past.time(10)),
        "audit-log-maxage": (past.time(5), None, [], past.time(10)),  # it was over before any alert named it
        "request-timeout": (past.time(5), past.time(11), ["chat"], None),
    }
    assert {item["setting"] for item in export(world, 11, 15).cluster["findings"]} >= {"request-timeout"}
    assert "profiling" not in {item["setting"] for item in export(world, 11, 15).cluster["findings"]}

    world.flags({"request-timeout": None})
    world.cluster["objects"] = False
    waiving.write(world, exclusions=[{"reason": "All of it"}])
    enter(world, 16, AlertSent("mail", "opened", tuple(ids.values())))
    past.record(world, 20)
    enter(world, 21, ClusterEvent("retire"))
    assert export(world, 0, 15).files == report.files


def test_waivers_and_changes_to_the_recorder_itself_are_listed(world, monkeypatch):
    world.flags({"profiling": "false"})
    past.record(world, 0)
    world.flags({"profiling": None})
    terms = {"reason": "Load test", "owner": "platform", "approver": "bob", "until": past.time(12)}
    waiver = {"cluster": "pro[dx]", "subject": "kube-apiserver/cp1", "setting": "profiling", "value": True} | terms
    waiving.write(world, waivers=[waiver], exclusions=[{"kind": "skew", "reason": "Noisy"}])
    past.record(world, 5)
    waiving.write(world, waivers=[waiver])
    world.cluster |= {"objects": False, "severities": [{"kind": "reset", "severity": "info"}]}
    milder = replace(shipped(), kinds=shipped().kinds | {"drift": KindRule("info", "It is fine.")})
    monkeypatch.setattr("recorder.recording.shipped", lambda: milder)
    past.record(world, 10)
    past.record(world, 15)

    report = export(world, 0, 15)
    listed = {item["type"]: item for item in report.cluster["waivers"]}
    assert [(item["entered"], item["ended"], item["state"]) for item in (listed["waiver"], listed["exclusion"])] == [
        (past.time(5), past.time(12), "expired"),
        (past.time(5), past.time(10), "withdrawn"),
    ]
    assert "approver: bob" in report.page.text("waivers") and b"pro[dx]" not in b"".join(report.files.values())
    (control,) = (item for item in report.cluster["controls"] if item["control"] == "cis-1.2.15")
    assert control["result"] == "breached" and 0 < control["waived"] < control["milliseconds"]["breached"]
    assert listed["waiver"]["id"] in report.page.text("controls")
    (reset,) = (item for item in report.cluster["findings"] if item["kind"] == "reset")
    assert (reset["severity"], reset["waivers"]) == ("medium", [listed["waiver"]["id"]])
    assert [(item["at"], item["area"], item["after"]) for item in report.cluster["recorder_changes"]] == [
        (past.time(0), "cluster", None),
        (past.time(5), "exclusions", {"kind": "skew", "subject": "*", "setting": "*", "reason": "Noisy"}),
        (past.time(10), "exclusions", None),
        (past.time(10), "reading", False),
        (past.time(10), "severities", [{"kind": "reset", "severity": "info"}]),
        (past.time(10), "rules", "info"),
    ]
    later = export(world, 13, 15)
    assert later.cluster["waivers"] == later.cluster["recorder_changes"] == []
    assert "Severities overridden" in later.page.text("recorder")


def test_what_was_redacted_stays_out_and_counts_as_not_covered(world):
    for minute, value in enumerate((None, "hunter2-token", None)):
        world.flags({"oidc-client-id": value})
        past.record(world, 5 * minute)
    (reset,) = (row["id"] for row in world.data("findings") if row["kind"] == "reset")
    assert world.run("ack", reset, "--reason", "Taken out").status == 0
    assert world.run("redact", "prod", "kube-apiserver/cp1", "oidc-client-id", "--reason", "A token").status == 0
    report = export(world, 0, 10)
    assert b"hunter2" not in b"".join(report.files.values())
    assert lapses(report.cluster) == [("redacted", 10)]
    assert {item["code"]["match"] for item in report.cluster["changes"]} == {"unknown"}


def test_hostile_names_stay_text_in_every_format(world):
    markup, formula, markdown = HOSTILE
    hostile_estate(world)
    report = export(world, 0, 5, "--all")
    assert [cluster["name"] for cluster in report.json["clusters"]] == [markup, formula]
    assert report.cluster["labels"] == {"team": markdown}
    assert "script" not in {tag for tag, _ in report.page.tags} and "\u202e" not in report.files["report.html"].decode()
    assert all(markup in report.page.text(name) for name in ("coverage", "controls", "changes", "findings"))
    tables = [report.rows(name.removesuffix(".csv")) for name in report.files if name.endswith(".csv")]
    cells = {cell for rows in tables for row in rows for cell in row.values()}
    assert f"'{formula}" in cells and not [cell for cell in cells if cell.startswith("=") or "\n" in cell]
    assert report.oscal["results"][0]["title"] == r"Controls of \<script\>alert(1)\</script\>"
    assert "[a](//b)" not in json.dumps([result["observations"] for result in report.oscal["results"]])


def test_a_long_register_is_cut_to_its_gravest_in_the_page_alone(world, monkeypatch):
    monkeypatch.setattr(page, "ROWS", 12)
    past.record(world, 0)
    for number in range(30):
        world.api.apply(past.role(f"reader-{number}", "pods"))
    world.api.apply(past.binding("zed", "mallory"))
    world.api.add_node("w2")
    past.record(world, 5)
    report = export(world, 0, 5)
    text, rows = report.page.text("changes"), report.rows("changes")
    assert "the most severe 12 of 31." in text and "2 routine entries" in text and "ClusterRoleBinding/zed" in text
    assert (len(rows), sum(row["id"] in text for row in rows)) == (33, 12)


def test_a_snapshot_by_hand_is_no_change_of_schedule_until_the_daemon_has_missed_one(world):
    for minute, interval in ((0, "5m"), (2, None), (5, "5m"), (7, None), (30, None)):
        world.cluster["interval"] = interval
        past.record(world, minute)
    beside, after = (export(world, 1, end).cluster for end in (8, 31))
    assert (beside["coverage"]["schedule"], beside["recorder_changes"]) == ("every 5m", [])
    assert after["coverage"]["schedule"] is None
    assert [(item["at"], item["what"], item["before"]) for item in after["recorder_changes"]] == [
        (past.time(30), "`interval` changed", "5m")
    ]


def test_differences_between_two_clusters_of_one_name_are_marked(tmp_path):
    estate = Estate(tmp_path / "estate").record("prod", [0, 1])
    estate.append("prod", 1.5, ClusterEvent("confirm", identity="another"))
    report = Exported(estate.record("prod", [2]).run, tmp_path, "prod")
    assert [row["recreated"] for row in report.rows("changes")] == ["false", "true"]
    assert report.page.text("changes").count("The cluster was recreated, so") == 1
