"""What each installer sets when it is asked for nothing. kubeadm's values are learned, and are in `Defaults.stock`."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from schemas import paths, versions
from schemas.records import Json

Installer = Literal["kubeadm", "k3s", "rke2", "kops", "kubespray", "talos", "microk8s", "bottlerocket", "none"]
TITLES = {
    "kubeadm": "kubeadm",
    "k3s": "k3s",
    "rke2": "RKE2",
    "kops": "kOps",
    "kubespray": "Kubespray",
    "talos": "Talos",
    "microk8s": "MicroK8s",
    "bottlerocket": "Bottlerocket",
}
WITHOUT_SSH = ("talos", "bottlerocket")
WITH_OWN_FILE = tuple(name for name in TITLES if name != "kubeadm")
_LAST_PATCH = 999  # what a version without one stands for


class Period(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    """Values that differ for a range of Kubernetes versions. Null: the installer leaves the setting alone."""

    since: str = "0.0"
    before: str | None = None
    values: dict[str, Json]

    def holds(self, version: str) -> bool:
        at = [*versions.order(version), _LAST_PATCH][:3]
        return versions.order(self.since) <= at and (self.before is None or at < versions.order(self.before))


class ComponentStock(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    source: str = ""
    complete: bool = False  # every setting that the installer writes by itself is named here
    first: str = "0.0"  # the Kubernetes minor versions that it stands for; for others it is assumed
    last: str = "0.0"
    over_kubeadm: bool = False
    values: dict[str, Json] = {}
    # Set, but to something that follows the cluster or the node. A name stands for the keys under it too.
    per_cluster: tuple[str, ...] = ()
    per_node: tuple[str, ...] = ()
    periods: tuple[Period, ...] = ()


@dataclass(frozen=True)
class Stock:
    """For one component at one version."""

    installer: str | None = None
    values: dict[str, Json] = field(default_factory=dict)
    kubeadm: dict[str, Json] = field(default_factory=dict)  # what kubeadm itself writes, also for Kubespray
    varying: tuple[str, ...] = ()
    per_node: tuple[str, ...] = ()
    complete: bool = True
    assumed: bool = False

    def knows(self, setting: str) -> bool:
        """Whether it is known what the installer does with a setting, if only that it leaves it alone."""
        return setting in self.values or (self.complete and not self.varies(setting))

    def varies(self, setting: str) -> bool:
        return any(paths.within(setting, name) for name in self.varying)


def resolved(installer: str, stock: ComponentStock, version: str, kubeadm: dict[str, Json]) -> Stock:
    varying = (*stock.per_cluster, *stock.per_node)
    values = (kubeadm if stock.over_kubeadm else {}) | stock.values
    for period in stock.periods:
        values |= period.values if period.holds(version) else {}
    return Stock(
        installer,
        {name: value for name, value in values.items() if value is not None and name not in varying},
        kubeadm if installer == "kubespray" else {},
        varying,
        stock.per_node,
        stock.complete,
        assumed=bool(values)
        and not versions.order(stock.first) <= versions.order(version)[:2] <= versions.order(stock.last),
    )


@cache
def shipped(installer: str) -> dict[str, ComponentStock]:
    """By component. The file's `all` holds what its components have in common."""
    from schemas import yamltext

    path = Path(__file__).with_name("installers") / f"{installer}.yaml"
    content = dict(yamltext.load_all(path.read_bytes(), str(path))[0].value)
    common = content.pop("all")
    return {component: msgspec.convert(common | own, ComponentStock) for component, own in content.items()}
