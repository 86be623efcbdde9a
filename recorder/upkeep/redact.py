"""Erasing the documents that hold a leaked value."""

import sqlite3
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from recorder.store import clusters, database, writer
from recorder.store.chain import Redaction
from recorder.store.locks import cluster_lock
from recorder.upkeep import leaks
from recorder.upkeep.leaks import Leak, Use
from recorder.upkeep.outlines import outline
from schemas.errors import CprecError
from schemas.state import canonical

_NEEDED = ("catalogue", "rules", "upgrades")  # to read any state back
_THEN = "Then take a snapshot, and redact again."
# What to do about a value that is still in force, by where it is.
_ADVICE = {
    "state": f"It is still in {{name}} ({{view}}), and would be recorded again. Remove it there. {_THEN}",
    "coverage": f"It is still in what {{name}} reports. Mend that source. {_THEN}",
    "config": f"It is still in the cluster's config. Remove it there. {_THEN}",
    "waiver": f"It is still in the waivers file. Remove it there. {_THEN}",
    "finding": "The standing finding {name} holds it. Resolve it, or `cprec ack` it.",
}
_LISTED = 5


@dataclass(frozen=True)
class Redactor:
    path: Path
    user: str
    clock: Callable[[], int]
    progress: Callable[[str], None]

    def redact(self, find: Callable[[sqlite3.Connection], Leak], reason: str, dry_run: bool = False) -> Leak:
        """All that holds it, or nothing."""
        if not reason.strip():
            raise CprecError("--reason is empty. Say why this is erased: it stays in the record.")
        with database.readable(self.path) as db:
            self.progress("searching")
            leak = _erasable(db, find(db), reason)
        if dry_run:
            return leak
        with database.writable(self.path) as db:
            with ExitStack() as locks:
                for name in sorted(names := _clusters(leak)):
                    locks.enter_context(cluster_lock(self.path, name, self.progress))
                with database.transaction(db):
                    leak = _erasable(db, find(db), reason)
                    if not _clusters(leak) <= names:
                        raise CprecError("another cluster recorded it just now, so nothing was erased. Try again.")
                    self._erase(db, leak, reason)
            # Also with nothing found: that finishes a redaction which was interrupted here.
            self._remove_traces(db)
        return leak

    def _erase(self, db: sqlite3.Connection, leak: Leak, reason: str) -> None:
        for name in sorted(_clusters(leak)):
            own = [holder for holder in leak.holders if any(use.cluster == name for use in holder.uses)]
            uses = (use for holder in own for use in holder.uses if use.cluster == name)
            entry = Redaction(
                documents={holder.hash.hex(): outline(holder, leak.texts) for holder in own},
                reason=reason,
                by=self.user,
                afresh=any(use.in_force and use.kind != "waiver" for use in uses),
            )
            writer.append(db, clusters.named(db, name).id, self.clock(), entry)
        db.executemany("UPDATE documents SET body = NULL WHERE id = ?", [(holder.id,) for holder in leak.holders])

    def _remove_traces(self, db: sqlite3.Connection) -> None:
        self.progress("rewriting the file")
        try:
            if database.rewrite(db):
                return
            cause = "another program is reading it"
        except sqlite3.OperationalError as error:
            cause = str(error)
        raise CprecError(
            f"{self.path}: no query shows the value any more, but its bytes may still be in the file, which could not "
            f"be rewritten: {cause}. Close other programs, free twice the file's size, and run this command again."
        )


def _clusters(leak: Leak) -> set[str]:
    return {use.cluster for holder in leak.holders for use in holder.uses}


def _erasable(db: sqlite3.Connection, leak: Leak, reason: str) -> Leak:
    uses = [use for holder in leak.holders for use in holder.uses]
    if leaks.holds(canonical(reason).decode(), leak.texts):
        raise CprecError("--reason holds the value itself, and can never be erased. Word it without the value.")
    if not all(holder.uses for holder in leak.holders):
        raise database.DamagedError("a document that holds it belongs to no chain entry. Run `cprec verify`.")
    if any(use.kind in _NEEDED for use in uses):
        raise CprecError(
            "that value is also in the recorder's own catalogue, rules or list of upgrades, so nothing was erased. "
            "Give the leaked text, whole, with --text-from."
        )
    if name := leaks.in_chain(db, leak.texts):
        raise CprecError(
            f"{name}: the value is part of a name or a tag in the chain itself, which cannot be changed, so nothing "
            "was erased. Once that name is out of use, `cprec prune` removes it with the history that had it."
        )
    retired = {row.name for row in clusters.every(db) if row.retired}
    if advice := list(dict.fromkeys(_advice(use) for use in uses if use.in_force and use.cluster not in retired)):
        more = f" There are {len(advice) - _LISTED} more." if len(advice) > _LISTED else ""
        raise CprecError(f"nothing was erased. {' '.join(advice[:_LISTED])}{more}")
    return leak


def _advice(use: Use) -> str:
    return f"{use.cluster}: " + _ADVICE.get(use.kind, _ADVICE["waiver"]).format(name=use.name, view=use.view)
