"""What `export` puts into a bundle, what it leaves out, and how it fails."""

import json
import resource
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from recorder.evidence.bundle import extent
from recorder.evidence.report.scope import Scope
from recorder.store import clusters, database, snapshots, writer, writes
from recorder.store.chain import ClusterEvent
from schemas import times
from schemas.audit import Write
from schemas.state import Coverage
from schemas.waivers import Exclusion
from tests.support import past
from tests.support.bundles import Estate, day, members_of, named, rows, verified
from tests.support.reports import Exported


@pytest.fixture
def estate(tmp_path):
    return Estate(tmp_path / "estate").record("prod", range(6), {"env": "production"})


def names(path):
    return [row["name"] for row in json.loads(members_of(path)["bundle.json"])["clusters"]]


def test_a_period_runs_from_the_snapshot_in_force_to_the_one_after_and_verifies_without_the_database(estate):
    bundle, key = estate.export("prod", days=(2.5, 4.5)), estate.key()
    estate.path.unlink()
    [cluster] = verified(bundle, "--key", key)["clusters"]
    assert (cluster["first_snapshot"], cluster["last_snapshot"]) == (3, 6)
    bodies = json.dumps(rows(members_of(bundle), "documents.ndjson"))
    assert [number for number in range(6) if f"day {number}" in bodies] == [2, 3, 4, 5]
    changes = json.loads(members_of(bundle)["report.json"])["clusters"][0]["changes"]
    assert changes[-1]["snapshots"] == [5, 6]


def logged(estate, number, made):
    with database.writable(estate.path) as db, database.transaction(db):
        write = Write(id=str(made), at=day(made), subject="Thing/day", verb="update", actor=f"actor-{made}")
        writes.add(db, clusters.named(db, "prod").id, day(number), "audit:cloudwatch", [write])


def test_a_bundle_holds_the_late_event_that_names_an_actor_and_no_later_one(estate):
    logged(estate, 5, made=1.5)
    logged(estate.record("prod", [6]), 6, made=5.5)
    members = members_of(estate.export("prod", days=(0, 2)))
    assert b"actor-1.5" in members["changes.csv"] and b"actor-1.5" in members[named(members, "documents.ndjson")]
    assert b"actor-5.5" not in b"".join(members.values()) and verified(estate.zip)["ok"]


def test_under_a_providers_log_a_bundle_goes_on_until_the_last_changes_events_have_arrived(world):
    past.record(world, 0)
    world.flags({"profiling": "false"})
    for minute in (5, 10, 25, 35, 40):
        past.record(world, minute)
    with database.readable(world.database) as db:
        scope = Scope(db, clusters.named(db, "prod"), *(snapshots.numbered(db, 1, number).at for number in (1, 3)))
        reached = [extent.last_entry(scope)]
        scope.reads.append((None, Coverage("audit:cloudwatch", "ok")))
        reached.append(extent.last_entry(scope))
        assert reached == [snapshots.numbered(db, 1, number).seq for number in (3, 5)]


def test_what_stood_at_the_start_comes_with_its_time(estate):
    with database.writable(estate.path) as db, database.transaction(db):
        writer.set_waivers(db, clusters.named(db, "prod").id, day(5), [Exclusion(kind="skew", reason="fine")])
    estate.append("prod", 5, ClusterEvent("pin", identity="abc"))
    estate.record("prod", [6, 7])
    members = members_of(estate.export("prod", days=(6, 7)))
    [start], [index] = rows(members, "start.json"), rows(members, "bundle.json")
    assert ([item["at"] for item in start["waivers"]], start["identity"]) == ([day(5)], "abc")
    assert f"cprec {index['cprec']}" == estate.run("--version").out.strip()


@pytest.mark.parametrize("period", [("--from", "@3", "--to", "@3"), ("--from", "2025-01-03", "--to", "2025-01-03")])
def test_a_period_of_one_instant_is_the_same_millisecond_everywhere(estate, period):
    said = estate.try_export("prod", *period, "--format", "json").json
    report, checked = json.loads(members_of(estate.zip)["report.json"]), verified(estate.zip)
    assert said["to"] == checked["to"] == report["end"] == times.iso(day(2) + 1)
    assert (checked["clusters"][0]["last_snapshot"], report["clusters"][0]["changes"]) == (3, [])


