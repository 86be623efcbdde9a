"""When a breach was covered: by a waived finding on its setting, or by an entry that names the control."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from recorder.controls.conditions import relative
from recorder.controls.reach import takes_in
from recorder.controls.verdicts import Place
from recorder.store import documents, waivers
from recorder.store.documents import body_or_outline
from schemas.controls.model import Control
from schemas.findings import Finding
from schemas.waivers import Acceptance, Waiver

PREFIX = "control:"  # in an entry's `setting`, before a glob of ids
_NOT_ABOUT_VALUES = ("undeclared", "out-of-band", "blind")
_FOREVER = 2**62
_AT = "(SELECT at FROM chain WHERE cluster = :cluster AND seq = {})".format
_ENTRIES = f"""SELECT {body_or_outline("d")}, coalesce({_AT("since")}, 0), {_AT("until")}
    FROM waiver_versions w JOIN documents d ON d.id = w.document
    WHERE cluster = :cluster AND state = 'in-force' ORDER BY since"""
# A finding is born at the snapshot that saw its cause, while the breach counts from the snapshot before that.
_FINDINGS = f"""SELECT {body_or_outline("d")}, {body_or_outline("w")}, changed, {_AT("until")},
        iif(changed = first_seen, (SELECT at + 1 FROM chain WHERE cluster = :cluster AND type = 'snapshot'
            AND seq < since AND at < changed ORDER BY seq DESC LIMIT 1), NULL)
    FROM finding_versions f JOIN documents d ON d.id = f.document JOIN documents w ON w.id = f.waiver
    WHERE cluster = :cluster AND state = 'waived' ORDER BY since"""


class Cover(NamedTuple):
    start: int
    end: int
    entry: Acceptance


class Covers:
    def __init__(self, db: sqlite3.Connection, cluster: int) -> None:
        decoded, values = cache(waivers.decode), {"cluster": cluster}
        self._named: list[Cover] = []
        self._found: dict[tuple[str, str | None], list[Cover]] = defaultdict(list)
        in_force: dict[bytes, list[Cover]] = defaultdict(list)
        for body, start, end in db.execute(_ENTRIES, values):
            cover = _cover(start, end, entry := decoded(body))
            in_force[entry.hash].append(cover)
            if entry.setting.startswith(PREFIX) and not (isinstance(entry, Waiver) and entry.value is not None):
                self._named.append(cover)
        for body, waiver, start, end, earlier in db.execute(_FINDINGS, values):
            finding, entry = documents.decode(body, Finding), decoded(waiver)
            if earlier:
                since = (item.start for item in in_force[entry.hash] if item.start <= start < item.end)
                start = max(earlier, min(since, default=start))
            if finding.kind not in _NOT_ABOUT_VALUES:
                self._found[finding.subject, finding.setting].append(_cover(start, end, entry))
        self._settings = {setting for _, setting in self._found}

    def naming(self, control: Control) -> list[Cover]:
        return [
            item for item in self._named if fnmatchcase(control.id, item.entry.setting.removeprefix(PREFIX).strip())
        ]

    def has_any(self, faults: tuple[tuple[Place, ...], ...]) -> bool:
        return any(setting in self._settings for fault in faults for _, setting in fault)

    def of(self, named: list[Cover], subject: str, fault: tuple[Place, ...]) -> Iterator[Cover]:
        yield from (item for item in named if takes_in(item.entry.subject, subject))
        for of, setting in fault:
            yield from self._found.get((relative(subject, of), setting), ())


def _cover(start: int, end: int | None, entry: Acceptance) -> Cover:
    return Cover(start, min(end or _FOREVER, entry.last_instant + 1 if isinstance(entry, Waiver) else _FOREVER), entry)
