"""Opening the file, bringing it up to this format, and transactions on it."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from recorder.store import files
from schemas.errors import CprecError
from schemas.migrations import APPLICATION_ID, STEPS

if TYPE_CHECKING:
    from sqlite_utils import Database

_BUSY_SECONDS = 30
_SETTINGS = ("journal_mode = WAL", "synchronous = FULL", "secure_delete = ON", f"journal_size_limit = {2**22}")
_DAMAGED = "Nothing was overwritten. Restore a backup, or move the file away to start a new record."
_FIXES = {
    "SQLITE_BUSY": "Another program holds it locked. Close that program, or try again.",
    "SQLITE_CANTOPEN": "Check that you may read it and write to its folder.",
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_FULL": "Free some disk space. Nothing that was committed is lost.",
    "SQLITE_IOERR": "Check the disk and its free space. Nothing that was committed is lost.",
    "SQLITE_NOTADB": _DAMAGED,
    "SQLITE_READONLY": "Run as the user that owns it, on a disk that can be written.",
}


class DamagedError(CprecError):
    """The file does not hold what the recorder wrote."""


class _Connection(sqlite3.Connection):
    path: Path
    inode: int | None


@contextmanager
def writable(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection to the file, which is made if there never was one. It is cheap enough to take for each snapshot."""
    with _explained(path):
        if not path.exists():
            files.refuse_if_removed(path)
            _create(path.resolve())
        with closing(_connect(path, "mode=rw")) as db:
            version, expected = _format_version(db, path), files.expected_id(path)
            if expected and expected != (version and _record_id(db)):
                raise CprecError(
                    f"{path}: it was replaced by another record, which was left alone. Put the old file back, or "
                    f"restore a backup of it. To record into this one instead, delete {files.beside(path, files.ID)}."
                )
            if version < len(STEPS):
                migrate(db)
            for setting in _SETTINGS:
                db.execute(f"PRAGMA {setting}")
            before = None if expected else _snapshot_count(db)
            yield db
            if before is not None and _snapshot_count(db) > before:
                files.note_id(path, _record_id(db) or "")


@contextmanager
def readable(path: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view of an existing file, which may be on read-only media."""
    with _explained(path):
        if not path.exists():
            raise CprecError(
                f"{path}: there is no database here. Record one with `cprec snapshot`, "
                "or name another with --db or --config."
            )
        with closing(_connect(path, _reading_mode(path))) as db:
            db.execute("BEGIN")
            if not _format_version(db, path):
                raise CprecError(f"{path}: nothing is recorded in it yet. Run `cprec snapshot`.")
            yield db


@contextmanager
def scratch() -> Iterator[sqlite3.Connection]:
    """An empty database that is kept nowhere."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        migrate(db)
        yield db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        if isinstance(db, _Connection) and files.inode(db.path) != db.inode:  # SQLite would write to the old one
            raise CprecError(f"{db.path}: it was removed or replaced while in use, so nothing was written. Try again.")
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


def checkpoint(db: sqlite3.Connection) -> None:
    """Fold the WAL into the file, because people copy the file alone. It neither waits nor makes anyone wait.

    A long reader or a full disk only puts that off: what is committed is safe in the WAL.
    """
    with suppress(sqlite3.OperationalError):
        db.execute("PRAGMA wal_checkpoint(PASSIVE)")


def shrink(db: sqlite3.Connection) -> None:
    """Give the free pages back. Where that fails, as on a full disk, later snapshots use them."""
    with suppress(sqlite3.OperationalError):
        db.executescript("PRAGMA incremental_vacuum")  # `execute` would stop after one page
    checkpoint(db)


def rewrite(db: sqlite3.Connection) -> bool:
    """Write the file anew and empty the WAL, so that no old bytes remain. False if a reader still holds some."""
    db.execute("VACUUM")
    # Each try makes writers wait, so it is brief.
    db.execute("PRAGMA busy_timeout = 100")
    give_up = time.monotonic() + _BUSY_SECONDS
    while (busy := db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]) and time.monotonic() < give_up:
        time.sleep(0.2)
    db.execute(f"PRAGMA busy_timeout = {round(_BUSY_SECONDS * 1000)}")
    return not busy


def migrate(db: sqlite3.Connection, steps: Sequence[Sequence[str]] = STEPS) -> None:
    """Apply all missing steps or none. The write lock comes first, so two processes cannot both apply one."""
    from sqlite_utils import Database, Migrations

    migrations = Migrations("cprec")
    for version, statements in enumerate(steps, 1):
        migrations(name=f"format_{version}")(partial(_apply_step, version, statements))  # type: ignore[type-var]
    database = Database(db, execute_plugins=False)
    with transaction(db):
        migrations.apply(database)


def _apply_step(version: int, statements: Sequence[str], database: "Database") -> None:
    for statement in statements:
        database.execute(statement)
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {version}")


def _create(path: Path) -> None:
    """It gets its name only when it is whole, so an empty file is always damage. SQLite gives the WAL its mode."""
    files.make_folder_for(path)
    with files.draft(path) as made:
        with closing(sqlite3.connect(made, isolation_level=None)) as db:
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")
            migrate(db)
            db.execute("PRAGMA journal_mode = WAL")
        with suppress(FileExistsError):  # another process came first
            files.publish(made, path)


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    if path.is_file() and not files.size(path):  # SQLite would take it for a new one, and discard its WAL
        raise DamagedError(f"{path}: the file is empty. {_DAMAGED}")
    uri, inode = f"{path.resolve().as_uri()}?{mode}", files.inode(path)
    db = sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, isolation_level=None, factory=_Connection)
    db.path, db.inode = path, inode
    return db


def _record_id(db: sqlite3.Connection) -> str | None:
    """What a record has in common with its backups, and with nothing else."""
    row = db.execute("SELECT uid FROM cluster_index ORDER BY id LIMIT 1").fetchone()
    return row[0] if row else None


def _snapshot_count(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM chain WHERE type = 'snapshot'").fetchone()[0])


def _reading_mode(path: Path) -> str:
    path = path.resolve()
    if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        return "mode=rw"  # unlike a read-only connection, it removes the WAL's files when it closes
    return "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"


def _format_version(db: sqlite3.Connection, path: Path) -> int:
    # These need no schema, and a newer format's may be beyond this SQLite.
    application, version, page_size = (
        db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version", "page_size")
    )
    # SQLite pads a last page that is cut short. Beside a WAL, that is a checkpoint which will be made again.
    if files.size(path) % page_size and not files.size(files.beside(path, "-wal")):
        raise DamagedError(f"{path}: the file is cut short. {_DAMAGED}")
    if application != APPLICATION_ID and db.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise CprecError(f"{path}: this is another program's database, and was left alone. Name another file.")
    if version > len(STEPS):
        raise CprecError(
            f"{path}: its format ({version}) is newer than this cprec knows ({len(STEPS)}). Upgrade cprec."
        )
    return int(version)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        name = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
        if str(error).startswith("Could not decode"):  # the rest of that message is the stored text
            raise DamagedError(f"{path}: it holds text that is not UTF-8. {_DAMAGED}") from None
        fix = _FIXES.get(name, "Run `cprec verify` to see whether it is damaged.")
        raise (DamagedError if fix == _DAMAGED else CprecError)(f"{path}: {error}. {fix}") from error
