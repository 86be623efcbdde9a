"""A copy of the database that stands alone, and is verified before it gets its name."""

import os
import sqlite3
from collections.abc import Callable
from pathlib import Path

from recorder.setup import Setup
from recorder.store import database, files, verify
from recorder.store.verify import Verdict
from recorder.upkeep.ownfiles import require_replaceable
from schemas.errors import CprecError

_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


def back_up(setup: Setup, destination: Path, force: bool, progress: Callable[[str], None]) -> Verdict:
    """The copy is of one moment, and writers do not wait for it."""
    _check_destination(setup, destination, force)
    try:
        with files.draft(destination) as made:
            progress("copying")
            _copy(setup.database, made, destination)
            with database.readable(made) as copy:
                verdict = verify.verify(copy, progress)
            if verdict.problems:
                raise database.DamagedError(
                    f"{setup.database}: its copy fails verification ({verdict.problems[0]}), so no backup was made. "
                    "Keep your older backups, and run `cprec verify`."
                )
            files.publish(made, destination, replace=force)
    except FileExistsError:
        raise _exists(destination) from None
    except OSError as error:
        raise _unwritable(destination, error.strerror) from error
    return verdict


def _copy(source: Path, made: Path, destination: Path) -> None:
    with database.readable(source) as db:
        db.execute("COMMIT")  # VACUUM takes its own view, and writes a compact file without a WAL
        try:
            db.execute("VACUUM INTO ?", (made.resolve().as_uri(),))
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith(_DAMAGE):
                raise
            raise _unwritable(destination, str(error)) from error


def _check_destination(setup: Setup, destination: Path, force: bool) -> None:
    require_replaceable(setup, destination)
    if os.path.lexists(destination) and not force:
        raise _exists(destination)
    for suffix in files.SIDECARS:
        if (sidecar := files.beside(destination, suffix)).exists():  # SQLite would apply it to the copy
            raise CprecError(f"{sidecar}: a database of that name is in use, or was not closed. Name another file.")


def _exists(destination: Path) -> CprecError:
    return CprecError(f"{destination}: it exists already. Name another file, or give --force to replace it.")


def _unwritable(destination: Path, cause: str | None) -> CprecError:
    return CprecError(f"{destination}: {cause}. No backup was made. Check the folder, its owner and its free space.")
