"""Which snapshot an instant rests on."""

import re
import sqlite3
from typing import NamedTuple

from recorder.store import remnants, snapshots
from recorder.store.clusters import ClusterRow
from recorder.store.snapshots import Snapshot
from schemas import times
from schemas.errors import CprecError, suggestion

_NUMBER = re.compile(r"@([0-9]{1,18})")
_DAY_OR_MONTH_FIRST = re.compile(r"\s*[0-9]{1,2}([/.-])[0-9]{1,2}\1[0-9]{2,4}\b")
_END_OF_TIME = 2**62


class Instant(NamedTuple):
    snapshot: Snapshot
    asked: int | None  # the time that was asked for, if one was
    until: int  # what was entered in the chain by this time counts

    @property
    def is_present(self) -> bool:
        """Whether the question was about now, rather than about a time or a snapshot."""
        return self.until == _END_OF_TIME


class NotRecordedError(CprecError):
    """The record has nothing for that instant, which is not the same as nothing having been there."""


class PrunedError(NotRecordedError):
    """It was recorded, and has been removed on purpose."""


def check_tag(tag: str) -> None:
    if (
        not tag.isprintable()
        or tag != tag.strip()
        or tag[:1] in ("", "@")
        or _DAY_OR_MONTH_FIRST.match(tag)
        or times.instant(tag, _END_OF_TIME) is not None
    ):
        raise CprecError(
            f"{tag!r} cannot be a tag: it would read as a time or a number. Use a word such as pre-upgrade."
        )


def resolve(db: sqlite3.Connection, cluster: ClusterRow, text: str | None, now: int) -> Instant:
    last = snapshots.latest(db, cluster.id)
    if last is None:
        raise NotRecordedError(f"{cluster.name}: not recorded yet. Run `cprec snapshot {cluster.name}`.")
    if text is None or text.strip().lower() == "now":
        return Instant(last, None, _END_OF_TIME)
    if (asked := times.instant(text, now)) is not None:
        found = snapshots.in_force(db, cluster.id, asked)
        # After a step of the clock, a pruned snapshot may have been nearer to the instant than a kept one.
        if found and (found == last or found.at >= (remnants.get(db, cluster.id, "horizon") or 0)):
            return Instant(found, asked, asked)
        if cluster.first > 1:
            raise _pruned(db, cluster, f"the history at {times.readable(asked)}")
        first = snapshots.numbered(db, cluster.id, 1) or last
        raise NotRecordedError(
            f"{cluster.name}: not recorded at {times.readable(asked)}. "
            f"Its first snapshot is from {times.readable(first.at)}."
        )
    if match := _NUMBER.fullmatch(text):
        number = int(match[1])
    elif text in (tags := snapshots.tags(db, cluster.id)):
        number = tags[text]
    elif tagged := remnants.get(db, cluster.id, "tag", text):
        raise _pruned(db, cluster, f"@{tagged} ({text})")
    elif _DAY_OR_MONTH_FIRST.match(text):
        raise CprecError(f"{text!r} is refused, since day and month can be taken for each other. Give {times.FORMS}.")
    else:
        raise CprecError(
            f"{text!r} is neither a time nor a tag of {cluster.name}.{suggestion(text, tags)} Give {times.FORMS}."
        )
    if 0 < number < cluster.first:
        raise _pruned(db, cluster, f"@{number}")
    if found := snapshots.numbered(db, cluster.id, number):
        return Instant(found, None, found.at)
    raise NotRecordedError(
        f"{cluster.name}: there is no snapshot @{number}. They run from @{cluster.first} to @{last.number}."
    )


def _pruned(db: sqlite3.Connection, cluster: ClusterRow, what: str) -> PrunedError:
    first = snapshots.numbered(db, cluster.id, cluster.first)
    since = f", from {times.readable(first.at)}" if first else ""
    return PrunedError(
        f"{cluster.name}: {what} was pruned. The record now starts at @{cluster.first}{since}. "
        "Open an older backup with --db."
    )


def described(cluster: ClusterRow, instant: Instant, now: int) -> str:
    snapshot = instant.snapshot
    taken = f"@{snapshot.number}{f' ({snapshot.tag})' if snapshot.tag else ''}, taken {times.readable(snapshot.at)}"
    if instant.asked is None:
        return f"{cluster.name} {taken}, {times.age(now - snapshot.at)} ago"
    return (
        f"{cluster.name} at {times.readable(instant.asked)}: {taken}, {times.age(instant.asked - snapshot.at)} earlier"
    )
