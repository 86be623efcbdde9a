"""A log on the recorder's own host. audit.sh does the same on another."""

import gzip
import hashlib
import os
import re
import stat
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase
from itertools import islice
from pathlib import Path

from collectors.audit.events import VERBS, decoded, recorded_kinds
from collectors.audit.logfiles import progress
from collectors.audit.logfiles.progress import Mark, Sweep
from collectors.audit.model import Asked, LogRead
from collectors.deadline import Deadline
from schemas.config import located

_CHUNK = 2**20
_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile)
_VERB = re.compile(rf'"verb": ?"(?:{"|".join(VERBS)})"'.encode())


def read(path: str, asked: Asked) -> LogRead:
    sweep = Sweep(path, recorded_kinds(asked.state), progress.marks_of(asked.cursor))
    reader, live = _Reader(sweep, asked.deadline), located(asked.base, path)
    # The rotations are listed after the live file is read, so that a rotation in between hides nothing.
    reader.file(live, live=True)
    try:
        for rotation in _rotations(live):
            reader.file(rotation, live=False)
    except OSError as error:
        sweep.remarks.add("missing" if isinstance(error, FileNotFoundError) else "unreadable")
    return sweep.result("Check that it is a file, and that this user may read it and list its folder.")


def _rotations(live: Path) -> list[Path]:
    """kube-apiserver's `audit-TIME.log`, and logrotate's `audit.log.1` and `audit.log-DATE`. Compressed ones last."""
    stem, suffix, name = map(re.escape, (live.stem, live.suffix, live.name))
    shape = re.compile(rf"(?:{stem}-[0-9-]{{10}}T[0-9.-]+{suffix}|{name}[.-][0-9][0-9_-]*)(?:\.gz)?")
    found = (path for path in live.parent.iterdir() if shape.fullmatch(path.name))
    return sorted(found, key=lambda path: (path.suffix == ".gz", path.name))


class _Reader:
    def __init__(self, sweep: Sweep, deadline: Deadline) -> None:
        self._sweep, self._deadline = sweep, deadline
        self._bytes, self._events = progress.MOST_BYTES, progress.MOST_EVENTS
        plurals = "|".join(re.escape(plural) for _, plural in sweep.kinds)
        self._resource = re.compile(rf'"resource": ?"(?:{plurals})"'.encode())

    def file(self, path: Path, live: bool) -> None:
        try:
            if not stat.S_ISREG(path.stat().st_mode):  # a pipe would block
                self._sweep.remarks.add("unreadable")
                return
            with path.open("rb") as raw:
                size = os.fstat(raw.fileno()).st_size
                stream = gzip.GzipFile(fileobj=raw) if path.suffix == ".gz" else raw
                if head := self._head(stream, live):
                    self._stream(stream, head, size, live)
                elif not live and _should_have_events(path):
                    self._unusable(size)
        except FileNotFoundError:
            self._sweep.remarks.add("missing" if live else "moved")
        except OSError:
            self._sweep.remarks.add("unreadable")

    def _unusable(self, size: int) -> None:
        """A rotation that has no first event to be known by is told once, by its size."""
        if (head := f"unusable{size}") not in self._sweep.before:
            self._sweep.remarks.add("damaged")
        self._sweep.marks[head] = Mark(0, size)

    def _stream(self, stream: BufferedIOBase, head: str, size: int, live: bool) -> None:
        sweep = self._sweep
        if head in sweep.marks:  # one that is being copied or compressed is there twice
            return
        sweep.marks[head] = mark = sweep.before.get(head, Mark())
        if mark.size == size and not live:
            return
        try:
            if self._spent():
                finished = False
            elif _reaches(stream, mark.offset):
                finished = self._lines(stream, head, mark.offset, live)
            else:
                sweep.remarks.add("shrunk")
                sweep.marks[head] = Mark()
                return
        except _DAMAGE:
            sweep.remarks.add("damaged")
            finished = True
        sweep.marks[head] = Mark(sweep.marks[head].offset, size if finished and not live else progress.UNFINISHED)
        if not finished:
            sweep.remarks.add("behind")

    def _head(self, stream: BufferedIOBase, live: bool) -> str | None:
        line = None
        with suppress(*_DAMAGE):
            for line in islice(_first_lines(stream), progress.HEAD_LINES):
                if _is_event(line):
                    return hashlib.sha256(line).hexdigest()[:16]
        if line and live:
            self._sweep.remarks.add("foreign")
        return None

    def _lines(self, stream: BufferedIOBase, head: str, offset: int, live: bool) -> bool:
        """Whether it came to the end."""
        rest = b""
        while chunk := stream.read1(_CHUNK):
            offset += len(chunk)
            self._bytes -= len(chunk)
            *lines, rest = (rest + chunk).lstrip(b"\0").split(b"\n")
            for line in lines:
                self._line(line.strip(b"\0\r"))
            self._sweep.marks[head] = Mark(offset - len(rest))
            if self._spent():
                return not rest and not stream.read(1)
        self._sweep.skipped += bool(rest and not live)
        return True

    def _line(self, line: bytes) -> None:
        if not _is_event(line):
            self._sweep.skipped += bool(line)
        elif _VERB.search(line) and self._resource.search(line):
            self._events -= 1
            try:
                self._sweep.take(decoded(line))
            except ValueError:
                self._sweep.skipped += 1

    def _spent(self) -> bool:
        return self._bytes <= 0 or self._events <= 0 or not self._deadline.allows(self._deadline.seconds / 2)


def _is_event(line: bytes) -> bool:
    return line[:1] == b"{" and line[-1:] == b"}" and b'"stage"' in line


def _first_lines(stream: BufferedIOBase) -> Iterator[bytes]:
    """A file that is truncated under its writer goes on after a hole, which reads as zeros."""
    rest = b""
    while len(rest) < 16 * _CHUNK and (chunk := stream.read1(_CHUNK // 16)):
        *lines, rest = (rest + chunk.replace(b"\0", b"")).split(b"\n")
        yield from (line.rstrip(b"\r") for line in lines if line)


def _should_have_events(rotation: Path) -> bool:
    """Unless it is empty, or still being compressed."""
    is_packed = rotation.suffix == ".gz"
    if is_packed and rotation.with_suffix("").exists():
        return False
    try:
        with gzip.open(rotation) if is_packed else rotation.open("rb") as stream:
            return bool(stream.read(_CHUNK).strip(b"\0\r\n"))
    except _DAMAGE:
        return True


def _reaches(stream: BufferedIOBase, offset: int) -> bool:
    """Goes to the offset. False if no line ends there any more."""
    stream.seek(max(offset - 1, 0))
    return offset == 0 or stream.read(1) in (b"\n", b"\0")
