"""eksctl's ClusterConfig files."""

import re

from collectors.context import Parsing
from collectors.iac.eksctl_keys import Keys
from collectors.iac.eksctl_resources import resources
from collectors.iac.model import CodeFile, Declaration, Format, each_by_itself
from collectors.kubeadm.fields import Field
from collectors.kubeadm.templates import mask, template_documents
from collectors.terraform.clouds import registry
from collectors.terraform.resource import Resource
from schemas.errors import FileError

_GROUP, _VERSION, _KIND = "eksctl.io/", "eksctl.io/v1alpha5", "ClusterConfig"
_AT_TOP = re.compile(r"""(?:^apiVersion|"apiVersion")\s*:\s*["']?eksctl\.io/""", re.MULTILINE)


def _recognises(file: CodeFile) -> bool:
    if _GROUP not in file.text:
        return False
    try:
        return any(map(_claimed, template_documents(mask(file.text), file.path)))
    except FileError:
        return bool(_AT_TOP.search(file.text))


def _claimed(top: Field) -> bool:
    return isinstance(top.value, dict) and str(top.value.get("apiVersion")).startswith(_GROUP)


def _declaration(file: CodeFile, parsing: Parsing) -> Declaration:
    masked = mask(file.text)
    gaps = [f"{file.path}:{line}: a template decides what is here, so it is not compared." for line in masked.gaps]
    notes: list[str] = []
    found: list[Resource] = []
    for number, top in enumerate(template_documents(masked, file.path), 1):
        if not _claimed(top):
            notes.append(f"{top.where}: this document is not a {_KIND}. To have it read, give it a file of its own.")
            continue
        keys = Keys.of(top)
        for key, wanted in (("apiVersion", _VERSION), ("kind", _KIND)):
            if keys.text(key).value != wanted:
                raise top.at(key).error(f"must be {wanted}.")
        # An address must tell apart the clusters of files that leave their names to a placeholder.
        found += resources(keys, file.path + (f"#{number}" if number > 1 else ""))
        notes += [*top.document.warnings, *keys.notes, *keys.unread()]
    statements = registry.statements(found, parsing, gaps)
    return Declaration(statements, gaps + notes, gaps=gaps)


FORMAT = Format(
    "eksctl ClusterConfig",
    (".yaml", ".yml", ".json", ".j2", ".tpl", ".tmpl", ".template"),
    _recognises,
    each_by_itself(_declaration),
)
