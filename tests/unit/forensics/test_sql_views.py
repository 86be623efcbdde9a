"""The views, on histories written through the real store."""

import asyncio
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from recorder.forensics.sql import views
from recorder.store import clusters, database, writer
from recorder.store.chain import ClusterEvent
from schemas import times
from schemas.records import OBJECT, Document, Observation, Reading, Unread
from tests.support.histories import DAY, record, seen
from tests.support.world import cprec

DOC = (Path(__file__).parents[3] / "docs/reference/sql.md").read_text()
FAILED = Reading("api:things", "failed", "it is down.")
CHANGES = "SELECT subject, setting, change, before, after, snapshot FROM changes ORDER BY snapshot, subject, setting"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "history.db"


def daily(path, *readings, start=1):
    record(path, "prod", [(day * DAY, reading) for day, reading in enumerate(readings, start)])


def thing(settings, **more):
    return Reading(
        "api:things",
        "ok",
        observations=(Observation("Thing/a", "running", OBJECT, Document(settings=settings, **more)),),
    )


def ask(path, query):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(query).fetchall()


def day(number, less=0):
    return times.iso(number * DAY - less)


def test_a_value_has_one_period_however_often_its_neighbours_change(path):
    daily(path, *(thing({'labels."a.b"': same, "n": n}) for same, n in [(True, 1), (True, 2), (1, 2), (True, 3)]))
    rows = ask(path, "SELECT setting, value, type, since, until FROM settings ORDER BY setting, since")
    assert rows == [
        ('labels."a.b"', "true", "boolean", day(1), day(3)),
        ('labels."a.b"', 1, "number", day(3), day(4)),
        ('labels."a.b"', "true", "boolean", day(4), None),
        ("n", 1, "number", day(1), day(2)),
        ("n", 2, "number", day(2), day(4)),
        ("n", 3, "number", day(4), None),
    ]


def test_a_failed_read_leaves_values_stale_and_dates_a_change_from_the_last_good_one(path):
    daily(path, seen(a=1, b=1), FAILED, FAILED)
    assert ask(path, "SELECT DISTINCT value, stale, last_read FROM current_settings") == [(1, 1, day(1))]
    assert ask(path, CHANGES) == []
    daily(path, seen(a=2, c=1), start=4)
    assert ask(path, CHANGES) == [
        ("Thing/a", "x", "changed", 1, 2, 4),
        ("Thing/b", None, "removed", '{"x":1}', None, 4),
        ("Thing/c", None, "added", None, '{"x":1}', 4),
    ]
    assert ask(path, "SELECT DISTINCT earliest, latest FROM changes") == [(day(1, less=1234), day(4))]
    assert ask(path, "SELECT until, last_read FROM settings WHERE subject = 'Thing/b'") == [(day(4), day(1))]
    assert ask(path, "SELECT complete FROM snapshots ORDER BY snapshot") == [(1,), (0,), (0,), (1,)]


def test_only_what_a_partial_read_missed_is_stale(path):
    daily(path, seen(a=1, b=1), Reading("api:things", "partial", "", seen(a=1).observations, (Unread("Thing/b"),)))
    assert ask(path, "SELECT subject, stale FROM current_settings") == [("Thing/a", 0), ("Thing/b", 1)]


@pytest.mark.parametrize(
    "readings",
    [
        (FAILED, seen(a=1)),
        (seen(a=1), seen("api:others", a=1)),
        (seen(a=1), Reading("api:things", "off")),
        (seen(a="hmac:11111111:aa"), seen(a="hmac:22222222:bb")),
        (thing({"x": 1, "y": 1}), thing({"x": 1}, complete=False)),
        (thing({"x": 1}), thing({}, unknown=("x",))),
    ],
    ids=["first read", "other source", "switched off", "new key", "incomplete", "unknown"],
)
def test_what_was_not_seen_on_both_sides_is_no_change(path, readings):
    daily(path, *readings)
    assert ask(path, CHANGES) == []


