"""A cluster's settings at a snapshot."""

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from recorder.compare.effective import Settings, Value
from recorder.compare.views import Views
from recorder.forensics import nearest
from recorder.forensics.focus import is_gate, matching, names_one
from recorder.forensics.replay import replay_of
from recorder.store import erased, states
from recorder.store.clusters import ClusterRow
from schemas.errors import CprecError
from schemas.records import Json, Origin, View

_COMMIT = re.compile(r"@([0-9a-f]{12}(?:\+dirty)?)$")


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


def settings_at(
    db: sqlite3.Connection, cluster: ClusterRow, snapshot: int, view: View, pattern: str | None
) -> tuple[Views, list[Shown]]:
    """None only for a subject that was there without any, such as a bare Namespace. Of one, little else is loaded."""
    views: Views
    if names_one(pattern):
        views = replay_of(db, cluster.id, snapshot, snapshot, pattern, (view,)).views(pattern)
    else:
        (views,) = views_at(db, cluster.id, snapshot)
    if (rows := shown(views, view, pattern)) or _bare_objects(views, view, pattern):
        return views, rows
    where = f"the {view} view at {nearest.at_snapshot(db, cluster, snapshot)}"
    gone = {name for name, its_view in erased.subjects(views.state) if its_view == view}
    if named := sorted(name for name in gone if matching(name, pattern)):
        raise CprecError(f"{', '.join(named)} was redacted in {where}, so its settings there are unknown.")
    hint = nearest.subject_hint(db, cluster, pattern, view, snapshot, snapshot) if pattern else ""
    coverage = states.load_subjects(db, cluster.id, snapshot, []).coverage
    if failed := [source for source, item in coverage.items() if not item.complete]:
        hint += f" These sources could not be read: {', '.join(failed)}."
    what = f"of {pattern!r} " if pattern else ""
    feeds = _FEEDS[view] if not hint or view != "running" else ""
    raise CprecError(f"no settings {what}are recorded in {where}.{hint}{feeds}")


def _bare_objects(views: Views, view: View, pattern: str | None) -> bool:
    slots = (slot for name in views.subjects(view) if matching(name, pattern) for slot in views.state.slots(name, view))
    return any("apiVersion" in views.state.entries[slot].document.facts for slot in slots)


def shown(views: Views, view: View, pattern: str | None) -> list[Shown]:
    return [
        row for subject in views.subjects(view) if matching(subject, pattern) for row in rows_of(views, subject, view)
    ]


def commits(rows: Iterable[Shown]) -> list[str]:
    """Those that the declared files were last changed in. One that ends in `+dirty` had uncommitted changes."""
    return sorted({match[1] for place in {row.location for row in rows} if (match := _COMMIT.search(place or ""))})


_FEEDS: dict[View, str] = {
    "running": " Leave the subject out to see them all.",
    "on-disk": " That view needs `ssh` with `sudo: true`.",
    "regenerated": " That view needs kubeadm's ConfigMaps, read through the API.",
    "declared": " That view needs files under `declared`.",
}


def rows_of(views: Views, subject: str, view: View, wanted: Callable[[str], bool] = lambda _: True) -> Iterator[Shown]:
    """`wanted` picks settings by name, before their values are worked out."""
    settings, state = views.of(subject, view), views.state
    versioned = view == "running" and wanted("version") and views.has_version(subject)
    if versioned and (version := views.topology.version(subject)):
        read = max(map(state.last_read, views.topology.processes(subject) or state.slots(subject, view)))
        yield Shown(subject, "version", version, "api", read, read != state.snapshot, True, None)
    for name in sorted(filter(wanted, settings.names())):
        value = settings.get(name)
        if value is not None and (value.explicit or value.value is not None):
            origin = _origin(settings, name, value)
            customised = settings.customised(name, value.value)
            place = value.location or (value.layer.document.facts.get("at") if view == "declared" else None)
            yield Shown(subject, name, value.value, origin, value.layer.read, value.stale, customised, place)


def _origin(settings: Settings, name: str, value: Value) -> Origin:
    """/configz does not say where a value is set, but the host's files do, when they agree with it."""
    if value.origin != "api":
        return value.origin
    agreeing = (other for other in settings.opinions(name).values() if settings.same(name, other.value, value.value))
    return next((other.origin for other in agreeing if other.origin != "api" and not other.stale), "api")


def worth_a_row(row: Shown, with_defaults: bool) -> bool:
    if row.subject.startswith("FeatureGates/"):
        return with_defaults
    is_set = row.customised or row.origin not in ("default", "api")
    return is_set or (with_defaults and not is_gate(row.subject, row.setting))
