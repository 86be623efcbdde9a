"""`backup`: one whole, private, verified file, or none."""

import os
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

from recorder.store import database
from tests.support.histories import add, record, seen
from tests.support.world import cprec


@pytest.fixture
def path(tmp_path):
    (tmp_path / "out").mkdir()
    record(tmp_path / "history.db", "c", [(1, seen(a=1)), (2, seen(a=2))])
    return tmp_path / "history.db"


def test_a_backup_beside_a_writer_has_what_was_committed_and_can_be_recorded_into(path):
    copy = path.parent / "out" / "a copy?#%.db"
    with database.writable(path) as db:
        with database.transaction(db):
            add(db, "c", 3, seen(a=3))  # only in the WAL
        with database.transaction(db):
            add(db, "c", 4, seen(a=4))
            result = cprec("--db", path, "backup", copy, "--format", "json")
    assert result.json["heads"][0]["snapshots"] == 3 and "history.db.key" in result.err
    assert list(copy.parent.iterdir()) == [copy] and stat.S_IMODE(copy.stat().st_mode) == 0o600
    with closing(sqlite3.connect(copy)) as db:
        assert db.execute("PRAGMA journal_mode").fetchone() == ("delete",)
    shutil.copy(copy, path)
    record(path, "c", [(5, seen(a=5))])
    assert cprec("verify", path, "--format", "json").json["heads"][0]["snapshots"] == 4


def test_only_force_replaces_a_file(path):
    copy = path.parent / "out" / "copy.db"
    copy.write_text("older")
    result = cprec("--db", path, "backup", copy)
    assert (result.status, copy.read_text()) == (2, "older") and "--force" in result.err
    assert cprec("--db", path, "backup", copy, "--force").status == cprec("verify", copy).status == 0


@pytest.mark.parametrize("name", ["history.db", "history.db-wal", "history.db.key", "soft", "hard", "out", "no/x", "b"])
def test_force_does_not_reach_the_database_its_files_or_what_is_no_plain_file(path, name):
    (path.parent / "soft").symlink_to(path)
    os.link(path, path.parent / "hard")
    (path.parent / "b-wal").write_text("another database's")
    before = sorted(path.parent.iterdir()), path.read_bytes()
    result = cprec("--db", path, "backup", path.parent / name, "--force")
    assert result.status == 2 and name in result.err.splitlines()[-1]
    assert (sorted(path.parent.iterdir()), path.read_bytes()) == before


@pytest.mark.parametrize(
    "name", ["history.db.outbox", "history.db.signing-key", "history.db.signing-key.public", "cprec.yaml", "kube"]
)
def test_nor_does_force_reach_the_keys_the_outbox_or_what_the_config_names(path, name):
    (path.parent / name).write_text("precious")
    config = path.parent / "cprec.yaml"
    config.write_text("database: history.db\nclusters: [{name: c, kubeconfig: kube}]\n")
    before = (path.parent / name).read_bytes()
    result = cprec("--config", config, "backup", path.parent / name, "--force")
    assert "goes with it" in result.err and (path.parent / name).read_bytes() == before


def test_a_record_that_fails_verification_never_replaces_a_good_backup(path):
    copy = path.parent / "out" / "copy.db"
    copy.write_text("good")
    with database.writable(path) as db:
        db.execute("UPDATE chain SET at = 7 WHERE seq = 2")
    result = cprec("--db", path, "backup", copy, "--force")
    assert result.status == 2 and "fails verification" in result.err
    assert [item.read_text() for item in copy.parent.iterdir()] == ["good"]
