"""Reading one entry: its files, and what its programs print."""

# Unlike Path's tests, those of os.path never raise.
# ruff: noqa: PTH110, PTH112, PTH113
import os
import re
import shlex
from bisect import bisect
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from collectors.context import Parsing
from collectors.deadline import Deadline
from collectors.iac import formats, helm, kustomize
from collectors.iac.cache import Cache
from collectors.iac.entries import Listed, Listing, list_entry, listed, read_bytes
from collectors.iac.formats import Waiting
from collectors.iac.layout import folder_of, lay_out
from collectors.iac.manifests import read_manifest
from collectors.iac.model import CodeFile, Declaration, Parsed
from collectors.iac.programs import output_of
from collectors.iac.registry import SUFFIXES
from collectors.iac.selection import Selection
from collectors.terraform.hcl.names import TERRAFORM
from schemas import yamltext
from schemas.config import Code, command_words, located, without_credentials
from schemas.errors import FileError, SourceError
from schemas.records import Observation

_UNKNOWN_SUFFIX = Parsed(problem="its suffix is of no known format. To have it read, name it.", line=1, foreign=True)


@dataclass
class Found:
    """What an entry holds, by the name of each file, kustomization, chart or command."""

    results: dict[str, Parsed] = field(default_factory=dict)
    waiting: dict[str, Waiting] = field(default_factory=dict)
    files: dict[str, Listed] = field(default_factory=dict)  # those that locations may point to
    rendered: set[str] = field(default_factory=set)  # the names that speak for their whole folder
    quiet: set[str] = field(default_factory=set)  # the files in kustomizations' folders, which need no note
    terraform: list[Listed] = field(default_factory=list)  # code and variables, which are read module by module
    modules: set[str] = field(default_factory=set)  # the names of what became of those
    shared: bool = False  # its Terraform files count towards a module that another entry reads
    unlisted: list[FileError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    single: bool = False  # the entry is one thing, so any fault fails it


@dataclass
class EntryReader:
    code: Code
    base: Path
    parsing: Parsing
    selection: Selection
    cache: Cache
    known: dict[str, Parsed]  # from the cache
    timeout: float
    declared_before: Callable[[], Collection[str]]
    own_entries: Collection[str]  # real folders that a `helm` or `kustomize` entry renders, with its options
    confined: bool = False  # the base is a clone, whose links must not lead out of it
    found: Found = field(default_factory=Found)

    def read(self) -> Found:
        """Raises FileError or SourceError when nothing of the entry can be read."""
        code = self.code
        self.found.single = True
        if code.command:
            self._command()
        elif code.s3:
            self._s3(code.s3)
        elif code.helm:
            self._named_chart(code.helm)
        elif code.kustomize:
            path = located(self.base, code.kustomize)
            if not (file := path if path.name in kustomize.FILES else kustomize.file_in(path)):
                raise FileError(code.kustomize, None, "no kustomization.yaml is there. Correct the entry.")
            self._kustomization(listed(file, self.base))
        else:
            self._listing(list_entry(code.path or "", self.base))
        return self.found

    def _listing(self, listing: Listing) -> None:
        found = self.found
        found.single, found.unlisted = listing.named, listing.unlisted
        if self.confined:
            top = f"{self.base.resolve()}/"
            outside = Parsed(problem="a link that leads out of the repository. Replace it with the file.")
            found.results |= {file.name: outside for file in listing.files if not file.real.startswith(top)}
            listing.files = [file for file in listing.files if file.name not in found.results]
        layout = lay_out(listing, self.declared_before)
        found.notes += layout.notes
        for file in layout.files:
            self._file(file, listing.any_suffix, plain=True)
        for file in layout.beside:
            found.quiet.add(file.name)
            self._file(file, listing.any_suffix, plain=False)
        for error in layout.broken:
            found.results[error.path] = formats.faulty(error)
            found.rendered.add(error.path)
        for file in layout.kustomizations:
            if os.path.realpath(Path(file.path).parent) not in self.own_entries:
                self._kustomization(file)
        for file in layout.charts:
            if (chart := os.path.realpath(Path(file.path).parent)) not in self.own_entries:
                self._chart(chart, file.name, file)

    def _file(self, file: Listed, any_suffix: bool, *, plain: bool) -> None:
        name = file.name
        if name.endswith(TERRAFORM):
            self.found.terraform.append(file)
            return
        stem, _, ending = name[name.rfind("/") + 1 :].rpartition(".")
        suffix = None if any_suffix else f".{ending.lower()}" if stem else ""
        if suffix is not None and suffix not in SUFFIXES:
            self.found.results[name] = _UNKNOWN_SUFFIX
            return
        try:
            content = read_bytes(file.path, name)
        except FileError as error:
            denied = isinstance(error.__cause__, OSError)
            self.found.results[name] = formats.faulty(error, foreign=not stem and not denied)
            return
        self.found.files[name] = file
        self._content(name, content, suffix, plain)

    def _content(self, name: str, content: bytes, suffix: str | None, plain: bool) -> None:
        digest = self.cache.digest(content) + (b"" if plain else b"beside")
        if (known := self.known.get(name)) and known.digest == digest:
            self.found.results[name] = known
            return
        result = formats.parse(name, content, suffix, self.parsing, self.selection, plain=plain)
        if isinstance(result, Waiting):
            self.found.waiting[name], self.found.results[name] = result, Parsed()
        else:
            self.found.results[name] = replace(result, digest=digest)

    def _command(self) -> None:
        words = command_words(self.code)
        name = f"command:{self.code.name or Path(words[0]).name}"
        fix = f"Run it in {shlex.quote(str(self.base))} to see why."
        hidden = [word.rpartition("=")[2] for word in words[1:] if not re.fullmatch(r"[a-z-]{1,12}", word)]
        output = output_of(words, self.base, Deadline(self.timeout), fix, hidden=hidden)
        if not output.strip():  # as when a backend has no state, which says nothing about the cluster
            raise SourceError(f"{Path(words[0]).name} printed nothing. {fix}")
        self._content(name, output, None, True)

    def _s3(self, name: str) -> None:
        from collectors.iac.s3 import fetch

        known = self.known.get(name)
        fetched = fetch(self.code, known.etag if known else None, Deadline(self.timeout))
        if fetched:
            self._content(name, fetched[0], None, True)
        result = self.found.results[name] if fetched or known is None else known
        self.found.results[name] = replace(result, etag=fetched[1]) if fetched else result

    def _kustomization(self, file: Listed) -> None:
        path = Path(file.path)
        self.found.files[file.name] = file
        self.found.rendered.add(file.name)
        try:
            inputs = kustomize.inputs_digest(path) if self.cache.folder else None
            digest = self.cache.digest(inputs) if inputs else b""
            if digest and (known := self.known.get(file.name)) and known.digest.endswith(digest):
                self.found.results[file.name] = known
                return
            output = kustomize.render(path, Deadline(self.timeout))
            steady = digest if inputs and inputs == kustomize.inputs_digest(path) else b""
            self._output(file.name, output, "kustomize", lambda line: file.name, steady)
        except SourceError as error:
            self.found.results[file.name] = Parsed(problem=str(error))

    def _named_chart(self, chart: str) -> None:
        path = located(self.base, chart)
        path = path.parent if path.name == helm.CHART else path
        if os.path.exists(path):
            file = listed(path / helm.CHART if os.path.isdir(path) else path, self.base)
            self._chart(str(path.resolve()), file.name, file)
        else:  # in a repository or a registry, or else Helm says that it is missing
            self._chart(chart, without_credentials(chart), None)

    def _chart(self, chart: str, name: str, file: Listed | None) -> None:
        self.found.rendered.add(name)
        try:
            output = helm.render(chart, self.code, self.base, Deadline(self.timeout))
        except SourceError as error:
            self.found.results[name] = Parsed(problem=str(error))
            return
        starts, templates = helm.templates(output.decode(errors="replace"))
        places: dict[str, str] = {}
        if file:
            self.found.files[name] = file
            for template in set(templates):
                if os.path.isfile(path := Path(file.path).parent / template) and name.endswith(helm.CHART):
                    places[template] = place = folder_of(name) + template
                    self.found.files[place] = listed(path, self.base)
        self._output(name, output, "helm", lambda line: places.get(templates[bisect(starts, line)], name), b"")

    def _output(self, name: str, output: bytes, form: str, source: Callable[[int], str], inputs: bytes) -> None:
        """Lines of the output mean nothing to its reader, so locations point to the top of the `source` file."""
        digest = self.cache.digest(output)
        if (known := self.known.get(name)) and known.digest.startswith(digest):
            self.found.results[name] = (
                known if known.digest == digest + inputs else replace(known, digest=digest + inputs)
            )
            return
        try:
            file = CodeFile(name, output, yamltext.decode(output, name))
            declaration = read_manifest(file, self.parsing, self.selection, form) or Declaration()
        except FileError as error:
            problem = f"line {error.line or 1} of what {form} renders: {error.problem}"
            self.found.results[name] = Parsed(problem=problem)
            return

        def moved(text: str) -> str:
            line, colon, rest = text.removeprefix(f"{name}:").partition(":")
            return f"{source(int(line))}:1{colon}{rest}"

        parsed = formats.finished(declaration, name, self.selection)
        observations = tuple(_at(each, moved(each.document.facts["at"])) for each in parsed.observations)
        notes = tuple(map(moved, parsed.notes))
        self.found.results[name] = replace(parsed, observations=observations, notes=notes, digest=digest + inputs)


def _at(seen: Observation, place: str) -> Observation:
    locations, facts = dict.fromkeys(seen.document.locations, place), seen.document.facts | {"at": place}
    return replace(seen, document=replace(seen.document, locations=locations, facts=facts))
