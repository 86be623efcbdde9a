"""The effective settings of one subject in one view, merged from every source that sees it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from recorder.compare import implied
from recorder.compare.baseline import Baseline, Prepared
from recorder.compare.equality import comparable, equal
from schemas import paths
from schemas.records import CONFIG, EXPECTED, FILE, FLAGS, OBJECT, Document, Json, Origin, View, component_of
from schemas.rules.model import Rules, Trait
from schemas.values import is_empty, is_zero

ADMISSION_PLUGINS = "admission-plugins"


@dataclass(frozen=True, eq=False)
class Layer:
    """One part of a subject, from one source."""

    source: str
    rank: int  # how near the source is to the truth: the process beats its mirror pod
    document: Document
    prepared: Prepared
    since: int
    read: int
    stale: bool


class Value(NamedTuple):
    value: Json
    origin: Origin
    layer: Layer
    location: str | None = None

    @property
    def stale(self) -> bool:
        return self.layer.stale

    @property
    def explicit(self) -> bool:
        return self.origin != "default"


@dataclass(frozen=True)
class Settings:
    subject: str
    view: View
    rules: Rules
    baseline: Baseline | None  # None for a subject that is not a component
    parts: dict[str, list[Layer]]  # best first
    _values: dict[str, Value | None] = field(default_factory=dict)

    @cached_property
    def component(self) -> str:
        return component_of(self.subject)

    def get(self, setting: str) -> Value | None:
        """None when this view has no opinion or no knowledge. A setting known to be unset has a Value."""
        if setting not in self._values:
            self._values[setting] = self._resolve(self.baseline.name(setting) if self.baseline else setting)
        return self._values[setting]

    def basis(self) -> tuple[object, ...]:
        """Equal for subjects of one state whose every value is the same, and was read at the same time."""
        layers = (
            (part, layer.rank, id(layer.prepared), layer.read, layer.since if len(several) > 1 else None)
            for part, several in self.parts.items()
            for layer in several
        )
        return (self.component, id(self.baseline), *layers)

    def last_known(self, setting: str) -> Value | None:
        """Also when a fresh flag points to a file that could not be read yet: then what a stale source last saw."""
        return self.get(setting) or next((value for value in self.opinions(setting).values() if value.stale), None)

    def traits(self, setting: str) -> frozenset[Trait]:
        traits = self.rules.traits_of(self.component, setting)
        own = self.baseline.installer.per_node if self.baseline else ()
        return traits | {"per-node"} if own and any(paths.within(setting, name) for name in own) else traits

    def comparable(self, setting: str, value: Json) -> Json:
        plugins = self.baseline.defaults.admission_plugins if self.baseline else ()
        return comparable(setting, value, "ordered" in self.traits(setting), plugins)

    def same(self, setting: str, one: Json, other: Json) -> bool:
        return bool(one == other) or equal(self.comparable(setting, one), self.comparable(setting, other))

    def default(self, setting: str) -> Json:
        """The baseline: the installer's stock value, else the component's default."""
        if self.baseline is None:
            return None
        value = self.baseline.values.get(self.baseline.name(setting))
        return ["AlwaysAllow"] if setting == "authorization-mode" and value == [] else value

    def customised(self, setting: str, value: Json) -> bool:
        return not self.same(setting, value, self.default(setting))

    def notable(self) -> set[str]:
        """The settings that may be customised. All others are at their baseline or unknown."""
        names = {name for layers in self.parts.values() for layer in layers for name in layer.prepared.notable}
        moved = implied.MOVED.get(self.component, {})
        names |= {name for name, flag in implied.OR_FLAG.items() if flag in names}
        return names | {name for name, move in moved.items() if move.pointer in names}

    def names(self) -> set[str]:
        """Every setting that may have a value."""
        names = {name for layers in self.parts.values() for layer in layers for name in layer.prepared.settings}
        if self.component == "kube-apiserver":
            names.add(ADMISSION_PLUGINS)
        return names | (self.baseline.component_defaults.keys() if self.baseline else set())

    def layers(self, setting: str) -> list[Layer]:
        """The layers that speak of a setting."""
        if self.baseline is None or any(setting in layer.prepared.settings for layer in self.parts.get(OBJECT, ())):
            return self.parts.get(OBJECT, [])
        if pointer := self.baseline.pointer(setting):
            return self.parts.get(FILE + pointer, [])
        flags = self.baseline.defaults.flags
        if self.component != "kubelet" or (setting not in self.baseline.defaults.config and _head(setting) in flags):
            return self.parts.get(FLAGS, [])
        unknown_flag = any(setting in layer.prepared.settings for layer in self.parts.get(FLAGS, ()))
        return self.parts.get(FLAGS if unknown_flag or "-" in _head(setting) else CONFIG, [])

    def lacks_file(self, setting: str) -> bool:
        """Whether the setting would come from a file that nothing points to."""
        pointer = self.baseline.pointer(setting) if self.baseline else None
        path = self.get(pointer) if pointer else None
        return path is not None and is_empty(path.value)

    def switched_on(self, setting: str) -> Value | None:
        """The kubelet flag that is on, and has this field's effect without setting it."""
        flag = (
            self.get(implied.OR_FLAG[setting]) if self.component == "kubelet" and setting in implied.OR_FLAG else None
        )
        return flag if flag and flag.value is True else None

    def may_hide(self, setting: str, other: "Settings") -> bool:
        """Whether a flag switches the setting on there, and flags are not seen here."""
        return other.switched_on(setting) is not None and self.get(implied.OR_FLAG[setting]) is None

    def is_credential(self, setting: str) -> bool:
        return any(layer.document.facts.get("kind") in ("certificate", "secret") for layer in self.layers(setting))

    def opinions(self, setting: str) -> dict[str, Value]:
        """What each source says by itself."""
        values = ((layer.source, self._in_layer(layer, setting)) for layer in self.layers(setting))
        return {source: value for source, value in values if value}

    def _resolve(self, setting: str) -> Value | None:
        if self.baseline is None:
            return self._merged(setting, self.layers(setting))
        if pointer := self.baseline.pointer(setting):
            return self._from_file(setting, pointer)
        if self.component == "kube-apiserver" and setting == ADMISSION_PLUGINS:
            return self._admission_plugins(self.baseline)
        found = self._merged(setting, self.layers(setting))
        if (switched := self.switched_on(setting)) and not (found and found.value is True):
            return switched
        found = found and (self._moved(setting, found) or self._expected(setting))
        if found is None or self.component != "kube-apiserver":
            return found
        if setting == "authorization-mode" and not found.value:
            return found._replace(value=["AlwaysAllow"])
        if setting == "anonymous-auth" and found.origin != "file":
            mode = self.get("authorization-mode")
            if mode and mode.origin != "file" and mode.value == ["AlwaysAllow"]:  # the server then forces it off
                return found._replace(value=False, origin="default")
        return found

    def _merged(self, setting: str, layers: Iterable[Layer]) -> Value | None:
        values = [value for layer in layers if (value := self._in_layer(layer, setting))]
        if not values:
            return None
        best = values[0]
        for other in values[1:]:
            # A lesser source that already disagreed when the better one was last read has told nothing new.
            overruled = other.layer.rank > best.layer.rank and other.layer.read >= best.layer.since
            if overruled and not self.same(setting, other.value, best.value):
                return other
        return best

    def _in_layer(self, layer: Layer, setting: str) -> Value | None:
        document, prepared = layer.document, layer.prepared
        if document.unknown and any(paths.within(setting, name) for name in document.unknown):
            return None
        if setting in prepared.settings:
            location = document.locations.get(setting)
            found = Value(prepared.settings[setting], prepared.origins[setting], layer, location)
        elif not document.complete or self._beyond_catalogue(layer, setting):
            return None
        else:
            found = Value(self._component_default(prepared, setting), "default", layer)
        if not found.explicit:
            traits = self.traits(setting)
            if "run-time" in traits or ("per-node" in traits and self.view in ("regenerated", "declared")):
                return None
            if self.view == "declared" and self.baseline and self.baseline.installer.varies(setting):
                return None
        return found

    def _beyond_catalogue(self, layer: Layer, setting: str) -> bool:
        """A kubelet field that the catalogue lacks may have any default, and one that /configz lacks may not exist."""
        if self.baseline is None or layer not in self.parts.get(CONFIG, ()):
            return False
        if self.baseline.defaults.spec(setting) is None:
            return True
        left_out = layer.document.origin == "api" and not self.baseline.is_gate(setting)
        return left_out and not is_zero(self.baseline.component_defaults.get(setting))

    def _component_default(self, prepared: Prepared, setting: str) -> Json:
        if self.baseline is None:
            return None
        default = self.baseline.component_defaults.get(setting)
        if self.baseline.is_gate(setting):
            parent, _, name = setting.partition(".")
            gate = self.baseline.defaults.gates.get(name)
            if gate and not gate.locked:
                return prepared.settings.get(f"{parent}.All{gate.stage.title()}", default)
        return default

    def _from_file(self, setting: str, pointer: str) -> Value | None:
        path = self.get(pointer)
        if path is not None and is_empty(path.value):
            return Value(None, "default", path.layer)
        layers = [
            layer
            for layer in self.layers(setting)
            if path is None or self.same(pointer, layer.document.facts.get("path", path.value), path.value)
        ]
        return self._merged(setting, layers)

    def _moved(self, setting: str, flag: Value) -> Value | None:
        move = implied.MOVED.get(self.component, {}).get(setting)
        pointer = move.pointer if move else implied.replacing_file(self.component, setting)
        if pointer is None or (flag.explicit and not (move and move.overrides)):
            return flag
        path = self.get(pointer)
        if is_empty(path.value) if path else flag.explicit and self._nobody_sets(pointer):
            return flag
        source = self.get(f"{pointer}.{move.field}") if move and path else None
        if move is None or source is None:
            return None
        value = move.read(source.value)
        if value is implied.UNSAID:
            return source._replace(value=self.default(setting), origin="default") if move.overrides else flag
        if setting == "anonymous-auth" and value is True:
            conditions = self.get(f"{pointer}.anonymous.conditions")
            value = implied.anonymous_paths(conditions and conditions.value) or True
        return source._replace(value=value)

    def _nobody_sets(self, pointer: str) -> bool:
        """Whether neither the code nor its installer names such a file, though the code may not be all there is."""
        if self.view != "declared" or self.baseline is None or not self.baseline.installer.knows(pointer):
            return False
        doubted = any(pointer in layer.document.unknown for layer in self.layers(pointer))
        return not doubted and pointer not in self.baseline.stock

    def _expected(self, setting: str) -> Value | None:
        """An expectation is of the value in force, whether a flag or a file sets it."""
        return self._merged(setting, (layer for layer in self.layers(setting) if EXPECTED in layer.document.facts))

    def _admission_plugins(self, baseline: Baseline) -> Value | None:
        enabled, disabled = self.get("enable-admission-plugins"), self.get("disable-admission-plugins")
        if enabled is None or disabled is None:
            return None
        names = {*baseline.defaults.admission_plugins, *(enabled.value or ())} - set(disabled.value or ())
        return Value(sorted(names), disabled.origin if disabled.explicit else enabled.origin, enabled.layer)


def _head(setting: str) -> str:
    return setting.partition(".")[0]
