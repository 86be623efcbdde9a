"""The formats that can be declared, and reading one file in whichever it has.

A file belongs to the first format that recognises it, and is otherwise tried as a manifest.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from collectors.context import Parsing
from collectors.iac import eksctl, kubeadm_config, kubeadm_patches, manifests
from collectors.iac.model import CodeFile, Declaration, Format, Parsed
from collectors.iac.selection import Selection
from collectors.installers.k3s import format as k3s
from collectors.installers.kops import format as kops
from collectors.installers.talos import format as talos
from collectors.terraform import format as terraform
from collectors.terraform.files import is_binary_plan
from schemas import yamltext
from schemas.errors import FileError
from schemas.records import Observation

SEPARATE = (terraform.FORMAT, eksctl.FORMAT)  # each file speaks for itself, so its result can be cached
# One file can bear on another.
RELATED = (kubeadm_patches.FORMAT, kubeadm_config.FORMAT, kops.FORMAT, talos.FORMAT, k3s.FORMAT)
FORMATS = (*SEPARATE, *RELATED)
SUFFIXES = frozenset(manifests.SUFFIXES).union(*(kind.suffixes for kind in FORMATS))
_SAYS_SOMETHING = re.compile(r"^[ \t]*(?!#|(?:---|\.\.\.)[ \t\r]*(?:#|$))\S", re.MULTILINE)


@dataclass(frozen=True)
class Waiting:
    """A file that is read together with the others of its format."""

    kind: Format
    file: CodeFile
    selection: Selection | None  # for the objects among its documents


def parse(
    name: str, content: bytes, suffix: str | None, parsing: Parsing, selection: Selection, *, plain: bool = True
) -> Parsed | Waiting:
    """With no `suffix`, every format is tried. Unless it is `plain`, the file is not taken for a manifest."""
    if suffix is None and is_binary_plan(content):  # which is no text, and which Terraform's reader can explain
        return finished(terraform.FORMAT.read([CodeFile(name, content, "")], parsing)[name], name, selection)
    try:
        file = CodeFile(name, content, yamltext.decode(content, name))
    except FileError as error:  # without a suffix, what is not text is just some program
        return faulty(error, foreign=suffix == "" or not plain)
    if not _SAYS_SOMETHING.search(file.text):
        return Parsed(notes=(f"{name}:1: the file is empty, and declares nothing.",), empty=True)
    formats = [kind for kind in FORMATS if suffix is None or suffix in kind.suffixes]
    kind = next((kind for kind in formats if kind.recognises(file)), None)
    if kind in RELATED:
        return Waiting(kind, file, selection if plain else None)
    if kind:
        return finished(kind.read([file], parsing)[name], name, selection)
    names = [kind.name for kind in formats]
    if plain and (suffix is None or suffix in manifests.SUFFIXES):
        names.append(manifests.NAME)
        try:
            if declaration := manifests.read_manifest(file, parsing, selection):
                return finished(declaration, name, selection)
        except FileError as error:
            return faulty(error)
    tried = f"Formats tried: {'; '.join(names)}."
    try:
        if suffix is None:
            yamltext.load_all(file.text, name)
    except FileError as error:
        return Parsed(problem=f"{error.problem} {tried}", line=error.line, foreign=True)
    return Parsed(problem=f"not in a known format. {tried}", line=1, foreign=True)


def parse_together(waiting: Sequence[Waiting], parsing: Parsing) -> list[Parsed]:
    """One result for each. A file that is given twice counts once."""
    results = {
        kind: kind.read(list({each.file.path: each.file for each in waiting if each.kind is kind}.values()), parsing)
        for kind in RELATED
    }
    return [_with_objects(results[each.kind][each.file.path], each, parsing) for each in waiting]


def _with_objects(result: Declaration | FileError, waiting: Waiting, parsing: Parsing) -> Parsed:
    selection = waiting.selection
    if selection and waiting.kind is kubeadm_config.FORMAT and isinstance(result, Declaration):
        try:
            objects = manifests.read_manifest(waiting.file, parsing, selection) or Declaration()
        except FileError as error:
            return faulty(error)
        statements, notes = result.statements + objects.statements, result.notes + objects.notes
        result = Declaration(statements, notes, result.patch_folders, objects.skipped)
    return finished(result, waiting.file.path, selection or Selection())


def finished(result: Declaration | FileError, name: str, selection: Selection) -> Parsed:
    if isinstance(result, FileError):
        return faulty(result)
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
