"""`cprec feed` and its cursor."""

import json
import re
import shutil
import threading
from pathlib import Path

import pytest

from recorder.forensics import feed_cursor, feed_files
from recorder.forensics.feed import Feed
from recorder.store import database
from schemas.errors import CprecError
from tests.support.apiserver import ApiServer
from tests.support.histories import DAY, record, seen
from tests.support.world import World, cprec


class History:
    def __init__(self, folder):
        self.path, self.cursor, self.output = (folder / name for name in ("history.db", "cursor", "events.ndjson"))
        self.at = DAY

    def add(self, *values, name="prod", step=DAY):
        steps = [(self.at + step * index, seen(a=value)) for index, value in enumerate(values, 1)]
        record(self.path, name, steps)
        self.at = steps[-1][0]

    def run(self, *arguments):
        return cprec("--db", self.path, *arguments)

    def feed(self, *arguments, status=0):
        result = self.run("feed", "--cursor-file", self.cursor, *arguments)
        assert result.status == status, result.err
        return parsed(result.out)


@pytest.fixture
def history(tmp_path):
    return History(tmp_path)


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


def ids(events):
    return sorted(event["id"] for event in events)


def values(events):
    return [event["after"] for event in events if event["type"] == "change"]


def test_the_pieces_add_up_to_one_export_across_new_clusters_renames_filters_and_a_clock_that_steps_back(history):
    history.add(1, 2)
    pieces = history.feed()
    history.add(3, 2, step=-1000)
    history.add(7, 8, name="new")
    pieces += history.feed("new")
    history.run("cluster", "rename", "prod", "live")
    pieces += history.feed()
    assert history.feed() == []
    assert values(pieces) == [2, 8, 3, 2]
    assert ids(pieces) == sorted(set(ids(parsed(history.run("feed").out))))


def test_nothing_is_skipped_or_repeated_beside_a_recorder(history):
    history.add(0)
    recorder = threading.Thread(target=lambda: [history.add(value) for value in range(1, 13)])
    recorder.start()
    cursor, events, busy = {}, [], True
    while busy:
        recorder.join(0.01)
        busy = recorder.is_alive()
        with database.readable(history.path) as db:
            events += Feed(db, cursor, ["running"], 0).events([])
    assert values(events) == list(range(1, 13))
    assert len(set(ids(events))) == len(events) == 1 + 13 + 12


def test_a_cursor_can_be_kept_by_the_caller(history):
    history.add(1, 2)
    cursor = re.search(r"cursor: (\S+)", history.run("feed").err)[1]
    history.add(3)
    assert values(parsed(history.run("feed", "--cursor", cursor).out)) == [3]
    cut = history.run("feed", "--cursor", cursor[:-6])
    assert (cut.status, cut.out) == (2, "") and "not a whole cursor" in cut.err


def test_a_cursor_that_no_run_could_have_written_is_refused():
    good = feed_cursor.encoded({"a": (1, ())})
    beyond = [feed_cursor.encoded({"a": position}) for position in ((2**63, ()), (-1, ()), (1, (bytes(2**24),)))]
    for text in (*beyond, f"{good}\n{good}"):
        with pytest.raises(CprecError, match="not a whole cursor"):
            feed_cursor.decoded(text, "--cursor")


def test_a_prune_says_nothing_to_a_cursor_ahead_of_it_and_is_a_gap_to_one_behind(history):
    history.add(1, 2)
    history.feed()
    behind = history.cursor.read_text()
    history.add(3, 4)
    history.feed()
    history.add(5)
    history.run("prune", "prod", "--before", "@4")
    ahead = history.feed()
    assert [event["type"] for event in ahead] == ["snapshot", "change", "prune"]
    history.cursor.write_text(behind)
    gap, *rest = history.feed(status=3)
    assert (gap["type"], gap["cause"], values(rest)) == ("gap", "pruned", [5])
    assert ids(rest[1:]) == ids(ahead)
    assert history.feed() == []


def test_a_prune_that_took_only_the_state_before_an_unsent_change_is_a_gap_too(history):
    history.add(1)
    history.feed()
    history.add(2)
    history.run("prune", "prod", "--before", "@2")
    assert history.feed(status=3)[0]["cause"] == "pruned"


def test_findings_that_stood_at_a_prune_are_exported_under_their_old_ids(world):
    world.flags({"profiling": "false"})
    world.run("snapshot")
    world.run("snapshot")
    before = parsed(world.run("feed").out)
    world.run("prune", "prod", "--before", "@2")
    after = parsed(world.run("feed").out)
    kept = [[event for event in side if event["type"] in ("finding", "cluster")] for side in (before, after)]
    assert ids(kept[0]) == ids(kept[1])
    assert "profiling" in {event.get("setting") for event in kept[1]}


