"""The shape of the rules, and finding the ones that apply."""

import re
from fnmatch import fnmatchcase, translate
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from schemas import yamltext
from schemas.findings import Finding, Kind, Severity
from schemas.records import Json

Trait = Literal["ordered", "per-node", "run-time", "sized", "history"]
Weakening = Literal[
    "becomes", "unset", "set", "gains", "loses", "lower", "higher", "order", "widens", "opens", "audit", "encryption"
]


class Rule(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The direction in which a setting gets weaker. `security.yaml` explains each test."""

    components: tuple[str, ...]
    settings: tuple[str, ...]
    weakens: Weakening
    severity: Severity
    why: str
    values: tuple[Json, ...] = ()
    only_with: str | None = None  # another setting, without which this one does nothing


class KindRule(Struct, frozen=True, forbid_unknown_fields=True):
    severity: Severity  # when no rule knows the direction
    why: str


class Rules(Struct, frozen=True, dict=True):
    kinds: dict[Kind, KindRule]
    traits: dict[str, dict[Trait, tuple[str, ...]]]
    security: tuple[Rule, ...]

    @cached_property
    def _traits_seen(self) -> dict[tuple[str, str], frozenset[Trait]]:
        return {}

    def traits_of(self, component: str, setting: str) -> frozenset[Trait]:
        known = self._traits_seen
        if (component, setting) not in known:
            known[component, setting] = frozenset(
                trait
                for group in ("*", component)
                for trait, patterns in self.traits.get(group, {}).items()
                if _matches(setting, patterns)
            )
        return known[component, setting]

    def guarding(self, component: str, setting: str) -> list[Rule]:
        return [rule for rule in self.security if component in rule.components and _matches(setting, rule.settings)]


class Override(Struct, frozen=True, omit_defaults=True):
    """A severity of your own, for the findings that match."""

    severity: Severity
    """What they get."""
    kind: Kind | None = None
    """By default, any kind."""
    subject: str = "*"
    """A glob."""
    setting: str = "*"
    """A glob."""

    def matches(self, finding: Finding) -> bool:
        return (
            self.kind in (None, finding.kind)
            and fnmatchcase(finding.subject, self.subject)
            and fnmatchcase(finding.setting or "", self.setting)
        )


def _matches(setting: str, patterns: tuple[str, ...]) -> bool:
    return bool(patterns) and _any_of(patterns).match(setting) is not None


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)))


@cache
def shipped() -> Rules:
    data: dict[str, Json] = {}
    for name in ("kinds", "traits", "security"):
        path = Path(__file__).with_name(f"{name}.yaml")
        data[name] = yamltext.load_all(path.read_bytes(), str(path))[0].value
    return msgspec.convert(data, Rules)
