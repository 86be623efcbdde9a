"""The shape of a provider's catalogue: for each setting its type, its defaults and the way in which it gets weaker."""

from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from schemas import yamltext
from schemas.clouds.subjects import Provider
from schemas.findings import Severity
from schemas.records import Json
from schemas.rules.model import Weakening

SettingType = Literal[
    "bool",
    "int",
    "string",
    "word",  # a string whose letter case means nothing
    "duration",
    "quantity",
    "version",  # code may give just its first components
    "list",  # in order
    "set",
    "words",  # a set of words
    "networks",  # a set of address ranges; a bare address is a range of one
    "map",  # kept whole
    "overrides",  # a map that is laid over defaults, so that a key which goes is back at its default
]
# Other settings and the values that they must have. A text is a glob, and a list holds alternatives. A name that starts
# with `cluster:` is a setting of the cluster.
Conditions = dict[str, Json]


class Default(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    value: Json
    source: str
    verified: bool = True
    since: str | None = None  # the first Kubernetes version that has it
    mode: str | None = None
    when: Conditions = {}


class Weaker(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    """As a rule of schemas/rules/security.yaml, which explains each test."""

    weakens: Weakening
    severity: Severity
    why: str
    values: tuple[Json, ...] = ()
    when: Conditions = {}


class Setting(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    type: SettingType
    # What it means when a reply leaves it out: false or nothing, its default, or that the provider does not say.
    absence: Literal["empty", "default", "unknown"] = "empty"
    aliases: dict[str, Json] = {}  # spellings, and the value that each means
    defaults: tuple[Default, ...] = ()  # the last one that applies counts; with none, there is no reset
    by_creation: bool = False  # its default is that of the version at which the cluster was created
    only_with: Conditions = {}  # without these it does nothing, and is not compared
    moves: bool = False  # the provider changes it by itself, as it does a version
    history: bool = False  # never a finding
    rules: tuple[Weaker, ...] = ()


class Removal(Struct, frozen=True, forbid_unknown_fields=True):
    severity: Severity
    why: str


class SubjectKind(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    settings: dict[str, Setting] = {}  # a name may end in `.*`
    removed: Removal | None = None  # a cluster has none by default, so that its going is a reset


class ProviderDefaults(Struct, frozen=True, forbid_unknown_fields=True):
    provider: Provider
    subjects: dict[str, SubjectKind]

    def spec(self, kind: str, setting: str) -> Setting | None:
        settings = self.subjects[kind].settings if kind in self.subjects else {}
        globbed = (spec for name, spec in settings.items() if name.endswith("*") and fnmatchcase(setting, name))
        return settings.get(setting) or next(globbed, None)


@cache
def shipped(provider: Provider) -> ProviderDefaults:
    path = Path(__file__).with_name("data") / f"{provider}.yaml"
    return msgspec.convert(yamltext.load_all(path.read_bytes(), str(path))[0].value, ProviderDefaults)
