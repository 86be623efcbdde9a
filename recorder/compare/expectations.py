"""`drift` from an expectations file, on any subject that one of its patterns matches."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from recorder.compare.case import judged
from recorder.compare.effective import Settings, Value
from recorder.compare.statements import matches
from recorder.compare.views import Views
from schemas.clouds.subjects import PUBLISHED, UPDATES, kind_of, provider_of
from schemas.findings import Finding
from schemas.paths import within
from schemas.records import Json
from schemas.values import is_empty, normalise


class Expected(NamedTuple):
    value: Json
    location: str | None
    stale: bool


class Expectations:
    def __init__(self, views: Views) -> None:
        self._views = views

    @cached_property
    def _matched(self) -> dict[str, list[str]]:
        patterns = {pattern for pattern, _ in self._views.expectations}
        running = self._views.state.subjects("running") if patterns else []
        running = [name for name in running if not provider_of(name) or kind_of(name) not in (PUBLISHED, UPDATES)]
        return {pattern: [subject for subject in running if matches(subject, pattern)] for pattern in patterns}

    @cached_property
    def wanted(self) -> dict[tuple[str, str], Expected]:
        """By subject and setting."""
        state, found = self._views.state, dict[tuple[str, str], Expected]()
        for pattern, slot in self._views.expectations:
            document = state.entries[slot].document
            for subject in self._matched[pattern]:
                baseline = self._views.baseline(subject)
                for name, value in document.settings.items():
                    setting = baseline.field(name) if baseline else name
                    typed = normalise(baseline.defaults.type_of(setting), value) if baseline else value
                    place = document.locations.get(name) or document.facts.get("at")
                    found.setdefault((subject, setting), Expected(typed, place, not state.fresh(slot)))
        return found

    def unmatched(self) -> list[str]:
        return sorted(pattern for pattern, subjects in self._matched.items() if not subjects)

    def unread(self) -> list[str]:
        return sorted(
            f"{setting} of {subject}"
            for (subject, setting), expected in self.wanted.items()
            if _found(self._views.of(subject), setting, expected) is None
        )

    def findings(self, earlier: Sequence[Finding]) -> Iterator[Finding]:
        every = (item for finding in earlier for item in finding.unstacked()) if self.wanted else ()
        standing = {(item.subject, item.setting): item for item in every if item.kind == "drift"}
        for (subject, setting), expected in self.wanted.items():
            running = self._views.of(subject)
            value = _found(running, setting, expected)
            if value and not value.stale and not _met(running, setting, value.value, expected.value):
                yield _finding(running, setting, value, expected)
            elif (value is None or value.stale or expected.stale) and (subject, setting) in standing:
                yield standing[subject, setting]


def _found(running: Settings, setting: str, expected: Expected) -> Value | None:
    """A mapping is recorded as its keys, so one that is expected to be empty is judged by those."""
    own = running.get(setting)
    if not is_empty(expected.value) or (own and not is_empty(own.value)):
        return own
    below = {name.removeprefix(f"{setting}."): running.get(name) for name in running.names() if within(name, setting)}
    keys = {key: value for key, value in below.items() if value and value.explicit and not is_empty(value.value)}
    first = next(iter(keys.values()), None)
    return first._replace(value={key: keys[key].value for key in sorted(keys)}) if first else own


def _met(running: Settings, setting: str, value: Json, wanted: Json) -> bool:
    """No catalogue gives the type of an object's field, and a label holds `true` or `3` as text."""
    as_text = isinstance(value, str) and isinstance(wanted, int | float) and value == str(wanted).lower()
    return as_text or running.same(setting, value, wanted)


def _finding(running: Settings, setting: str, value: Value, expected: Expected) -> Finding:
    severity, why = judged(running, "drift", setting, expected.value, value.value)
    return Finding(
        kind="drift",
        subject=running.subject,
        setting=setting,
        severity=severity,
        message=f"It differs from what is expected. {why}",
        value=value.value,
        declared=expected.value,
        declared_at=expected.location,
        default=running.default(setting),
    )