def test_a_breach_that_only_the_last_snapshot_saw_after_a_gap_is_reported(world):
    past.record(world, 0)
    world.flags({"token-auth-file": "/etc/tokens"})
    past.record(world, 24 * 60)
    for period in ((), ("--to", "@2")):
        found = Exported(world.run, world.folder, "prod", *period).cluster["controls"]
        assert [item["result"] for item in found if item["control"] == "cis-1.2.2"] == ["breached"]


def test_a_sources_note_that_names_another_cluster_is_warned_of(world):
    past.record(world, 0)
    world.cluster["name"] = "skunkworks"
    past.record(world, 0)
    world.cluster |= {"name": "prod", "context": "skunkworks"}
    world.run("snapshot")
    assert "mentions skunkworks" in world.run("export", "prod", "--output", world.folder / "out.zip").err


def test_the_same_period_gives_the_same_bytes_later_and_elsewhere(estate, tmp_path, monkeypatch):
    first = estate.export("--all", days=(1, 3)).read_bytes()
    estate.record("prod", [7], {"env": "other"}, more=1).record("newer", [8])
    shutil.copytree(estate.folder, tmp_path / "copy")
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    assert Estate(tmp_path / "copy").export("--all", days=(1, 3)).read_bytes() == first


def test_labels_and_all_take_in_retired_clusters_and_those_that_had_the_label_in_the_period(estate):
    estate.record("old", [0, 1], {"env": "production"}).append("old", 1.5, ClusterEvent("retire"))
    estate.record("moved", [0, 2], {"env": "production"}).record("moved", [3, 5], {"env": "test"})
    assert names(estate.export("--label", "env=production", days=(1, 5))) == ["moved", "old", "prod"]
    assert names(estate.export("--label", "env=production", days=(4, 5))) == ["old", "prod"]
    assert names(estate.export("--all")) == ["moved", "old", "prod"]
    assert verified(estate.zip)["ok"]


def test_a_bundle_holds_nothing_of_other_clusters(estate):
    estate.record("skunkworks", [1], token="shared-leak").record("skunkworks", [2], own="private-value")
    estate.record("prod", [6], token="shared-leak").record("prod", [7])
    with database.writable(estate.path) as db, database.transaction(db):
        other = clusters.named(db, "skunkworks")
        writer.set_waivers(db, other.id, day(3), [Exclusion(cluster="skunkworks", reason="theirs alone")])
    estate.redact("shared-leak", 9, reason="also in skunkworks")
    estate.record("skunkworks", [10], token="shared-leak")  # its body is back in the database
    everything = b"".join(members_of(estate.export("prod", days=(0, 8))).values())
    for text in ("skunkworks", other.uid, "private-value", "theirs alone"):
        assert text.encode() not in everything
    assert b"shared-leak" not in everything
    result = verified(estate.zip, "--key", estate.key())
    assert result["unchecked"] == ["prod: the redaction of 1 document, whose entry lies outside the period"]

    assert "mentions skunkworks" in estate.try_export("prod", "--force", days=(0, 9)).err
    result = verified(estate.zip, "--key", estate.key())
    assert (result["ok"], result["unchecked"], result["clusters"][0]["redacted"]) == (True, [], 1)


@pytest.mark.parametrize("seen_again_by", ["prod", "other"])
def test_a_redacted_value_stays_out_of_the_report_though_a_later_snapshot_brought_it_back(estate, seen_again_by):
    for number, token in ((6, "fine"), (7, "hunter2"), (8, "fine")):
        estate.record("prod", [number], token=token)
    estate.redact("hunter2", 9)
    estate.record(seen_again_by, [10], token="hunter2")
    assert b"hunter2" not in b"".join(members_of(estate.export("prod", days=(6, 8))).values())
    assert b"hunter2" in b"".join(members_of(estate.export("--all")).values())


