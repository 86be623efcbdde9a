"""What is asked of each kind of evidence, and what it answers."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from recorder.attribution.moves import Move, Record
from recorder.compare.changes import Change
from recorder.store.snapshots import Snapshot

UNKNOWN = "unknown"
SKEW = 60_000  # milliseconds by which another machine's clock is allowed to differ


class Attribution(NamedTuple):
    actor: str = UNKNOWN
    confidence: Literal["certain", "likely", "tool-only", "none"] = "none"
    evidence: str | None = None  # a sentence
    at: int | None = None  # when it was done, if the evidence says


class Interval(NamedTuple):
    """Two reads in a row, of which the second found something else."""

    old: Snapshot
    new: Snapshot

    def near(self, at: int) -> bool:
        return self.old.started - SKEW <= at <= self.new.at + SKEW


@dataclass(frozen=True)
class Case:
    record: Record
    change: Change
    view: str
    moves: list[Move]  # that make up the change; none if only a default or another subject moved
    intervals: list[Interval]  # in which they were made, and never none
