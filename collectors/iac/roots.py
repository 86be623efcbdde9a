"""Which folders of a cluster's entries are Terraform root modules, and which variables each is given."""

import os
import re
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from collectors.context import Parsing
from collectors.iac.entries import Listed
from collectors.iac.reader import Found
from collectors.terraform.hcl import sources
from collectors.terraform.hcl.declaration import declared_by, name_of
from collectors.terraform.hcl.disk import Disk
from collectors.terraform.hcl.module import load
from collectors.terraform.hcl.names import CODE, VALUES, code_files
from collectors.terraform.hcl.variables import DEPTH, Given
from schemas.config import Code, located
from schemas.errors import FileError

_SOURCE = re.compile(r'\bsource"?\s*[=:]\s*"([^"\n]*)"')
_ONE_AT_A_TIME = threading.Lock()  # so that clusters that share a folder wait for its result, and do not each parse it


@dataclass(frozen=True)
class Entry:
    code: Code
    found: Found
    declared_before: Callable[[], Collection[str]]


def read_roots(
    entries: Sequence[Entry], codes: Sequence[Code], base: Path, parsing: Parsing, *, confined: bool
) -> None:
    """Adds each root module to the first entry that holds it. `codes` has the entries that failed too."""
    with _ONE_AT_A_TIME:
        survey = _Survey(Disk(base, confined))
        entries = sorted((each for each in entries if each.found.terraform), key=lambda each: _names_values(each.code))
        held = [survey.folders(each) for each in entries]
        declared = {
            real for each, own in zip(entries, held, strict=True) if not _names_values(each.code) for real in own
        }
        files = [survey.disk.at(located(base, code.path or "")) for code in codes if _names_values(code)]
        homes = {file: survey.home_for(file, declared) for file in files}
        for entry, own in zip(entries, held, strict=True):
            if _names_values(entry.code) and (home := homes.get(survey.disk.at(entry.found.terraform[0].path))):
                own[home.real] = home
        called = survey.called([folder for own in held for folder in own.values()])
        taken: set[str] = set()
        for entry, own in zip(entries, held, strict=True):
            entry.found.single = False
            named = tuple(survey.disk.at(located(base, name)) for name in entry.code.var_files)
            strays = tuple(file for file in entry.found.terraform if survey.is_stray(file))
            roots = [folder for real, folder in own.items() if real not in called]
            entry.found.shared = len(roots) < len(own) or bool(_names_values(entry.code) and declared)
            for folder in roots:
                for_it = tuple(file for file, home in homes.items() if home is None or home.real == folder.real)
                given = Given((*for_it, *named), entry.code.variables, strays)
                if (key := repr((folder.real, given.files, given.variables))) in taken:
                    entry.found.shared = True
                else:
                    taken.add(key)
                    _read(folder, given, entry, survey, parsing)
            if strays and not own and not declared:
                entry.found.notes.append(f"{strays[0].name}:1: skipped: it is in no module. Declare the module too.")


def _names_values(code: Code) -> bool:
    return (code.path or "").endswith(VALUES) and not re.search(r"[*?\[]", code.path or "")


def _read(folder: Listed, given: Given, entry: Entry, survey: "_Survey", parsing: Parsing) -> None:
    found, name = entry.found, name_of(folder)
    outcome = declared_by(folder, given, survey.disk, parsing)
    # What a broken module calls is not known for sure, and a called one would declare its defaults by itself.
    if survey.broken and any(result.observations for result in outcome.results.values()):
        before = entry.declared_before()
        if any(name_of(each) in before for each in survey.broken) and not any(
            each in before for each in outcome.results
        ):
            found.notes.append(f"{name}:1: skipped: a broken module may call this one.")
            return
    found.results |= outcome.results
    found.modules.update(outcome.results)
    found.rendered.add(name)
    found.files |= outcome.disk.files


class _Survey:
    def __init__(self, disk: Disk) -> None:
        self.disk = disk
        self.broken: list[Listed] = []
        self._calls: dict[str, list[Listed]] = {}

    def folders(self, entry: Entry) -> dict[str, Listed]:
        """The modules in an entry, by their real paths."""
        if _names_values(entry.code):
            return {}
        paths = dict.fromkeys(os.path.split(file.path)[0] for file in entry.found.terraform)
        with_code = {os.path.split(file.path)[0] for file in entry.found.terraform if file.path.endswith(CODE)}
        # A listing has a linked file only once, so a module may show by its variables alone.
        found = [folder for path in paths if self._is_module(folder := self.disk.at(path)) or path in with_code]
        return {folder.real: folder for folder in found}

    def home_for(self, file: Listed, declared: Collection[str]) -> Listed | None:
        """The module that a named file of variables is for. None: all that are declared."""
        home = self._above(file)
        beside = home is not None and home.path == os.path.split(file.path)[0]
        return home if home and (beside or not declared or home.real in declared) else None

    def is_stray(self, file: Listed) -> bool:
        return file.name.endswith(VALUES) and self._above(file) is None

    def called(self, folders: Sequence[Listed]) -> set[str]:
        """In a circle none would be left, so there each is read, and fails."""
        reach = {folder.real: self._reach(folder) for folder in folders}
        return {other for own, others in reach.items() for other in others if own not in reach.get(other, ())}

    def _above(self, file: Listed) -> Listed | None:
        return next(filter(self._is_module, map(self.disk.at, Path(file.path).parents[: DEPTH + 1])), None)

    def _is_module(self, folder: Listed) -> bool:
        with suppress(FileError):
            return bool(code_files(self.disk.contents(folder).files))
        return False

    def _reach(self, folder: Listed) -> set[str]:
        reached: set[str] = set()
        waiting = [folder]
        while waiting:
            if (caller := waiting.pop()).real not in self._calls:
                local = filter(sources.is_local, self._sources(caller))
                self._calls[caller.real] = [sources.local_folder(caller, source, self.disk) for source in local]
                self.broken += [] if all(map(self._is_module, self._calls[caller.real])) else [caller]
            waiting += [each for each in self._calls[caller.real] if each.real not in reached]
            reached.update(each.real for each in self._calls[caller.real])
        return reached

    def _sources(self, folder: Listed) -> list[str]:
        try:
            return [str(block.literal("source")) for block in load(folder, self.disk).blocks["module"].values()]
        except FileError:
            self.broken.append(folder)
        found: list[str] = []
        with suppress(FileError):
            for name in code_files(self.disk.contents(folder).files):
                found += _SOURCE.findall(self.disk.text(self.disk.find(folder, name)))
        return found
