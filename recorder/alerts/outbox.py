"""What waits to be sent, and what each route was told. A file of its own, so that it works when the record does not.

It holds references to findings and never their values, so a redaction leaves nothing here.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from recorder.alerts.tickets import Event, Ref, Ticket
from recorder.store import files
from schemas.errors import CprecError
from schemas.findings import FindingState, Severity
from schemas.state import canonical

_APPLICATION_ID = 0x4350524F  # "CPRO"
_FORMAT = 1  # of the tables, the structs in them, and the marks of `causes`. Every earlier one must still open.
_SCHEMA = f"""BEGIN IMMEDIATE;
    CREATE TABLE routes (name TEXT PRIMARY KEY, since INTEGER NOT NULL, trouble BLOB);
    CREATE TABLE tickets (cluster TEXT, route TEXT, key TEXT, body BLOB NOT NULL, PRIMARY KEY (cluster, route, key));
    CREATE TABLE letters (
        id INTEGER PRIMARY KEY AUTOINCREMENT, route TEXT NOT NULL, key TEXT NOT NULL, body BLOB NOT NULL,
        gathered INTEGER NOT NULL, due INTEGER NOT NULL, state TEXT NOT NULL DEFAULT 'waiting',
        attempts INTEGER NOT NULL DEFAULT 0, error TEXT, ended INTEGER, entry INTEGER
    );
    CREATE INDEX letters_by_state ON letters (state, route, key);
    PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {_FORMAT};
