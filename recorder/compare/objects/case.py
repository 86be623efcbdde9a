"""One object under comparison, and how a finding about it is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from recorder.compare.objects.census import owner
from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.effect import Effect, effects
from recorder.compare.objects.meaning.rbac.access import BINDINGS, access_in, role_of
from recorder.compare.objects.ownership.owner import Owner
from schemas import paths
from schemas.findings import Finding, Kind, Severity, weight
from schemas.records import Document, component_of
from schemas.state import canonical, digest


@dataclass(frozen=True)
class ObjectCase:
    subject: str
    inventory: Inventory
    live: Document | None
    declared: Sequence[Document]
    standing: Sequence[Finding]  # those that others stand in for too

    @cached_property
    def owner(self) -> Owner | None:
        return owner(self.subject, self.live, self.inventory) if self.live else None

    def stood(self, kind: Kind) -> list[Finding]:
        return [finding for finding in self.standing if finding.kind == kind]

    def since(self, before: Document | None, mode: Literal["declared", "observed"] = "observed") -> list[Effect]:
        """What it does that the object is as it is now, and not as `before` has it."""
        if before is None and self.live is None:
            return []
        return effects(self.subject, before, self.live, self.inventory, mode=mode)

    def code_covers(self, setting: str | None) -> bool:
        """Whether the code has an opinion on a setting or, for None, on all that the object does."""
        if setting is None and self.live is None:
            return bool(self.declared)
        return any(_has_opinion(document, setting) for document in self.declared)

    @cached_property
    def grants(self) -> str | None:
        """A digest of a binding's role, unless upgrades rewrite that one."""
        if self.live is None or component_of(self.subject) not in BINDINGS:
            return None
        name = role_of(self.subject, self.live)
        role = self.inventory.get(name)
        its = owner(name, role, self.inventory) if role else None
        if its and its.category == "built-in":
            return None
        return digest(canonical(sorted(map(repr, access_in(self.inventory).allowed_by(name))))).hex()[:16]

    def finding(self, kind: Kind, effect: Effect, what: str, at_least: Severity = "info") -> Finding:
        return Finding(
            kind=kind,
            subject=self.subject,
            setting=effect.setting,
            severity=max(effect.severity, at_least, key=weight),
            message=f"{what} {effect.text}".strip(),
            value=effect.after,
            grants=self.grants,
            declared_at=place(self.declared[0], effect.setting) if self.declared else None,
        )


def _has_opinion(document: Document, setting: str | None) -> bool:
    if setting is None:
        return document.complete and all(paths.within(name, "metadata") for name in document.unknown)
    if any(overlap(setting, name) for name in document.unknown):
        return False
    return document.complete or any(overlap(setting, name) for name in document.settings)


def overlap(one: str, other: str) -> bool:
    return paths.within(one, other) or paths.within(other, one)


def place(document: Document, setting: str | None) -> str | None:
    """Where a setting is written, or else the object that lacks it."""
    written = (where for name, where in document.locations.items() if setting and overlap(setting, name))
    return next(written, document.facts.get("at"))