def test_a_recreated_cluster_is_no_change(path):
    daily(path, seen(a=1, b=1))
    with database.writable(path) as db, database.transaction(db):
        writer.append(db, clusters.named(db, "prod").id, DAY + 1, ClusterEvent("confirm", identity="new"))
    daily(path, seen(a=2), seen(a=3), start=2)
    assert ask(path, CHANGES) == [("Thing/a", "x", "changed", 2, 3, 3)]


def test_what_stood_at_a_prune_is_neither_absent_nor_added(path):
    daily(path, seen(a=1, b=1, gone=1), seen(a=1, b=1), seen(a=1, b=2), seen(a=1, b=3))
    assert cprec("--db", path, "prune", "prod", "--before", "@3").status == 0
    rows = ask(path, "SELECT subject, value, since, until FROM settings")
    assert rows == [("Thing/a", 1, day(3), None), ("Thing/b", 2, day(3), day(4)), ("Thing/b", 3, day(4), None)]
    assert ask(path, CHANGES) == [("Thing/b", "x", "changed", 2, 3, 4)]
    assert ask(path, "SELECT recorded_from, pruned FROM clusters") == [(day(3), 1)]
    assert ask(path, "SELECT event, detail FROM cluster_events") == [("create", "prod"), ("prune", "before @3")]
    assert f"pruned, and so unknown: prod before {day(3)}" in cprec("--db", path, "sql", "SELECT 1").err


def test_a_redacted_value_reads_as_redacted_and_makes_no_change(path):
    daily(path, seen(a="one"), seen(a="hunter2-secret"), seen(a="one"))
    (path.parent / "text").write_text("hunter2-secret")
    assert cprec("--db", path, "redact", "--text-from", path.parent / "text", "--reason", "leak").status == 0
    rows = ask(path, "SELECT value, type, since_snapshot, until_snapshot FROM settings WHERE setting = 'x'")
    assert rows == [("one", "text", 1, 2), ("(redacted)", "redacted", 2, 3), ("one", "text", 3, None)]
    assert ask(path, CHANGES) == []
    assert "redacted" in cprec("--db", path, "sql", "SELECT 1").err


@pytest.mark.parametrize("view", ["settings", "current_settings", "changes", "audited_writes", "findings"])
def test_a_question_about_one_subject_scans_no_table(view):
    with database.scratch() as db:
        query = f"EXPLAIN QUERY PLAN SELECT * FROM {view} WHERE cluster = 'prod' AND subject = 'Thing/a'"
        steps = [row[3] for row in db.execute(query)]
    assert [step for step in steps if re.match(r"SCAN (?!\(subquery|\w+ VIRTUAL|changes$|CONSTANT ROW)", step)] == []
    assert [step for step in steps if re.search(r"snapshot[<>]", step)] == []
    assert view == "findings" or any("(cluster=? AND subject=?)" in step for step in steps)


def test_the_doc_lists_each_view_with_its_columns():
    listed = dict(re.findall(r"^\| `(\w+)` \| .* \| `(cluster [\w ]+)` \|$", DOC, re.MULTILINE))
    with database.scratch() as db:
        assert listed == {name: " ".join(columns) for name, columns in views(db).items()}


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="needs the sqlite3 program")
def test_every_view_opens_in_plain_sqlite3(path):
    daily(path, seen(a=1), seen(a=2))
    queries = [f"SELECT * FROM {name}" for (name,) in ask(path, "SELECT name FROM sqlite_master WHERE type = 'view'")]
    command = ["sqlite3", "-readonly", "-bail", path, *queries]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "prod|Thing/a|running|x|changed|1|2|" in done.stdout


def test_every_view_opens_in_datasette(path):
    from datasette.app import Datasette

    daily(path, seen(a=1), seen(a=2))
    names = [name for (name,) in ask(path, "SELECT name FROM sqlite_master WHERE type = 'view'")]

    async def browse():
        client = Datasette(immutables=[str(path)], settings={"sql_time_limit_ms": 60_000}).client
        assert "Thing/a" in (await client.get("/history/settings?cluster=prod")).text
        return {name: await client.get(f"/history/{name}.json?_shape=array") for name in names}

    replies = asyncio.run(browse())
    assert {reply.status_code for reply in replies.values()} == {200}
    assert [row["after"] for row in replies["changes"].json()] == [2]
