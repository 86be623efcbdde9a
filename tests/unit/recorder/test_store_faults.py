"""Full disks, locks, damage, swapped files and kills: a clear error, nothing lost, and recording goes on."""

import resource
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from recorder.store import database, verify
from schemas.errors import CprecError
from tests.support.histories import add, record, seen
from tests.support.world import cprec

ROOT = Path(__file__).parents[3]


def snapshots_in(path):
    with database.readable(path) as db:
        verdict = verify.verify(db, len)
    assert verdict.problems == []
    return sum(head.snapshots for head in verdict.heads)


@pytest.fixture
def path(tmp_path):
    record(tmp_path / "history.db", "c", [(1, seen(a=1))])
    return tmp_path / "history.db"


def limited(limit, *arguments):
    """A real `cprec`, for which the kernel lets no file grow past that size."""
    command = [sys.executable, "-c", "from recorder.cli.main import main; main()", *map(str, arguments)]
    return subprocess.run(
        command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)), capture_output=True
    )


def test_a_full_disk_fails_a_snapshot_and_a_backup_cleanly(world):
    world.run("snapshot")
    files = sorted(world.folder.iterdir())
    world.flags({"profiling": "false"})
    for command in (["snapshot"], ["backup", world.folder / "copy.db"]):
        done = limited(33_000, "--config", world.config, *command)
        assert done.returncode == 2 and b"free space" in done.stderr and b"Traceback" not in done.stderr
    assert snapshots_in(world.database) == 1 and sorted(world.folder.iterdir()) == files
    assert world.run("snapshot").status == 0 and snapshots_in(world.database) == 2


def test_a_snapshot_that_is_committed_counts_even_if_the_file_cannot_grow(world):
    world.run("snapshot")
    world.flags({"audit-log-path": "x" * 20_000})
    assert limited(world.database.stat().st_size, "--config", world.config, "snapshot").returncode == 0
    assert Path(f"{world.database}-wal").stat().st_size and snapshots_in(world.database) == 2


def test_a_locked_file_is_an_error_for_writers_only_and_for_as_long_as_it_is_locked(path, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0.01)
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(CprecError, match="holds it locked"):
            record(path, "c", [(2, seen(a=2))])
        assert snapshots_in(path) == 1
    record(path, "c", [(2, seen(a=2))])
    assert snapshots_in(path) == 2


DAMAGE = {
    "emptied": lambda data: b"",
    "less its last byte": lambda data: data[:-1],
    "less its last page": lambda data: data[:-4096],
    "with zeroed pages": lambda data: data[:8192] + bytes(len(data) - 8192),
    "with text that is not UTF-8": lambda data: data.replace(b'{"x":1}', b'{"x":\xff}'),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_left_alone_until_a_good_one_is_back(path, damage):
    good = path.read_bytes()
    path.write_bytes(bad := DAMAGE[damage](good))
    with pytest.raises(database.DamagedError, match="Nothing was overwritten"):
        record(path, "c", [(2, seen(a=2))])
    assert cprec("verify", path).status == 1 and path.read_bytes() == bad
    path.write_bytes(good)
    record(path, "c", [(2, seen(a=2))])
    assert snapshots_in(path) == 2


@pytest.mark.parametrize("fault", ["is gone", "replaced by another record"])
def test_a_removed_or_swapped_file_starts_no_new_record_unless_that_is_meant(path, fault):
    def strike():
        path.rename(path.with_name("away.db"))
        if fault != "is gone":
            shutil.copy(path.with_name("other.db"), path)

    record(path.with_name("other.db"), "c", [])
    strike()
    with pytest.raises(CprecError, match=rf"{fault}.*delete .*history\.db\.id"):
        record(path, "c", [(2, seen(a=2))])
    path.with_name("away.db").rename(path)
    record(path, "c", [(2, seen(a=2))])
    assert snapshots_in(path) == 2
    strike()
    path.with_name("history.db.id").unlink()
    record(path, "c", [(3, seen(a=3))])
    assert snapshots_in(path) == 1


def test_a_snapshot_is_not_committed_to_a_file_that_went_while_the_cluster_was_read(path):
    with pytest.raises(CprecError, match="removed or replaced while in use"), database.writable(path) as db:
        path.rename(path.with_name("away.db"))
        with database.transaction(db):
            add(db, "c", 2, seen(a=2))
    path.with_name("away.db").rename(path)
    assert snapshots_in(path) == 1


def test_threads_write_and_checkpoint_beside_a_long_reader_that_keeps_its_view(path):
    def work(name):
        for at in range(10):
            with database.writable(path) as db:
                with database.transaction(db):
                    add(db, name, at, seen(a=at))
                database.checkpoint(db)

    with database.readable(path) as reader, ThreadPoolExecutor(4) as threads:
        list(threads.map(work, "wxyz"))
        assert reader.execute("SELECT count(*) FROM cluster_index").fetchone() == (1,)
    assert snapshots_in(path) == 41


def test_an_unchanged_snapshot_adds_at_most_200_bytes_with_clusters_interleaved(path):
    def size_after(rounds):
        with database.writable(path) as db, database.transaction(db):
            for number in rounds:
                for name in "vwxyz":
                    add(db, name, 1_800_000_000_000 + number * 300_000, seen(a=1))
        return path.stat().st_size

    start = size_after(range(1))
    assert 100 < (size_after(range(1, 301)) - start) / 1500 <= 200


def test_after_each_kill_the_record_verifies_and_has_every_acknowledged_snapshot():
    done = subprocess.run([sys.executable, "-m", "benchmarks.kills", "15"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("15 kills") and " all 0 " not in done.stdout
