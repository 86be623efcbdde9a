"""Recognising the files of a Kubespray inventory, and reading them together."""

import re
from collections.abc import Sequence

from collectors.context import Parsing
from collectors.iac.model import CodeFile, Declaration, Format, Results, Statement
from collectors.installers.kubespray import mapping
from collectors.installers.kubespray.doubts import REASONS
from collectors.installers.kubespray.inventory import CLUSTER, SECTIONS, Inventory
from collectors.installers.kubespray.notes import file_notes
from collectors.installers.kubespray.precedence import ENDINGS, Layers, passed_over, place_of
from collectors.installers.kubespray.scopes import Cells, Resolver, Scope
from collectors.installers.kubespray.variables import Variables, top_of
from collectors.installers.texts import written
from collectors.kubeadm.kubeletconfig import settings_document
from collectors.kubeadm.remarks import remarks
from schemas.errors import FileError
from schemas.records import CONFIG, FLAGS, Json

_PREFIXES = ("kube_", "kubelet_", "kubernetes_audit", "etcd_")
_OWN = frozenset(name for name in mapping.MAPPED if name.startswith(_PREFIXES))  # unlike cluster_name, say
_GROUP = r"(?:kube_control_plane|kube[-_]node|kube-master|k8s[-_]cluster)"
_INI = re.compile(rf"^[ \t]*\[{_GROUP}(?::\w+)?\]", re.MULTILINE)
_YAML_GROUP = re.compile(rf"""{_GROUP}["']? *:\s*(?:#.*\n\s*)*(?:\{{\s*)?["']?(?:hosts|children|vars)["']?\s*:""")
_TOP_KEY = re.compile(r"""^["']?(\w+)["']?\s*:""", re.MULTILINE)
_IN_ROLE = re.compile(r"(?:^|/)roles/.*/(?:defaults|vars|tasks|templates)/")


def _recognises(file: CodeFile) -> bool:
    if place_of(file.path):  # a README among them has no suffix, and no variables either
        return file.path.endswith(ENDINGS[1:]) or bool(_TOP_KEY.search(file.text))
    if _IN_ROLE.search(file.path):
        return False
    if _INI.search(file.text):
        return True
    keys = set(_TOP_KEY.findall(file.text))
    if "apiVersion" in keys or '"apiVersion"' in file.text:
        return False
    try:
        top = top_of(file).mapping()
    except FileError:
        return bool(keys & _OWN or ("all" in keys and _YAML_GROUP.search(file.text)))
    return bool(top.keys() & _OWN) or (_is_inventory(top) and bool(re.search(_GROUP, file.text)))


def _is_inventory(top: dict[str, Json]) -> bool:
    groups = [group for group in top.values() if group is not None]
    return bool(groups) and all(isinstance(group, dict) and group.keys() <= set(SECTIONS) for group in groups)


def _read(files: Sequence[CodeFile], parsing: Parsing) -> Results:
    found = {file.path: Declaration() for file in files}
    reasons = passed_over(found)
    for path, reason in reasons.items():
        found[path].notes.append(f"{path}:1: skipped: Ansible does not load it, since {reason}.")
    try:
        _declare(sorted((file for file in files if file.path not in reasons), key=lambda f: f.path), found, parsing)
    except FileError as error:  # it may override any of the others, so none of them can be taken at its word
        return dict.fromkeys(found, error)
    return dict(found)


def _declare(files: Sequence[CodeFile], found: dict[str, Declaration], parsing: Parsing) -> None:
    inventory, variables, lists = Inventory(), dict[str, Variables](), list[str]()
    for file in files:
        if not place_of(file.path) and _INI.search(file.text):
            inventory.add_ini(file)
            lists.append(file.path)
            continue
        top = top_of(file)
        found[file.path].notes += top.document.warnings
        if not place_of(file.path) and _is_inventory(top.mapping()):
            inventory.add_yaml(top)
            lists.append(file.path)
        else:
            variables[file.path] = written(top)
    layers = Layers.of(inventory, variables)
    if not inventory.members:
        inventory.suppose(layers.groups)
    if not (inventory.members or CLUSTER in layers.groups or any(_OWN & each.keys() for each in variables.values())):
        for path in variables:
            found[path].notes.append(f"{path}:1: skipped: none of these Ansible files has a variable of Kubespray's.")
        return
    for note_path, note in file_notes(variables, inventory, lists):
        found[note_path].notes.append(note)
    for component in mapping.ROWS:
        resolver = Resolver(layers, parsing.catalogue.get(component, None))
        for scope, cells in resolver.scopes().items():
            for path in {cell.file for cell in cells.values()}:
                own = {name: cell for name, cell in cells.items() if cell.file == path}
                _add(found[path], scope, own, resolver, parsing)


def _add(declaration: Declaration, scope: Scope, cells: Cells, resolver: Resolver, parsing: Parsing) -> None:
    component, first = resolver.defaults.component, min(cells.values(), key=lambda cell: cell.line)
    locations = {name: f"{cell.file}:{cell.line}" for name, cell in cells.items()}
    facts: dict[str, Json] = {
        "installer": "kubespray",
        "at": f"{first.file}:{first.line}",
        "keys": {name: cell.key for name, cell in cells.items()},
    }
    facts |= {"nodes": {"role": scope.role}} if scope.role else {}
    values = {name: cell.value for name, cell in cells.items()}
    # Never complete: more variables may come from the command line, and Kubespray's defaults move.
    document = settings_document(values, locations, parsing.secrets, facts, complete=False)
    number = {None: None, "control-plane": 1, "worker": 2}[scope.role]
    part = CONFIG if component == "kubelet" else FLAGS
    declaration.statements.append(Statement(f"{component}/{scope.node}", part, document, number))
    declaration.notes += remarks(document, resolver.defaults, parsing.catalogue)
    whose = component + (f"/{scope.node}" if scope.node != "*" else f" on {scope.role} nodes" if scope.role else "")
    declaration.notes += [
        f"{locations[name]}: no opinion on {name} of {whose}: {REASONS[cells[name].value]}" for name in document.unknown
    ]


FORMAT = Format("Kubespray inventory or variables", (*ENDINGS, ".ini"), _recognises, _read)
