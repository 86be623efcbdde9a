"""No edit to a recorded row, or to what reads the rows, passes `verify`."""

import sqlite3
from contextlib import closing

import pytest

from recorder.store import clusters, database, verify, writer, writes
from recorder.store.chain import Acknowledgement, AlertSent
from schemas.audit import Write
from schemas.findings import Finding, Transition
from schemas.waivers import Exclusion
from tests.support.bundles import Estate, day, verified
from tests.support.histories import add, seen

NOT_RECORD = ("cursors", "_sqlite_migrations")


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    """With a row in every table, and an entry of every type."""
    estate = Estate(tmp_path_factory.mktemp("rows")).record("prod", [0, 1], gone=1).record("prod", [2, 3], t="leak-me")
    finding, exclusion = Finding(kind="reset", subject="Thing/day", severity="low", message="m"), Exclusion(reason="r")
    with database.writable(estate.path) as db, database.transaction(db):
        row, at = clusters.named(db, "prod"), day(4)
        add(db, "prod", at, seen(day=4), tag="tagged")
        writer.set_waivers(db, row.id, at, [exclusion])
        writer.add_transitions(
            db, row, at, [Transition(finding, "open"), Transition(finding, "waived", "n", exclusion)]
        )
        writer.append(db, row.id, at, AlertSent("hook", "opened", ((finding.id("prod"), 1),)))
        writer.append(db, row.id, at, Acknowledgement(finding.id("prod"), 1, "seen", "me"))
        writes.add(db, row.id, at, "audit:file", [Write(id="1", at=at, subject="Thing/day", verb="update", actor="a")])
    estate.redact("leak-me", 5)
    estate.prune("prod", 4, 6)
    return estate.record("prod", [7])


def problems_after(original, *statements):
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        original.backup(db)
        for statement, *values in statements:
            db.execute(statement, values)
        return verify.verify(db, len).problems


def others(value):
    if isinstance(value, bytes):
        return [bytes([value[0] ^ 1]) + value[1:], None]
    if isinstance(value, str):
        return [value + " ", value.encode(), None]
    return [b"", 1] if value is None else [value + 1000, None]


def edits(db, table):
    columns = db.execute('SELECT name, pk, "notnull" FROM pragma_table_info(?)', (table,)).fetchall()
    names = [name for name, _, _ in columns]
    where = " AND ".join(f"{name} IS ?" for name in names)
    everything = db.execute(f"SELECT * FROM {table}").fetchall()
    assert everything, table
    for row in {everything[0], everything[-1]}:
        yield f"DELETE FROM {table} WHERE {where}", *row
        unique = [key or name in ("uid", "name", "hash", "part") for name, key, _ in columns]
        fresh = [others(value)[0] if differs else value for differs, value in zip(unique, row, strict=True)]
        yield f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *fresh
        for (name, _, required), value in zip(columns, row, strict=True):
            for other in others(value):
                if other is not None or not (required or name == "id" or table == "bases"):
                    yield f"UPDATE {table} SET {name} = ? WHERE {where}", other, *row


def test_changing_adding_or_deleting_a_row_in_any_table_and_column_fails(estate):
    with closing(sqlite3.connect(estate.path)) as db:
        assert problems_after(db) == []
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        tried = [edit for table in tables if table not in NOT_RECORD for edit in edits(db, table)]
        assert [edit[:2] for edit in tried if not problems_after(db, edit)] == []


@pytest.mark.parametrize(
    ("statements", "told"),
    [
        (["DROP VIEW changes"], "the view changes is missing"),
        (["DROP VIEW changes", "CREATE VIEW changes AS SELECT 1 WHERE false"], "the view changes was altered"),
        (["CREATE TRIGGER hush BEFORE INSERT ON chain BEGIN SELECT raise(IGNORE); END"], "the trigger hush was added"),
        (["CREATE TRIGGER sly AFTER INSERT ON _sqlite_migrations BEGIN SELECT 1; END"], "the trigger sly was added"),
        (["ALTER TABLE tags ADD COLUMN more"], "the table tags was altered"),
        (["DROP INDEX chain_by_time"], "the index chain_by_time is missing"),
    ],
)
def test_a_view_trigger_table_or_index_that_was_tampered_with_fails(estate, tmp_path, statements, told):
    with closing(sqlite3.connect(estate.path)) as db, closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
        db.backup(copy)
        copy.executescript(";".join(statements))
    assert told in verified(tmp_path / "copy.db")["problems"][0]


def test_statistics_and_a_vacuum_are_no_tampering(estate):
    with closing(sqlite3.connect(estate.path)) as db:
        assert problems_after(db, ("ANALYZE",), ("VACUUM",)) == []


def test_every_type_of_entry_is_exported_with_its_documents(estate):
    for days in ((0, 7), (4.5, 7)):
        assert verified(estate.export("prod", days=days))["problems"] == []
