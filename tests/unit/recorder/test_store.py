"""The database: what it keeps, what it refuses, and what `verify` notices."""

import hashlib
import json
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recorder.compare.advance import advance
from recorder.recording import Recorder
from recorder.setup import find_setup
from recorder.store import database, states, verify, writer, writes
from recorder.store.chain import Acknowledgement
from schemas.audit import Write
from schemas.catalogue.lookup import SHIPPED
from schemas.migrations import STEPS
from schemas.records import OBJECT, Document, Observation, Reading, Unread
from schemas.rules.model import shipped
from schemas.state import State
from tests.support.cli import only
from tests.support.waiving import waive
from tests.support.world import cprec


@pytest.fixture
def recorded(world):
    """A history with every type of entry."""
    world.flags({"profiling": "false"})
    world.run("snapshot", "--tag", "before")
    waive(world, "--setting", "profiling")
    (world.folder / "waivers.yaml").unlink()
    world.api.upgrade("1.34.3")
    world.run("ack", only(world.check())["id"], "--reason", "seen")
    world.run("snapshot")
    return world


def connect(path):
    return closing(sqlite3.connect(path, isolation_level=None))


def test_the_file_is_private_versioned_and_whole_by_itself(recorded, tmp_path):
    for path in (recorded.database, tmp_path / "history.db.key"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
    copy = shutil.copy(recorded.database, tmp_path / "copy.db")
    with connect(copy) as db:
        assert db.execute("SELECT * FROM pragma_user_version, pragma_journal_mode").fetchone() == (1, "wal")
    assert cprec("verify", copy, "--format", "json").json["heads"][0]["snapshots"] == 3
    assert (tmp_path / "history.db.key").read_bytes().strip() not in recorded.database.read_bytes()


def test_the_documented_format_is_enough_to_check_a_chain(recorded):
    def sha(data):
        return hashlib.sha256(data).digest()

    previous, held = bytes(32), {}
    with connect(recorded.database) as db:
        rows = db.execute("SELECT seq, type, at, snapshot, root, payload, hash FROM chain ORDER BY seq").fetchall()
    for seq, kind, at, snapshot, root, payload, stored in rows:
        previous = sha(previous + f"{seq} {kind} {at} {snapshot} {root.hex() if root else '-'}\n{payload}".encode())
        assert previous == stored
        if kind == "snapshot":
            held |= {tuple(item[:4]): bytes.fromhex(item[4]) for item in json.loads(payload).get("set", ())}
            for slot in json.loads(payload).get("drop", ()):
                del held[tuple(slot)]
            leaves = [sha(json.dumps(slot, separators=(",", ":")).encode() + item) for slot, item in held.items()]
            assert sha(b"".join(sorted(leaves))) == root
    assert {row[1] for row in rows} == {"cluster", "snapshot", "finding", "waiver", "ack"}


def test_changing_any_column_or_removing_a_row_of_any_table_fails_verification(recorded, tmp_path):
    recorded.api.stop()  # so that what is kept names a pruned snapshot
    recorded.run("snapshot", "--tag", "down")
    waive(recorded, "--kind", "blind")
    (tmp_path / "leak").write_text("seen by me")
    recorded.run("snapshot")
    with database.writable(recorded.database) as db, database.transaction(db):
        writer.append(db, 1, 0, Acknowledgement(recorded.data("findings", "--all")[0]["id"], 1, "seen by me", "me"))
        writes.add(db, 1, 0, "audit:file:a", [Write(id="1", at=1, subject="Role/a/b", verb="patch", actor="ann")])
    assert recorded.run("redact", "--text-from", tmp_path / "leak", "--reason", "r").status == 0
    assert recorded.run("prune", "--before", "@4").status == 0
    assert recorded.run("verify").status == 0
    with connect(recorded.database) as db:
        tables = [
            name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_*'")
        ]
        columns = {
            table: db.execute(f"SELECT name, type, pk FROM pragma_table_info('{table}')").fetchall() for table in tables
        }
    assert len(tables) == 14
    tables.remove("cursors")  # it has no row, since no log is read here
    for table in tables:
        key = ", ".join(name for name, _, is_key in columns[table] if is_key)
        edits = [f"DELETE FROM {table}"]
        for name, kind, _ in columns[table]:
            altered = {
                "INTEGER": f"ifnull({name}, 0) + 1000",
                "TEXT": f"ifnull({name}, '') || ' '",
                "BLOB": "randomblob(32)",
            }
            edits.append(f"UPDATE {table} SET {name} = {altered[kind]}")
        for edit in edits:
            copy = shutil.copy(recorded.database, tmp_path / "tampered.db")
            with connect(copy) as db:
                last = f"SELECT {key} FROM {table} ORDER BY {key.replace(',', ' DESC,')} DESC LIMIT 1"
                assert db.execute(f"{edit} WHERE ({key}) = ({last})").rowcount == 1
            with database.readable(copy) as db:
                assert verify.verify(db, len).problems, edit
    assert cprec("verify", copy).status == 1


def test_an_unchanged_snapshot_adds_one_small_row(recorded):
    def counts():
        with connect(recorded.database) as db:
            return [
                db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
                for table in ("chain", "documents", "versions")
            ]

    chain, *rest = counts()
    recorded.run("snapshot")
    assert counts() == [chain + 1, *rest]
    with connect(recorded.database) as db:
        assert json.loads(db.execute("SELECT payload FROM chain ORDER BY seq DESC").fetchone()[0]).keys() == {"took"}


@pytest.mark.parametrize("content", ["garbage", "foreign", "newer", "cut short"])
def test_a_file_that_is_not_ours_to_write_is_refused_and_left_alone(recorded, content):
    path = recorded.database
    if content in ("garbage", "cut short"):
        path.write_bytes(b"not a database" * 100 if content == "garbage" else path.read_bytes()[:30000])
    else:
        with connect(path) as db:
            db.execute("PRAGMA application_id = 7" if content == "foreign" else "PRAGMA user_version = 99")
    before = path.read_bytes()
    for command in ("snapshot", "findings"):
        result = recorded.run(command)
        assert result.status == 2 and str(path) in result.err
    assert recorded.run("verify").status in (1, 2)
    assert path.read_bytes() == before


def test_a_migration_that_fails_leaves_the_format_as_it_was(recorded):
    with connect(recorded.database) as db:
        with pytest.raises(sqlite3.OperationalError):
            database.migrate(db, [*STEPS, ["CREATE TABLE extra (x)"], ["CREATE TABLE chain (x)"]])
        assert db.execute("PRAGMA user_version").fetchone() == (len(STEPS),)
        assert not db.execute("SELECT * FROM sqlite_master WHERE name = 'extra'").fetchall()
        database.migrate(db, [*STEPS, ["CREATE TABLE extra (x)"]])
        assert db.execute("PRAGMA user_version").fetchone() == (len(STEPS) + 1,)


def test_a_snapshot_that_fails_while_it_is_written_leaves_nothing(recorded, monkeypatch):
    def disk_full(*_):
        raise OSError(28, "No space left on device")

    recorded.flags({"profiling": "false"})
    with monkeypatch.context() as patch:
        patch.setattr(writer, "add_transitions", disk_full)
        assert recorded.run("snapshot").status == 2
    assert recorded.data("verify")["heads"][0]["snapshots"] == 3
    assert only(recorded.check())["kind"] == "at-risk"


def test_processes_that_start_together_on_a_new_file_each_get_a_snapshot(world):
    world.run("defaults")  # writes the config
    command = [sys.executable, "-c", "from recorder.cli.main import main; main()", "snapshot", "--config", world.config]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) for _ in range(4)]
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0] * 4, outputs
    assert world.data("verify")["heads"][0]["snapshots"] == 4


