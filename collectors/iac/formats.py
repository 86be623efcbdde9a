"""The formats that can be declared, and reading one file in whichever it has.

A file belongs to the first format that recognises it, and is otherwise tried as a manifest.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from collectors.context import Parsing
from collectors.iac import eksctl, kubeadm_config, kubeadm_patches, manifests
from collectors.iac.model import CodeFile, Declaration, Format, Parsed
from collectors.iac.selection import Selection
from collectors.installers import expectations
from collectors.installers.bare import pods
from collectors.installers.k3s import format as k3s
from collectors.installers.kops import format as kops
from collectors.installers.kubespray import format as kubespray
from collectors.installers.talos import format as talos
from collectors.terraform import format as terraform
from collectors.terraform.files import is_binary_plan
from schemas import yamltext
from schemas.errors import FileError
from schemas.records import Observation

SEPARATE = (terraform.FORMAT, eksctl.FORMAT, expectations.FORMAT)  # each file speaks for itself, so it can be cached
# One file can bear on another.
RELATED = tuple(each.FORMAT for each in (kubeadm_patches, kubeadm_config, pods, kops, talos, k3s, kubespray))
_AMONG_OBJECTS = (kubeadm_config.FORMAT, pods.FORMAT)  # whose documents may share a file with manifests
FORMATS = (*SEPARATE, *RELATED)
SUFFIXES = frozenset(manifests.SUFFIXES).union(*(kind.suffixes for kind in FORMATS))
_LONE_CR = re.compile(r"\r(?!\n)")  # a line break to YAML, but not to the patterns that recognise a format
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
        file = CodeFile(name, content, _LONE_CR.sub("\n", yamltext.decode(content, name)))
    except FileError as error:  # without a suffix, what is not text is just some program
        return faulty(error, foreign=suffix == "" or not plain)
    if not _SAYS_SOMETHING.search(file.text):
        return Parsed(notes=(f"{name}:1: the file is empty, and declares nothing.",), empty=True)
    if file.text.startswith("$ANSIBLE_VAULT;"):
        note = f"{name}:1: no opinion: it is encrypted with Ansible Vault, and what it sets or overrides is not seen."
        return Parsed(notes=(note,), empty=True, encrypted=True)
    formats = [kind for kind in FORMATS if suffix is None or suffix in kind.suffixes]
    kind = next((kind for kind in formats if kind.recognises(file)), None)
    if kind and kind in RELATED:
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
        if any(each.kind is kind for each in waiting)
    }
    return [_with_objects(results[each.kind][each.file.path], each, parsing) for each in waiting]


def _with_objects(result: Declaration | FileError, waiting: Waiting, parsing: Parsing) -> Parsed:
    selection = waiting.selection
    if selection and waiting.kind in _AMONG_OBJECTS and isinstance(result, Declaration):
        try:
            objects = manifests.read_manifest(waiting.file, parsing, selection) or Declaration()
        except FileError as error:
            return faulty(error)
        statements, notes = result.statements + objects.statements, result.notes + objects.notes
        read = Counter(Pod=len(result.statements) if waiting.kind is pods.FORMAT else 0)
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
