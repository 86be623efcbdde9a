"""Ansible's hosts and groups, from inventories in INI or YAML."""

import ast
import json
import re
import shlex
import string
import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from collectors.iac.model import CodeFile
from collectors.installers.kubespray.variables import Variables, without_templates
from collectors.installers.texts import written
from collectors.kubeadm.fields import Field
from schemas.errors import FileError
from schemas.records import Json
from schemas.yamltext import YamlDocument

CLUSTER, CONTROL_PLANE, NODE, ETCD = "k8s_cluster", "kube_control_plane", "kube_node", "etcd"
# The groups that Kubespray fills in by itself when it runs, each from those that an inventory may have.
IMPLIED = {
    CONTROL_PLANE: {"kube-master"},
    NODE: {"kube-node"},
    CLUSTER: {CONTROL_PLANE, NODE, "calico_rr", "calico-rr", "k8s-cluster"},
}
SECTIONS = ("hosts", "children", "vars")
_HEADING = re.compile(r"\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?")
_RANGE = re.compile(r"\[(?:([0-9]{0,6}):([0-9]{1,6})|([a-zA-Z]):([a-zA-Z]))(?::([1-9][0-9]{0,5}))?\]")
_WITH_PORT = re.compile(r"^((?:[^:\[]|\[[^\]]*\])*):[0-9]+$")
_MOST_HOSTS = 10_000


@dataclass
class Inventory:
    members: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # each host's own groups
    parents: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # has every group
    group_variables: defaultdict[str, Variables] = field(default_factory=lambda: defaultdict(dict))
    host_variables: defaultdict[str, Variables] = field(default_factory=lambda: defaultdict(dict))
    ranks: dict[str, tuple[int, int]] = field(default_factory=dict)  # depth and priority

    def add_ini(self, file: CodeFile) -> None:
        group, section = "ungrouped", "hosts"
        for number, line in enumerate(map(str.strip, file.text.split("\n")), 1):
            place = Field(file.path, YamlDocument(lines={(): number}), None)
            if not line or line[0] in "#;":
                continue
            if heading := _HEADING.fullmatch(line):
                group, section = heading[1], heading[2] or "hosts"
                self.parents.setdefault(group, set())
                if section not in SECTIONS:
                    raise FileError(file.path, number, "a section is [group], [group:children] or [group:vars].")
            elif line[0] == "[" and line[-1] == "]":
                raise FileError(file.path, number, "a group's name holds no spaces.")
            elif section == "vars":
                self.group_variables[group] |= _assignments([line], place)
            elif section == "children":
                self.parents[line.partition("#")[0].strip()].add(group)
            else:
                try:
                    pattern, *words = shlex.split(line, comments=True)
                except ValueError as error:
                    raise FileError(file.path, number, "a quote is not closed.") from error
                self._add_hosts(pattern, group, _assignments(words, place), place)
        self._rank(file.path)

    def add_yaml(self, top: Field) -> None:
        for name, group in written(top).items():
            self._add_group(name, group)
        self._rank(top.file)

    def groups_of(self, own: Iterable[str]) -> frozenset[str]:
        """With their parents, and the groups that Kubespray adds."""
        found = {"all", *own}
        while True:
            more = {parent for group in found for parent in self.parents.get(group, ())}
            more |= {group for group, sources in IMPLIED.items() if sources & found}
            if more <= found:
                return frozenset(found)
            found |= more

    def suppose(self, groups: Iterable[str]) -> None:
        """Depths where no hosts file gives them: Kubespray's usual ones, with any other group below those."""
        depths = dict.fromkeys(groups, 3) | dict.fromkeys((CLUSTER, "k8s-cluster", ETCD), 1) | {"all": 0}
        depths |= dict.fromkeys((CONTROL_PLANE, NODE, *IMPLIED[CONTROL_PLANE], *IMPLIED[NODE]), 2)
        self.ranks = {name: (depth, 1) for name, depth in depths.items()}

    def in_order(self, groups: Iterable[str]) -> list[str]:
        """The one that wins comes last."""
        return sorted(groups, key=lambda name: (self.ranks.get(name, (1, 1)), name))

    def _add_group(self, name: str, group: Field) -> None:
        self.parents.setdefault(name, set())
        self.group_variables[name] |= written(group.at("vars"))
        for pattern, host in _named(group.at("hosts")).items():
            self._add_hosts(pattern, name, written(host), host)
        for child, body in _named(group.at("children")).items():
            self.parents[child].add(name)
            self._add_group(child, body)

    def _add_hosts(self, pattern: str, group: str, variables: Variables, place: Field) -> None:
        waiting = [_WITH_PORT.sub(r"\1", pattern)]
        while waiting:
            if len(waiting) + len(self.members) > _MOST_HOSTS:
                raise FileError(place.file, place.line, f"more than {_MOST_HOSTS:,} hosts. Correct the range.")
            if match := _RANGE.search(name := waiting.pop()):
                if not (values := _expanded(match)):
                    raise FileError(place.file, place.line, "a range of hosts ends before it starts. Turn it round.")
                waiting += [name[: match.start()] + each + name[match.end() :] for each in values]
            else:
                self.members[name].add(group)
                self.host_variables[name] |= variables

    def _rank(self, path: str) -> None:
        self.ranks = {"all": (0, 1)}
        try:
            groups = [name for name in TopologicalSorter(self.parents).static_order() if name != "all"]
        except CycleError as error:
            raise FileError(path, 1, f"the group {error.args[1][0]} is its own child. Break the circle.") from error
        for name in groups:
            depth = 1 + max((self.ranks[parent][0] for parent in self.parents.get(name, ())), default=0)
            priority = self.group_variables.get(name, {}).get("ansible_group_priority")
            if priority and not re.fullmatch(r"-?[0-9]{1,9}", priority.text()):
                raise FileError(priority.file, priority.line, "ansible_group_priority must be a whole number.")
            self.ranks[name] = depth, int(priority.text()) if priority else 1


def _named(section: Field) -> Variables:
    """One name may stand by itself in place of a mapping."""
    if isinstance(section.value, str):
        return {section.value: Field(section.file, section.document, None, section.keys)}
    return written(section)


def _expanded(match: re.Match[str]) -> list[str]:
    first, last, first_letter, last_letter, step = match.groups()
    if last is None:
        letters = string.ascii_letters
        return list(letters[letters.index(first_letter) : letters.index(last_letter) + 1 : int(step or 1)])
    numbers = range(int(first or 0), int(last) + 1, int(step or 1))
    return [str(number).zfill(len(first)) for number in numbers[: _MOST_HOSTS + 1]]


def _assignments(words: Iterable[str], place: Field) -> Variables:
    found = {}
    for word in words:
        name, equals, text = map(str.strip, word.partition("="))
        if not equals:
            raise FileError(place.file, place.line, "a variable is written as name=value, with no bare words.")
        found[name] = Field(place.file, place.document, without_templates(_literal(text)), (name,))
    return found


def _literal(text: str) -> Json:
    """Ansible takes a value for a Python literal where it is one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            value = _as_json(ast.literal_eval(text))
        json.dumps(value, ensure_ascii=False).encode()  # which refuses half a surrogate pair, and endless digits
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
    return value


def _as_json(value: Json) -> Json:
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    return value if value is None or isinstance(value, int) else str(value)
