"""What a comparison needs to know of earlier snapshots."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from recorder.compare.views import Views
from schemas.findings import Finding
from schemas.records import Document


class Timeline(Protocol):
    """The record of a cluster up to the snapshot that is being taken. Times are in milliseconds."""

    @property
    def now(self) -> int: ...

    def at(self, snapshot: int) -> Views: ...

    def time(self, snapshot: int) -> int:
        """When its reads had ended."""

    def began(self, snapshot: int) -> int: ...

    def last_with(self, subject: str) -> Views | None:
        """The last state that had a subject which has gone."""

    def lately_declared(self, subject: str) -> bool:
        """Whether the code let go of it so lately that its deletion is taken for that change."""


@dataclass(frozen=True)
class Past:
    last: Views
    timeline: Timeline
    open: Sequence[Finding] = ()
    returned: Mapping[str, Views] = field(default_factory=dict)  # by component: the last state that had it
    emptied: Mapping[str, Views] = field(default_factory=dict)  # by pool: the last state that had a node of it
    # Each object that differs from its last read, as it was then, and the snapshot of that read.
    changed: Sequence[tuple[str, Document | None, int]] = ()
    existed: Collection[str] = ()  # of the objects that have just appeared, those that were there once before
    lately_declared: Collection[str] = ()  # of the objects that have just gone, those that code let go of lately
