"""The values that a subject's settings held, each with its period and its author."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from recorder.compare.changes import VERSION, Change
from recorder.compare.views import Views
from recorder.forensics import nearest, periods, register
from recorder.forensics.blindspots import BlindSpot, blind_spots
from recorder.forensics.judging import Judged, judged
from recorder.forensics.periods import Period
from recorder.forensics.register import Entry, Found
from recorder.forensics.replay import Step
from recorder.store import snapshots
from recorder.store.clusters import ClusterRow
from recorder.store.snapshots import Snapshot
from schemas import paths
from schemas.errors import CprecError, suggestion
from schemas.records import Json, View


class Held(NamedTuple):
    subject: str
    setting: str | None  # None: the subject came or went, or was redacted
    value: Json
    since: Snapshot | None  # the first that saw it, in the period; None if that was not worked out
    until: Snapshot | None  # the last that saw it; None if it still stood at the period's end
    entry: Entry | None  # None: it was already so when it was first seen
    location: str | None = None


class History(NamedTuple):
    values: list[Held]  # oldest first
    blind: list[BlindSpot]  # gaps, and the failures of the sources that see these subjects


@dataclass
class _Stay:
    subject: str
    setting: str | None
    value: Json
    since: int | None
    found: Found | None = None
    until: int | None = None
    location: str | None = None


def history(
    db: sqlite3.Connection,
    cluster: ClusterRow,
    period: Period,
    subject: str,
    setting: str | None = None,
    *,
    view: View = "running",
    explain: bool = False,
) -> History:
    """Of the settings that changed or, if some are named, of those. `explain` adds effects and severities."""
    walk = _Walk(db, cluster, period, subject, setting, view, explain)
    first, last = period.first.number, period.last.number
    if not walk.present:
        hint = nearest.subject_hint(db, cluster, subject, view, first, last)
        raise CprecError(f"{cluster.name}: {subject!r} is not recorded in the {view} view {period}.{hint}")
    if setting and not walk.stays:
        hint = _setting_hint(db, cluster, subject, setting, view)
        raise CprecError(f"{cluster.name}: no setting {setting!r} of {subject} is recorded {period}.{hint}")
    entries = register.entries(db, cluster, (stay.found for stay in walk.stays if stay.found))
    numbers = {number for stay in walk.stays for number in (stay.since, stay.until) if number}
    taken: dict[int | None, Snapshot | None] = {n: snapshots.numbered(db, cluster.id, n) for n in numbers}
    values = [
        Held(
            stay.subject,
            stay.setting,
            stay.value,
            taken.get(stay.since),
            taken.get(stay.until),
            next(entries) if stay.found else None,
            stay.location,
        )
        for stay in walk.stays
    ]
    return History(values, blind_spots(db, cluster.id, first, last, walk.sources))


class _Walk:
    def __init__(
        self,
        db: sqlite3.Connection,
        cluster: ClusterRow,
        period: Period,
        subject: str,
        setting: str | None,
        view: View,
        explain: bool,
    ) -> None:
        self._setting, self._view = setting, view
        self._standing: dict[str, dict[str | None, _Stay]] = {}
        self.stays: list[_Stay] = []
        self.sources: set[str] = set()
        self.present = False
        replay = register.replay_for(db, cluster, period, subject, (view,), explain)
        self._look(replay.views(subject))
        for step in replay.steps(subject):
            for item in judged(replay, step, view, explain):
                for each in self._as_asked(step, item):
                    self._enter(step, each)
                if item.change.setting is None and item.change.change != "added":
                    for stay in self._standing.pop(item.change.subject, {}).values():
                        if not stay.found or stay.since != step.now.state.snapshot:
                            stay.until = item.change.between[0]
            self._look(step.now)

    def _as_asked(self, step: Step, item: Judged) -> Iterator[Judged]:
        """When a subject comes or goes, so do the settings that were asked for."""
        change = item.change
        if not self._setting or (change.setting is None and change.change == "changed"):
            yield item
        elif change.setting:
            yield from [item] if _is_meant(change.setting, self._setting) else []
        else:
            came = change.change == "added"
            for name, value in self._known(step.now if came else step.then, change.subject).items():
                before, after = (None, value) if came else (value, None)
                yield item._replace(change=change._replace(setting=name, before=before, after=after))

    def _enter(self, step: Step, item: Judged) -> None:
        change: Change = item.change
        if earlier := self._standing.get(change.subject, {}).get(change.setting):
            earlier.until = change.between[0]
        elif change.before is not None:
            self.stays.append(_Stay(change.subject, change.setting, change.before, None, until=change.between[0]))
        place = register.location(step.now, change.subject, change.setting, self._view)
        found = Found(item, self._view, place)
        self.present = True
        self._open(_Stay(change.subject, change.setting, change.after, change.between[1], found, location=place))

    def _look(self, views: Views) -> None:
        """Takes up the values that no change led to, such as those that a new source is the first to see."""
        state = views.state
        for subject in views.subjects(self._view):
            self.present = True
            self.sources.update(
                layer.source for layers in views.of(subject, self._view).parts.values() for layer in layers
            )
            for name, value in self._known(views, subject).items():
                stay = self._standing.get(subject, {}).get(name)
                if stay is None or not views.of(subject, self._view).same(name, stay.value, value):
                    if stay:
                        stay.until = state.snapshot - 1
                    place = register.location(views, subject, name, self._view)
                    self._open(_Stay(subject, name, value, state.snapshot, location=place))

    def _open(self, stay: _Stay) -> None:
        self.stays.append(stay)
        self._standing.setdefault(stay.subject, {})[stay.setting] = stay

    def _known(self, views: Views, subject: str) -> dict[str, Json]:
        if not self._setting:
            return {}
        settings = views.of(subject, self._view)
        values = {name: settings.get(name) for name in sorted(settings.names()) if _is_meant(name, self._setting)}
        known = {name: item.value for name, item in values.items() if item and item.value is not None}
        versioned = self._view == "running" and _is_meant(VERSION, self._setting) and views.has_version(subject)
        if versioned and (version := views.topology.version(subject)):
            known[VERSION] = version
        return known


def _is_meant(name: str, setting: str) -> bool:
    return paths.within(name, setting) or ("*" in setting and fnmatchcase(name, setting))


def _setting_hint(db: sqlite3.Connection, cluster: ClusterRow, subject: str, setting: str, view: View) -> str:
    whole = periods.covering(db, cluster, None, None)
    assert whole is not None
    replay, names = register.replay_for(db, cluster, whole, subject, (view,), explain=False), set[str]()
    for views in (replay.views(subject), *(step.now for step in replay.steps(subject))):
        names.update(*(views.of(name, view).names() for name in views.subjects(view)))
    near = setting if any(_is_meant(name, setting) for name in names) else nearest.closest(setting, names)
    stays = _Walk(db, cluster, whole, subject, near, view, explain=False).stays if near else []
    if not (held := [stay for stay in stays if stay.value is not None and stay.since]):
        return (
            " It has had no value, or none that a source could see." if near == setting else suggestion(setting, names)
        )
    since, ends = min(stay.since or 0 for stay in held), [stay.until for stay in held]
    end = f"to {nearest.at_snapshot(db, cluster, max(filter(None, ends)))}" if all(ends) else "on"
    always = since == cluster.first and end == "on"
    when = "" if always else f" It was recorded from {nearest.at_snapshot(db, cluster, since)} {end}."
    return when if near == setting else f" Did you mean {near!r}?{when}"
