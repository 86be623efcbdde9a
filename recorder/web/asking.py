"""What a page is asked, with each parameter checked, and what it answers."""

import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar, cast, get_args

from recorder.forensics import instants, periods
from recorder.forensics.instants import Instant
from recorder.forensics.periods import Period
from recorder.forensics.timeline import lacking
from recorder.setup import Setup
from recorder.store import clusters, snapshots, spans
from recorder.store.clusters import ClusterRow
from recorder.store.database import DamagedError
from recorder.web.links import link
from schemas import times
from schemas.errors import CprecError, suggestion
from schemas.findings import SEVERITIES
from schemas.records import Json, View

T = TypeVar("T")
CHOICES = {"format": ("html", "json"), "view": get_args(View), "severity": SEVERITIES, "all": ("true", "false")}
_COUNTS = ("page", "episode")
_LONGEST = 2000
_RECENT = 60  # snapshots that changed something: a bound on the work, however quiet or busy the cluster is


class ParameterError(CprecError):
    def __init__(self, name: str, problem: str) -> None:
        super().__init__(f"Bad parameter {name!r}: {problem}")
        self.name = name


def checked(pairs: Sequence[tuple[str, str]], known: Sequence[str]) -> dict[str, str]:
    """An empty value, as a form sends it, is none."""
    given: dict[str, str] = {}
    for name, value in pairs:
        if name not in known:
            raise ParameterError(name[:80], f"this page takes {', '.join(known)}.{suggestion(name, known)}")
        if name in given:
            raise ParameterError(name, "it is given twice. Give it once.")
        if len(value) > _LONGEST:
            raise ParameterError(name, f"it is longer than {_LONGEST} characters.")
        if value and name in CHOICES and value not in CHOICES[name]:
            raise ParameterError(name, f"it must be one of {', '.join(CHOICES[name])}.")
        if value and name in _COUNTS and not re.fullmatch(r"[1-9][0-9]{0,8}", value):
            raise ParameterError(name, "it must be a whole number, from 1.")
        given[name] = value
    return {name: value for name, value in given.items() if value}


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """What the query code refuses in here is that parameter's fault."""
    try:
        yield
    except (ParameterError, DamagedError):
        raise
    except CprecError as error:
        raise ParameterError(name, re.sub(r"--(from|to) \(", r"`\1` (", str(error))) from error


@dataclass(frozen=True)
class Answer:
    about: Sequence[str]  # the snapshots that it rests on
    cautions: Sequence[str]
    data: Mapping[str, Json]  # the rest of the JSON, which the template gets too
    shown: Mapping[str, object] = field(default_factory=dict)  # for the template alone
    pinned: Mapping[str, str] = field(default_factory=dict)  # parameters that ask the same on any later day


@dataclass(frozen=True)
class Asked:
    db: sqlite3.Connection
    setup: Setup
    now: int
    given: Mapping[str, str]

    def required(self, name: str) -> str:
        if name not in self.given:
            raise ParameterError(name, "this page needs it.")
        return self.given[name]

    @cached_property
    def cluster(self) -> ClusterRow:
        with blaming("cluster"):
            cluster = clusters.named(self.db, self.required("cluster"))
            instants.resolve(self.db, cluster, None, self.now)
        return cluster

    @property
    def view(self) -> View:
        return cast(View, self.given.get("view", "running"))

    @property
    def everything(self) -> bool:
        return self.given.get("all") == "true"

    def instant(self, name: str) -> Instant:
        with blaming(name):
            return instants.resolve(self.db, self.cluster, self.given.get(name), self.now)

    def period(self, whole: bool = False) -> Period:
        """Without `from`, it is the whole record or only its recent part."""
        last, start = self.instant("to").snapshot, self.given.get("from")
        if start is None and not whole:
            recent = spans.before_replacements(self.db, self.cluster.id, last.number, _RECENT)
            start = f"@{recent}" if recent and recent > self.cluster.first else None
        with blaming("from"):
            return periods.resolve(self.db, self.cluster, start, self.given.get("to"), self.now)

    def earlier(self, path: str, period: Period) -> str | None:
        """The link to what comes before a period, if anything does."""
        before = {"from": None, "to": f"@{period.first.number}", "page": None}
        return link(path, self.given, **before) if period.first.number > self.cluster.first else None

    def require_subject(self, period: Period) -> None:
        """A misspelt subject must not read as one that never changed."""
        subject = self.given.get("subject")
        if subject and (hint := lacking(self.db, self.cluster, period, subject, self.view)) is not None:
            raise ParameterError("subject", f"{subject!r} is not recorded in that time.{hint}")

    def paged(self, items: Sequence[T], size: int) -> tuple[Sequence[T], dict[str, int]]:
        page, pages = int(self.given.get("page", 1)), max(-(-len(items) // size), 1)
        if page > pages:
            raise ParameterError("page", f"the last one is {pages}.")
        return items[(page - 1) * size : page * size], {"page": page, "pages": pages, "total": len(items)}

    def neighbours(self, instant: Instant) -> dict[str, int]:
        """The numbers of the snapshots on either side of an instant's, where there are any."""
        number = instant.snapshot.number
        sides = {"Previous": number - 1, "Next": number + 1}
        kept = {word: n for word, n in sides.items() if n >= self.cluster.first}
        return {word: n for word, n in kept.items() if snapshots.numbered(self.db, self.cluster.id, n)}


def pin(instant: Instant) -> str:
    """A time stays a time, since the cautions depend on how far it lies from its snapshot."""
    return f"@{instant.snapshot.number}" if instant.asked is None else times.iso(instant.asked)


def pins(period: Period) -> dict[str, str]:
    ends = {"from": (period.start, period.first), "to": (period.end, period.last)}
    return {name: f"@{snapshot.number}" if at is None else times.iso(at) for name, (at, snapshot) in ends.items()}


def keyed(keys: Sequence[str], row: Mapping[str, Json]) -> dict[str, Json]:
    return {key: row[key] for key in keys}
