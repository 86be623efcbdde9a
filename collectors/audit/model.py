"""What the reader of a log is given, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from collectors.deadline import Deadline
from collectors.outside import Outside
from schemas.audit import Write
from schemas.config import Cluster
from schemas.records import Json, Outcome
from schemas.state import State


@dataclass(frozen=True, kw_only=True)
class Asked:
    cluster: Cluster
    base: Path
    outside: Outside
    state: State  # of the snapshot that is being taken
    now: int
    since: int  # where a log that has no cursor yet starts
    cursor: Json  # as the last read of this log left it, or None
    deadline: Deadline


@dataclass(frozen=True, kw_only=True)
class LogRead:
    """A log that lags is read with an overlap, so some of its writes may be known already."""

    writes: tuple[Write, ...] = ()
    cursor: Json = None  # small, and free of anything secret
    outcome: Outcome = "ok"  # `partial` while it has not caught up, or when a part of the log is lost
    detail: str = ""  # free of timings and counts that would differ in each snapshot
    skipped: int = 0  # lines or events that were cut off or malformed


Reader = Callable[[Asked], LogRead]  # raises SourceError, and then the cursor stays
