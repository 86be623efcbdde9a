"""The files of an export. Events are on disk before the cursor that says so."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from collectors.locking import try_lock
from recorder.forensics import feed_cursor
from recorder.forensics.feed_cursor import Cursor
from recorder.store import files
from schemas.errors import CprecError

_START = b'{"id":"'
_BLOCK = 2**16
_LONGEST_CURSOR = 2**22


@contextmanager
def kept_cursor(path: Path) -> Iterator[Cursor]:
    """Saved when the block ends well. Two exports at once would both start from it, so the second is refused."""
    path = path.resolve()
    with open(files.beside(path, ".lock"), "a", opener=_private) as lock:
        if not try_lock(lock.fileno()):
            raise CprecError(f"{path}: another `cprec feed` is using this cursor. Wait for it to end.")
        cursor: Cursor = {}
        if path.exists() and not path.is_file():
            raise CprecError(f"{path}: a cursor needs a plain file. Name another.")
        if files.size(path):
            with path.open(errors="replace") as file:
                cursor = feed_cursor.decoded(file.read(_LONGEST_CURSOR), str(path))
        yield cursor
        with files.draft(path) as made:
            made.write_text(feed_cursor.encoded(cursor) + "\n")
            files.publish(made, path, replace=True)


@contextmanager
def appended(path: Path) -> Iterator[TextIO]:
    """All of a run or none of it, unless the process is killed. Then the next run drops the line that it tore."""
    if path.exists() and not path.is_file():  # a pipe or a device
        with path.open("w") as stream:
            yield stream
        return
    descriptor = _private(path, os.O_RDWR | os.O_CREAT | os.O_APPEND)
    try:
        if not try_lock(descriptor):
            raise CprecError(f"{path}: another `cprec feed` is writing to it. Wait for it to end, or name another.")
        if not _START.startswith(os.pread(descriptor, len(_START), 0)):
            raise CprecError(f"{path}: it holds something other than events, and was left alone. Name another file.")
        size = _whole_lines(descriptor)
        os.ftruncate(descriptor, size)
        try:
            with open(descriptor, "a", closefd=False) as stream:
                yield stream
            os.fsync(descriptor)
        except BaseException:
            os.ftruncate(descriptor, size)
            raise
    finally:
        os.close(descriptor)


def _whole_lines(descriptor: int) -> int:
    end = os.fstat(descriptor).st_size
    while end:
        start = max(end - _BLOCK, 0)
        if (index := os.pread(descriptor, end - start, start).rfind(b"\n")) >= 0:
            return start + index + 1
        end = start
    return 0


def _private(path: str | Path, flags: int) -> int:
    return os.open(path, flags, 0o600)
