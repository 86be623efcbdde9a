"""No edit to a recorded row, or to what reads the rows, passes `verify`."""

import sqlite3
from contextlib import closing

import pytest

from recorder.store import verify, writes
from recorder.store.chain import AckEvent, Link
from schemas.state import canonical, digest
from tests.support.bundles import verified, with_every_entry
from tests.support.world import cprec

HUGE_ACK = canonical(AckEvent("id", 10**19, digest(b'"seen"').hex(), "me")).decode()


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    return with_every_entry(tmp_path_factory.mktemp("rows"))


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
        tried = [edit for table in tables if table != "_sqlite_migrations" for edit in edits(db, table)]
        unnoticed = [edit[0].partition(" WHERE")[0] for edit in tried if not problems_after(db, edit)]
        assert unnoticed == ["DELETE FROM cursors"]  # which only has that log read again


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


def test_a_cursor_that_was_moved_on_is_not_obeyed(estate):
    with closing(sqlite3.connect(estate.path)) as db:
        assert writes.cursors(db, 1) == {"audit:file": {"offset": 7}}
        db.execute("UPDATE cursors SET body = replace(body, 7, 9)")
        assert writes.cursors(db, 1) == {}


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"payload": '{"took":1,"a later field":1}'}, ""),
        ({"payload": '{"took":1,"deep":' + "[" * 100_000}, "cannot be read"),
        ({"type": "ack", "root": None, "snapshot": 6, "payload": HUGE_ACK}, "cannot be read"),
        ({"at": 2**62}, "has no valid time"),
        ({"at": "soon"}, "has no valid time"),
    ],
    ids=["later field", "deep", "huge number", "far future", "text"],
)
def test_an_entry_with_a_true_hash_may_have_unknown_fields_but_must_make_sense(estate, change, told):
    with closing(sqlite3.connect(estate.path)) as db:
        *columns, previous = db.execute("SELECT * FROM chain ORDER BY seq DESC").fetchone()
        link = Link(*columns)._replace(seq=columns[1] + 1, snapshot=columns[4] + 1)._replace(**change)
        added = ("INSERT INTO chain VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *link, link.hash(previous))
        problems = problems_after(db, added, ("UPDATE cluster_index SET head = head + 1",))
    assert problems == ([f"prod: entry {link.seq} {told}"] if told else [])


def test_a_newer_format_is_not_called_damaged_even_if_its_schema_cannot_be_parsed(estate, tmp_path):
    with closing(sqlite3.connect(estate.path)) as db, closing(sqlite3.connect(tmp_path / "newer.db")) as copy:
        db.backup(copy)
        copy.executescript(
            """PRAGMA user_version = 99; PRAGMA writable_schema = ON;
            UPDATE sqlite_master SET sql = sql || ' WITH LATER SYNTAX' WHERE name = 'changes'"""
        )
    result = cprec("verify", tmp_path / "newer.db")
    assert result.status == 2 and "Upgrade cprec" in result.err


def test_a_file_of_another_kind_fails_and_is_called_so(tmp_path):
    (tmp_path / "recorder.pem").write_text("-----BEGIN PUBLIC KEY-----\n" * 20)
    result = cprec("verify", tmp_path / "recorder.pem")
    assert result.status == 1 and "neither a bundle nor a database" in result.out
