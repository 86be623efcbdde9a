"""The effective settings of one subject of a managed cluster."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from recorder.compare.effective import Layer, Settings, Value
from recorder.compare.equality import equal
from schemas import versions
from schemas.clouds.model import Conditions, Default, ProviderDefaults, Setting
from schemas.clouds.subjects import RESOURCE, kind_of
from schemas.clouds.values import meaning, spelled
from schemas.records import Json

_OF_CLUSTER = "cluster:"
_UNLISTED = Setting(type="string")


@dataclass(frozen=True, kw_only=True)
class ResourceSettings(Settings):
    table: ProviderDefaults
    cluster: "ResourceSettings | None"  # None for the cluster itself
    published: dict[str, Json]  # the provider's own word on its defaults

    def layers(self, setting: str) -> list[Layer]:
        return self.parts.get(RESOURCE, [])

    def fact(self, name: str) -> Json:
        return next((layer.document.facts.get(name) for layer in self.layers("")), None)

    def listed(self, setting: str) -> Setting | None:
        return self.table.spec(kind_of(self.subject), setting)

    def spec(self, setting: str) -> Setting:
        return self.listed(setting) or _UNLISTED

    def names(self) -> set[str]:
        kind = self.table.subjects.get(kind_of(self.subject))
        listed = kind.settings if kind and self.view == "running" and self.parts else ()
        return super().names() | {name for name in listed if not name.endswith("*")}

    def notable(self) -> set[str]:
        return self.names()

    def comparable(self, setting: str, value: Json) -> Json:
        """Where the catalogue is silent, false is as good as absent: providers leave out either."""
        spec = self.listed(setting)
        return None if spec is None and value is False else meaning(spec, value)

    def same(self, setting: str, one: Json, other: Json) -> bool:
        return equal(self.comparable(setting, one), self.comparable(setting, other))

    def default(self, setting: str) -> Json:
        return found[-1].value if (found := self.baselines(setting)) else None

    def customised(self, setting: str, value: Json) -> bool:
        stock = [item.value for item in self.baselines(setting)] or [None]
        return not any(self.same(setting, value, item) for item in stock)

    def baselines(self, setting: str) -> list[Default]:
        """Several, where the default is that of the cluster's first version and the provider does not say which."""
        spec, whole = self.spec(setting), self.cluster or self
        if not spec.by_creation:
            candidates = [self.current_default(setting)]
        elif created := whole.fact("created_version"):
            candidates = [self._default_at(setting, created)]
        else:
            passed = [item.since for item in spec.defaults if _reached(whole.fact("version"), item.since)]
            candidates = [self._default_at(setting, since or "0.0") for since in passed]
        return [item for item in candidates if item]

    def current_default(self, setting: str) -> Default | None:
        """What a cluster made now would get."""
        return self._default_at(setting, (self.cluster or self).fact("version"))

    def in_effect(self, setting: str) -> bool:
        spec = self.spec(setting)
        return not spec.history and self.holds(spec.only_with)

    def holds(self, conditions: Conditions) -> bool:
        return all(self._holds(name, wanted) for name, wanted in conditions.items())

    def _holds(self, name: str, wanted: Json) -> bool:
        settings = (self.cluster or self) if name.startswith(_OF_CLUSTER) else self
        setting = name.removeprefix(_OF_CLUSTER)
        found = settings.get(setting)
        value = found.value if found else None
        return any(
            settings.same(setting, value, item)
            or (isinstance(value, str) and isinstance(item, str) and fnmatchcase(value.lower(), item.lower()))
            for item in (wanted if isinstance(wanted, list) and wanted else [wanted])
        )

    def _default_at(self, setting: str, version: str | None) -> Default | None:
        spec, mode = self.spec(setting), (self.cluster or self).fact("mode")
        if setting in self.published:
            return Default(value=spelled(spec, self.published[setting]), source="published by the provider")
        for item in reversed(spec.defaults):
            if item.mode in (None, mode) and _reached(version, item.since) and self.holds(item.when):
                return item
        return None

    def _resolve(self, setting: str) -> Value | None:
        if self.view != "running":  # what the code says beats what a state echoes
            return min(self.said(setting), key=lambda value: value.origin == "api", default=None)
        found = self._merged(setting, self.layers(setting))
        if found is None or found.explicit:
            return found
        spec = self.spec(setting)
        if spec.absence == "empty":
            return found._replace(value=False if spec.type == "bool" else None)
        return found._replace(value=self.default(setting)) if spec.absence == "default" else None

    def said(self, setting: str) -> list[Value]:
        return [value for layer in self.layers(setting) if (value := self._in_layer(layer, setting))]


def _reached(version: str | None, since: str | None) -> bool:
    return since is None or (versions.minor(version) or (0, 0)) >= (versions.minor(since) or (0, 0))
