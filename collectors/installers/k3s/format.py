"""Recognising a k3s or RKE2 configuration, and reading all of a cluster's."""

import re
from collections.abc import Sequence

from collectors.context import Parsing
from collectors.iac.model import CodeFile, Declaration, Format, Results
from collectors.installers.k3s import ansible, keys
from collectors.installers.k3s.config import is_drop_in, key_notes, main_file, plain_key, whole_of
from collectors.installers.scopes import Whole, declare, fail_together
from collectors.installers.texts import SUFFIXES, template_notes, tops_of
from collectors.kubeadm.fields import Field
from schemas.errors import FileError

_TOP_KEY = re.compile(r"""^(?:\{?["']?|[ \t]+"(?=.*",?$|.*\[))([A-Za-z][\w+-]*)["']? *:""", re.MULTILINE)
_VARIABLE = re.compile(rf"""^[ \t{{]*["']?(?:{"|".join(ansible.VARIABLES)})["']? *:""", re.MULTILINE)
_JOINS = re.compile(r"""^["']?server["']? *: *["']?https://\S+:(?:6443|9345)\b""", re.MULTILINE)
# Other programs have these too.
_COMMON = {"data-dir", "bind-address", "token-file", "advertise-address", "node-name", "cluster-domain", "resolv-conf"}


def _recognises(file: CodeFile) -> bool:
    if _has_variables(file):
        return True
    found = {plain_key(key) for key in _TOP_KEY.findall(file.text)}
    known = set(filter(keys.is_known, found))
    in_place = re.search(r"(?:k3s|rke2).*config\.ya?ml|config\.yaml\.d/", file.path.lower())
    distinct = any("-" in key for key in known - _COMMON) or _JOINS.search(file.text)
    return bool(known and (in_place or distinct)) and 2 * len(known) >= len(found)


def _has_variables(file: CodeFile) -> bool:
    """Not a playbook, in which they would be what a task works out."""
    return "rke2_config" in file.text and bool(_VARIABLE.search(file.text)) and not re.search(r"(?m)^- ", file.text)


def _read(files: Sequence[CodeFile], parsing: Parsing) -> Results:
    results: Results = {}
    sets: dict[str | None, list[CodeFile]] = {}
    for file in sorted(files, key=lambda file: (is_drop_in(file.path), file.path)):
        sets.setdefault(None if _has_variables(file) else main_file(file.path), []).append(file)
    wholes: list[Whole] = []
    for main, members in sets.items():
        try:
            wholes += _from_config(members, parsing, results) if main else _from_role(members, parsing, results)
        except FileError as error:
            fail_together([file.path for file in members], error, results)
    declare(wholes, results)
    return results


def _from_config(files: Sequence[CodeFile], parsing: Parsing, results: Results) -> list[Whole]:
    firsts: list[Field] = []
    for file in files:
        tops = tops_of(file)
        notes = template_notes(tops) + [f"{top.where}: only the first document is loaded." for top in tops[1:]]
        results[file.path] = Declaration(notes=notes + (key_notes(tops[0]) if tops else []))
        firsts += tops[:1]
    return [whole_of(firsts, parsing)] if firsts else []


def _from_role(files: Sequence[CodeFile], parsing: Parsing, results: Results) -> list[Whole]:
    variables: list[ansible.Variable] = []
    for file in files:
        tops = tops_of(file)
        own = [variable for top in tops for variable in ansible.variables_in(top)]
        notes = template_notes([*tops, *(field for field, _ in own if field.opaque)])
        for field, scope in own:
            unplaced = f"{field.where}: not compared: it is not known which nodes {field.name} is for."
            notes += key_notes(field) if scope else [f"{unplaced} Put it under rke2_servers, rke2_agents or a host."]
        results[file.path] = Declaration(notes=notes)
        variables += own
    return ansible.wholes_of(variables, parsing)


FORMAT = Format("k3s or RKE2 configuration", SUFFIXES, _recognises, _read)
