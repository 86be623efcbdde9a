"""The variables of the rke2-ansible role, which it merges into each node's config.yaml."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from collectors.context import Parsing
from collectors.installers.k3s import keys
from collectors.installers.k3s.config import plain_key
from collectors.installers.k3s.flags import Merged, add_flags, entries_of
from collectors.installers.opinions import Opinions
from collectors.installers.scopes import SERVER, WORKER, Scope, Whole, role_in
from collectors.installers.texts import written
from collectors.kubeadm.fields import Field

# From the weakest. Earlier versions of the role have only `rke2_config`.
VARIABLES = ("rke2_config", "cluster_rke2_config", "group_rke2_config", "host_rke2_config")
_GROUPS = {"all": Scope(), "rke2_cluster": Scope(), "rke2_servers": Scope(SERVER), "rke2_agents": Scope(WORKER)}
_OWNER = re.compile(r"(?:^|/)(group|host)_vars/([^/]+?)(?:\.(?:ya?ml|json))?(?:/.*)?$")
_INVENTORY_DEPTH = 12


class Variable(NamedTuple):
    field: Field
    scope: Scope | None  # None: of a group whose members are not known


def variables_in(parent: Field) -> Iterator[Variable]:
    """At the top of a file of variables, or in an inventory."""
    if isinstance(parent.value, dict) and len(parent.keys) < _INVENTORY_DEPTH:
        for key, field in written(parent).items():
            if key in VARIABLES:
                yield Variable(field, _scope(field))
            else:
                yield from variables_in(field)


def _scope(field: Field) -> Scope | None:
    above = [str(key) for key in field.keys[:-1]]
    if above[-2:-1] == ["hosts"]:
        return Scope(next((_GROUPS[key].role for key in reversed(above) if key in _GROUPS), None), name=above[-1])
    if above:
        return _GROUPS.get(above[-2]) if len(above) > 1 and above[-1] == "vars" else None
    if owner := _OWNER.search(field.file):
        return Scope(name=owner[2]) if owner[1] == "host" else _GROUPS.get(owner[2])
    role = role_in(field.file)
    return Scope(role) if role or field.keys[-1] in VARIABLES[:2] else None


def wholes_of(variables: Sequence[Variable], parsing: Parsing) -> list[Whole]:
    """Never complete, since the role and the command line of Ansible can add to them. Raises FileError."""
    placed = sorted(((scope, field) for field, scope in variables if scope), key=lambda pair: pair[0].rank)
    unplaced = Opinions("rke2", parsing)
    add_flags(_merged([field for field, scope in variables if scope is None]), unplaced, agent=False)
    wholes = []
    for scope, own in dict(placed).items():
        # Ansible takes each variable whole from its most specific place.
        winners = {str(field.keys[-1]): field for other, field in placed if other.covers(scope)}
        opinions = Opinions("rke2", parsing)
        add_flags(
            _merged([winners[name] for name in VARIABLES if name in winners]), opinions, agent=scope.role == WORKER
        )
        opinions.homes = {name: replace(own, keys=(*own.keys, key)) for name, key in keys.ARGUMENTS.items()}
        for component, disputed in unplaced.of.items():
            said = opinions.of[component]
            for name in disputed.keys() & said.keys():
                said[name] = replace(said[name], value=None, doubt="a group whose members are not known sets it too")
        wholes.append(Whole(scope, opinions, own))
    return wholes


def _merged(configs: Sequence[Field]) -> Merged:
    """The role puts a stronger variable's list entries first, so for one flag the weaker's value counts."""
    merged: Merged = {}
    lists: set[str] = set()
    for config in configs:
        for spelled, field in written(config).items():
            key, own = plain_key(spelled), entries_of(field)
            is_list = isinstance(field.value, list)
            weaker = merged[key] if is_list and key in lists else []
            merged[key] = [*own, *(entry for entry in weaker if entry.value not in field.value)]
            lists = lists | {key} if is_list else lists - {key}
    return merged
