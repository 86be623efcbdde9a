"""What a fix is made from, and what it consists of."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from recorder.compare.views import Views
from recorder.fixes.shell import Reach
from schemas.findings import Finding

_LINE_AND_COMMIT = re.compile(r"(?::[0-9]+)?(?:@[0-9a-f]{7,}(?:\+dirty)?)?$")


@dataclass(frozen=True)
class Problem:
    id: str
    finding: Finding
    views: Views
    reach: Reach

    @property
    def ack(self) -> str:
        return f"`cprec ack {self.id} --reason R`"


class Step(NamedTuple):
    command: str
    node: str | None = None  # None: the admin host


class Edit(NamedTuple):
    """A change to the code."""

    advice: str
    snippet: str | None = None
    path: str | None = None
    notes: tuple[str, ...] = ()
    declares: bool = False  # the code then asks for the value, rather than leaving it to the default


class Rollout(NamedTuple):
    """How an installer brings its configuration to the nodes."""

    advice: str
    steps: tuple[Step, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Way:
    summary: str
    snippet: str | None = None
    path: str | None = None  # the declared file that the snippet belongs in
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Fix:
    codify: Way | None = None
    revert: Way | None = None
    notes: tuple[str, ...] = ()


def file_of(location: str | None) -> str | None:
    """The path in `path:line@commit`."""
    return _LINE_AND_COMMIT.sub("", location, count=1) if location else None
