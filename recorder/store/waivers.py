"""The waivers and exclusions that a cluster's chain knows of."""

import sqlite3
from typing import NamedTuple

from recorder.store import documents
from schemas.waivers import Acceptance, Force

# msgspec takes a union where it takes a type.
_SHAPE: type[Acceptance] = Acceptance  # type: ignore[assignment]


class Known(NamedTuple):
    entry: Acceptance
    state: Force
    hash: bytes  # not the entry's own, if that is only the outline of a redacted one


def decode(body: str | None) -> Acceptance:
    return documents.decode(body, _SHAPE)


def known(db: sqlite3.Connection, cluster: int) -> list[Known]:
    """Those that were in the file when it was last read, in force or expired."""
    rows = db.execute(
        f"""SELECT {documents.body_or_outline("d")}, state, hash
        FROM waiver_versions w JOIN documents d ON d.id = w.document
        WHERE cluster = ? AND until IS NULL AND state != 'withdrawn' ORDER BY since""",
        (cluster,),
    )
    return [Known(decode(body), state, content_hash) for body, state, content_hash in rows]