def test_a_pruned_part_of_the_period_is_accounted_for(estate):
    estate.record("other", [0, 1, 2]).prune("prod", 4, 6)
    key = estate.key()
    result = verified(estate.export("prod", days=(0, 7)), "--key", key)
    assert (result["ok"], result["unchecked"]) == (True, ["prod: the period before @4, which was pruned"])
    result = verified(estate.export("--all", days=(0, 2)), "--key", key)
    assert result["ok"] and [row["documents"] > 0 for row in result["clusters"]] == [True, False]
    assert "was pruned" in estate.try_export("prod", "--force", days=(0, 2)).err


def test_a_period_verifies_after_the_clock_has_stepped_back(estate):
    estate.record("prod", [2.2, 2.4, 7])
    assert verified(estate.export("prod", days=(2.5, 7)))["ok"]


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (("prod", "--from", "2025-01-03", "--to", "2025-01-02"), "Swap them"),
        (("prod", "--from", "@3", "--to", "@2"), "Swap them"),
        (("prod", "--from", "2024-01-01", "--to", "2024-02-01"), "no snapshots in that period"),
        (("--all", "--from", "2025-02-01", "--to", "2025-03-01"), "runs from 2025-01-01"),
        (("prod", "--from", "2025-01-02T01:00", "--to", "2025-01-02T02:00"), "no snapshots in that period"),
        (("prd",), "Did you mean 'prod'"),
        (("--label", "env=none"), "no cluster was recorded with env=none"),
        (("--label", "env"), "KEY=VALUE"),
        (("prod", "--all"), "in one way"),
        ((), "in one way"),
    ],
)
def test_a_mistaken_request_is_an_error_that_leaves_no_file(estate, arguments, told):
    before = set(estate.folder.iterdir())
    result = estate.try_export(*arguments)
    assert result.status == 2 and told in result.err
    assert set(estate.folder.iterdir()) == before


def test_a_period_cannot_reach_into_the_future(estate):
    result = estate.try_export("prod", "--to", "2999-01-01", "--format", "json")
    assert "future" in result.err and result.json["to"] < "2999"


def test_a_full_disk_leaves_the_earlier_bundle_and_nothing_else(estate):
    earlier, before = estate.export("prod", days=(0, 1)).read_bytes(), set(estate.folder.iterdir())
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    with database.readable(estate.path):  # so that the WAL's files are there already
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
        try:
            result = estate.try_export("prod", "--force")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            signal.signal(signal.SIGXFSZ, handler)
    assert result.status == 2 and "Nothing was written" in result.err
    assert (estate.zip.read_bytes(), set(estate.folder.iterdir())) == (earlier, before)


def test_no_file_is_replaced_unasked_and_the_recorders_files_never(estate):
    estate.zip.write_text("my notes")
    assert "--force" in estate.try_export("prod").err and estate.zip.read_text() == "my notes"
    signed = estate.export("prod").read_bytes()
    assert "--force" in estate.try_export("prod").err and estate.zip.read_bytes() == signed
    for own in (estate.path, f"{estate.path}.signing-key", f"{estate.path}.outbox"):
        assert "goes with it" in estate.run("export", "prod", "--force", "--output", own).err


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE documents SET body = replace(body, 'day 2', 'day 9')",
        "UPDATE chain SET at = at + 1 WHERE seq = 3",
        "UPDATE versions SET until = 6 WHERE until = 3",
        "UPDATE documents SET body = replace(body, 'day 0', 'day 9')",
        "UPDATE documents SET body = NULL WHERE body LIKE '%day 0%'",
        "INSERT INTO versions SELECT slot, 4, NULL, 99, document FROM versions WHERE until IS NULL AND since = 1",
    ],
)
def test_a_record_that_was_edited_is_not_signed(estate, edit):
    with closing(sqlite3.connect(estate.path, isolation_level=None)) as db:
        db.execute(edit)
    result = estate.try_export("prod", days=(1, 5))
    assert result.status == 2 and "nothing was signed" in result.err and not estate.zip.exists()
