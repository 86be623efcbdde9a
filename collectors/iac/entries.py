"""The files that a path under `declared` stands for.

Paths are plain text here: with 10,000 files, making a Path of each takes longer than reading them.
"""

# ruff: noqa: PTH111, PTH112, PTH114, PTH118, PTH207
import glob
import os
import re
import stat
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from collectors.iac.model import CodeFile
from schemas import yamltext
from schemas.errors import FileError

_FIX = "Correct the entry under `declared`, which starts from the config's folder, or check the code out."


class Listed(NamedTuple):
    name: str  # as it is shown
    path: str
    real: str  # with links followed


@dataclass
class Listing:
    files: list[Listed] = field(default_factory=list)
    unlisted: list[FileError] = field(default_factory=list)  # folders that could not be looked into
    named: bool = False  # the entry is the file itself
    any_suffix: bool = False  # the entry spells out how the files' names end


def list_entry(entry: str, base: Path) -> Listing:
    """Raises FileError when the entry stands for no file."""
    pattern = os.path.expanduser(entry)
    path = base / pattern
    if not entry.strip() or "\0" in entry:
        raise FileError(repr(entry), None, f"not a path. {_FIX}")
    try:
        matches, folder = [str(path)], stat.S_ISDIR(path.stat().st_mode)
        if not folder:
            return Listing([listed(path, base)], named=True, any_suffix=True)
    except OSError as error:
        if not re.search(r"[*?\[]", pattern):
            raise _unreadable(shown(path, base), error) from error
        matches = [os.path.join(base, match) for match in glob.glob(pattern, root_dir=base, recursive=True)]
        folder = False
    listing = Listing(any_suffix=not folder and bool(re.search(r"\.\w+$", pattern)))
    seen: set[str] = set()
    parents: dict[str, Listed] = {}
    for match in sorted(matches, key=lambda match: match.split("/")):
        parent, name = os.path.split(match)
        if os.path.isdir(match):
            _add_folder(listed(Path(match), base), listing, seen)
            continue
        if parent not in parents:
            parents[parent] = listed(Path(parent), base)
        _add_file(_child(parents[parent], name, os.path.islink(match)), listing, seen)
    if not listing.files:
        problem = "the folder holds no files" if folder else "no file matches"
        raise next(iter(listing.unlisted), FileError(entry, None, f"{problem}. {_FIX}"))
    return listing


def _add_file(file: Listed, listing: Listing, seen: set[str]) -> None:
    if file.real not in seen:  # else a second name for a file
        seen.add(file.real)
        listing.files.append(file)


def _add_folder(top: Listed, listing: Listing, seen: set[str]) -> None:
    waiting = [(top, True)]
    while waiting:
        item, is_folder = waiting.pop()
        if not is_folder:
            _add_file(item, listing, seen)
        elif item.real not in seen:  # else a link back up
            seen.add(item.real)
            try:
                with os.scandir(item.path) as scan:
                    children = sorted(scan, key=lambda child: child.name, reverse=True)
            except OSError as error:
                listing.unlisted.append(_unreadable(item.name, error))
                continue
            for child in children:
                link = child.is_symlink()
                inner = os.path.isdir(child.path) if link else child.is_dir()
                if not child.name.startswith("." if inner else ".#"):  # a dot folder, or an editor's lock file
                    waiting.append((_child(item, child.name, link), inner))


def _child(folder: Listed, name: str, link: bool) -> Listed:
    path, text = f"{folder.path}/{name}", name if name.isascii() else _printable(name)
    real = os.path.realpath(path) if link else f"{folder.real}/{name}"
    return Listed(text if folder.name == "." else f"{folder.name}/{text}", path, real)


def listed(path: Path, base: Path) -> Listed:
    return Listed(shown(path, base), str(path), os.path.realpath(path))


def shown(path: Path, base: Path) -> str:
    whole, top = Path(os.path.normpath(path.absolute())), Path(os.path.normpath(base.absolute()))
    near = whole.is_relative_to(top) or path.is_relative_to(base)  # the second, for `../infra`
    return _printable(os.path.relpath(whole, top) if near else str(whole))


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def read_bytes(path: str | Path, name: str) -> bytes:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)  # else a pipe would wait for ever
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise FileError(name, None, "not a regular file. Save its content to one.")
            yamltext.check_size(status.st_size, name)
            content = os.read(descriptor, status.st_size + 1)
            while len(content) != status.st_size and (more := os.read(descriptor, 2**20)):
                yamltext.check_size(len(content := content + more), name)
            return content
        finally:
            os.close(descriptor)
    except OSError as error:
        raise _unreadable(name, error) from error


def read_file(path: str | Path, name: str) -> CodeFile:
    content = read_bytes(path, name)
    return CodeFile(name, content, yamltext.decode(content, name))


def _unreadable(name: str, error: OSError) -> FileError:
    fix = "Let the recorder's user read it." if isinstance(error, PermissionError) else _FIX
    return FileError(name, None, f"{(error.strerror or 'cannot be read').lower()}. {fix}")
