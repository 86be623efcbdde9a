"""One subject under comparison: its views, what it was before, and how a finding about it is written."""

from dataclasses import dataclass
from functools import cached_property

from recorder.compare.direction import weakened_by
from recorder.compare.effective import Settings, Value
from recorder.compare.implied import OR_FLAG
from recorder.compare.views import Views
from schemas.findings import Finding, Kind, Severity, Trigger
from schemas.records import FILE, PROCESS, Json, View

_OTHER_VIEWS: tuple[View, ...] = ("on-disk", "regenerated", "declared")


@dataclass(frozen=True)
class Case:
    subject: str
    now: Views
    then: Views | None  # the last state in which the subject was there

    @cached_property
    def running(self) -> Settings:
        return self.now.of(self.subject)

    @cached_property
    def before(self) -> Settings | None:
        return self.then.of(self.subject) if self.then else None

    @property
    def assumed(self) -> bool:
        return self.running.baseline is not None and self.running.baseline.assumed

    def settings(self) -> set[str]:
        """Every setting on which there could be a finding."""
        names = self.running.notable()
        for view in _OTHER_VIEWS:
            names |= self.now.of(self.subject, view).notable()
        if self.before and self.before.baseline and (baseline := self.running.baseline):
            names |= set(map(baseline.name, self.before.notable()))
            if self.before.baseline.values != baseline.values:
                old = self.before.baseline.values
                names |= {name for name, value in baseline.values.items() if old.get(name, value) != value}
        return {name for name in names if "history" not in self.running.traits(name)}

    def basis(self) -> tuple[object, ...]:
        """Equal for subjects with the same values from the same sources, in each view and before."""
        views = (self.before, self.running, *(self.now.of(self.subject, view) for view in _OTHER_VIEWS))
        return tuple(
            view and (view.basis(), *(layer.source for layers in view.parts.values() for layer in layers))
            for view in views
        )

    def fresh(self, setting: str) -> Value | None:
        value = self.running.get(setting)
        return None if value is None or value.stale else value

    def replaced(self, setting: str) -> Value | None:
        """The value that this snapshot saw the setting leave."""
        return left_value(self.before, self.running, setting) if self.before and self.fresh(setting) else None

    def declared(self, setting: str) -> Value | None:
        """None when no code covers the setting. Code that names a file does not say what is in it."""
        code = self.now.of(self.subject, "declared")
        return code.get(setting) if code.layers(setting) else None

    def declares(self, setting: str, value: Json) -> bool:
        """Whether the code asks for this very value, rather than leaving it to the default."""
        declared = self.declared(setting)
        if declared and declared.explicit and self.running.same(setting, declared.value, value):
            return True
        names = (setting, OR_FLAG.get(setting, setting))
        flags = (item.settings for item in self.now.registrations(self.subject))
        offered = [each[name] for each in flags for name in names if name in each]
        return any(self.running.same(setting, item, value) for item in offered)

    def trigger(self, old: Value) -> tuple[Trigger, tuple[str, str] | None]:
        assert self.then is not None
        was, now = self.then.topology.version(self.subject), self.now.topology.version(self.subject)
        if was and now and was != now:
            return "upgrade", (was, now)
        processes = self.then.topology.processes(self.subject)
        started = [entry.since for entry in processes.values() if entry.document.facts.get("instance")]
        # A process first seen by one source may have been seen earlier by another.
        since = min(started) if started else max([old.layer.since, *(entry.since for entry in processes.values())])
        if moves := [move for move in self.now.state.upgrades if move.snapshot > since]:
            return "upgrade", (moves[0].before, moves[-1].after)
        from_file = any(
            old.layer in layers for part, layers in self.then.of(self.subject).parts.items() if part.startswith(FILE)
        )
        return ("restart" if not from_file or self._restarted() else "none"), None

    def _restarted(self) -> bool:
        assert self.then is not None
        return any(
            slot.part == PROCESS and (now := self.now.state.entries.get(slot)) is not None and now.hash != entry.hash
            for slot, entry in self.then.topology.processes(self.subject).items()
        )

    def finding(self, kind: Kind, setting: str, what: str, change: tuple[Json, Json]) -> Finding:
        """A finding whose severity and reason follow the direction of `change`."""
        severity, why = judged(self.running, kind, setting, *change)
        value, declared = self.running.get(setting), self.declared(setting)
        return Finding(
            kind=kind,
            subject=self.subject,
            setting=setting,
            severity=severity,
            message=f"{what} {why}",
            value=value.value if value else None,
            declared=declared.value if declared and declared.explicit else None,
            declared_at=declared.location or declared.layer.document.facts.get("at") if declared else None,
            default=self.running.default(setting),
        )


def judged(settings: Settings, kind: Kind, setting: str, before: Json, after: Json) -> tuple[Severity, str]:
    if rule := weakened_by(settings, setting, before, after):
        return rule.severity, rule.why
    usual = settings.rules.kinds[kind]
    return ("low" if weakened_by(settings, setting, after, before) else usual.severity), usual.why


def earlier_name(before: Settings, after: Settings, setting: str) -> str:
    """What the earlier version called a setting, whichever of the two catalogues knows of the rename."""
    if before.baseline is None or after.baseline is None or before.baseline.knows(setting):
        return setting
    renamed = (old for old, new in after.baseline.defaults.renames.items() if new == setting)
    return next((old for old in renamed if before.baseline.knows(old)), setting)


def left_value(before: Settings, after: Settings, setting: str) -> Value | None:
    """The earlier value, if the setting really changed. A change of source is no change."""
    name = earlier_name(before, after, setting)
    old, new = before.last_known(name), after.get(setting)
    if old is None or new is None or after.same(setting, old.value, new.value):
        return None
    if before.switched_on(setting) or after.switched_on(setting):
        return None if before.may_hide(setting, after) or after.may_hide(setting, before) else old
    if old.layer.source != new.layer.source:
        was, now = before.opinions(name), after.opinions(setting)
        for source in (new.layer.source, old.layer.source):
            if source in was and source in now and not now[source].stale:
                unmoved = after.same(setting, was[source].value, now[source].value)
                return (
                    None
                    if unmoved and was[source].layer.read >= old.layer.read and _direct(old, new, was, now)
                    else old
                )
    return old


def _direct(old: Value, new: Value, was: dict[str, Value], now: dict[str, Value]) -> bool:
    """Whether both values are their own sources' word on the setting, and not derived from a file."""
    return was.get(old.layer.source) == old and now.get(new.layer.source) == new
