"""Finding the defaults of a component at a version."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path

import msgspec

from schemas import versions
from schemas.catalogue.model import Defaults
from schemas.clouds.model import ProviderDefaults, shipped
from schemas.clouds.subjects import Provider
from schemas.errors import FileError

SHIPPED = Path(__file__).parent / "data"
Minor = tuple[int, int]


class Catalogue:
    def __init__(
        self,
        loaders: Mapping[tuple[str, Minor], Callable[[], Defaults]],
        providers: Mapping[str, Callable[[], ProviderDefaults]] | None = None,
    ) -> None:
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
                if (minor := versions.minor(path.parent.name))
            }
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


def _distance(wanted: Minor, other: Minor) -> tuple[int, Minor]:
    return abs((wanted[0] - other[0]) * 1000 + wanted[1] - other[1]), other


def _load(path: Path) -> Defaults:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Defaults)
    except (OSError, msgspec.DecodeError) as error:
        raise FileError(str(path), None, f"{error}. Run `cprec defaults learn` to write it again.") from error
