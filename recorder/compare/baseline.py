"""A component's defaults and its installer's stock values, and documents read in their light."""

from dataclasses import dataclass
from functools import cached_property

from schemas import paths
from schemas.catalogue.model import Defaults
from schemas.catalogue.stock import Stock
from schemas.records import Document, Json, Origin
from schemas.values import is_zero, normalise

_NOT_SETTINGS = ("help", "version")
_ZEROS: dict[str, Json] = {"bool": False, "int": 0, "float": 0, "duration": "0s", "list": [], "array": []}


@dataclass(frozen=True)
class Prepared:
    """A document's settings under one catalogue: renamed, canonical, and with what they imply."""

    settings: dict[str, Json]
    origins: dict[str, Origin]
    notable: frozenset[str]  # all that may differ from the baseline; anything else is at it


class Baseline:
    """Shared by the subjects of one component, version and installer."""

    def __init__(self, defaults: Defaults, installer: Stock) -> None:
        self.defaults = defaults
        self.installer = installer
        self.stock = self.named(installer.values)
        self.assumed = defaults.assumed or installer.assumed
        self._prepared: dict[bytes, Prepared] = {}
        self._pointers: dict[str, str | None] = {}

    @cached_property
    def component_defaults(self) -> dict[str, Json]:
        """The default of every setting that the catalogue knows."""
        defaults = self.defaults
        flags = {name: spec for name, spec in defaults.flags.items() if name not in defaults.flag_fields}
        values: dict[str, Json] = {}
        for name, spec in (flags | defaults.config).items():
            if spec.type == "map":
                values |= paths.flatten(spec.default or {}, name)
            elif name not in _NOT_SETTINGS:
                values[name] = spec.default
        return values | {f"{defaults.gates_setting}.{name}": gate.default for name, gate in defaults.gates.items()}

    @cached_property
    def values(self) -> dict[str, Json]:
        return self.component_defaults | self.stock

    def name(self, setting: str) -> str:
        """What this version calls a setting."""
        return self.defaults.renames.get(setting, setting)

    def named(self, values: dict[str, Json]) -> dict[str, Json]:
        return {self.name(setting): value for setting, value in values.items()}

    def field(self, setting: str) -> str:
        """Also for a kubelet flag that stands for a config field."""
        flag = setting.partition(".")[0]
        return self.name(self.defaults.flag_fields.get(flag, flag) + setting.removeprefix(flag))

    def is_kubelet_flag(self, setting: str) -> bool:
        head, defaults = setting.partition(".")[0], self.defaults
        return (
            defaults.component == "kubelet"
            and setting not in defaults.config
            and ("-" in head or head in defaults.flags)
        )

    def is_certain(self, setting: str) -> bool:
        """Otherwise a value that looks customised may be the installer's own."""
        if setting in self.stock:
            return True
        pointer = self.pointer(setting)
        if pointer and self.stock.get(pointer):  # what the installer writes into its own files is not recorded
            return self.installer.installer == "kubeadm"
        return self.installer.knows(setting)

    def knows(self, setting: str) -> bool:
        return setting in self.component_defaults if self.is_gate(setting) else bool(self.defaults.spec(setting))

    def is_gate(self, setting: str) -> bool:
        return setting.startswith(self.defaults.gates_setting + ".")

    def pointer(self, setting: str) -> str | None:
        """For a setting that was read from a file, the setting that points to that file."""
        if setting not in self._pointers:
            keys = paths.split(setting)
            above = (paths.join(keys[:length]) for length in range(1, len(keys)))
            self._pointers[setting] = next(
                (name for name in above if (spec := self.defaults.spec(name)) and spec.type != "map"), None
            )
        return self._pointers[setting]

    def selects_default(self, setting: str, value: Json) -> bool:
        """Whether a value in the kubelet's file only stands for the default, as `syncFrequency: 0s` does."""
        spec = self.defaults.config.get(setting)
        return spec is not None and spec.zero_is_unset and is_zero(normalise(spec.type, value))

    def prepare(self, key: bytes, document: Document, main: bool, kubelet_config: bool) -> Prepared:
        """`main`: the document is the part that the stock values belong to."""
        if key not in self._prepared:
            self._prepared[key] = self._prepare(document, main, kubelet_config)
        return self._prepared[key]

    def _prepare(self, document: Document, main: bool, kubelet_config: bool) -> Prepared:
        settings: dict[str, Json] = {}
        origins: dict[str, Origin] = {}
        for written, value in document.settings.items():
            name, origin = self.name(written), document.origins.get(written, document.origin)
            if origin != "file" or not self.selects_default(name, value):
                settings[name], origins[name] = normalise(self.defaults.type_of(name), value), origin
        if kubelet_config and document.complete:
            implied = self._kubelet_implied(document, settings)
            origins |= dict.fromkeys(implied.keys() - settings.keys(), "default")
            settings = implied | settings
        settings = {name: value for name, value in settings.items() if value != {} or self.pointer(name)}
        notable = {name for name, value in settings.items() if value != self.values.get(name)}
        if main:
            notable |= self.stock.keys() - settings.keys()
        return Prepared(settings, origins, frozenset(notable))

    def _kubelet_implied(self, document: Document, settings: dict[str, Json]) -> dict[str, Json]:
        """The fields whose value, while they are unset, is not their usual default."""
        from_configz = document.origin == "api"
        legacy = self.defaults.legacy if document.facts.get("defaults") == "legacy" else {}
        implied = {name: value for name, value in legacy.items() if not isinstance(value, dict)}
        for name, spec in self.defaults.config.items():
            if spec.type == "map" and spec.default:
                # One threshold that is set switches all the others off.
                replaced = from_configz or name in legacy or any(paths.within(key, name) for key in settings)
                if replaced and (from_configz or not settings.get("mergeDefaultEvictionSettings")):
                    implied |= dict.fromkeys(paths.flatten(spec.default, name), "0")
            elif (
                from_configz
                and not self.defaults.assumed
                and spec.default
                and (spec.zero_is_unset or spec.type == "list")
            ):
                implied[name] = _ZEROS.get(spec.type, "")  # /configz leaves out what is zero
        if not from_configz:
            if document.origins.get("nodeStatusUpdateFrequency") is None and "nodeStatusUpdateFrequency" in settings:
                implied["nodeStatusReportFrequency"] = settings["nodeStatusUpdateFrequency"]
            if isinstance(pulls := settings.get("maxParallelImagePulls"), int) and pulls > 1:
                implied["serializeImagePulls"] = False
        return implied
