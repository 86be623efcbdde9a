"""Kubernetes manifests: YAML or JSON, with objects alone or in lists."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

import msgspec

from collectors.context import Parsing
from collectors.iac import objects, placeholders
from collectors.iac.model import CodeFile, Declaration
from collectors.iac.selection import Selection
from collectors.kubeadm.fields import PLACEHOLDER, Field
from collectors.kubeadm.kinds import claimed
from collectors.kubeadm.templates import Masked, mask, template_documents
from schemas import paths, yamltext
from schemas.errors import FileError
from schemas.objects import kinds
from schemas.records import Json
from schemas.yamltext import Keys, YamlDocument

NAME = "Kubernetes manifest"
SUFFIXES = (".yaml", ".yml", ".json", ".j2", ".tpl", ".tmpl", ".tftpl", ".template")
_LOOKS_LIKE_ONE = re.compile(r"""^(?:apiVersion|kind)\s*:|"apiVersion"\s*:""", re.MULTILINE)
_ONLY_TEXT = dict.fromkeys(
    ("Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"), ("rules", "subjects", "roleRef")
)
_split = lru_cache(maxsize=4096)(paths.split)


def read_manifest(file: CodeFile, parsing: Parsing, selection: Selection, form: str = "manifest") -> Declaration | None:
    """None if the file is no manifest. Raises FileError if it is a broken one."""
    if "kind" not in file.text and "apiVersion" not in file.text:
        return None
    doubtful = form != "helm" and placeholders.may_hold_any(file.text)
    reader = _Reader(file.path, parsing, selection, form, doubtful)
    try:
        try:
            for document in yamltext.each_document(file.text, file.path):
                reader.add(document, False)
        except FileError:
            masked = mask(file.text) if form == "manifest" else Masked("", ())
            if not masked.gaps and PLACEHOLDER not in masked.text:
                raise
            reader = _Reader(file.path, parsing, selection, form, doubtful=True)
            _read_template(file, masked, reader)
        return reader.finished()
    except FileError:
        if reader.recognised or _LOOKS_LIKE_ONE.search(file.text):
            raise
        return None


def _read_template(file: CodeFile, masked: Masked, reader: "_Reader") -> None:
    reader.declaration.notes += masked.notes(file.path)
    reader.recognised = bool(masked.gaps and _LOOKS_LIKE_ONE.search(file.text))
    for top in template_documents(masked, file.path):
        reader.add(top.document, top.gaps)


@dataclass
class _Reader:
    path: str
    parsing: Parsing
    selection: Selection
    form: str
    doubtful: bool  # whether placeholders are worth looking for
    declaration: Declaration = field(default_factory=Declaration)
    recognised: bool = False
    strays: list[FileError] = field(default_factory=list)

    def add(self, document: YamlDocument, gaps: bool) -> None:
        for keys, body in _members(document.value, ()):
            if not isinstance(body, dict) or not all(_is_text(body.get(key)) for key in ("apiVersion", "kind")):
                self._stray(document, keys, body, gaps)
            elif _is_list(body):
                self.recognised = True
            elif body["kind"] in kinds.STANDARD or ("metadata" in body and not claimed(Field("", document, body))):
                self.recognised = True
                self._object(document, keys, body, gaps)
            elif not claimed(Field("", document, body)):
                self.declaration.notes.append(f"{self.path}:{document.line(*keys)}: skipped: it has no `metadata`.")

    def finished(self) -> Declaration | None:
        if self.strays and self.recognised:
            raise self.strays[0]
        return self.declaration if self.recognised else None

    def _stray(self, document: YamlDocument, keys: Keys, body: Json, gaps: bool) -> None:
        line = document.line(*keys)
        if gaps or not isinstance(body, dict) or not (keys or body.keys() & {"apiVersion", "kind", "metadata"}):
            self.declaration.notes.append(f"{self.path}:{line}: skipped: this document is no Kubernetes object.")
        elif not claimed(Field(self.path, document, body)):
            missing = "apiVersion" if _is_text(body.get("kind")) else "kind"
            self.strays.append(FileError(self.path, line, f"`{missing}` is missing. Add it."))
            self.recognised |= "metadata" in body and ("apiVersion" in body or str(body.get("kind")) in kinds.STANDARD)

    def _object(self, document: YamlDocument, keys: Keys, body: dict[str, Json], gaps: bool) -> None:
        label, line, notes = kinds.label(body["apiVersion"], body["kind"]), document.line(*keys), self.declaration.notes
        metadata = body["metadata"] if isinstance(body.get("metadata"), dict) else {}
        if not self.selection.keeps(label, metadata.get("namespace"), metadata.get("name")):
            if meant := _misspelled(body["apiVersion"], body["kind"]):
                raise FileError(self.path, document.line(*keys, "kind"), f"no such kind. Did you mean {meant!r}?")
            self.declaration.skipped[label] = self.declaration.skipped.get(label, 0) + 1
            return
        body, whole = placeholders.with_unknowns(body, label) if self.doubtful else (body, True)
        found = objects.statement(body, path=self.path, line=line, form=self.form, parsing=self.parsing)
        if found is None:
            notes.append(f"{self.path}:{line}: this {label} is not compared: {objects.no_declaration(body)}.")
            return
        for place in _not_text(body, label):
            problem = "Kubernetes takes only text here, and this reads as a number or a boolean. Put it in quotes."
            raise FileError(self.path, document.line(*keys, *place), problem)
        notes += document.warnings
        locations = found.document.locations
        for name in locations:
            place = (*keys, *_split(name))
            locations[name] = f"{self.path}:{document.lines.get(place) or document.line(*place)}"
        for name in found.document.unknown:
            notes.append(f"{locations[name]}: a placeholder decides {name} of {found.subject}, so it is not compared.")
        if not whole:
            notes.append(f"{self.path}:{line}: a placeholder names a field, so those not listed may be set too.")
        if gaps or not whole:
            found = replace(found, document=msgspec.structs.replace(found.document, complete=False))
        self.declaration.statements.append(found)


@lru_cache(maxsize=1024)
def _misspelled(api_version: str, kind: str) -> str | None:
    """The standard kind that this one differs from only in case or punctuation, and which would go uncompared."""
    letters = re.sub(r"\W", "", unicodedata.normalize("NFKC", kind)).lower()
    group = api_version.rpartition("/")[0]
    return next(
        (each.kind for each in kinds.STANDARD.values() if (each.kind.lower(), each.group) == (letters, group)), None
    )


def _not_text(body: dict[str, Json], label: str) -> Iterator[Keys]:
    """Where an unquoted `no` or `1` makes kubectl refuse the object."""
    for key in ("labels", "annotations"):
        if key in body["metadata"] and (place := _first_not_text(body["metadata"][key])) is not None:
            yield "metadata", key, *place
    for key in _ONLY_TEXT.get(label, ()):
        if (place := _first_not_text(body.get(key))) is not None:
            yield key, *place


def _first_not_text(value: Json) -> Keys | None:
    if not isinstance(value, dict | list):
        return None if value is None or isinstance(value, str) else ()
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if type(item) is not str and (place := _first_not_text(item)) is not None:
            return key, *place
    return None


def _is_text(value: Json) -> bool:
    return isinstance(value, str) and bool(value)


def _is_list(body: dict[str, Json]) -> bool:
    return str(body.get("kind")).endswith("List") and "items" in body and isinstance(body["items"], list | None)


def _members(value: Json, keys: Keys) -> Iterator[tuple[Keys, Json]]:
    """The value, and the items of a list of objects, which in a typed list such as RoleList need not name a kind."""
    yield keys, value
    if isinstance(value, dict) and _is_list(value):
        implied = {"apiVersion": value.get("apiVersion"), "kind": value["kind"].removesuffix("List")}
        for index, item in enumerate(value["items"] or ()):
            typed = implied | item if isinstance(item, dict) and implied["kind"] else item
            yield from _members(typed, (*keys, "items", index))