@pytest.mark.parametrize("since", [(), (70, 71, 72)], ids=["shorter", "grown past the cursor"])
def test_after_a_restore_it_says_so_and_skips_nothing_of_the_new_history(history, tmp_path, since):
    history.add(*range(20))
    shutil.copy(history.path, tmp_path / "backup.db")
    history.add(50, 51)
    history.add(1, name="lost")
    sent = history.feed()
    shutil.copy(tmp_path / "backup.db", history.path)
    if since:
        history.add(*since)
    again = history.feed(status=3)
    assert [(event["cause"], event["cluster"]) for event in again[:2]] == [("restored", None), ("restored", "prod")]
    new = [event for event in again[2:] if event["id"] not in ids(sent)]
    assert (values(new), len(new)) == (list(since), 2 * len(since))
    assert min(event["entry"] for event in again[2:]) == 17
    assert history.feed() == []


def test_a_redacted_value_is_not_exported(history, tmp_path):
    history.add("one", "hunter2-secret", "two")
    (tmp_path / "text").write_text("hunter2-secret")
    history.run("redact", "--text-from", tmp_path / "text", "--reason", "leak")
    events = history.feed()
    assert "hunter2" not in str(events)
    assert (events[-1]["type"], events[-1]["reason"]) == ("redaction", "leak")


def test_another_record_s_cursor_is_refused(history, tmp_path):
    history.add(1)
    history.feed()
    history.path = tmp_path / "other.db"
    history.add(1)
    assert history.feed(status=2) == []


def test_the_cursor_stays_when_the_output_cannot_be_written(history, tmp_path):
    history.add(1, 2)
    history.feed("--output", tmp_path / "missing" / "events", status=2)
    assert not history.cursor.exists()
    history.feed("--output", history.output)
    whole = history.output.read_text()
    with pytest.raises(KeyboardInterrupt), feed_files.appended(history.output) as stream:
        stream.write("half a run\n")
        raise KeyboardInterrupt
    assert history.output.read_text() == whole
    history.output.write_text(whole + '{"id":"torn')
    history.add(3)
    history.feed("--output", history.output)
    assert values(parsed(history.output.read_text())) == [2, 3]
    assert history.output.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("option", ["--output", "--cursor-file"])
@pytest.mark.parametrize("name", ["history.db", "notes.txt"])
def test_a_file_that_is_something_else_is_left_alone(history, tmp_path, option, name):
    history.add(1)
    (tmp_path / "notes.txt").write_text("mine")
    before = (tmp_path / name).read_bytes()
    assert history.run("feed", option, tmp_path / name).status == 2
    assert (tmp_path / name).read_bytes() == before


def test_two_runs_cannot_share_a_cursor(history):
    history.add(1)
    with feed_files.kept_cursor(history.cursor):
        assert history.feed(status=2) == []
    assert len(history.feed()) == 2


def test_two_recorders_with_equal_cluster_names_are_queried_together_in_duckdb(tmp_path, monkeypatch):
    import duckdb

    (tmp_path / "exports").mkdir()
    for region, flag, value in (("east", "profiling", "false"), ("west", "audit-log-maxage", "30")):
        (folder := tmp_path / region).mkdir()
        with ApiServer(folder) as api:
            world = World(folder, api, None)
            world.flags({flag: value})
            world.run("snapshot")
            api.upgrade("1.34.3")
            reset = next(row for row in world.check() if row["kind"] == "reset")
        world.run("feed", "--output", tmp_path / "exports" / f"{region}.ndjson")
    world.run("ack", reset["id"], "--reason", "Meant")
    world.run("feed", "--output", tmp_path / "exports" / "west-again.ndjson")
    doc = (Path(__file__).parents[3] / "docs/reference/sql.md").read_text().partition("\n## The feed\n")[2]
    query = re.search(r"```sql\n(.*?)```", doc, re.DOTALL)[1]
    monkeypatch.chdir(tmp_path)
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as warehouse:
        west, east = warehouse.execute(query).fetchall()
        shared = "SELECT id FROM read_ndjson('exports/*.ndjson') GROUP BY id HAVING count(DISTINCT cluster_uid) > 1"
        assert warehouse.execute(shared).fetchall() == []
    assert (west[0], *west[3:], east[0], *east[3:]) == (
        "prod",
        "audit-log-maxage",
        "resolved",
        "prod",
        "profiling",
        "open",
    )
    assert west[1] != east[1]
