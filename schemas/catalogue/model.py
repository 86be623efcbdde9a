"""The shape of the catalogue's data."""

from typing import Literal

from msgspec import Struct

from schemas import paths
from schemas.catalogue.stock import ComponentStock
from schemas.records import Json
from schemas.values import ValueType


class Spec(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    type: ValueType
    default: Json = None  # canonical; for a map, the pairs that apply while no key at all is set
    item: ValueType = "string"  # the type of a map's values
    bare: str | None = None  # what a flag other than a boolean means when it is given without a value
    zero_is_unset: bool = False  # in the kubelet's config file, 0, "0s" and "" select the default
    deprecated: bool = False


class Gate(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    default: bool
    stage: str = ""
    locked: bool = False


class Defaults(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    """One component at one minor version."""

    component: str
    version: str  # "1.33"
    evidence: Literal["binary", "reference"]
    source: str  # which binary or which published page
    flags: dict[str, Spec] = {}
    gates: dict[str, Gate] = {}
    admission_plugins: tuple[str, ...] = ()  # those that are on by default
    # The kubelet only: its config fields with the defaults under --config, the defaults that differ without
    # --config, and the field that each flag stands for. Such a flag has its field's default.
    config: dict[str, Spec] = {}
    legacy: dict[str, Json] = {}
    flag_fields: dict[str, str] = {}
    # What a setting is called in other versions, older or newer, to what it is called in this one.
    renames: dict[str, str] = {}
    # What an installer of this Kubernetes version writes, less node-specific values: installer, then
    # component, then setting. etcd's are beside the API server's, because they follow the installer.
    stock: dict[str, dict[str, dict[str, Json]]] = {}
    # In a recorded slice only: the stock values of the other installers that the cluster uses, by component.
    installers: dict[str, dict[str, ComponentStock]] = {}
    assumed: bool = False  # chosen as the nearest to a version that the catalogue does not have

    @property
    def gates_setting(self) -> str:
        return "featureGates" if self.component == "kubelet" else "feature-gates"

    def spec(self, setting: str) -> Spec | None:
        """The spec of a setting, or of the map that it is a key of."""
        if found := self.config.get(setting) or self.flags.get(setting):
            return found
        parent = paths.join(paths.split(setting)[:-1])
        found = self.config.get(parent) or self.flags.get(parent)
        return found if found and found.type == "map" else None

    def type_of(self, setting: str) -> ValueType | None:
        if setting.startswith(self.gates_setting + "."):
            return "bool"
        spec = self.spec(setting)
        return None if spec is None else spec.item if spec.type == "map" else spec.type
