"""Installers' files as YAML in which whatever a template or a secret store would fill in is a placeholder."""

import re
from collections.abc import Iterable

from collectors.iac.model import CodeFile
from collectors.kubeadm.fields import PLACEHOLDER, Field, unresolved
from collectors.kubeadm.templates import mask, template_documents

SUFFIXES = (".yaml", ".yml", ".json", ".j2", ".tpl", ".tmpl", ".tftpl", ".template")
_REFERENCE = re.compile(
    r"\b(?:op://|ref\+\w+://|vault:(?=[\w-]+/))[^\n\"'#,\]}]*"  # 1Password, vals and Vault
    r"|\bENC\[[^\]\n]*\]"  # SOPS
    r"|(?<![?P\w])<[A-Za-z][^<>\n\"'=]{0,200}>|\b(?:CHANGE|REPLACE)[-_]?ME\b"
)
_KEY = re.compile(r"[A-Za-z][\w.\[\]+-]{0,80}")


def tops_of(file: CodeFile) -> list[Field]:
    """Each document. Raises FileError."""
    return template_documents(mask(_REFERENCE.sub(PLACEHOLDER, file.text)), file.path)


def written(parent: Field) -> dict[str, Field]:
    """The keys that are there, since `at` makes up the others in a template."""
    return {key: parent.at(key) for key in parent.mapping()}


def template_notes(tops: Iterable[Field]) -> list[str]:
    notes = []
    for top in tops:
        notes += top.document.warnings
        if top.gaps or top.opaque:
            notes.append(f"{top.where}: a template decides part of this, so what is not listed may be set too.")
    return notes


def unmapped_note(fields: Iterable[Field]) -> list[str]:
    """Only what looks like a key is quoted: a slip can make a key of a secret."""
    named = sorted((field for field in fields if not unresolved(field.name)), key=lambda field: field.line)
    names = dict.fromkeys(field.name if _KEY.fullmatch(field.name) else f"line {field.line}" for field in named)
    return [f"{named[0].where}: no mapping for {', '.join(names)}."] if named else []
