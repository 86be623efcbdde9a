"""A cluster's settings at a snapshot, and what changed between two."""

import sqlite3
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from recorder.compare.changes import VERSION
from recorder.compare.effective import Settings, Value
from recorder.compare.views import Views
from recorder.store import erased, states
from schemas.errors import CprecError, suggestion
from schemas.records import Json, Origin, View, component_of


class Shown(NamedTuple):
    subject: str
    setting: str
    value: Json
    origin: Origin
    snapshot: int  # the last one that read it
    stale: bool
    customised: bool
    location: str | None


def views_at(db: sqlite3.Connection, cluster: int, *snapshots: int) -> list[Views]:
    """Each state under one catalogue and one set of rules: those recorded with the latest of them."""
    catalogue = states.catalogue(db, cluster, *sorted(snapshots))
    rules = states.rules(db, cluster, max(snapshots))
    return [Views(states.load(db, cluster, number), catalogue, rules) for number in snapshots]


def matching(subject: str, pattern: str) -> bool:
    """A bare kind, such as `kubelet`, stands for all of its subjects."""
    return pattern in (subject, component_of(subject)) or fnmatchcase(subject, pattern)


def shown(views: Views, view: View, pattern: str | None) -> list[Shown]:
    subjects = views.subjects(view)
    rows = [row for subject in subjects if matching(subject, pattern or "*") for row in _rows(views, subject, view)]
    if rows:
        return rows
    where = f"the {view} view at @{views.state.snapshot}"
    gone = {name for name, its_view in erased.subjects(views.state) if its_view == view}
    if named := sorted(name for name in gone if matching(name, pattern or "*")):
        raise CprecError(f"{', '.join(named)} was redacted in {where}, so its settings there are unknown.")
    hint = suggestion(pattern or "", set(subjects) - {pattern})
    if failed := [source for source, coverage in views.state.coverage.items() if not coverage.complete]:
        hint += f" These sources could not be read: {', '.join(failed)}."
    what = f"of {pattern!r} " if pattern else ""
    raise CprecError(f"no settings {what}are recorded in {where}.{hint or _FEEDS[view]}")


_FEEDS: dict[View, str] = {
    "running": " Leave the subject out to see them all.",
    "on-disk": " That view needs `ssh` with `sudo: true`.",
    "regenerated": " That view needs kubeadm's ConfigMaps, read through the API.",
    "declared": " That view needs files under `declared`.",
}


def _rows(views: Views, subject: str, view: View) -> Iterator[Shown]:
    settings, state = views.of(subject, view), views.state
    if view == "running" and views.has_version(subject) and (version := views.topology.version(subject)):
        read = max(map(state.last_read, views.topology.processes(subject) or state.slots(subject, view)))
        yield Shown(subject, VERSION, version, "api", read, read != state.snapshot, True, None)
    for name in sorted(settings.names()):
        value = settings.get(name)
        if value is not None and (value.explicit or value.value is not None):
            origin = _origin(settings, name, value)
            customised = settings.customised(name, value.value)
            yield Shown(subject, name, value.value, origin, value.layer.read, value.stale, customised, value.location)


def _origin(settings: Settings, name: str, value: Value) -> Origin:
    """/configz does not say where a value is set, but the host's files do, when they agree with it."""
    if value.origin != "api":
        return value.origin
    agreeing = (other for other in settings.opinions(name).values() if settings.same(name, other.value, value.value))
    return next((other.origin for other in agreeing if other.origin != "api" and not other.stale), "api")
