"""kubeadm patch files in a repository."""

import re
from collections.abc import Sequence

from collectors.context import Parsing
from collectors.iac.model import CodeFile, Declaration, Format, Results, Statement
from collectors.kubeadm.patches import patch_observations, patch_target
from collectors.kubeadm.remarks import remarks
from collectors.kubeadm.templates import mask
from schemas import yamltext
from schemas.errors import FileError
from schemas.records import Json, component_of

_LOOKS_LIKE_ONE = re.compile(r"""^(?!kind:)[ \t{\[-]*["']?(?:spec|op)["']?\s*:""", re.MULTILINE)
_OTHER_KIND = re.compile(r"^kind:(?!\s*Pod\b)", re.MULTILINE)


def _recognises(file: CodeFile) -> bool:
    if not (target := patch_target(file.path)):
        return False
    component, typed = target[0], "+" in file.path.rpartition("/")[2]
    try:
        documents = yamltext.load_all(mask(file.text).text, file.path)
    except FileError:
        likely = _LOOKS_LIKE_ONE.search(file.text) and not _OTHER_KIND.search(file.text)
        return typed or component == "kubelet" or bool(likely)
    return typed or (bool(documents) and all(_is_patch(component, found.value) for found in documents))


def _is_patch(component: str, value: Json) -> bool:
    if isinstance(value, list):  # a JSON patch whose name lacks `+json`, which reading then reports
        return all(isinstance(item, dict) and "op" in item for item in value)
    if not isinstance(value, dict):
        return False
    if component == "kubelet":
        return value.get("kind") in (None, "KubeletConfiguration")
    if value.get("kind", "Pod") != "Pod" or not value.keys() <= {"apiVersion", "kind", "metadata", "spec"}:
        return False
    containers = value["spec"].get("containers") if isinstance(value.get("spec"), dict) else None
    whole = isinstance(containers, list) and any(
        isinstance(item, dict) and "image" in item and ("command" in item or "args" in item)
        for item in containers
        if not isinstance(item, dict) or item.get("name") == component
    )
    return not (whole and "kind" in value and "metadata" in value)  # that is the static pod itself


def _read(files: Sequence[CodeFile], parsing: Parsing) -> Results:
    found: Results = {}
    folders: dict[str, dict[str, Declaration]] = {}
    for file in files:
        try:
            documents = yamltext.load_all(mask(file.text).text, file.path)
        except FileError as error:
            found[file.path] = error
            continue
        declaration = Declaration(notes=[warning for each in documents for warning in each.warnings])
        found[file.path] = folders.setdefault(file.path.rpartition("/")[0], {})[file.path] = declaration
    for declarations in folders.values():
        contents = [(file.path, file.content) for file in files if file.path in declarations]
        observations, notes = patch_observations(contents, "*", "declared", parsing)
        for seen in observations:
            declaration = declarations[seen.document.facts["at"].rpartition(":")[0]]
            declaration.statements.append(Statement(seen.subject, seen.part, seen.document))
            defaults = parsing.catalogue.get(component_of(seen.subject), None)
            declaration.notes += remarks(seen.document, defaults, parsing.catalogue)
        for path, declaration in declarations.items():
            declaration.notes += [note for note in notes if note.startswith(f"{path}:")]
            if not declaration.statements:
                declaration.notes.append(f"{path}:1: this patch changes no flag or kubelet setting.")
    return found


FORMAT = Format("kubeadm patch (named like etcd.yaml or etcd+json.json)", (".yaml", ".json"), _recognises, _read)
