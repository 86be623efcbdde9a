"""What happened in a period: changes, upgrades, audited writes, and the times at which nothing could be seen."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from typing import Literal, NamedTuple

from recorder.attribution.actors import Attribution
from recorder.forensics import nearest
from recorder.forensics.blindspots import blind_spots
from recorder.forensics.focus import is_node, matching
from recorder.forensics.periods import Period
from recorder.forensics.register import Entry, Filter, changes_over
from recorder.store import snapshots, spans, states, writes
from recorder.store.clusters import ClusterRow
from recorder.store.documents import REDACTED
from recorder.store.snapshots import Snapshot
from recorder.store.spans import Choice
from schemas import times
from schemas.findings import Severity
from schemas.records import Json, View, node_of
from schemas.state import Upgrade
from schemas.wording import counted

DAY = 86_400_000
_EVER = 2**62
_CHANGES = {"create": "added", "delete": "removed", "deletecollection": "removed"}


class Event(NamedTuple):
    type: Literal["change", "nodes", "upgrade", "write", "gap", "blind"]
    cluster: str
    at: int  # when it was done if a log says so, else when it was seen
    between: tuple[int, int | None]  # the second is None for a source that is still not read
    snapshot: int | None = None
    subject: str | None = None
    setting: str | None = None
    change: str | None = None
    before: Json = None
    after: Json = None
    effect: str | None = None
    severity: Severity | None = None
    attribution: Attribution | None = None
    entry: Entry | None = None


def events(
    db: sqlite3.Connection,
    cluster: ClusterRow,
    period: Period,
    subject: str | None = None,
    wanted: Filter | None = None,
    *,
    views: tuple[View, ...] = ("running",),
    each_node: bool = False,
) -> list[Event]:
    """Oldest first. Gaps and blind sources pass every filter, since anything may have happened in them."""
    wanted = wanted or Filter()
    entries = list(changes_over(db, cluster, period, subject, views))
    kept = [entry for entry in entries if wanted.admits(entry.severity, entry.attribution.actor)]
    each_node = each_node or (subject is not None and is_node(subject))
    found = landmarks(db, cluster, period, upgrades=subject is None and wanted.actor is None)
    found += (_of_entry(cluster, entry) for entry in kept if each_node or not entry.is_turnover)
    if not each_node:
        found += _turnover(cluster, [entry for entry in kept if entry.is_turnover])
    if "running" in views:
        found += _writes(db, cluster, period, subject, wanted, entries)
    return sorted(found, key=lambda event: event.at)


def landmarks(db: sqlite3.Connection, cluster: ClusterRow, period: Period, upgrades: bool = True) -> list[Event]:
    """The events that take no replay: gaps, blind sources and upgrades."""
    return [*_blind(db, cluster, period), *(_upgrades(db, cluster, period) if upgrades else ())]


def lacking(db: sqlite3.Connection, cluster: ClusterRow, period: Period, subject: str, view: View) -> str | None:
    """None if the subject was there at some time of the period. Otherwise a hint, which may be empty."""
    hint = nearest.subject_hint(db, cluster, subject, view, period.first.number, period.last.number)
    return None if not hint and any(matching(name, subject) for name, _ in spans.subjects(db, cluster.id)) else hint


def _of_entry(cluster: ClusterRow, entry: Entry) -> Event:
    return Event(
        "change",
        cluster.name,
        entry.attribution.at or entry.between[1],
        entry.between,
        entry.snapshots[1],
        entry.subject,
        entry.setting,
        entry.change,
        entry.before,
        entry.after,
        entry.effect,
        entry.severity,
        entry.attribution,
        entry,
    )


def _turnover(cluster: ClusterRow, entries: Iterable[Entry]) -> Iterator[Event]:
    """One for each day: `before` has the nodes that went, and `after` those that came."""
    for _, grouped in groupby(entries, lambda entry: entry.between[1] // DAY):
        day = list(grouped)
        went, came = (
            sorted({node_of(entry.subject) or "" for entry in day if entry.change == change} - {""})
            for change in ("removed", "added")
        )
        if went or came:
            between, last = (day[0].between[0], day[-1].between[1]), day[-1].snapshots[1]
            told = f"{counted(len(came), 'node')} came and {len(went)} went."
            yield Event(
                "nodes", cluster.name, between[1], between, last, "Node/*", None, "changed", went, came, told, "info"
            )


def _upgrades(db: sqlite3.Connection, cluster: ClusterRow, period: Period) -> Iterator[Event]:
    """The components follow each other over several snapshots. That is one upgrade, unless it was undone in between."""
    first, last = period.first.number, period.last.number
    reached: dict[frozenset[str], str] = {}
    rows = spans.chosen(db, cluster.id, first, last, [Choice(states.UPGRADES_SLOT.subject)])
    for span in sorted(rows, key=lambda span: span.since):
        for move in spans.content(db, span.document, tuple[Upgrade, ...]):
            pair = frozenset((move.before, move.after))
            if not move.snapshot == span.since > first or reached.get(pair) == move.after:
                continue
            reached[pair] = move.after
            earlier, later = (snapshots.numbered(db, cluster.id, move.snapshot - back) for back in (1, 0))
            if earlier and later:
                when = (later.at, (earlier.started, later.at), later.number)
                yield Event("upgrade", cluster.name, *when, "Cluster", "version", "changed", move.before, move.after)


def _blind(db: sqlite3.Connection, cluster: ClusterRow, period: Period) -> Iterator[Event]:
    for spot in blind_spots(db, cluster.id, period.first.number, period.last.number):
        coverage, when = spot.coverage, (spot.start, (spot.start, spot.end), spot.first)
        lasting = f"for {times.age(spot.end - spot.start)}" if spot.end else "from here on"
        if spot.is_gap:
            yield Event("gap", cluster.name, *when, effect=f"Nothing was recorded {lasting}.")
        else:
            told = f"{coverage.outcome.capitalize()} {lasting}: {coverage.detail}"
            yield Event("blind", cluster.name, *when, coverage.source, effect=told)


def _writes(
    db: sqlite3.Connection,
    cluster: ClusterRow,
    period: Period,
    subject: str | None,
    wanted: Filter,
    entries: Sequence[Entry],
) -> Iterator[Event]:
    """Those that no change is put down to. What they wrote is not known, and so neither is their severity."""
    credited: dict[tuple[int | None, str], list[str]] = {}
    windows: dict[str, list[tuple[int, int]]] = {}
    for entry in entries:
        credited.setdefault((entry.attribution.at, entry.attribution.actor), []).append(entry.subject)
        windows.setdefault(entry.subject, []).append(entry.between)
    last_read = cache(partial(_last_read, db, cluster, period.last))
    is_open = period.last == snapshots.latest(db, cluster.id)  # logs are read after the cluster, by another clock
    start = period.first.started if period.start is None else period.start
    for write, source in writes.between(
        db, cluster.id, start, period.end or (_EVER if is_open else period.last.at), subject
    ):
        if any(map(write.may_be, credited.get((write.at, write.actor), ()))):
            continue
        if not wanted.admits(None, write.actor, write.acting_as):
            continue
        named = filter(write.may_be, windows) if write.subject.endswith("*") else [write.subject]
        if any(begun <= write.at <= ended for name in named for begun, ended in windows.get(name, ())):
            effect = "One of several writes between two snapshots."
        elif write.at > period.last.started or write.at > last_read(write.subject):
            effect = "No snapshot of this period has read it since."
        else:
            effect = "No snapshot saw a change from it."
        acting = f" as {write.acting_as}" if write.acting_as else ""
        evidence = f"{source} logged {write.operation or write.verb} by {write.actor}{acting}."
        actor = Attribution() if write.actor == REDACTED else Attribution(write.actor, "certain")
        yield Event(
            "write",
            cluster.name,
            write.at,
            (write.at, write.at),
            subject=write.subject,
            change=_CHANGES.get(write.verb, "changed"),
            effect=effect,
            attribution=actor._replace(evidence=evidence, at=write.at),
        )


def _last_read(db: sqlite3.Connection, cluster: ClusterRow, last: Snapshot, subject: str) -> int:
    state = states.load_subjects(db, cluster.id, last.number, [subject])
    reads = (snapshots.numbered(db, cluster.id, state.last_read(slot)) for slot in state.slots(subject, "running"))
    return min((read.at for read in reads if read), default=last.at)
