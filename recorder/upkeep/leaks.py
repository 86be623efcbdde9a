"""Finding the documents that hold a leaked value, and what stands in the way of erasing them."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from recorder.store import clusters, indexes
from schemas import paths
from schemas.errors import CprecError, suggestion
from schemas.records import Json
from schemas.state import META, canonical

SHORTEST = 6  # anything shorter turns up by chance

# What a use is about: a slot's subject and view, or a finding's id.
_ABOUT = {
    "versions": ("s.subject, s.view, s.source", "JOIN slots s ON s.id = u.slot"),
    "finding_versions": ("u.id, NULL, NULL", ""),
    "waiver_versions": ("NULL, NULL, NULL", ""),
    "writes": ("u.subject, NULL, NULL", ""),
}


class Use(NamedTuple):
    """A place in one cluster's history that holds a document."""

    cluster: str
    kind: str  # a key of `indexes.REFERENCES`, or which of the recorder's own documents it is
    name: str | None
    view: str | None
    in_force: bool


class Holder(NamedTuple):
    id: int
    hash: bytes
    body: str
    uses: list[Use]


@dataclass(frozen=True)
class Leak:
    holders: list[Holder]
    texts: Collection[str] = ()  # what must not remain anywhere
    present: bool = False  # the subject or setting that was named has a value now, which is not among these


def spellings(text: str) -> set[str]:
    """As it is written in a document: in a string, in JSON inside a string, or split into a list."""
    once = canonical(text).decode()[1:-1]
    nested = {canonical(inner).decode()[1:-1] for inner in (once, json.dumps(text)[1:-1])}
    return {once, once.replace(",", '","'), *nested}


def holds(body: str, texts: Iterable[str]) -> bool:
    return any(spelled in body for text in texts for spelled in spellings(text))


def by_text(db: sqlite3.Connection, text: str) -> Leak:
    return Leak(_holders(db, _containing(db, [text])), [text])


def by_name(db: sqlite3.Connection, name: str, subject: str, setting: str | None) -> Leak:
    """The values that a subject or one of its settings had, and has no more."""
    cluster = clusters.named(db, name)
    rows = db.execute(
        f"""SELECT d.id, d.body, max(until IS NULL AND NOT ?)
        FROM slots s CROSS JOIN versions v ON v.slot = s.id JOIN documents d ON d.id = v.document
        WHERE s.cluster = ? AND subject = ? AND view != '{META}' GROUP BY d.id""",
        (cluster.retired, cluster.id, subject),
    ).fetchall()
    if not rows:
        known = (item for (item,) in db.execute("SELECT DISTINCT subject FROM slots WHERE cluster = ?", (cluster.id,)))
        hint = suggestion(subject, known) or " Give it in full, as `cprec show` prints it."
        raise CprecError(f"{name}: no subject called {subject!r} is recorded.{hint}")
    stored = {number: json.loads(body).get("settings", {}) for number, body, _ in rows if body}
    values = {
        number: [value for key, value in settings.items() if setting is None or paths.within(key, setting)]
        for number, settings in stored.items()
    }
    if setting and not any(values.values()) and len(stored) == len(rows):
        hint = suggestion(setting, {key for settings in stored.values() for key in settings})
        raise CprecError(f"{name}: {subject} never had a setting called {setting!r}.{hint}")
    current = {number for number, _, in_force in rows if in_force}
    now = [value for number in current for value in values.get(number, ())]
    past = {number: [item for item in held if item not in now] for number, held in values.items()}
    chosen = {number for number in past.keys() - current if past[number] or not setting}
    if not chosen and now:  # only the present holds it, which the caller will refuse
        return Leak(_holders(db, {number for number in current if values.get(number)}))
    gone = [value for number in chosen for value in past[number]]
    texts = {item for item in gone if setting and isinstance(item, str) and len(item) >= SHORTEST}
    # Most strings of a whole structure are harmless, so they lead only to what quotes them about this cluster.
    quoted = {text for text in set(strings(gone)) - set(strings(now)) if len(text) >= SHORTEST}
    chosen |= _containing(db, texts) | set(_mentions(db, cluster.id, subject, setting, quoted))
    return Leak(_holders(db, chosen) if any(past.values()) or not setting else [], texts, bool(now))


def in_chain(db: sqlite3.Connection, texts: Iterable[str]) -> str | None:
    """A cluster whose chain holds one of these in an entry itself, which its hash covers."""
    query = """SELECT name FROM cluster_index WHERE id IN (
        SELECT cluster FROM chain WHERE instr(payload, ?1) UNION SELECT cluster FROM bases WHERE instr(body, ?1))"""
    found = (db.execute(query, (spelled,)).fetchone() for text in texts for spelled in spellings(text))
    return next((row[0] for row in found if row), None)


def _containing(db: sqlite3.Connection, texts: Iterable[str]) -> set[int]:
    query = "SELECT id FROM documents WHERE instr(body, ?)"
    return {number for text in texts for spelled in spellings(text) for (number,) in db.execute(query, (spelled,))}


def _mentions(
    db: sqlite3.Connection, cluster: int, subject: str, setting: str | None, quoted: Collection[str]
) -> Iterator[int]:
    """Findings and waivers on it that are over, since they hold its values in other forms, and those that quote it."""
    for item in (indexes.REFERENCES["finding"], indexes.REFERENCES["waiver"]):
        rows = db.execute(
            f"""SELECT d.id, body, max({item.in_force}) FROM {item.table} JOIN documents d ON d.id = {item.column}
            WHERE cluster = ? AND body IS NOT NULL GROUP BY d.id""",
            (cluster,),
        )
        for number, body, in_force in rows:
            about = json.loads(body)
            on_subject = about.get("subject") == subject
            on_setting = setting is None or paths.within(about.get("setting") or "", setting)
            near = fnmatchcase(subject, about.get("subject", "*")) or about["subject"].startswith("Pool/")
            if (on_subject and on_setting and not in_force) or (near and holds(body, quoted)):
                yield number


def strings(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def _holders(db: sqlite3.Connection, numbers: Iterable[int]) -> list[Holder]:
    query = "SELECT id, hash, body FROM documents WHERE id = ?"
    rows = (db.execute(query, (number,)).fetchone() for number in sorted(numbers))
    return [Holder(number, content_hash, body, _uses(db, number)) for number, content_hash, body in rows]


def _uses(db: sqlite3.Connection, document: int) -> list[Use]:
    uses = []
    for kind, item in indexes.REFERENCES.items():
        about, join = _ABOUT[item.table]
        rows = db.execute(
            f"""SELECT DISTINCT c.name, {about}, {item.in_force}
            FROM {item.table} u JOIN cluster_index c ON c.id = u.cluster {join} WHERE u.{item.column} = ?""",
            (document,),
        )
        for cluster, name, view, source, in_force in rows:
            if view == META:
                uses.append(Use(cluster, name, source if name == "coverage" else None, None, bool(in_force)))
            else:
                uses.append(Use(cluster, kind, name, view, bool(in_force)))
    return uses