def test_order_comes_from_the_sequence_when_the_clock_steps_back(world):
    world.run("defaults")
    setup = find_setup(world.config, None)
    for at, timeout in ((2_000_000, "10s"), (1_000_000, "20s")):
        world.flags({"request-timeout": timeout})
        Recorder(setup, clock=lambda at=at: at).record(setup.clusters([])[0], None, len)
    assert world.changes() == {("kube-apiserver/cp1", "request-timeout"): ("10s", "20s")}
    assert world.shown("kube-apiserver/cp1", "--at", "1970-01-02")["request-timeout"]["value"] == "20s"


def test_the_past_reads_back_under_its_own_catalogue_and_a_new_one_changes_nothing(world, tmp_path):
    world.check()
    learned = tmp_path / "learned" / "1.33" / "kube-apiserver.json"
    learned.parent.mkdir(parents=True)
    data = json.loads((SHIPPED / "1.33" / learned.name).read_text())
    data["flags"]["request-timeout"]["default"] = "2m0s"
    learned.write_text(json.dumps(data))
    world.settings["catalogue"] = "learned"
    assert world.check() == []
    assert world.changes() == {}
    values = [world.shown("kube-apiserver/cp1", "--at", at)["request-timeout"]["value"] for at in ("@1", "@2")]
    assert values == ["1m0s", "2m0s"]


SUBJECTS = st.sampled_from(["A/1", "A/2", "B/é\n"])


def readings(source):
    def build(outcome, seen, unread):
        observations = [
            Observation(subject, "running", OBJECT, Document(settings={"x": value})) for subject, value in seen.items()
        ]
        return Reading(source, outcome, "", tuple(observations), tuple(map(Unread, unread)))

    outcomes = st.sampled_from(["ok", "ok", "partial", "failed", "denied"])
    return st.builds(build, outcomes, st.dictionaries(SUBJECTS, st.integers(0, 2)), st.lists(SUBJECTS, max_size=2))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(readings("one"), readings("two")), min_size=1, max_size=8))
def test_any_history_reads_back_exactly_and_a_failed_read_never_removes_anything(history):
    with database.scratch() as db:
        cluster, past, last_read = writer.create_cluster(db, "c", 0).id, [State()], {}
        for pair in history:
            state = advance(past[-1], pair)
            writer.add_snapshot(
                db,
                cluster,
                state,
                started=0,
                at=0,
                tag=None,
                config={},
                rules=shipped(),
                catalogue=[],
                last=past[-1] if state.snapshot % 2 else None,
            )
            for reading in pair:
                failed = reading.outcome in ("failed", "denied")
                seen = set() if failed else {item.subject for item in reading.observations}
                last_read |= {(reading.source, subject): state.snapshot for subject in seen}
                had = {slot.subject for slot in past[-1].entries if slot.source == reading.source}
                kept = had if failed else had & {gap.subject for gap in reading.unread}
                assert {slot.subject for slot in state.entries if slot.source == reading.source} == seen | kept
            assert {slot[:2]: state.last_read(slot) for slot in state.entries}.items() <= last_read.items()
            past.append(state)
        assert [states.load(db, cluster, state.snapshot) for state in past[1:]] == past[1:]
        assert verify.verify(db, len).problems == []
