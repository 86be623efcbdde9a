"""One subject of a managed cluster under comparison, and how a finding about it is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from recorder.compare.clouds import resources
from recorder.compare.clouds.causes import Cause, cause_of
from recorder.compare.clouds.changes import resource_changes
from recorder.compare.clouds.direction import Weakness, weakness
from recorder.compare.clouds.settings import ResourceSettings
from recorder.compare.effective import Value
from recorder.compare.past import Timeline
from recorder.compare.views import Views
from schemas.findings import Finding, Kind, Severity
from schemas.records import Json


@dataclass(frozen=True)
class ResourceCase:
    subject: str
    now: Views
    last: Views
    then: Views | None  # when it was last judged; None if nothing has looked for it before
    blind: bool  # since then, some snapshot could not read it
    timeline: Timeline
    standing: Sequence[Finding]  # those that others stand in for too

    @cached_property
    def running(self) -> ResourceSettings:
        return self.now.resource(self.subject)

    @cached_property
    def code(self) -> ResourceSettings:
        return self.now.resource(self.subject, "declared")

    @cached_property
    def before(self) -> ResourceSettings | None:
        """None unless it was there then."""
        return self.then.resource(self.subject) if self.then and self.then.resource(self.subject).parts else None

    @cached_property
    def changed(self) -> dict[str, tuple[Value, Value]]:
        """The catalogue's settings that moved while they were in effect. A switch answers for what it governs."""
        if self.then is None or self.before is None or self.running.fact("provided"):
            return {}
        return {
            setting: (old, new)
            for setting, old, new in resource_changes(self.then, self.now, self.subject)
            if self.running.listed(setting) and self.running.in_effect(setting) and self.before.in_effect(setting)
        }

    @cached_property
    def between(self) -> tuple[int, int]:
        assert self.then is not None
        return self.timeline.began(self.then.state.snapshot), self.timeline.now

    @cached_property
    def cause(self) -> Cause:
        assert self.then is not None
        return cause_of(self.subject, self.then, self.now, self.between)

    def stood(self, kind: Kind, setting: str | None) -> Finding | None:
        return next((item for item in self.standing if (item.kind, item.setting) == (kind, setting)), None)

    def agrees(self, setting: str, declared: Value, value: Json) -> bool:
        wanted, has = (self.running.comparable(setting, item) for item in (declared.value, value))
        match = declared.layer.document.facts.get("match", {}).get(setting)
        if match == "subset" and isinstance(wanted, list):
            return isinstance(has, list) and all(item in has for item in wanted)
        if match == "subset":
            return not wanted or (isinstance(has, dict) and all(has.get(key) == wanted[key] for key in wanted))
        if isinstance(wanted, str) and isinstance(has, str) and self.running.spec(setting).type == "version":
            asked, actual = resources.version_parts(wanted), resources.version_parts(has)
            return actual[: len(asked)] == asked or (match == "floor" and actual > asked)
        return (match == "floor" and wanted is None) or self.running.same(setting, declared.value, value)

    def asks_for(self, setting: str, value: Json) -> bool:
        """Whether the code has this very value written in it. A state asks for nothing."""
        declared = self.code.get(setting)
        if declared is None or declared.origin != "file":
            return False
        if is_partial(declared, setting):
            return self.running.same(setting, declared.value, value)
        return self.agrees(setting, declared, value)

    def weakness(self, setting: str, before: Json, after: Json) -> Weakness | None:
        return weakness(self.running, self.now.inventory, setting, before, after)

    def judged(self, kind: Kind, setting: str, before: Json, after: Json) -> Weakness:
        usual = self.now.rules.kinds[kind]
        if found := self.weakness(setting, before, after):
            return self.tempered(setting, found) if self.running.spec(setting).absence == "default" else found
        severity: Severity = "low" if self.weakness(setting, after, before) else usual.severity
        return Weakness(severity, usual.why)

    def tempered(self, setting: str, found: Weakness) -> Weakness:
        """An unverified default, with nothing in the reply to bear it out, makes nothing grave."""
        value, stock = self.running.get(setting), self.running.baselines(setting)
        unsure = value and not value.explicit and not any(item.verified for item in stock)
        return found._replace(severity="medium") if unsure and found.severity in ("high", "critical") else found

    def finding(self, kind: Kind, setting: str, what: str, change: tuple[Json, Json]) -> Finding:
        """A finding whose severity and reason follow the direction of `change`."""
        severity, why = self.judged(kind, setting, *change)
        finding = Finding(kind=kind, subject=self.subject, setting=setting, severity=severity, message=f"{what} {why}")
        return self.current(finding)

    def current(self, finding: Finding) -> Finding:
        """With the values of this snapshot."""
        assert finding.setting is not None
        value, declared = self.running.get(finding.setting), self.code.get(finding.setting)
        return replace(
            finding,
            value=value.value if value else None,
            declared=declared.value if declared and declared.explicit else None,
            declared_at=declared.location if declared else None,
            default=self.running.default(finding.setting),
        )

    def whole(self, kind: Kind, what: str, judged: Weakness) -> Finding:
        """A finding on the subject itself."""
        return Finding(
            kind=kind,
            subject=self.subject,
            severity=judged.severity,
            message=f"{what} {judged.why}",
            value=next((layer.document.settings for layer in self.running.layers("")), None),
            declared_at=next((layer.document.facts.get("at") for layer in self.code.layers("")), None),
        )


def is_partial(declared: Value, setting: str) -> bool:
    """Whether the code names only some of a setting's items."""
    return bool(declared.layer.document.facts.get("match", {}).get(setting) == "subset")
