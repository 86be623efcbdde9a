"""Looking up an input of terraform-aws-modules/eks as the module itself would, defaults included."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from collectors.terraform.clouds.eks_draft import Given
from collectors.terraform.modules.call import Call
from collectors.terraform.modules.eks_data import DEFAULTS, EARLIER_NAMES, MAJORS, SHARED, TYPED
from collectors.terraform.resource import nearest
from schemas import paths
from schemas.objects.documents import UNKNOWN
from schemas.records import Json

_LEFT_OUT = object()


@dataclass(frozen=True)
class Inputs:
    """The call's inputs, or one entry of a map among them."""

    call: Call
    majors: Sequence[int]
    values: Json
    keys: tuple[str, ...] = ()  # as the call spells them
    kind: tuple[str, ...] = ()  # as DEFAULTS spells them
    shared: "Inputs | None" = None

    @property
    def typed(self) -> bool:
        return self.majors[-1] >= TYPED

    @property
    def at(self) -> str:
        return nearest(self.call.places, paths.join(self.keys)) or self.call.at

    def get(self, path: str) -> Given:
        first, *deeper = path.split(".")
        renamed = not self.typed and (not self.keys or first == "kubernetes_version")
        name = EARLIER_NAMES.get(first, first) if renamed else first
        # The types of later versions put the default in the place of a null, except at the top.
        fills_null = self.typed and bool(self.keys)
        holder = next((each for each in (self, self.shared) if each and _has(each.values, name, fills_null)), None)
        value = _below(holder.values, name) if holder else self._default(first)
        written = holder is not None
        for depth, key in enumerate(deeper, 2):
            if isinstance(value, dict) and not _has(value, key, self.typed):
                value, written = self._default(*path.split(".")[:depth]), False
            else:
                value = _below(value, key)
        spelled = paths.join([*(holder or self).keys, name, *deeper])
        place = (nearest(self.call.places, spelled) or self.call.at) if written else None
        return Given(value, spelled, place, self.call.references.get(spelled))

    def all(self, table: Mapping[str, str]) -> dict[str, Given]:
        return {attribute: self.get(path) for attribute, path in table.items()}

    def switch(self, path: str) -> bool | None:
        """None if it cannot be known."""
        value = self.get(path).value
        return None if value == UNKNOWN else value in (True, "true")

    def choose(self, switch: str, on: Given, off: Given) -> Given:
        chosen = self.switch(switch)
        return replace(self.get(switch), value=UNKNOWN) if chosen is None else on if chosen else off

    def entries(self, name: str, notes: list[str]) -> dict[str, "Inputs"]:
        given = self.get(name)
        if given.value == UNKNOWN:
            notes.append(f"{given.place}: {given.name} of {self.call.address} is not known, so it is not compared.")
        if not isinstance(given.value, dict | list):
            return {}
        shared = None
        if name in SHARED and not self.typed:
            shared = replace(self, values=self.values.get(SHARED[name]), keys=(SHARED[name],))
        keys, kind = paths.split(given.name or name), (*self.kind, name, "*")
        items = given.value.items() if isinstance(given.value, dict) else enumerate(given.value)
        return {
            str(key): replace(self, values=values, keys=(*keys, str(key)), kind=kind, shared=shared)
            for key, values in items
        }

    def name(self, key: str, path: str = "name") -> Given:
        """An entry is named after its key, unless it says otherwise."""
        given = self.own().get(path)
        return given if given.value else Given(key, given.name, self.at)

    def own(self) -> "Inputs":
        """For the keys that an entry never takes from the shared defaults."""
        return replace(self, shared=None)

    def _default(self, *keys: str) -> Json:
        by_major = DEFAULTS.get(".".join([*self.kind, *keys]))
        if by_major is None:
            return None
        return _agreed([value for major, value in zip(MAJORS, by_major, strict=True) if major in self.majors])


def _has(values: Json, key: str, fills_null: bool) -> bool:
    value = values.get(key, _LEFT_OUT) if isinstance(values, dict) else values or _LEFT_OUT
    return value is not _LEFT_OUT and not (value is None and fills_null)


def _below(value: Json, key: str) -> Json:
    return value.get(key) if isinstance(value, dict) else UNKNOWN if value else None


def _agreed(values: Sequence[Json]) -> Json:
    return values[0] if values and all(value == values[0] for value in values) else UNKNOWN
