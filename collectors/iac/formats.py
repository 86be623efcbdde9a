"""Reading one file in whichever format it has. One that no format recognises is tried as a manifest."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from collectors.context import Parsing
from collectors.iac import manifests
from collectors.iac.model import CodeFile, Declaration, Parsed
from collectors.iac.registry import FORMATS, STATIC_POD, TERRAFORM, Registered
from collectors.iac.selection import Selection
from schemas import yamltext
from schemas.errors import FileError
from schemas.records import Observation

_LONE_CR = re.compile(r"\r(?!\n)")  # a line break to YAML, but not to the patterns that recognise a format
_SAYS_SOMETHING = re.compile(r"^[ \t]*(?!#|(?:---|\.\.\.)[ \t\r]*(?:#|$))\S", re.MULTILINE)


@dataclass(frozen=True)
class Waiting:
    """A file that is read together with the others of its format."""

    kind: Registered
    file: CodeFile
    selection: Selection | None  # for the objects among its documents


def parse(
    name: str, content: bytes, suffix: str | None, parsing: Parsing, selection: Selection, *, plain: bool = True
) -> Parsed | Waiting:
    """With no `suffix`, every format is tried. Unless it is `plain`, the file is not taken for a manifest."""
    if suffix is None and content.startswith(b"PK"):  # a binary plan is no text, and Terraform's reader can explain it
        archive = CodeFile(name, content, "")
        if TERRAFORM.format.recognises(archive):
            return finished(TERRAFORM.format.read([archive], parsing)[name], name, selection)
    try:
        file = CodeFile(name, content, _LONE_CR.sub("\n", yamltext.decode(content, name)))
    except FileError as error:  # without a suffix, what is not text is just some program
        return faulty(error, foreign=suffix == "" or not plain)
    if not _SAYS_SOMETHING.search(file.text):
        return Parsed(notes=(f"{name}:1: the file is empty, and declares nothing.",), empty=True)
    if file.text.startswith("$ANSIBLE_VAULT;"):
        note = f"{name}:1: no opinion: it is encrypted with Ansible Vault, and what it sets or overrides is not seen."
        return Parsed(notes=(note,), empty=True, encrypted=True)
    for kind in FORMATS:
        if kind.may_be(file) and kind.takes(suffix) and kind.format.recognises(file):
            if kind.together:
                return Waiting(kind, file, selection if plain else None)
            return finished(kind.format.read([file], parsing)[name], name, selection)
    if not plain:
        return Parsed(problem="not in a known format.", line=1, foreign=True)
    if suffix is None or suffix in manifests.SUFFIXES:
        try:
            if declaration := manifests.read_manifest(file, parsing, selection):
                return finished(declaration, name, selection)
        except FileError as error:
            return faulty(error)
    return _unrecognised(file, suffix)


def _unrecognised(file: CodeFile, suffix: str | None) -> Parsed:
    names = [kind.format.name for kind in FORMATS if kind.takes(suffix)]
    names += [manifests.NAME] if suffix is None or suffix in manifests.SUFFIXES else []
    tried = f"Formats tried: {'; '.join(names)}."
    try:
        if suffix is None:
            yamltext.load_all(file.text, file.path)
    except FileError as error:
        return Parsed(problem=f"{error.problem} {tried}", line=error.line, foreign=True)
    return Parsed(problem=f"not in a known format. {tried}", line=1, foreign=True)


def parse_together(waiting: Sequence[Waiting], parsing: Parsing) -> list[Parsed]:
    """One result for each. A file that is given twice counts once."""
    files: dict[Registered, dict[str, CodeFile]] = {}
    for each in waiting:
        files.setdefault(each.kind, {})[each.file.path] = each.file
    results = {kind: kind.format.read(list(own.values()), parsing) for kind, own in files.items()}
    return [_with_objects(results[each.kind][each.file.path], each, parsing) for each in waiting]


def _with_objects(result: Declaration | FileError, waiting: Waiting, parsing: Parsing) -> Parsed:
    selection = waiting.selection
    if selection and waiting.kind.among_objects and isinstance(result, Declaration):
        try:
            objects = manifests.read_manifest(waiting.file, parsing, selection) or Declaration()
        except FileError as error:
            return faulty(error)
        statements, notes = result.statements + objects.statements, result.notes + objects.notes
        read = Counter(Pod=len(result.statements) if waiting.kind is STATIC_POD else 0)
        result = Declaration(statements, notes, result.patch_folders, dict(Counter(objects.skipped) - read))
    return finished(result, waiting.file.path, selection or Selection())


def finished(result: Declaration | FileError, name: str, selection: Selection) -> Parsed:
    if isinstance(result, FileError):
        return replace(faulty(result), culprit=result.path if result.path != name else None)
    result = selection.applied(result)
    observations = tuple(
        Observation(
            each.subject, "declared", f"{each.part}@{name}" + (f"#{each.number}" if each.number else ""), each.document
        )
        for each in result.statements
    )
    gaps = None if result.gaps is None else tuple(result.gaps)
    return Parsed(observations, tuple(result.notes), result.skipped or None, tuple(result.patch_folders), gaps=gaps)


def faulty(error: FileError, *, foreign: bool = False) -> Parsed:
    return Parsed(problem=error.problem, line=error.line, foreign=foreign)
