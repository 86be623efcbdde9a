"""Which file's value of a variable counts for a host, by Ansible's rules."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import NamedTuple

from collectors.installers.kubespray.doubts import ORDER_UNKNOWN
from collectors.installers.kubespray.inventory import Inventory
from collectors.installers.kubespray.mapping import MAPPED
from collectors.installers.kubespray.variables import Variables

GROUPS, HOSTS = "group_vars", "host_vars"
ENDINGS = ("", ".yml", ".yaml", ".json")  # in the order in which Ansible looks for a group's or a host's file
_PLACE = re.compile(rf"(.*/|)({GROUPS}|{HOSTS})/([^/]+)(?:/(.+))?")


class Place(NamedTuple):
    root: str
    folder: str
    owner: str  # a group or a host
    ending: str
    inside: tuple[str, ...]  # where the owner has a folder


def place_of(path: str) -> Place | None:
    if "_vars/" not in path or not (match := _PLACE.fullmatch(path)):
        return None
    root, folder, name, inside = match.groups()
    ending = "" if inside else next((ending for ending in ENDINGS[1:] if name.endswith(ending)), "")
    return Place(root, folder, name.removesuffix(ending), ending, tuple(inside.split("/")) if inside else ())


def passed_over(paths: Iterable[str]) -> dict[str, str]:
    """The files that Ansible does not load, each with the reason."""
    places = {path: place for path in paths if (place := place_of(path))}
    first: dict[tuple[str, ...], Place] = {}
    reasons = {}
    for path, place in sorted(places.items(), key=lambda pair: ENDINGS.index(pair[1].ending)):
        chosen = first.setdefault(place[:3], place)
        names = [PurePosixPath(name) for name in place.inside]
        if chosen.ending != place.ending:
            reasons[path] = f"{chosen.owner}{chosen.ending or ('/' if chosen.inside else '')} is found first"
        elif names and (names[-1].suffix not in ENDINGS or any(name.suffix for name in names[:-1])):
            reasons[path] = "its name, or its folder's, has another suffix"
        elif any(name.startswith(".") or name.endswith("~") for name in place.inside):
            reasons[path] = "it is hidden, or a backup"
    return reasons


@dataclass
class Layers:
    inventory: Inventory
    groups: dict[str, Variables]
    hosts: dict[str, Variables]
    extra: Variables  # from files that lie elsewhere, as with `--extra-vars`

    @classmethod
    def of(cls, inventory: Inventory, files: Mapping[str, Variables]) -> "Layers":
        owned: dict[tuple[str, str], dict[str, Variables]] = {}
        for place, path in sorted((place, path) for path in files if (place := place_of(path))):
            owned.setdefault((place.folder, place.owner), {}).setdefault(place.root, {}).update(files[path])
        groups, hosts = (
            {owner: _unordered(roots.values()) for (its, owner), roots in owned.items() if its == folder}
            for folder in (GROUPS, HOSTS)
        )
        return cls(inventory, groups, hosts, _unordered(files[path] for path in sorted(files) if not place_of(path)))

    def variables(self, groups: Iterable[str], host: str | None) -> Variables:
        """The mapped ones. A mapping or a list replaces an earlier one whole."""
        return {
            name: field for layer in self._in_order(groups, host) for name, field in layer.items() if name in MAPPED
        }

    def _in_order(self, groups: Iterable[str], host: str | None) -> Iterator[Variables]:
        ordered = self.inventory.in_order(groups)
        for layers in (self.inventory.group_variables, self.groups):
            yield from (layers.get(group, {}) for group in ordered)
        yield from (layers.get(host, {}) for layers in (self.inventory.host_variables, self.hosts) if host)
        yield self.extra


def _unordered(layers: Iterable[Variables]) -> Variables:
    """Only the command line says which of these wins, so a variable on which they disagree is not known."""
    merged: Variables = {}
    for layer in layers:
        for name, field in layer.items():
            agrees = name not in merged or merged[name].value == field.value
            merged[name] = field if agrees else replace(field, value=ORDER_UNKNOWN)
    return merged
