"""What an installer's files, taken together, make of each component's settings."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from collectors.context import Parsing
from collectors.kubeadm.arguments import flag_values
from collectors.kubeadm.fields import Field, known_part, unresolved
from collectors.kubelet import config_settings
from schemas import paths
from schemas.catalogue.model import Defaults
from schemas.catalogue.stock import Stock
from schemas.records import COMPONENTS, Json

API, MANAGER, SCHEDULER, ETCD, KUBELET = COMPONENTS
BY_PLACEHOLDER = "a placeholder decides"
_FLAG = re.compile(r"[A-Za-z0-9][\w-]*")


@dataclass(frozen=True)
class Opinion:
    value: Json
    field: Field | None  # None: the installer works it out, and nothing that is written stands for it
    doubt: str | None = None  # why the value is not known


@dataclass
class Opinions:
    installer: str
    parsing: Parsing
    version: str | None = None
    of: dict[str, dict[str, Opinion]] = field(default_factory=lambda: {name: {} for name in COMPONENTS})
    homes: dict[str, Field] = field(default_factory=dict)  # where a component's next flag would be written
    partial: set[str] = field(default_factory=set)  # the components for which more may be set

    def defaults(self, component: str) -> Defaults:
        return self.parsing.catalogue.get(component, None if component == ETCD else self.version)

    def stock(self, component: str) -> Stock:
        return self.parsing.catalogue.stock(self.installer, component, self.version)

    def setting_of(self, component: str, flag: str) -> str:
        return self.defaults(component).flag_fields.get(flag) or flag

    def flag(self, component: str, flag: str, texts: Sequence[str], source: Field) -> None:
        """In place of any earlier use. Raises FileError."""
        if unresolved(flag):
            self.partial.add(component)
            return
        if not _FLAG.fullmatch(flag):
            raise source.error("does not name a flag. Write the name without spaces, and then its value.")
        flag = flag.replace("_", "-")
        name = self.setting_of(component, flag)
        if name != "featureGates":  # which the kubelet merges with those of its file
            self._forget(component, name)
        self._add(component, flag_values(flag, texts, self.defaults(component)), source)
        if name == "nodeStatusUpdateFrequency":  # which moves the other from a file, and not as a flag
            self.leave_open(component, ["nodeStatusReportFrequency"])

    def config(self, tree: dict[str, Json], source: Field) -> None:
        """Fields of a KubeletConfiguration, which `source` holds."""
        settings = config_settings(tree, self.defaults(KUBELET))
        self._add(KUBELET, settings, source)

    def doubt(self, component: str, flag: str, source: Field, why: str) -> None:
        name = self.setting_of(component, flag)
        self._forget(component, name)
        self.of[component][name] = Opinion(None, source, why)

    def leave_open(self, component: str, flags: Iterable[str]) -> None:
        """Unless they are written somewhere."""
        for name in (self.setting_of(component, flag) for flag in flags):
            if not any(paths.within(setting, name) for setting in self.of[component]):
                self.of[component][name] = Opinion(None, None, "the installer decides")

    def drop_stock_keys(self, component: str, flag: str, source: Field) -> None:
        """For a map whose flag takes the place of the installer's."""
        name, own = self.setting_of(component, flag), self.of[component]
        for key in self.stock(component).values if name != "featureGates" and name not in own else ():
            if paths.within(key, name) and key not in own:
                own[key] = Opinion(None, source)

    def _forget(self, component: str, name: str) -> None:
        self.of[component] = {key: kept for key, kept in self.of[component].items() if not paths.within(key, name)}

    def _add(self, component: str, settings: dict[str, Json], source: Field) -> None:
        for setting, value in settings.items():
            if not (known := known_part(setting)):
                self.partial.add(component)
            elif known != setting or unresolved(value):
                self.of[component][known] = Opinion(None, source, BY_PLACEHOLDER)
            else:
                self.of[component][setting] = Opinion(value, source)


def texts_of(source: Field) -> list[str]:
    """Of a list, or of one value in its place."""
    if isinstance(source.value, list):
        return [entry.text() for entry in source.entries()]
    return [] if source.value is None else [source.text()]
