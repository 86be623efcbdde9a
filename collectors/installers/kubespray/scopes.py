"""Which nodes each setting is for: all of them, those of one role, or one host."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from collectors.installers.kubespray.doubts import DROPPED, GROUPS_UNKNOWN
from collectors.installers.kubespray.inventory import CLUSTER, CONTROL_PLANE, ETCD, NODE
from collectors.installers.kubespray.mapping import USED_BY
from collectors.installers.kubespray.precedence import Layers
from collectors.installers.kubespray.rows import written_rows
from collectors.installers.kubespray.settings import Cell, settings_of
from collectors.kubeadm.fields import unresolved
from schemas.catalogue.model import Defaults

Cells = dict[str, Cell]
ROLES = {"control-plane": CONTROL_PLANE, "worker": NODE}
_RUNS_ON = {"kubelet": CLUSTER, "etcd": ETCD}
_SAME_ROLE = {CONTROL_PLANE: {CONTROL_PLANE, "kube-master"}, NODE: {NODE, "kube-node"}, ETCD: {ETCD}}


class Scope(NamedTuple):
    node: str = "*"
    role: str | None = None


@dataclass
class Resolver:
    layers: Layers
    defaults: Defaults
    _known: dict[tuple[object, ...], Cells] = field(default_factory=dict)

    def scopes(self) -> dict[Scope, Cells]:
        return dict(self._listed() if self.layers.inventory.members else self._supposed())

    def _listed(self) -> Iterator[tuple[Scope, Cells]]:
        """What hosts have in common is said once, and so also holds for a node that goes by another name."""
        inventory, component = self.layers.inventory, self.defaults.component
        every = {host: inventory.groups_of(own) for host, own in sorted(inventory.members.items())}
        hosts = {host: groups for host, groups in every.items() if _RUNS_ON.get(component, CONTROL_PLANE) in groups}
        yield Scope(), (common := self._shared(hosts))
        for role in ROLES:
            # As in the comparison, a node with etcd counts as one of the control plane.
            its = {
                host: groups
                for host, groups in hosts.items()
                if groups.isdisjoint((CONTROL_PLANE, ETCD)) == (role == "worker")
            }
            shared = self._shared(its) if component == "kubelet" else common
            yield Scope(role=role), _beyond(shared, common)
            for host, groups in its.items():
                if not unresolved(host):
                    yield Scope(host.lower()), _beyond(self._cells(groups, host), shared)

    def _shared(self, hosts: dict[str, frozenset[str]]) -> Cells:
        if not hosts:
            return {}
        anyone = self._cells(frozenset.intersection(*hosts.values()), None)
        return _agreed([anyone, *(self._cells(groups, host) for host, groups in hosts.items())])

    def _supposed(self) -> Iterator[tuple[Scope, Cells]]:
        """With no inventory, a host may be in any group that its role does not rule out."""
        component = self.defaults.component
        groups = list(ROLES.values()) if component == "kubelet" else [_RUNS_ON.get(component, CONTROL_PLANE)]
        by_role = [_settled(self._possible(group, None)) for group in groups]
        yield Scope(), (common := _agreed(by_role))
        for role, cells in zip(ROLES, by_role, strict=False):
            yield Scope(role=role), _beyond(cells, common)
        for host in sorted(self.layers.hosts):
            possible = [cells for group in groups for cells in self._possible(group, host)]
            without = [cells for group in groups for cells in self._possible(group, None)]
            pairs = list(zip(possible, without, strict=True))
            changed = {name for own, other in pairs for name in own | other if own.get(name) != other.get(name)}
            # A host's mapping replaces its group's, but nothing can declare the keys that it drops as unset.
            dropped = {name: cell._replace(value=DROPPED) for cells in without for name, cell in cells.items()}
            own = _settled([{name: cells[name] for name in changed & cells.keys()} for cells in possible])
            yield Scope(host.lower()), {name: own.get(name) or dropped[name] for name in sorted(changed)}

    def _possible(self, group: str, host: str | None) -> list[Cells]:
        inventory = self.layers.inventory
        sure = inventory.groups_of(_SAME_ROLE[group] | (set() if group == ETCD else {"k8s-cluster"}))
        others = self.layers.groups.keys() - sure - (_SAME_ROLE[CONTROL_PLANE] if group == NODE else set())
        others -= {ETCD} if group == NODE else set()
        maybe = [sure, *(inventory.groups_of(sure | {other}) for other in sorted(others))]
        return [self._cells(groups, host) for groups in maybe]

    def _cells(self, groups: frozenset[str], host: str | None) -> Cells:
        used = USED_BY[self.defaults.component]
        variables = {name: each for name, each in self.layers.variables(groups, host).items() if name in used}
        key = (CONTROL_PLANE in groups, *map(id, variables.values()))  # most hosts have just the same ones
        if key not in self._known:
            rows = written_rows(self.defaults.component, variables, CONTROL_PLANE in groups)
            self._known[key] = settings_of(list(rows), self.defaults)
        return self._known[key]


def _settled(possible: Sequence[Cells]) -> Cells:
    settled: Cells = {}
    for name in dict.fromkeys(name for cells in possible for name in cells):
        found = [cells[name] for cells in possible if name in cells]
        agreed = len(found) == len(possible) and all(cell.value == found[0].value for cell in found)
        other = next((cell for cell in found if cell.value != found[0].value), found[0])
        settled[name] = found[0] if agreed else other._replace(value=GROUPS_UNKNOWN)
    return settled


def _agreed(several: Sequence[Cells]) -> Cells:
    return {name: cell for name, cell in several[0].items() if all(cells.get(name) == cell for cells in several)}


def _beyond(cells: Cells, common: Cells) -> Cells:
    return {name: cell for name, cell in cells.items() if name not in common}