COMMIT"""
_MOVE = "Move it away: a new one is made, and open findings are announced again under the same keys."
_MOST_GATHERED = 500


class Notice(Struct, frozen=True, kw_only=True):
    delivery: str
    event: Event
    joined: bool = False  # nothing is sent: its episodes came under a ticket that the route has
    key: str
    state: FindingState
    severity: Severity
    at: int
    cluster: str  # its uid
    name: str
    seq: int  # the chain entry at which it was so
    episodes: tuple[Ref, ...]


class Letter(NamedTuple):
    id: int
    route: str
    notice: Notice
    gathered: bool  # it goes out in one message with the others that are due then
    due: int
    state: Literal["waiting", "joined", "delivered", "refused"]  # a delivered one stays until the chain has it
    attempts: int
    error: str | None
    ended: int | None
    entry: int | None  # the place in the chain that it was about to take


class Outbox:
    def __init__(self, database: Path) -> None:
        self.path = files.beside(database, ".outbox")
        self._lock = threading.Lock()

    @contextmanager
    def opened(self) -> Iterator["Box"]:
        """One transaction."""
        try:
            with self._lock, closing(self._connect()) as db:
                self._prepare(db)
                db.execute("BEGIN IMMEDIATE")
                yield Box(db)
                db.execute("COMMIT")
        except (sqlite3.OperationalError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise CprecError(f"{self.path}: {cause}. Check the free space, its owner, and who has it open.") from error
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            raise CprecError(f"{self.path}: the outbox is damaged, and was left alone. {_MOVE}") from error

    def _connect(self) -> sqlite3.Connection:
        with suppress(FileExistsError):
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        return sqlite3.connect(self.path, timeout=2, isolation_level=None)

    def _prepare(self, db: sqlite3.Connection) -> None:
        application, version, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not tables:
            db.executescript(_SCHEMA)
        elif application == _APPLICATION_ID and version > _FORMAT:
            raise CprecError(
                f"{self.path}: a newer cprec wrote it (format {version}; this one knows {_FORMAT}), "
                "and it was left alone. Upgrade cprec: no alert on a finding is sent until then."
            )
        elif (application, version) != (_APPLICATION_ID, _FORMAT):
            raise CprecError(f"{self.path}: this is not an outbox that this cprec knows, and was left alone. {_MOVE}")


class Box:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def keep_routes(self, names: Collection[str], now: int) -> int:
        """Forgets the others. Returns how many of their letters were never sent."""
        dropped = 0
        for gone in self.routes().keys() - names:
            self._db.execute("DELETE FROM routes WHERE name = ?", (gone,))
            self._db.execute("DELETE FROM tickets WHERE route = ?", (gone,))
            dropped += self._db.execute(
                "DELETE FROM letters WHERE route = ? AND state != 'delivered'", (gone,)
            ).rowcount
        self._db.executemany("INSERT OR IGNORE INTO routes VALUES (?, ?, NULL)", [(name, now) for name in names])
        return dropped

    def routes(self) -> dict[str, int]:
        """Each with the time since which it has been there."""
        return dict(self._db.execute("SELECT name, since FROM routes"))

    def trouble(self) -> dict[str, bytes]:
        return dict(self._db.execute("SELECT name, trouble FROM routes WHERE trouble IS NOT NULL"))

    def set_trouble(self, route: str, body: bytes, now: int) -> None:
        self._db.execute(
            "INSERT INTO routes VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET trouble = excluded.trouble",
            (route, now, body),
        )

    def clusters(self) -> set[str]:
        return {uid for (uid,) in self._db.execute("SELECT DISTINCT cluster FROM tickets")}

    def tickets(self, cluster: str, route: str) -> list[Ticket]:
        rows = self._db.execute("SELECT body FROM tickets WHERE cluster = ? AND route = ?", (cluster, route))
        return [msgspec.json.decode(body, type=Ticket) for (body,) in rows]

    def set_ticket(self, cluster: str, route: str, ticket: Ticket) -> None:
        key = (cluster, route, ticket.key)
        self._db.execute("DELETE FROM tickets WHERE cluster = ? AND route = ? AND key = ?", key)
        if ticket.members:
            self._db.execute("INSERT INTO tickets VALUES (?, ?, ?, ?)", (*key, canonical(ticket)))

    def post(self, route: str, notice: Notice, gather_until: Callable[[int], int] | None) -> None:
        due = notice.at
        if gather_until:
            query = "SELECT max(due) FROM letters WHERE state = 'waiting' AND route = ? AND gathered AND due > ?"
            due = self._db.execute(query, (route, due)).fetchone()[0] or gather_until(due)
        else:  # what went before on this ticket must not come after
            self._db.execute(
                """UPDATE letters SET gathered = 0, due = min(due, ?)
                WHERE state = 'waiting' AND route = ? AND key = ?""",
                (due, route, notice.key),
            )
        self._db.execute(
            "INSERT INTO letters (route, key, body, gathered, due) VALUES (?, ?, ?, ?, ?)",
            (route, notice.key, canonical(notice), gather_until is not None, due),
        )

    def join(self, route: str, notice: Notice) -> None:
        """Findings that their ticket already says all about. This letter is for the chain, and is never sent."""
        self._db.execute(
            "INSERT INTO letters (route, key, body, gathered, due, state) VALUES (?, ?, ?, 0, ?, 'joined')",
            (route, notice.key, canonical(notice), notice.at),
        )

    def settle_joined(self, now: int) -> None:
        """They count as told once the route has all that went before on their ticket."""
        self._db.execute(
            """UPDATE letters AS own SET state = 'delivered', ended = ? WHERE state = 'joined' AND NOT EXISTS (
                SELECT 1 FROM letters
                WHERE state IN ('waiting', 'refused') AND route = own.route AND key = own.key AND id < own.id
            )""",
            (now,),
        )

    def bring_forward(self, route: str, latest: int) -> None:
        """After the schedule has changed, or the clock has stepped back."""
        self._db.execute(
            "UPDATE letters SET due = ?1 WHERE state = 'waiting' AND route = ?2 AND gathered AND due > ?1",
            (latest, route),
        )

    def next(self, route: str, now: int) -> list[Letter]:
        """Those that make up the route's next message."""
        waiting = "state = 'waiting' AND route = ?"
        first = self._letters(f"{waiting} AND (due <= ? OR NOT gathered)", route, now, limit=1)
        if first and first[0].gathered:
            return self._letters(f"{waiting} AND gathered AND due = ?", route, first[0].due, limit=_MOST_GATHERED)
        return first

    def letters(self, state: str) -> list[Letter]:
        return self._letters("state = ?", state)

    def refused(self, route: str, key: str) -> list[Letter]:
        return self._letters("state = 'refused' AND route = ? AND key = ?", route, key)

    def backlog(self, now: int) -> tuple[int, int | None]:
        """How many wait, and since when the oldest of those that are due has been."""
        query = "SELECT count(*), min(iif(due <= ?, due, NULL)) FROM letters WHERE state = 'waiting'"
        count, oldest = self._db.execute(query, (now,)).fetchone()
        return count, oldest

    def save(self, letters: Iterable[Letter]) -> None:
        self._db.executemany(
            "UPDATE letters SET body = ?, state = ?, attempts = ?, error = ?, ended = ?, entry = ? WHERE id = ?",
            [
                (canonical(each.notice), each.state, each.attempts, each.error, each.ended, each.entry, each.id)
                for each in letters
            ],
        )

    def remove(self, letters: Sequence[Letter]) -> None:
        self._db.executemany("DELETE FROM letters WHERE id = ?", [(letter.id,) for letter in letters])
        self._db.executemany(  # what joined a ticket that was never heard of has not been told
            "DELETE FROM letters WHERE state = 'joined' AND route = ? AND key = ? AND id > ?",
            [(letter.route, letter.notice.key, letter.id) for letter in letters if letter.state == "refused"],
        )

    def _letters(self, condition: str, *parameters: object, limit: int = -1) -> list[Letter]:
        rows = self._db.execute(
            f"""SELECT id, route, body, gathered, due, state, attempts, error, ended, entry
            FROM letters WHERE {condition} ORDER BY id LIMIT {limit}""",
            parameters,
        )
        return [
            Letter(number, route, msgspec.json.decode(body, type=Notice), *rest) for number, route, body, *rest in rows
        ]
