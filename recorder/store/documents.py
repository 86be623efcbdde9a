"""Documents: canonical JSON, stored once under the hash of its bytes."""

import sqlite3
from collections.abc import Sequence
from typing import TypeVar

import msgspec

from recorder.store.database import DamagedError
from schemas.state import canonical, digest

T = TypeVar("T")
REDACTED = "(redacted)"
# Many to a statement: after each one, a thread that holds the write lock waits its turn at the interpreter.
ROWS_AT_ONCE = 250


def put(db: sqlite3.Connection, value: object) -> bytes:
    return put_all(db, [value])[0]


def put_all(db: sqlite3.Connection, values: Sequence[object]) -> list[bytes]:
    """Content that was redacted and is seen again is stored again: the present must never be unknown."""
    hashes: list[bytes] = []
    for start in range(0, len(values), ROWS_AT_ONCE):
        rows = [(digest(body), body.decode()) for body in map(canonical, values[start : start + ROWS_AT_ONCE])]
        db.execute(
            f"""INSERT INTO documents (hash, body) VALUES {", ".join(["(?, ?)"] * len(rows))}
            ON CONFLICT (hash) DO UPDATE SET body = excluded.body WHERE body IS NULL""",
            [column for row in rows for column in row],
        )
        hashes += (content_hash for content_hash, _ in rows)
    return hashes


def body_or_outline(alias: str) -> str:
    """SQL for the body of that row of `documents` or, once it is erased, for the outline that its redaction left."""
    return f"coalesce({alias}.body, (SELECT outline FROM redactions WHERE hash = {alias}.hash))"


def hash_of(column: str) -> str:
    """SQL for the hash, in hex, of the document whose id is in that column."""
    return f"(SELECT lower(hex(hash)) FROM documents WHERE id = {column})"


def require_redacted(db: sqlite3.Connection, content_hash: bytes) -> None:
    """Of a document without a body, which may also be damage."""
    if not db.execute("SELECT 1 FROM redactions WHERE hash = ?", (content_hash,)).fetchone():
        raise DamagedError("a stored document is empty, and no redaction accounts for that. Run `cprec verify`.")


def decode(body: str | None, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(body or "", type=shape)
    except (msgspec.DecodeError, RecursionError, TypeError) as error:
        raise DamagedError(f"a stored document cannot be read ({error}). Run `cprec verify`.") from error
