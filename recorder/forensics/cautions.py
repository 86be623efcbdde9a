"""Why an answer about the past may not be the whole truth. Every query takes its warnings from here."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from recorder.forensics.blindspots import BlindSpot, blind_spots
from recorder.forensics.focus import is_node, matching
from recorder.forensics.instants import Instant
from recorder.forensics.periods import Period
from recorder.forensics.replay import replay_of
from recorder.gaps import GAP, present_gap
from recorder.schedule import Schedule
from recorder.store import episodes, snapshots, states, writes
from recorder.store.clusters import ClusterRow
from recorder.store.snapshots import Snapshot
from schemas import times
from schemas.audit import is_component
from schemas.records import View
from schemas.state import Coverage
from schemas.wording import counted, some

if TYPE_CHECKING:
    from recorder.forensics.register import Entry

_UNSEEN = "A change that was undone in that time went unseen."


def at_instant(
    db: sqlite3.Connection,
    cluster: ClusterRow,
    instant: Instant,
    now: int,
    about: Sequence[str] | None = None,
    view: View = "running",
    coverage: Collection[Coverage] | None = None,
    schedule: Schedule | None = None,
) -> list[str]:
    """`about`: the subjects, kinds or globs that the answer rests on; by default all.

    `coverage` is that of the state which gave the answer, if it is at hand, since that also tells what was redacted.
    `schedule` is the configured one, for a record that has none of its own.
    """
    snapshot, asked = instant.snapshot, instant.asked
    known = states.load_subjects(db, cluster.id, snapshot.number, []).coverage
    known |= {item.source: item for item in coverage or ()}
    told = list(_of_sources(db, cluster, known.values()))
    following = snapshots.numbered(db, cluster.id, snapshot.number + 1)
    if following is None:
        told += _of_end(db, cluster, snapshot, asked, now if instant.is_present else None, schedule)
    elif asked is not None and asked > snapshot.at:
        for gap in blind_spots(db, cluster.id, snapshot.number, following.number, ()):
            period = f"from {times.readable(gap.start)} to {times.readable(gap.end or following.at)}"
            told.append(f"{times.readable(asked)} lies in a gap: nothing was recorded {period}. {_UNSEEN}")
        if differing := _differing(db, cluster, following, about, view):
            told.append(f"{_next(following)} differs in {some(differing)}. That may have changed by this instant.")
    if asked is not None and (other := snapshots.clock_stepped(db, cluster.id, snapshot, asked)):
        told.append(
            f"the recorder's clock was put back, and showed this time both after @{snapshot.number} and before "
            f"@{other.number}. Ask by snapshot number."
        )
    return [f"{cluster.name}: {text}" for text in told] + unseen(db, cluster, instant, about, view)


def of_findings(
    db: sqlite3.Connection, cluster: ClusterRow, instant: Instant, now: int, schedule: Schedule | None = None
) -> list[str]:
    told = at_instant(db, cluster, instant, now, about=(), schedule=schedule)
    following = snapshots.numbered(db, cluster.id, instant.snapshot.number + 1)
    if following and instant.asked is not None and instant.asked > instant.snapshot.at:
        ends = (following.seq, snapshots.last_entry(db, cluster.id, following, following.at))
        before, after = ({item.id for item in episodes.at_entry(db, cluster, seq)} for seq in ends)
        if before != after:
            told.append(
                f"{cluster.name}: {_next(following)} opened {counted(len(after - before), 'finding')} and ended "
                f"{len(before - after)}. What led to that may have happened by this instant."
            )
    return told


def over_period(
    db: sqlite3.Connection, cluster: ClusterRow, period: Period, now: int, spots: Sequence[BlindSpot] = ()
) -> list[str]:
    """`spots`: the blind spots that bear on the answer, unless it lists them itself."""
    told = []
    if period.first.number == cluster.first and (period.start is None or period.start < period.first.at):
        begins = f"@{cluster.first}, {times.readable(period.first.at)}"
        if cluster.first > 1:
            told.append(f"the history before {begins}, was pruned. An older backup may have it.")
        elif period.start is not None:
            told.append(f"not recorded before its first snapshot, {begins}.")
    if gaps := [spot for spot in spots if spot.is_gap]:
        told.append(f"nothing was recorded {_longest(gaps)}. {_UNSEEN}")
    for source in sorted({spot.coverage.source for spot in spots} - {GAP}):
        runs = [spot for spot in spots if spot.coverage.source == source]
        told.append(f"{source} was not read in full {_longest(runs)}. What it had last seen stood.")
    if period.last == snapshots.latest(db, cluster.id):
        told += _of_end(db, cluster, period.last, period.end, now if period.end is None else None)
    return of_epoch(db, cluster, period) + [f"{cluster.name}: {text}" for text in told]


def of_epoch(db: sqlite3.Connection, cluster: ClusterRow, period: Period) -> list[str]:
    first, last = period.first.number, period.last.number
    recreations = snapshots.recreations(db, cluster, first, last)
    told = [f"{cluster.name} was recreated before @{n}, so these are two different clusters." for n in recreations]
    if first < cluster.epoch <= last and cluster.epoch not in recreations:
        told.append(f"{cluster.name}: part of its state was redacted before @{cluster.epoch}, and is unknown.")
    return told


def of_traceless(
    db: sqlite3.Connection, cluster: ClusterRow, period: Period, subject: str | None, entries: Iterable["Entry"]
) -> list[str]:
    """The logged writes of the period that none of these changes can stand for."""
    windows: dict[str, list[tuple[int, int]]] = {}
    for entry in entries:
        begun, ended = entry.between
        windows.setdefault(entry.subject, []).append((min(begun, entry.attribution.at or begun), ended))
    return of_writes_outside(db, cluster, period, subject, windows)


def of_writes_outside(
    db: sqlite3.Connection,
    cluster: ClusterRow,
    period: Period,
    subject: str | None,
    windows: dict[str, list[tuple[int, int]]],
) -> list[str]:
    """`windows`: for each subject, the times between which it changed."""
    made = [
        f"{one.verb} {one.subject} by {one.actor}"
        for one, _ in writes.between(db, cluster.id, period.first.at + 1, period.last.at, subject)
        if not is_component(one)
        and not any(
            begun <= one.at <= ended
            for name in (filter(one.may_be, windows) if one.subject.endswith("*") else [one.subject])
            for begun, ended in windows.get(name, ())
        )
    ]
    text = f"{cluster.name}: an audit log shows writes that left no change here: {some(made)}. See `cprec timeline`."
    return [text] if made else []


def unseen(
    db: sqlite3.Connection, cluster: ClusterRow, instant: Instant, about: Sequence[str] | None, view: View = "running"
) -> list[str]:
    """What may have happened between the snapshot and the instant, though the next one does not differ."""
    snapshot, told = instant.snapshot, []
    if about == () or not (instant.is_present or instant.until > snapshot.at):
        return []
    following = snapshots.numbered(db, cluster.id, snapshot.number + 1)
    if following and (unread := _unread(db, cluster, following, about, view)):
        told.append(f"{_next(following)} could not read {some(unread)}. That may have changed by this instant.")
    since = writes.between(db, cluster.id, snapshot.at + 1, instant.until) if view == "running" else ()
    if made := [f"{one.verb} {one.subject} by {one.actor}" for one, _ in since if _concerns(one.subject, about)]:
        told.append(f"an audit log shows writes between that snapshot and this instant: {some(made)}.")
    return [f"{cluster.name}: {text}" for text in told]


def _of_sources(db: sqlite3.Connection, cluster: ClusterRow, coverage: Collection[Coverage]) -> Iterator[str]:
    for item in coverage:
        if not item.complete and not item.cause:
            reads = list(filter(None, (item.last_read, *(stale.last_read for stale in item.stale))))
            read = snapshots.numbered(db, cluster.id, min(reads)) if reads else None
            stale = f" Its values are stale, from @{read.number}, {times.readable(read.at)}." if read else ""
            yield f"{item.source} {item.outcome}: {item.detail}{stale}"
        elif item.source == "note:catalogue":
            yield item.detail


def _of_end(
    db: sqlite3.Connection,
    cluster: ClusterRow,
    last: Snapshot,
    asked: int | None,
    now: int | None,
    schedule: Schedule | None = None,
) -> list[str]:
    ends = f"the record ends at {times.readable(last.at)}"
    if asked is not None and asked > last.at:
        return [f"{ends}, {times.age(asked - last.at)} before {times.readable(asked)}. What happened since is unknown."]
    if now is not None and cluster.retired:
        return [f"it is retired, and {ends}."]
    if now is not None and present_gap(db, cluster.id, now, schedule):
        due = f"one is due {schedule}" if schedule else "later ones were due"
        return [f"the last snapshot is {times.age(now - last.at)} old, and {due}."]
    return []


def _differing(
    db: sqlite3.Connection, cluster: ClusterRow, following: Snapshot, about: Sequence[str] | None, view: View
) -> list[str]:
    if about == () or snapshots.is_unchanged(db, cluster.id, following):
        return []
    from recorder.forensics.judging import judged  # slow to import, and most instants have no need of it

    only = about[0] if about and len(about) == 1 else None
    replay = replay_of(db, cluster.id, following.number - 1, following.number, only, (view,))
    found = (item.change for step in replay.steps(only) for item in judged(replay, step, view, explain=False))
    wanted = sorted((one for one in found if _concerns(one.subject, about)), key=lambda one: is_node(one.subject))
    return [f"{change.subject} {change.setting or f'({change.change})'}" for change in wanted]


def _unread(
    db: sqlite3.Connection, cluster: ClusterRow, following: Snapshot, about: Sequence[str] | None, view: View
) -> list[str]:
    """The sources that see those subjects, and that stopped being read with that snapshot."""
    if snapshots.is_unchanged(db, cluster.id, following):
        return []
    was, now = (states.load_subjects(db, cluster.id, following.number - back, []).coverage for back in (1, 0))
    lost = (item for source, item in now.items() if not item.complete and source in was and was[source].complete)
    query = "SELECT subject FROM slots WHERE cluster = ? AND source = ? AND view = ?"
    return sorted(
        {
            item.cause or item.source
            for item in lost
            if any(_concerns(subject, about) for (subject,) in db.execute(query, (cluster.id, item.source, view)))
        }
    )


def _concerns(subject: str, about: Sequence[str] | None) -> bool:
    return about is None or any(matching(subject, name) or matching(name, subject) for name in about)


def _next(following: Snapshot) -> str:
    return f"the next snapshot (@{following.number}, {times.readable(following.at)})"


def _longest(spots: Sequence[BlindSpot]) -> str:
    spot = max(spots, key=lambda spot: (spot.end is None, (spot.end or 0) - spot.start))
    others = f", nor in {counted(len(spots) - 1, 'other period')}" if len(spots) > 1 else ""
    return f"from {times.readable(spot.start)} {f'to {times.readable(spot.end)}' if spot.end else 'on'}{others}"
