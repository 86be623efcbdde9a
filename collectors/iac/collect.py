"""Reading a cluster's `declared` entries: one source for each entry."""

import gc
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from collectors.context import Parsing
from collectors.deadline import Deadline
from collectors.iac.cache import Cache
from collectors.iac.coverage import Before, Previous, reading_of
from collectors.iac.formats import parse_together
from collectors.iac.marks import Marker
from collectors.iac.model import Parsed
from collectors.iac.reader import EntryReader, Found
from collectors.iac.selection import Selection
from collectors.kubernetes.survey import failure
from schemas import yamltext
from schemas.config import Code, command_words, located, without_credentials
from schemas.errors import FileError, SourceError
from schemas.objects.kinds import NEVER
from schemas.records import Reading


@dataclass(frozen=True)
class Declared:
    readings: list[Reading]
    patch_folders: tuple[str, ...]  # on the nodes
    notes: list[str]  # what was not understood, or is no opinion


def read_declared(
    entries: Sequence[str | Code],
    base: Path,
    parsing: Parsing,
    *,
    previous: Previous = lambda source: (),
    kinds: Sequence[str] = (),
    cache: Path | None = None,
    timeout: float = 30,
) -> Declared:
    """`previous` gives the (subject, part) pairs that a source last had, which a broken file keeps.

    `kinds` are those recorded beside the standard ones. `timeout` is for each render, command or fetch.
    """
    run = _Run(parsing, previous, tuple(kinds), Cache(cache, parsing.secrets), timeout)
    sources, order = _sources(entries, "declared:"), []
    with _no_garbage_collection():
        run.read({source: code for source, code in sources.items() if not code.git}, base)
        for source, code in sources.items():
            order += run.follow(source, code, base) if code.git else [source]
    yamltext.forget()
    counts: Counter[str] = Counter()
    for skipped in run.skipped.values():
        counts.update(skipped)
    notes = sorted(set(run.notes), key=_by_place) + [_not_recorded(*pair) for pair in sorted(counts.items())]
    return Declared([run.readings[source] for source in order], tuple(sorted(run.patch_folders)), notes)


@dataclass
class _Run:
    parsing: Parsing
    previous: Previous
    kinds: tuple[str, ...]
    cache: Cache
    timeout: float
    readings: dict[str, Reading] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    patch_folders: set[str] = field(default_factory=set)
    skipped: dict[tuple[Path, str], dict[str, int]] = field(default_factory=dict)  # a file in two entries counts once

    def follow(self, source: str, code: Code, base: Path) -> list[str]:
        """Reads a branch, and returns the source of each of its paths."""
        from collectors.iac.branches import checked_out

        paths = [Code(path=each) if isinstance(each, str) else each for each in code.paths or (".",)]
        named = _sources(paths, f"{source}:")
        sources = {name: replace(each, namespace=each.namespace or code.namespace) for name, each in named.items()}
        with ExitStack() as stack:
            try:
                fetching = checked_out(code.git or "", code.branch, base, self.cache.folder, Deadline(self.timeout))
                clone = stack.enter_context(fetching)
            except SourceError as error:
                self.readings |= {name: Reading(name, "failed", str(error)) for name in sources}
            else:
                self.read(sources, clone, confined=True)
        return list(sources)

    def read(self, sources: dict[str, Code], base: Path, *, confined: bool = False) -> None:
        read: dict[str, tuple[Found, Before, str, dict[str, Parsed]]] = {}
        named = [code.helm or code.kustomize for code in sources.values()]
        own_entries = {os.path.realpath(located(base, folder)) for folder in named if folder}
        for source, code in sources.items():
            key = repr((base.absolute(), source, code.namespace, self.kinds))
            before, known = Before(source, self.previous), self.cache.load(key)
            selection = Selection(self.kinds, code.namespace or "default")
            reader = EntryReader(
                code,
                base,
                self.parsing,
                selection,
                self.cache,
                known,
                self.timeout,
                before.files,
                own_entries,
                confined,
            )
            try:
                read[source] = reader.read(), before, key, known
            except (FileError, SourceError) as error:
                self.readings[source] = failure(source, error)
        waiting = [(found, name) for found, *_ in read.values() for name in found.waiting]
        results = parse_together([found.waiting[name] for found, name in waiting], self.parsing)
        for (found, name), result in zip(waiting, results, strict=True):
            found.results[name] = result
        if any(found.terraform for found, *_ in read.values()):
            from collectors.iac.roots import Entry, read_roots

            entries = [Entry(sources[source], found, before.files) for source, (found, before, *_) in read.items()]
            read_roots(entries, list(sources.values()), base, self.parsing, confined=confined)
        marker = Marker(self.notes)
        for source, (found, before, key, known) in read.items():
            marker.mark(found)
            keep = {name: result for name, result in found.results.items() if result.digest}
            if len(keep) != len(known) or any(result is not known.get(name) for name, result in keep.items()):
                self.cache.save(key, keep)
            self.readings[source] = reading_of(source, found, before, self.notes)
            self.notes += found.notes
            for name, result in found.results.items():
                self.notes += result.notes
                self.patch_folders.update(result.patch_folders)
                if result.skipped:
                    self.skipped[base, name] = result.skipped


def _sources(entries: Sequence[str | Code], prefix: str) -> dict[str, Code]:
    codes: list[Code] = []
    for entry in entries:
        if (code := Code(path=entry) if isinstance(entry, str) else entry) not in codes:
            codes.append(code)
    sources: dict[str, Code] = {}
    seen: Counter[str] = Counter()
    for code in codes:
        seen[name := prefix + _name(code)] += 1
        sources[name if seen[name] == 1 else f"{name} ({seen[name]})"] = code
    return sources


def _name(code: Code) -> str:
    if code.git:
        return f"git:{without_credentials(code.git)}" + (f"#{code.branch}" if code.branch else "")
    if code.command:
        return f"command:{code.name or Path(command_words(code)[0]).name}"
    if code.helm:
        name = f"helm:{without_credentials(code.helm)}" + (f" as {code.release}" if code.release else "")
    else:
        name = f"kustomize:{code.kustomize}" if code.kustomize else code.s3 or code.path or ""
    return f"{name} in {code.namespace}" if code.namespace else name


def _not_recorded(label: str, count: int) -> str:
    fix = "They are never recorded." if label in NEVER else "To compare them, add the kind to `kinds`."
    return f"{label}: {count:,} skipped. {fix}"


def _by_place(note: str) -> tuple[str, int, str]:
    match = re.match(r"(.*?):([0-9]+): ", note)
    return (match[1], int(match[2]), note) if match else (note, 0, note)


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Documents hold no cycles, and searching 10,000 of them for some takes longer than loading them."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # this makes them old without the search that would otherwise come at once
            gc.freeze()
            gc.unfreeze()
        if was_on:
            gc.enable()
