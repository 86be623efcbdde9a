"""Checking a database against itself: its documents, its chains, and the indexes rebuilt from them."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field

from recorder.store import indexes, writes
from recorder.store.replay import BrokenError, Head, replay
from schemas.migrations import STEPS
from schemas.state import digest

# Slot ids depend on the order in which clusters were recorded, so versions compare by what the slot is.
_CONTENT = {table: f"SELECT * FROM {{schema}}.{table} WHERE cluster {{among}}" for table in indexes.TABLES} | {
    "cluster_index": "SELECT * FROM {schema}.cluster_index WHERE id {among}",
    "slots": "SELECT cluster, subject, view, part, source FROM {schema}.slots WHERE cluster {among}",
    "versions": """SELECT s.cluster, subject, view, part, source, v.cluster, since, until, document
        FROM {schema}.versions v LEFT JOIN {schema}.slots s ON s.id = v.slot
        WHERE v.cluster {among} OR s.cluster {among}""",
}


@dataclass
class Verdict:
    heads: list[Head] = field(default_factory=list)
    documents: int = 0
    redacted: int = 0
    recorded_again: int = 0  # documents that were redacted, and then seen again
    problems: list[str] = field(default_factory=list)


def verify(db: sqlite3.Connection, progress: Callable[[str], None]) -> Verdict:
    """The connection's indexes are left hidden behind the rebuilt ones, so use it for nothing else."""
    verdict = Verdict()
    progress("checking the file")
    verdict.problems += [f"SQLite: {text}" for (text,) in db.execute("PRAGMA integrity_check") if text != "ok"]
    verdict.problems += schema_problems(db)
    if verdict.problems:
        return verdict
    verdict.documents, verdict.redacted, verdict.recorded_again = db.execute(
        """SELECT count(*), count(*) FILTER (WHERE body IS NULL),
        count(*) FILTER (WHERE body IS NOT NULL AND hash IN (SELECT hash FROM redactions)) FROM documents"""
    ).fetchone()
    verdict.problems += (*_altered_documents(db), *_unaccounted_erasures(db))
    names = dict(db.execute("SELECT id, name FROM cluster_index"))
    verdict.problems += (
        f"{names.get(cluster, f'cluster {cluster}')}: the cursor of {source} does not match its hash. "
        "Delete its row from the table cursors, and that log is read again"
        for cluster, source in writes.altered_cursors(db)
    )
    _shadow_indexes(db)
    whole = True
    for (cluster,) in db.execute("SELECT cluster FROM chain UNION SELECT cluster FROM bases").fetchall():
        name = names.get(cluster, f"cluster {cluster}")
        progress(f"replaying the chain of {name}")
        try:
            verdict.heads.append(replay(db, cluster, name))
        except BrokenError as error:
            verdict.problems.append(f"{name}: {error}")
            whole = False
    if whole:
        verdict.problems += _differing_indexes(db, "IS NOT NULL")
        if unused := db.execute(f"SELECT count(*) FROM documents WHERE {indexes.UNUSED}").fetchone()[0]:
            verdict.problems.append(f"{unused} documents belong to no chain entry")
    return verdict


def chain_problems(db: sqlite3.Connection, cluster: int, roots: bool = True) -> list[str]:
    """Of one cluster's chain and indexes. Without `roots` it is much faster, and still notices any edited row."""
    _shadow_indexes(db)
    try:
        replay(db, cluster, "", roots)
    except BrokenError as error:
        return [str(error)]
    problems = list(_differing_indexes(db, f"= {cluster}"))
    for table in indexes.TABLES:
        db.execute(f"DROP TABLE temp.{table}")
    return problems


def cluster_problems(db: sqlite3.Connection, cluster: int) -> list[str]:
    """Any edit to one cluster's rows or to a document that it uses, at any time. It trusts the roots, for speed."""
    found = chain_problems(db, cluster, roots=False)
    return found or [*_altered_documents(db, cluster), *_unaccounted_erasures(db, f"= {cluster}")]


def schema_problems(db: sqlite3.Connection) -> Iterator[str]:
    """An edited view shows what was never recorded, and a trigger could alter what is recorded next."""
    (version,) = db.execute("PRAGMA user_version").fetchone()
    with closing(sqlite3.connect(":memory:")) as model:
        for step in STEPS[:version]:
            for statement in step:
                model.execute(statement)
        wanted, found = _definitions(model), _definitions(db)
    if lacking := [name for kind, name in wanted if kind == "table" and (kind, name) not in found]:
        yield f"tables are missing: {', '.join(sorted(lacking))}"
        return
    for key in sorted(key for key in wanted | found if wanted.get(key) != found.get(key)):
        fault = "is missing" if key not in found else "was altered" if key in wanted else "was added. Drop it"
        yield f"the {' '.join(key)} {fault}"


def _definitions(db: sqlite3.Connection) -> dict[tuple[str, str], str]:
    """Less the bookkeeping of SQLite and sqlite-utils, whose words depend on their versions."""
    rows = db.execute(
        """SELECT type, name, sql FROM main.sqlite_master WHERE sql IS NOT NULL
        AND (type IN ('trigger', 'view') OR (tbl_name != '_sqlite_migrations' AND name NOT GLOB 'sqlite_stat[1-4]'))"""
    )
    return {(kind, name): text for kind, name, text in rows}


def _altered_documents(db: sqlite3.Connection, cluster: int | None = None) -> Iterator[str]:
    among = "" if cluster is None else f"AND id IN ({indexes.USED})"
    query = f"SELECT id, hash, CAST(body AS BLOB), typeof(body) FROM documents WHERE body IS NOT NULL {among}"
    for number, content_hash, body, kind in db.execute(query, {"cluster": cluster}):
        if kind != "text" or digest(body) != content_hash:
            yield f"document {number} does not match its hash"


def _unaccounted_erasures(db: sqlite3.Connection, among: str = "IS NOT NULL") -> Iterator[str]:
    """Each use of an erased document needs a later redaction in the same cluster's chain."""
    uses = (
        f"""SELECT d.id FROM documents d JOIN {item.table} u ON u.{item.column} = d.id WHERE d.body IS NULL
        AND u.cluster {among} AND NOT EXISTS (SELECT 1 FROM redactions r WHERE r.hash = d.hash AND r.cluster = u.cluster
            AND r.{item.counted_in} >= u.since)"""
        for item in indexes.REFERENCES.values()
    )
    for (number,) in db.execute(" UNION ".join(uses)):
        yield f"document {number} is erased, and no redaction accounts for that"


def _shadow_indexes(db: sqlite3.Connection) -> None:
    """Empty temporary tables of the same names, which the recorder's own statements then fill."""
    for table in indexes.TABLES:
        for (definition,) in db.execute("SELECT sql FROM sqlite_master WHERE name = ?", (table,)).fetchall():
            db.execute(definition.replace("CREATE TABLE", "CREATE TEMP TABLE", 1))


def _differing_indexes(db: sqlite3.Connection, among: str) -> Iterator[str]:
    for table, query in _CONTENT.items():
        stored, rebuilt = (query.format(schema=schema, among=among) for schema in ("main", "temp"))
        extra, missing = (
            db.execute(f"SELECT count(*) FROM ({left} EXCEPT {right})").fetchone()[0]
            for left, right in ((stored, rebuilt), (rebuilt, stored))
        )
        if extra or missing:
            yield f"the index {table} differs from the chain: {extra} rows are not in it, and {missing} are lacking"
