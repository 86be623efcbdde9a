"""A snapshot's reads of the audit logs: their coverage, their new writes, and the findings that those raise."""

import sqlite3
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec.structs import replace

from collectors.audit.model import Asked, LogRead
from collectors.deadline import Deadline
from collectors.kubernetes.survey import failure
from collectors.outside import Outside
from recorder.attribution.chatter import chatter
from recorder.attribution.silence import silence
from recorder.attribution.trust import out_of_band, untrusted
from recorder.compare.views import Views
from recorder.setup import Setup
from recorder.store import writes
from recorder.store.clusters import ClusterRow
from schemas.audit import FILE_SOURCE, SKIPPED, SSH_SOURCE, Write
from schemas.config import Cluster
from schemas.findings import Finding, Transition
from schemas.records import Json
from schemas.rules.model import Override
from schemas.secrets import Fingerprinter
from schemas.state import Coverage
from schemas.wording import counted

if TYPE_CHECKING:
    from collectors.audit.logs import Log

# Where a provider's log starts, the first time: before the first snapshot, but not long ago, since reading costs money.
_LEAD, _LONGEST_BACKLOG = 3_600_000, 7 * 86_400_000
_AT_ONCE = 8
_GRACE = 1.0  # seconds in which a read that is out of time can still say why


@dataclass
class Audited:
    now: Views
    coverage: dict[str, Coverage] = field(default_factory=dict)
    new: dict[str, list[Write]] = field(default_factory=dict)  # by source
    cursors: dict[str, Json] = field(default_factory=dict)
    untrusted: list[Write] = field(default_factory=list)

    def transitions(self, standing: Sequence[Finding], overrides: Sequence[Override]) -> list[Transition]:
        return out_of_band(self.untrusted, standing, overrides, self.now)

    def store(self, db: sqlite3.Connection, row: ClusterRow, at: int) -> None:
        for source, new in self.new.items():
            writes.add(db, row.id, at, source, new)
        for source, cursor in self.cursors.items():
            writes.set_cursor(db, row.id, source, cursor)


def read_logs(
    db: sqlite3.Connection,
    row: ClusterRow | None,
    cluster: Cluster,
    setup: Setup,
    outside: Outside,
    now: Views,
    at: int,
    secrets: Fingerprinter,
) -> Audited:
    audited = Audited(now)
    if cluster.audit is None:
        return audited
    from collectors.audit.logs import logs_of

    cursors = writes.cursors(db, row.id) if row else {}
    logs = list(logs_of(cluster, cluster.audit, setup.base, now.state))
    watched = writes.watched_since(db, row) if row else at

    def read(log: "Log") -> LogRead:
        return log.read(
            Asked(
                cluster=cluster,
                base=setup.base,
                outside=outside,
                state=now.state,
                now=at,
                since=max(watched - _LEAD, at - _LONGEST_BACKLOG),
                cursor=cursors.get(log.source),
                deadline=Deadline(cluster.seconds),
            )
        )

    silent = silence(now)
    threads = ThreadPoolExecutor(_AT_ONCE)
    reads = {log.source: threads.submit(read, log) for log in logs if not log.cause}
    threads.shutdown(wait=False)
    for source, _, cause in logs:
        if cause:
            audited.coverage[source] = Coverage(source, "failed", f"not tried, because {cause} failed.", cause)
            continue
        done = _awaited(source, reads[source], cursors.get(source), cluster.seconds)
        skipped = f" Skipped {counted(done.skipped, SKIPPED)}." if done.skipped else ""
        detail = secrets.redact({"detail": (done.detail + skipped).strip()})["detail"]
        audited.coverage[source] = Coverage(source, done.outcome, detail)
        if silent and done.outcome == "ok" and source.startswith((FILE_SOURCE, SSH_SOURCE)):
            audited.coverage[source] = Coverage(source, "partial", silent)
        cleaned = [_less_secrets(write, secrets) for write in done.writes]
        audited.new[source] = writes.unknown(db, row.id, cleaned) if row else cleaned
        if done.cursor not in (None, cursors.get(source)):
            audited.cursors[source] = done.cursor
    recent = dict.fromkeys(write for new in audited.new.values() for write in new if write.at >= watched)
    audited.untrusted = untrusted(recent, cluster)
    if row:
        found = {write for new in audited.new.values() for write in new}
        repeats = chatter(db, row.id, cluster, now.state, found).difference(audited.untrusted)
        audited.new = {source: [one for one in new if one not in repeats] for source, new in audited.new.items()}
    return audited


def _awaited(source: str, read: Future[LogRead], cursor: Json, seconds: float) -> LogRead:
    """A hung mount or an SDK knows of no deadline."""
    try:
        try:
            return read.result(seconds + _GRACE)
        except TimeoutError:
            raise Deadline(seconds).missed(f"reading {source}") from None
    except Exception as error:
        reading = failure(source, error)
        return LogRead(cursor=cursor, outcome=reading.outcome, detail=reading.detail)


def _less_secrets(write: Write, secrets: Fingerprinter) -> Write:
    """A client words its agent as it likes."""
    return replace(write, agent=secrets.redact({"agent": write.agent})["agent"]) if write.agent else write
