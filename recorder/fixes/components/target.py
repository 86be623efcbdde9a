"""One setting of a component, and the value that a way out gives it everywhere."""

from dataclasses import dataclass
from functools import cached_property

from recorder.compare.baseline import Baseline
from recorder.compare.effective import Settings
from recorder.compare.views import Views
from schemas import paths
from schemas.records import Json, View, component_of
from schemas.values import is_zero


@dataclass(frozen=True)
class Target:
    views: Views
    subject: str
    setting: str
    value: Json

    @property
    def component(self) -> str:
        return component_of(self.subject)

    @property
    def running(self) -> Settings:
        return self.views.of(self.subject)

    @cached_property
    def baseline(self) -> Baseline:
        baseline = self.running.baseline
        assert baseline is not None
        return baseline

    @property
    def keys(self) -> list[str]:
        return paths.split(self.setting)

    @property
    def is_field(self) -> bool:
        """Whether it belongs in the kubelet's config file. All else is a flag."""
        defaults, head = self.baseline.defaults, self.keys[0]
        flag = "-" in head or (head in defaults.flags and self.setting not in defaults.config)
        return self.component == "kubelet" and not flag

    @property
    def installer(self) -> str | None:
        return self.views.topology.installer(self.subject)

    @property
    def by_kubeadm(self) -> bool:
        return self.installer == "kubeadm"

    @property
    def at_baseline(self) -> bool:
        return not self.running.customised(self.setting, self.value)

    def differs(self, view: View) -> bool:
        """False, too, where the view has no opinion."""
        found = self.views.of(self.subject, view).get(self.setting)
        return found is not None and not self.running.same(self.setting, found.value, self.value)

    def pairs(self, view: View, omit: bool) -> dict[str, Json]:
        """For a key of a map: the whole map as a view has it, with this key set or left out."""
        parent, settings = paths.join(self.keys[:-1]), self.views.of(self.subject, view)
        pairs = {}
        for name in sorted(settings.names()):
            if name != parent and paths.within(name, parent) and (found := settings.get(name)):
                stock = name in self.baseline.stock and found.value is not None
                if found.explicit or stock or self.replaces_defaults:
                    pairs[paths.split(name)[-1]] = found.value
        pairs[self.keys[-1]] = None if omit else self.value
        unset = is_zero if self.replaces_defaults else lambda value: value is None
        return {key: value for key, value in pairs.items() if not unset(value)}

    @property
    def replaces_defaults(self) -> bool:
        """One eviction threshold that is written switches off all that are not."""
        spec = self.baseline.defaults.spec(self.setting)
        return self.is_field and spec is not None and spec.type == "map" and bool(spec.default)
