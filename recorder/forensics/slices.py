"""The defaults that a record was made under, as a replay comes across the slices of its catalogue."""

import sqlite3
from functools import cache, partial

from recorder.forensics.focus import Baselines
from recorder.store import spans
from schemas import versions
from schemas.catalogue.lookup import Catalogue
from schemas.catalogue.model import Defaults
from schemas.clouds.model import ProviderDefaults


class Slices:
    """A slice stays when it goes out of use: the earlier side of a comparison may still need it."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._content = cache(partial(spans.content, db))
        self._documents: dict[str, int] = {}
        self.catalogue = Catalogue({})
        self.baselines: Baselines = {}

    def add(self, name: str, document: int) -> None:
        replaced = self._documents.get(name, document) != document
        self._documents[name] = document
        self.baselines = {key: item for key, item in self.baselines.items() if not (replaced or item.assumed)}
        loaders, providers = {}, {}
        for part, stored in self._documents.items():
            component, _, version = part.partition("/")
            if minor := versions.minor(version):
                loaders[component, minor] = partial(self._content, stored, Defaults)
            else:
                providers[component] = partial(self._content, stored, ProviderDefaults)
        self.catalogue = Catalogue(loaders, providers)
