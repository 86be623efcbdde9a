"""The waivers and exclusions that were in force at any time in the period."""

from collections.abc import Iterator
from typing import NamedTuple

from recorder.evidence.report import model
from recorder.evidence.report.scope import Scope
from recorder.store import waivers
from recorder.store.documents import body_or_outline
from schemas import times
from schemas.waivers import Acceptance, Force, Waiver

_TERMS = f"""
    SELECT {body_or_outline("d")}, began.at, json_extract(began.payload, '$.by'),
        ended.at, json_extract(ended.payload, '$.state'), json_extract(ended.payload, '$.note')
    FROM waiver_versions w JOIN documents d ON d.id = w.document
    LEFT JOIN chain began ON began.cluster = w.cluster AND began.seq = w.since
    LEFT JOIN chain ended ON ended.cluster = w.cluster AND ended.seq = w.until AND w.until <= :seq
    WHERE w.cluster = :cluster AND w.since <= :seq AND w.state = 'in-force' ORDER BY w.since
"""


class Term(NamedTuple):
    """An unbroken time in force."""

    entry: Acceptance
    entered: int | None
    by: str | None
    ended: int | None
    state: Force
    note: str | None


def id_of(entry: Acceptance) -> str:
    return entry.hash.hex()[:12]


def terms(scope: Scope) -> Iterator[Term]:
    for body, entered, by, ended, state, note in scope.db.execute(
        _TERMS, {"cluster": scope.cluster.id, "seq": scope.seq}
    ):
        entry = waivers.decode(body)
        # An expiry is entered only at the next snapshot.
        if isinstance(entry, Waiver) and entry.expired(ended or scope.end):
            ended, state = entry.last_instant, "expired"
        if ended is None or ended >= scope.start:
            yield Term(entry, entered, by, ended, state or "in-force", note)


def described(term: Term) -> model.Waiver:
    """Without its pattern for clusters, which speaks of others."""
    entry = term.entry
    return model.Waiver(
        id=id_of(entry),
        type="waiver" if isinstance(entry, Waiver) else "exclusion",
        kind=entry.kind,
        subject=entry.subject,
        setting=entry.setting,
        value=entry.value if isinstance(entry, Waiver) else None,
        reason=entry.reason,
        owner=entry.owner,
        approver=entry.approver,
        ticket=entry.ticket,
        until=entry.until if isinstance(entry, Waiver) else None,
        entered=None if term.entered is None else times.iso(term.entered),
        entered_by=term.by,
        ended=None if term.ended is None else times.iso(term.ended),
        state=term.state,
    )
