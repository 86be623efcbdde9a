"""A user's own SQL: one SELECT, limited in time and memory. `mode=ro` alone would allow ATTACH and VACUUM INTO."""

import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from schemas.errors import CprecError, suggestion

T = TypeVar("T")
Cell = str | int | float | bytes | None

_MIB = 2**20
_LONGEST_ROW = 32 * _MIB
_HEAP = 256 * _MIB
_STEPS_BETWEEN_CHECKS = 1000
_ALLOWED = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_UNSAFE_FUNCTIONS = ("load_extension", "fts3_tokenizer")
_ONLY_SELECT = "only SELECT is allowed, since the record is read-only. `cprec sql` alone lists the views."
_TOO_BIG = f"a value or a row is longer than {_LONGEST_ROW // _MIB} MiB. Select less of it, with substr() or length()."
_LISTING = " `cprec sql` alone lists the views and their columns."
_NAMED = re.compile(r"\b(cluster|subject)\s*==?\s*'([^']*)'", re.IGNORECASE)
_NAMES = {
    "cluster": "SELECT name FROM cluster_index",
    "subject": "SELECT subject FROM slots UNION SELECT subject FROM writes UNION SELECT source FROM slots",
}


def views(db: sqlite3.Connection) -> dict[str, list[str]]:
    """Each with its columns."""
    names = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'view'")]
    return {name: [row[0] for row in db.execute("SELECT name FROM pragma_table_info(?)", (name,))] for name in names}


def misspelt(db: sqlite3.Connection, text: str) -> Iterator[str]:
    """The clusters and subjects that a query asks for and the record lacks. They would read as "nothing there"."""
    for column, name in dict.fromkeys((column.lower(), name) for column, name in _NAMED.findall(text)):
        if name not in (known := {name for (name,) in db.execute(_NAMES[column])}):
            yield f"no {column} called {name!r} is recorded.{suggestion(name, known)}"


class Query:
    """Its rows, one at a time. The connection is good for nothing else afterwards.

    The clock runs only while SQLite works, so that a pager or a slow pipe does not use up the time.
    """

    def __init__(self, db: sqlite3.Connection, seconds: float) -> None:
        self._db, self._seconds, self._left = db, seconds, seconds
        self._deadline: float | None = None
        self._refused = False
        self._views = views(db)
        # The first use of each declares a virtual table, which the authorizer would take for a write.
        db.execute("SELECT * FROM json_each('[]'), json_tree('[]')").fetchall()
        db.execute("PRAGMA query_only = ON")
        db.execute(f"PRAGMA hard_heap_limit = {_HEAP}")  # for the whole process, which is this query's
        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_ROW)
        db.text_factory = lambda raw: raw.decode(errors="replace")
        db.set_authorizer(self._authorize)
        db.set_progress_handler(lambda: self.overdue() > 0, _STEPS_BETWEEN_CHECKS)

    def run(self, text: str) -> tuple[list[str], Iterator[tuple[Cell, ...]]]:
        """The columns, each under a name of its own, and the rows."""
        cursor = self._guarded(lambda: self._db.execute(text), text)
        if cursor.description is None:
            raise CprecError(f"the query holds no SELECT.{_LISTING}")
        columns: list[str] = []
        for name, *_ in cursor.description:
            options = (name, *(f"{name}:{number}" for number in range(1, len(columns) + 1)))
            columns.append(next(option for option in options if option not in columns))
        return columns, self._rows(cursor, text)

    def overdue(self) -> float:
        """By how many seconds. Any thread may ask."""
        deadline = self._deadline
        return 0 if deadline is None else time.monotonic() - deadline

    @property
    def too_slow(self) -> str:
        return f"the query ran for more than {self._seconds:g}s. Name a cluster and a subject, or raise --timeout."

    def _rows(self, cursor: sqlite3.Cursor, text: str) -> Iterator[tuple[Cell, ...]]:
        while row := self._guarded(cursor.fetchone, text):
            if sum(len(cell) for cell in row if isinstance(cell, str | bytes)) > _LONGEST_ROW:
                raise CprecError(_TOO_BIG)
            yield row

    def _authorize(self, action: int, _: str | None, name: str | None, *__: str | None) -> int:
        if action in _ALLOWED and not (action == sqlite3.SQLITE_FUNCTION and name in _UNSAFE_FUNCTIONS):
            return sqlite3.SQLITE_OK
        self._refused = True
        return sqlite3.SQLITE_DENY

    def _guarded(self, step: Callable[[], T], text: str) -> T:
        self._deadline = time.monotonic() + self._left
        try:
            return step()
        except MemoryError:
            raise CprecError(f"the query needs more than {_HEAP // _MIB} MiB of memory. Select less.") from None
        except ValueError:
            raise CprecError("the query is not UTF-8 text. Check its encoding.") from None
        except sqlite3.Error as error:
            raise self._explained(error, text) from None
        finally:
            self._left, self._deadline = -self.overdue(), None

    def _explained(self, error: sqlite3.Error, text: str) -> BaseException:
        code, said = getattr(error, "sqlite_errorname", ""), str(error)
        if code == "SQLITE_INTERRUPT":  # which is also what becomes of Ctrl-C inside the progress handler
            return CprecError(self.too_slow) if self.overdue() > 0 else KeyboardInterrupt()
        if self._refused or said.startswith(("cannot VACUUM", "cannot modify")):
            return CprecError(_ONLY_SELECT)
        if code == "SQLITE_TOOBIG":
            return CprecError(_TOO_BIG)
        if "one statement at a time" in said:
            return CprecError("the query holds several statements. Give one SELECT at a time.")
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_IOERR", "SQLITE_BUSY")):
            return error  # the file's fault, and not the query's
        problem, _, name = said.partition(": ")
        used = [view for view in self._views if re.search(rf"\b{view}\b", text, re.IGNORECASE)]
        known = {
            "no such table": list(self._views),
            "no such column": [column for view in used or self._views for column in self._views[view]],
        }
        if problem in known:
            near = suggestion(name.rpartition(".")[2].lower(), known[problem])
            has = f" {used[0]} has {', '.join(self._views[used[0]])}." if len(used) == 1 and "column" in problem else ""
            return CprecError(f"{said}.{near}{has or _LISTING}")
        return CprecError(f"the query failed: {said.rstrip('.')}. Its dialect is SQLite {sqlite3.sqlite_version}'s.")
