"""How far a log and its rotations have been read, and what that says about the parts that were not.

A file is known by its first event, which it keeps when it is renamed, copied or compressed.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from collectors.audit.events import Recorded, write_among
from collectors.audit.model import LogRead
from schemas.audit import LOST, Write
from schemas.errors import SourceError
from schemas.records import Json, Outcome

# For each log and snapshot.
MOST_BYTES = 256 * 2**20
MOST_EVENTS = 20_000  # that may be writes to keep
HEAD_LINES = 1000  # among which a file's first event is looked for
UNFINISHED = -1


class Mark(NamedTuple):
    offset: int = 0  # after the last whole line that was read, in bytes before compression
    size: int = UNFINISHED  # on disk, once the file was rotated and has been read to its end


@dataclass
class Sweep:
    """One read of a log's files."""

    path: str
    kinds: Mapping[tuple[str, str], Recorded]
    before: dict[str, Mark]
    marks: dict[str, Mark] = field(default_factory=dict)  # of each file that is there now
    writes: list[Write] = field(default_factory=list)
    skipped: int = 0
    remarks: set[str] = field(default_factory=set)  # keys of _REMARKS

    def take(self, event: Json) -> None:
        try:
            self.writes += filter(None, [write_among(event, self.kinds)])
        except ValueError:
            self.skipped += 1

    def result(self, how_to_read: str) -> LogRead:
        marks, remarks = self.marks, set(self.remarks)
        gone = [mark for head, mark in self.before.items() if head not in marks]
        if remarks & {"unreadable", "moved"}:  # a file that was not found may be that one
            marks = self.before | marks
        elif any(mark.size == UNFINISHED for mark in gone) or 0 < len(gone) == len(self.before):
            remarks.add("gone")
        said = " ".join(text for name, text in _REMARKS.items() if name in remarks)
        detail = said.format(path=self.path, lost=LOST, how_to_read=how_to_read)
        if not self.marks and remarks & {"unreadable", "missing", "foreign"}:
            raise SourceError(detail, "denied" if "unreadable" in remarks else "failed")
        outcome: Outcome = "partial" if detail else "ok"
        return LogRead(writes=tuple(self.writes), cursor=marks, outcome=outcome, detail=detail, skipped=self.skipped)


_REMARKS = {
    "missing": "{path} does not exist. Check the path against the API server's --audit-log-path and its volume.",
    "unreadable": "{path} or one of its rotations cannot be read. {how_to_read}",
    "foreign": "{path} holds no audit events in JSON. Check the path, and --audit-log-format.",
    "gone": "{lost}: a file was removed or emptied before it was read to its end. Keep more rotations, beside {path}.",
    "shrunk": "{lost}: one of the files of {path} has become shorter. Find out what edited it.",
    "damaged": "{lost}: a rotation of {path} is damaged.",
    "moved": "{path} was rotated while it was read. The next snapshot goes on.",
    "behind": "{path} has more than one snapshot reads. The next ones go on.",
}


def marks_of(cursor: Json) -> dict[str, Mark]:
    """A cursor that makes no sense costs only a second read."""
    try:
        return msgspec.convert(cursor, dict[str, Mark])
    except msgspec.ValidationError:
        return {}
