"""Reading a cluster's state back, with the catalogue and rules that were in use."""

import sqlite3
from collections.abc import Iterable, Iterator
from functools import cache, partial
from sys import intern

from recorder.store import documents, erased, remnants
from schemas import versions
from schemas.catalogue.lookup import Catalogue
from schemas.catalogue.model import Defaults
from schemas.clouds.model import ProviderDefaults
from schemas.records import OBJECT, Document, Json
from schemas.rules.model import Rules
from schemas.state import INCOMPLETE, META, Coverage, Entry, Slot, State, Upgrade

RECORDER = "recorder"
CONFIG_SLOT = Slot(RECORDER, "config", META, "")
RULES_SLOT = Slot(RECORDER, "rules", META, "")
UPGRADES_SLOT = Slot(RECORDER, "upgrades", META, "")

_OWN_SUBJECTS = ("catalogue", "config", "coverage", "rules", "upgrades")
_LATEST = 2**62
_BODY = documents.body_or_outline("d")
_COLUMNS = f"s.source, s.subject, s.view, s.part, d.hash, v.since, {_BODY}"
_TABLES = "versions v JOIN slots s ON s.id = v.slot JOIN documents d ON d.id = v.document"
# Two ranges of one index: the versions still in force, and those that ended later.
_IN_FORCE = f"""
    SELECT {_COLUMNS} FROM {_TABLES} WHERE v.cluster = :cluster AND v.until IS NULL AND v.since <= :at
    UNION ALL
    SELECT {_COLUMNS} FROM {_TABLES} WHERE v.cluster = :cluster AND v.until > :at AND v.since <= :at
"""
_OF_SUBJECT = f"""
    SELECT {_COLUMNS} FROM slots s CROSS JOIN versions v ON v.slot = s.id JOIN documents d ON d.id = v.document
    WHERE s.cluster = :cluster AND s.subject = :subject AND (v.until IS NULL OR v.until > :at)
    AND v.since = (SELECT max(since) FROM versions WHERE slot = s.id AND since <= :at)
"""
Row = tuple[Slot, bytes, int, str | None]


def coverage_slot(source: str) -> Slot:
    return Slot(source, "coverage", META, "")


def catalogue_slot(defaults: Defaults | ProviderDefaults) -> Slot:
    if isinstance(defaults, ProviderDefaults):
        return Slot(RECORDER, "catalogue", META, defaults.provider)
    return Slot(RECORDER, "catalogue", META, f"{defaults.component}/{defaults.version}")


def hashes(db: sqlite3.Connection, cluster: int, last: State | None) -> dict[Slot, bytes]:
    """What each slot holds now. With the last state, only the recorder's own slots have to be read."""
    if last is None:
        rows = _rows(db, _IN_FORCE, cluster=cluster, at=_LATEST)
        # What was redacted counts as changed, so that it is stored again if it is seen again.
        gone = {content_hash for (content_hash,) in db.execute("SELECT hash FROM redactions")}
        return {slot: b"" if content_hash in gone else content_hash for slot, content_hash, _, _ in rows}
    own = (row for subject in _OWN_SUBJECTS for row in _of_subject(db, cluster, _LATEST, subject))
    return {slot: entry.hash for slot, entry in last.entries.items()} | {row[0]: row[1] for row in own}


def load(db: sqlite3.Connection, cluster: int, snapshot: int) -> State:
    return _state(db, snapshot, _rows(db, _IN_FORCE, cluster=cluster, at=snapshot))


def load_subjects(db: sqlite3.Connection, cluster: int, snapshot: int, subjects: Iterable[str]) -> State:
    """The part of a state that is about these subjects."""
    wanted = {*subjects, "coverage"}
    return _state(db, snapshot, (row for subject in wanted for row in _of_subject(db, cluster, snapshot, subject)))


def last_present(db: sqlite3.Connection, cluster: int, subject: str, epoch: int, view: str = "running") -> int | None:
    """The last snapshot, from `epoch` on, in which a subject that has gone was in that view."""
    (until,) = db.execute(
        """SELECT max(v.until) FROM slots s CROSS JOIN versions v ON v.slot = s.id
        WHERE s.cluster = ? AND s.subject = ? AND s.view = ? AND v.until > ?""",
        (cluster, subject, view, max(epoch, _first(db, cluster))),
    ).fetchone()
    number = until - 1 if until else remnants.get(db, cluster, remnants.absence(subject, view), view, subject)
    return number if number and number >= epoch else None


