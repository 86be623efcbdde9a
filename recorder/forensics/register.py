"""The register of changes: everything that changed in a period, in order, with what it did and who did it."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from recorder.attribution.actors import Attribution, actor_of
from recorder.attribution.moves import Record
from recorder.compare.changes import Change
from recorder.compare.views import Views
from recorder.forensics.focus import is_gate, is_node, names_one
from recorder.forensics.judging import Judged, judged
from recorder.forensics.periods import Period
from recorder.forensics.replay import Replay, replay_of
from recorder.store.clusters import ClusterRow
from schemas.findings import Severity, weight
from schemas.records import COMPONENTS, Json, View, component_of
from schemas.state import canonical, digest

_NOBODY = Attribution()


class Entry(NamedTuple):
    id: str  # the same whenever, and for whatever period, it is asked for
    subject: str
    setting: str | None  # None: the subject itself came or went, or what changed was redacted
    change: Literal["added", "removed", "changed"]
    before: Json
    after: Json
    effect: str | None
    severity: Severity | None  # None: it cannot be judged, or was not
    snapshots: tuple[int, int]  # the one that last read the old value, and the one that read the new
    between: tuple[int, int]  # when the first of them began, and when the second ended
    attribution: Attribution
    view: View = "running"
    by_default: bool = False
    location: str | None = None  # where the new value is written; in code, `path:line@commit`
    recreated: bool = False  # the two values are of two clusters of one name

    @property
    def is_turnover(self) -> bool:
        """Whether it is only a node that came or went."""
        return self.setting is None and self.change != "changed" and is_node(self.subject)


class Found(NamedTuple):
    """An entry before its times and its actor are looked up."""

    judged: Judged
    view: View
    location: str | None = None


class Filter(NamedTuple):
    severity: Severity | None = None  # the least
    actor: str | None = None  # a glob, or any part of the name

    def admits(self, severity: Severity | None, *actors: str | None) -> bool:
        """What could not be judged may be of any severity, so it stays."""
        if self.severity and severity and weight(severity) < weight(self.severity):
            return False
        wanted = (self.actor or "").casefold()
        names = (actor.casefold() for actor in actors if actor)
        return not wanted or any(wanted in name or fnmatchcase(name, wanted) for name in names)

    def cautions(self, matched: bool) -> list[str]:
        """A misspelt name would otherwise clear its bearer."""
        if matched or not self.actor:
            return []
        return [f"nothing here is attributed to {self.actor!r}. Check the name against an unfiltered list."]


def changes_over(
    db: sqlite3.Connection, cluster: ClusterRow, period: Period, subject: str | None, views: Collection[View]
) -> Iterator[Entry]:
    """A change that may have happened on either side of a boundary is in both periods, under one id."""
    replay = replay_for(db, cluster, period, subject, views, explain=True)
    return entries(db, cluster, _found(replay, subject, views))


def _found(replay: Replay, subject: str | None, views: Collection[View]) -> Iterator[Found]:
    for shift in replay.shifts(subject):
        if list(views) == ["running"] and (nodes := replay.turnover(shift)):
            between = (replay.snapshot - 1, replay.snapshot)
            for name, came in nodes.items():
                yield Found(
                    Judged(Change(name, None, "added" if came else "removed", None, None, between), "info"), "running"
                )
            continue
        step = replay.step(shift)
        for view in views:
            for item in judged(replay, step, view, explain=True):
                yield Found(item, view, location(step.now, item.change.subject, item.change.setting, view))


def replay_for(
    db: sqlite3.Connection,
    cluster: ClusterRow,
    period: Period,
    subject: str | None,
    views: Collection[View],
    explain: bool,
) -> Replay:
    """What a change to an object or a cloud resource does depends on the other objects."""
    alone = names_one(subject) and (not explain or component_of(subject or "") in COMPONENTS)
    return replay_of(db, cluster.id, period.first.number, period.last.number, subject if alone else None, views)


def location(views: Views, subject: str, setting: str | None, view: View) -> str | None:
    """In the code: the setting's line, or else that of the document which has or would have it."""
    if view != "declared":
        return None
    settings = views.of(subject, view)
    if setting and (value := settings.get(setting)):
        return value.location or value.layer.document.facts.get("at")
    return next((layer.document.facts.get("at") for layers in settings.parts.values() for layer in layers), None)


def entries(db: sqlite3.Connection, cluster: ClusterRow, found: Iterable[Found]) -> Iterator[Entry]:
    record, of_gates = Record(db, cluster), dict[object, Attribution]()

    def actor(change: Change, view: View) -> Attribution:
        """Nobody is sought for a node that came or went. The gates that one upgrade moved have one actor."""
        if change.setting is None and is_node(change.subject):
            return _NOBODY
        if not (change.by_default and is_gate(change.subject, change.setting)):
            return actor_of(record, change, view)
        if (key := (view, change.subject, change.between)) not in of_gates:
            of_gates[key] = actor_of(record, change, view)
        return of_gates[key]

    for (change, severity), view, place in found:
        earlier, later = map(record.snapshot, change.between)
        name = canonical([cluster.uid, view, change.between[1], change.subject, change.setting])
        yield Entry(
            id=digest(name).hex()[:16],
            subject=change.subject,
            setting=change.setting,
            change=change.change,
            before=change.before,
            after=change.after,
            effect=change.effect,
            severity=severity,
            snapshots=change.between,
            between=(earlier.started if earlier else 0, later.at if later else 0),
            attribution=actor(change, view),
            view=view,
            by_default=change.by_default,
            location=place,
            recreated=record.is_recreated(change.between),
        )
