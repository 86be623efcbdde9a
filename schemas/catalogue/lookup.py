"""Finding the defaults of a component at a version."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path

import msgspec

from schemas import paths, versions
from schemas.catalogue import stock
from schemas.catalogue.model import Defaults
from schemas.catalogue.stock import ComponentStock, Stock
from schemas.clouds.model import ProviderDefaults, shipped
from schemas.clouds.subjects import Provider
from schemas.errors import FileError
from schemas.records import COMPONENTS

SHIPPED = Path(__file__).parent / "data"
Minor = tuple[int, int]


class Catalogue:
    def __init__(
        self,
        loaders: Mapping[tuple[str, Minor], Callable[[], Defaults]],
        providers: Mapping[str, Callable[[], ProviderDefaults]] | None = None,
        installers: Callable[[str], dict[str, ComponentStock]] = lambda _: {},
    ) -> None:
        """Without `installers`, their stock values are those that the slices were recorded with."""
        self._installers = installers
        self._loaders = loaders
        self._providers = {name: cache(load) for name, load in (providers or {}).items()}
        self._chosen: dict[tuple[str, Minor | None], Defaults] = {}

    @classmethod
    def installed(cls, learned: Iterable[Path] = ()) -> "Catalogue":
        """The shipped data, under any folders of learned data. Files are `VERSION/COMPONENT.json`."""
        return cls(
            {
                (path.stem, minor): partial(_load, path)
                for folder in (SHIPPED, *learned)
                for path in folder.glob("*/*.json")
                if path.stem in COMPONENTS and (minor := versions.minor(path.parent.name))
            },
            installers=stock.shipped,
        )

    def provider(self, name: Provider) -> ProviderDefaults:
        return self._providers[name]() if name in self._providers else shipped(name)

    def known(self) -> list[tuple[str, Minor]]:
        return sorted(self._loaders)

    def get(self, component: str, version: str | None) -> Defaults:
        """The defaults at that version, else those of the nearest, marked as assumed."""
        wanted = versions.minor(version)
        if (component, wanted) not in self._chosen:
            have = [minor for name, minor in self._loaders if name == component]
            nearest = max(have) if wanted is None else min(have, key=partial(_distance, wanted))
            found = self._loaders[component, nearest]()
            self._chosen[component, wanted] = msgspec.structs.replace(found, assumed=nearest != wanted)
        return self._chosen[component, wanted]

    def holder(self, component: str, kubernetes: str | None) -> Defaults:
        """The slice with a component's stock values. etcd's follow the version of the installer, not its own."""
        return self.get("kube-apiserver" if component == "etcd" else component, kubernetes)

    def installer(self, name: str, component: str, kubernetes: str | None) -> ComponentStock:
        recorded = self.holder(component, kubernetes).installers.get(name, {})
        return recorded.get(component) or self._installers(name).get(component) or ComponentStock()

    def stock(self, installer: str | None, component: str, kubernetes: str | None) -> Stock:
        holder = self.holder(component, kubernetes)
        kubeadm = holder.stock.get("kubeadm", {}).get(component, {})
        if installer == "kubeadm":
            return Stock(installer, kubeadm, kubeadm, assumed=bool(kubeadm) and holder.assumed)
        if installer is None or installer not in stock.WITH_OWN_FILE:
            return Stock(installer)
        own = self.installer(installer, component, kubernetes)
        return stock.resolved(installer, own, kubernetes or holder.version, kubeadm)


def _distance(wanted: Minor, other: Minor) -> tuple[int, Minor]:
    return abs((wanted[0] - other[0]) * 1000 + wanted[1] - other[1]), other


def _load(path: Path) -> Defaults:
    try:
        defaults = msgspec.json.decode(path.read_bytes(), type=Defaults)
        _check(defaults, path)
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise FileError(str(path), None, f"{error}. Run `cprec defaults learn` to write it again.") from error
    return defaults


def _check(defaults: Defaults, path: Path) -> None:
    """Raises ValueError. A snapshot stores defaults under the names in the file, and must find them by these."""
    major, minor = versions.minor(path.parent.name) or (0, 0)
    if (defaults.component, defaults.version) != (path.stem, f"{major}.{minor}"):
        raise ValueError(f"its `component` and `version` are not {path.stem} and {major}.{minor}, as its path says")
    if not defaults.flags or (defaults.component == "kubelet" and not defaults.config):
        raise ValueError("it lacks its `flags` or `config`")
    specs = defaults.flags | defaults.config
    stocked = (name for installer in defaults.stock.values() for values in installer.values() for name in values)
    for name in (*specs, *defaults.gates, *defaults.legacy, *defaults.renames.values(), *stocked):
        if not name or paths.join(paths.split(name)) != name:
            raise ValueError(f"{name!r} is not the name of a setting")
    for name, spec in specs.items():
        if spec.type == "map" and not isinstance(spec.default, dict | None):
            raise ValueError(f"the default of {name!r} is not a mapping")
