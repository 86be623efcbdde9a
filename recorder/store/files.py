"""The database as a file: making one whole or not at all, and noticing that it was cut short, removed or swapped.

Nothing here opens a database itself. Closing any descriptor of one would drop the locks of every thread.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from schemas.errors import CprecError

SIDECARS = ("-wal", "-shm", "-journal")
ID = ".id"


def beside(path: Path, suffix: str) -> Path:
    return Path(f"{path.resolve()}{suffix}")


def size(path: Path) -> int:
    """0 for a file that is not there."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None


def make_folder_for(database: Path) -> None:
    """Before a file of the record is made. One that root made in a service's folder would lock the service out."""
    folder = database.resolve().parent
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    status = folder.stat()
    if os.geteuid() == 0 != status.st_uid and not status.st_mode & 0o007:
        user = str(status.st_uid)
        with suppress(KeyError):
            user = folder.owner()
        raise CprecError(f"{folder} is private to the user {user}, who could not use root's files. Run this as {user}.")


@contextmanager
def draft(path: Path) -> Iterator[Path]:
    """An empty, private file in the same folder, which is gone afterwards unless it was published."""
    descriptor, name = tempfile.mkstemp(".part", f".{path.name}.", path.parent)
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        for suffix in ("", *SIDECARS):
            Path(name + suffix).unlink(missing_ok=True)


def publish(made: Path, path: Path, replace: bool = False) -> None:
    """Give a finished draft its name, durably. Unless it may replace one, an existing file is a FileExistsError."""
    _sync(made)
    if replace:
        made.replace(path)
    else:
        try:
            os.link(made, path)
        except OSError as error:  # some file systems have no links
            if os.path.lexists(path):
                raise FileExistsError(path) from error
            made.rename(path)
    with suppress(OSError):  # nor can all of them sync a folder
        _sync(path.parent)


def expected_id(path: Path) -> str | None:
    """Which record was last written under this name, if any was."""
    try:
        return beside(path, ID).read_text(errors="replace").strip()
    except FileNotFoundError:
        return None


def note_id(path: Path, record_id: str) -> None:
    with suppress(OSError), draft(marker := beside(path, ID)) as made:  # on a full disk, a later snapshot does it
        made.write_text(record_id + "\n")
        publish(made, marker)


def refuse_if_removed(path: Path) -> None:
    """Starting a new record in silence would forget every finding, and all that a reset is measured against."""
    traces = [trace for trace in (beside(path, ID), beside(path, "-wal")) if size(trace)]
    if traces and not path.exists():
        raise CprecError(
            f"{path}: the database is gone. Put it back, or restore a backup. "
            f"To start a new record instead, delete {' and '.join(map(str, traces))}."
        )


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
