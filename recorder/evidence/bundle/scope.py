"""Which clusters and which times an export is about. The database alone decides, so retired clusters count."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from recorder.forensics import instants
from recorder.store import base, clusters, documents, snapshots
from recorder.store.clusters import ClusterRow
from schemas import times
from schemas.errors import CprecError

_CONFIGS = """
    SELECT d.body FROM slots s CROSS JOIN versions v ON v.slot = s.id JOIN documents d ON d.id = v.document
    WHERE s.cluster = ? AND s.subject = 'config' AND s.view = 'meta' AND (v.until IS NULL OR v.until > ?) AND since <= ?
"""


class Scope(NamedTuple):
    clusters: list[ClusterRow]
    start: int
    end: int


class _Labelled(msgspec.Struct):
    labels: dict[str, str] = {}


def resolve(
    db: sqlite3.Connection,
    names: Sequence[str],
    labels: Mapping[str, str],
    period: tuple[str | None, str | None],
    now: int,
    warn: Callable[[str], None],
) -> Scope:
    """With no names, every cluster that had the labels at some time in the period."""
    chosen = sorted({clusters.named(db, name) for name in names} or clusters.every(db), key=lambda row: row.name)
    start, end = (_time(db, chosen, text, now) for text in period)
    if start is not None and end is not None and start > end:
        raise CprecError(f"--from ({times.readable(start)}) is after --to ({times.readable(end)}). Swap them.")
    if end is not None and end > now:
        warn(f"--to is in the future, so the period ends now: {times.readable(now)}.")
        end = now
    if not names:
        chosen = [row for row in chosen if end is None or _created(db, row) <= end]
    if labels:
        chosen = [row for row in chosen if _had(db, row, labels, start, end, warn)]
        if not chosen:
            wanted = " and ".join(map("=".join, labels.items()))
            raise CprecError(f"no cluster was recorded with {wanted} in that period. Check the label and the times.")
    spans = {row: _recorded(db, row, start, end) for row in chosen}
    found = [span for span in spans.values() if span]
    if not found or (names and len(found) < len(spans)):
        raise _nothing(db, [row for row in chosen if not spans[row]] or clusters.every(db))
    start = min(span[0] for span in found) if start is None else start
    end = max(span[1] for span in found) if end is None else end
    # A period is without its end, and what a snapshot at the end saw must not fall out of it.
    ends_with_snapshot = period[1] is None or times.instant(period[1], now) is None
    return Scope(chosen, start, end + (ends_with_snapshot or start == end))


def _time(db: sqlite3.Connection, chosen: Sequence[ClusterRow], text: str | None, now: int) -> int | None:
    if text is None:
        return None
    if (at := times.instant(text, now)) is not None:
        return at
    if len(chosen) != 1:
        raise CprecError(
            f"{text!r} is not a time, and a snapshot's number or tag goes with one cluster only. Give a date."
        )
    return instants.resolve(db, chosen[0], text, now).snapshot.at


def _created(db: sqlite3.Connection, cluster: ClusterRow) -> int:
    if carried := base.carried(db, cluster.id):
        return carried[0][2]
    return int(db.execute("SELECT coalesce(min(at), 0) FROM chain WHERE cluster = ?", (cluster.id,)).fetchone()[0])


def _had(
    db: sqlite3.Connection,
    cluster: ClusterRow,
    labels: Mapping[str, str],
    start: int | None,
    end: int | None,
    warn: Callable[[str], None],
) -> bool:
    first = (start is not None and snapshots.first_needed(db, cluster.id, start)) or cluster.first
    last = snapshots.latest(db, cluster.id) if end is None else snapshots.in_force(db, cluster.id, end)
    bodies = [body for (body,) in db.execute(_CONFIGS, (cluster.id, first, last.number if last else first))]
    if any(labels.items() <= documents.decode(body, _Labelled).labels.items() for body in bodies if body):
        return True
    if None in bodies:
        warn(f"{cluster.name} is left out, but some of its labels were redacted. If it belongs, export it by name.")
    return False


def _recorded(
    db: sqlite3.Connection, cluster: ClusterRow, start: int | None, end: int | None
) -> tuple[int, int] | None:
    """The times of its first and last snapshots in the period."""
    first, last = db.execute(
        """SELECT min(at), max(at) FROM chain INDEXED BY chain_by_time
        WHERE cluster = ? AND type = 'snapshot' AND at BETWEEN coalesce(?, 0) AND coalesce(?, 1 << 62)""",
        (cluster.id, start, end),
    ).fetchone()
    return None if first is None else (first, last)


def _nothing(db: sqlite3.Connection, empty: Sequence[ClusterRow]) -> CprecError:
    who = empty[0].name if len(empty) == 1 else ", ".join(row.name for row in empty[:5]) + ", …" * (len(empty) > 5)
    spans = [span for row in empty if (span := _recorded(db, row, None, None))]
    if not spans:
        return CprecError(f"{who or 'this database'}: there are no snapshots yet. Run `cprec snapshot`.")
    first, last = times.readable(min(spans)[0]), times.readable(max(span[1] for span in spans))
    pruned = " What came before was pruned: open an older backup with --db." * any(row.first > 1 for row in empty)
    return CprecError(
        f"{who}: there are no snapshots in that period. The record runs from {first} to {last}: "
        f"give --from and --to that take in some of it.{pruned}"
    )
