"""The files that an evaluation reads, and whether they have changed since."""

# ruff: noqa: PTH118
import hashlib
import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from collectors.iac.entries import Listed, listed, read_bytes
from collectors.terraform.hcl.names import VALUES
from collectors.terraform.hcl.syntax import Block
from schemas import yamltext
from schemas.errors import FileError

MAX_BYTES = 2 * 2**20


class Contents(NamedTuple):
    files: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()


class Disk:
    def __init__(self, base: Path, confined: bool) -> None:
        self.base, self.confined = base, confined
        self._top = f"{base.resolve()}/" if confined else "/"
        self.files: dict[str, Listed] = {}  # those that were read
        self.empty: list[str] = []
        self._seen: dict[tuple[Callable[[Listed], object], Listed], object] = {}

    def find(self, folder: Listed, name: str) -> Listed:
        return self.at(os.path.join(folder.path, name))

    def at(self, path: str | Path) -> Listed:
        file = listed(Path(path), self.base)
        return file._replace(path=os.path.normpath(path))

    def allows(self, file: Listed) -> bool:
        return f"{file.real}/".startswith(self._top)

    def contents(self, folder: Listed) -> Contents:
        """Nothing if it is not there. Raises FileError."""
        if not self.allows(folder):
            return Contents()
        self._seen[_contents, folder] = _outcome(_contents, folder)
        return _contents(folder)

    def text(self, file: Listed) -> str:
        """Raises FileError."""
        self._seen[_digest, file] = None  # which never holds, so a file that cannot be read is tried again
        if not self.allows(file):
            raise FileError(file.name, None, "it lies outside the repository. Put the file itself into it.")
        content = read_bytes(file.path, file.name)
        self._seen[_digest, file] = file.real, hashlib.sha256(content).digest()
        self.files[file.name] = file
        if len(content) > MAX_BYTES:
            raise FileError(file.name, None, f"larger than {MAX_BYTES >> 20} MiB. Split it into smaller files.")
        if not content.strip():
            self.empty.append(file.name)
        return yamltext.decode(content, file.name).removeprefix("\ufeff")

    def parsed(self, file: Listed) -> Block:
        """Raises FileError."""
        result = _parsed(file.name, self.text(file))
        if not isinstance(result, Block):
            raise FileError(file.name, *result)
        return result

    def unchanged(self) -> bool:
        return all(_outcome(look, file) == seen for (look, file), seen in self._seen.items())


def _contents(folder: Listed) -> Contents:
    try:
        with os.scandir(folder.path) as scan:
            found = sorted((child.name, os.path.isdir(child.path)) for child in scan)  # noqa: PTH112
    except (FileNotFoundError, NotADirectoryError):
        return Contents()
    except OSError as error:
        raise FileError(folder.name, None, "the folder cannot be listed. Let the recorder's user read it.") from error
    return Contents(*(tuple(name for name, is_folder in found if is_folder is wanted) for wanted in (False, True)))


def _digest(file: Listed) -> tuple[str, bytes]:
    return os.path.realpath(file.path), hashlib.sha256(read_bytes(file.path, file.name)).digest()


def _outcome(look: Callable[[Listed], object], file: Listed) -> object:
    try:
        return look(file)
    except FileError as error:
        return str(error)


@lru_cache(maxsize=2048)
def _parsed(name: str, text: str) -> Block | tuple[int | None, str]:
    """Kept in the process only: code may hold secrets."""
    from collectors.terraform.hcl import jsonform, native

    of_json = jsonform.parse_values if name.endswith(VALUES) else jsonform.parse_file
    try:
        return of_json(name, text) if name.endswith(".json") else native.parse_file(name, text)
    except FileError as error:
        return error.line, error.problem
    except RecursionError:
        return 1, "nested too deeply. Declare the module's state or a plan instead."
