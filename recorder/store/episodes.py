"""Reading findings back."""

import sqlite3
from functools import cache

from recorder.store import documents, remnants, waivers
from recorder.store.clusters import ClusterRow
from recorder.store.documents import REDACTED, body_or_outline
from schemas.findings import Episode, Finding


def at_entry(db: sqlite3.Connection, cluster: ClusterRow, seq: int, ended_too: bool = False) -> list[Episode]:
    """Each episode as it stood once that chain entry was made. Waived ones have not ended."""
    waiver_of = cache(waivers.decode)
    rows = db.execute(
        f"""SELECT f.id, episode, state, first_seen, changed, note, {body_or_outline("d")}, {body_or_outline("w")},
            d.body IS NULL, iif(reason IS NULL, NULL, coalesce(r.body, '"{REDACTED}"'))
        FROM finding_versions f JOIN documents d ON d.id = f.document LEFT JOIN documents w ON w.id = f.waiver
        LEFT JOIN documents r ON r.id = f.reason
        WHERE cluster = :cluster AND since <= :seq AND (until IS NULL OR until > :seq)
        {"" if ended_too else "AND state IN ('open', 'waived')"} ORDER BY f.id, episode""",
        {"cluster": cluster.id, "seq": seq},
    )
    return [
        Episode(
            id=finding_id,
            cluster=cluster.name,
            number=number,
            state=state,
            first_seen=first_seen,
            changed=changed,
            note=_note(note, reason, erased),
            finding=documents.decode(body, Finding),
            waiver=waiver_of(waiver) if waiver else None,
        )
        for finding_id, number, state, first_seen, changed, note, body, waiver, erased, reason in rows
    ]


def _note(note: str | None, reason: str | None, erased: bool) -> str | None:
    if reason:
        note = f"{note}: {documents.decode(reason, str)}"
    # With another note, a finding that ended with its cluster's retirement is not opened again from its outline.
    return f"{note} (the finding was redacted)" if note and erased else note


def still_open(db: sqlite3.Connection, cluster: ClusterRow) -> list[Episode]:
    """The episodes that have not ended, waived or not."""
    return at_entry(db, cluster, 2**62)


def next_number(db: sqlite3.Connection, cluster: int, finding_id: str) -> int:
    """The number of the episode that has not ended, or else of the one that would open."""
    last = db.execute(
        "SELECT episode, state FROM finding_versions WHERE cluster = ? AND id = ? ORDER BY since DESC LIMIT 1",
        (cluster, finding_id),
    ).fetchone()
    if last is None:
        return (remnants.get(db, cluster, "episode", finding_id) or 0) + 1
    return int(last[0]) + (last[1] not in ("open", "waived"))