def last_complete(db: sqlite3.Connection, cluster: int, snapshot: int) -> int | None:
    """The last snapshot, up to this one, in which every source was read in full."""
    gaps = db.execute(
        f"""SELECT v.since, coalesce(v.until, ?) AS ended
        FROM slots s CROSS JOIN versions v ON v.slot = s.id JOIN documents d ON d.id = v.document
        WHERE s.cluster = ? AND s.subject = 'coverage' AND s.view = '{META}'
        AND json_extract({_BODY}, '$.outcome') IN {INCOMPLETE} ORDER BY ended DESC""",
        (2**62, cluster),
    )
    for since, until in gaps:
        if since <= snapshot < until:
            snapshot = since - 1
    return snapshot if snapshot >= _first(db, cluster) else remnants.get(db, cluster, "complete")


def last_in_pool(db: sqlite3.Connection, cluster: int, pool: str, epoch: int) -> list[str]:
    """The nodes that last left a pool, latest first. Several, since one may have left before it was read."""
    rows = db.execute(
        f"""SELECT s.subject FROM {_TABLES} WHERE v.cluster = ? AND v.until > ?
        AND s.subject GLOB 'Node/*' AND s.part = ? AND json_extract(d.body, '$.settings.pool') = ?
        ORDER BY v.until DESC LIMIT 5""",
        (cluster, epoch, OBJECT, pool),
    )
    return [subject.removeprefix("Node/") for (subject,) in rows]


def catalogue(db: sqlite3.Connection, cluster: int, *snapshots: int) -> Catalogue:
    """The defaults that these snapshots were recorded under. Where they overlap, the last one's count."""
    loaders, providers = {}, {}
    for snapshot in snapshots:
        for slot, _, _, body in _of_subject(db, cluster, snapshot, "catalogue"):
            component, _, version = slot.part.partition("/")
            if minor := versions.minor(version):
                loaders[component, minor] = partial(documents.decode, body, Defaults)
            else:
                providers[component] = partial(documents.decode, body, ProviderDefaults)
    return Catalogue(loaders, providers)


def rules(db: sqlite3.Connection, cluster: int, snapshot: int) -> Rules:
    bodies = [body for _, _, _, body in _of_subject(db, cluster, snapshot, RULES_SLOT.subject)]
    return documents.decode(bodies[0] if bodies else None, Rules)


def config(db: sqlite3.Connection, cluster: int) -> dict[str, Json]:
    """The cluster's entry in the config, as it last was."""
    bodies = [body for _, _, _, body in _of_subject(db, cluster, _LATEST, CONFIG_SLOT.subject)]
    return documents.decode(bodies[0] if bodies else "{}", dict[str, Json])


def _first(db: sqlite3.Connection, cluster: int) -> int:
    return int(db.execute("SELECT first FROM cluster_index WHERE id = ?", (cluster,)).fetchone()[0])


def _of_subject(db: sqlite3.Connection, cluster: int, snapshot: int, subject: str) -> Iterator[Row]:
    return _rows(db, _OF_SUBJECT, cluster=cluster, at=snapshot, subject=subject)


def _rows(db: sqlite3.Connection, query: str, **parameters: int | str) -> Iterator[Row]:
    for source, subject, view, part, content_hash, since, body in db.execute(query, parameters):
        yield Slot(intern(source), subject, intern(view), intern(part)), content_hash, since, body


def _state(db: sqlite3.Connection, snapshot: int, rows: Iterable[Row]) -> State:
    entries: dict[Slot, Entry] = {}
    coverage: dict[str, Coverage] = {}
    upgrades: tuple[Upgrade, ...] = ()
    redacted: dict[Slot, Entry] = {}
    decode = cache(partial(documents.decode, shape=Document))  # a pool's kubelets share one document
    for slot, content_hash, since, body in rows:
        if slot.view != META and body is None:
            documents.require_redacted(db, content_hash)
            redacted[slot] = Entry(erased.UNKNOWN, content_hash, since)
        elif slot.view != META:
            entries[slot] = Entry(partial(decode, body), content_hash, since)
        elif slot == coverage_slot(slot.source):
            coverage[slot.source] = documents.decode(body, Coverage)
        elif slot == UPGRADES_SLOT:
            upgrades = documents.decode(body, tuple[Upgrade, ...])
    state = State(snapshot, entries, dict(sorted(coverage.items())), upgrades)
    return erased.with_unknown(state, redacted) if redacted else state
