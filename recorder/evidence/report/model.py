"""What the report says. `report.json` is this very structure, a public format: see docs/reference/bundles.md."""

from typing import Literal

from msgspec import Struct

from schemas.controls.model import Control, Result
from schemas.findings import FindingState, Kind, Severity
from schemas.records import Json, Outcome

VERSION = 1
Time = str  # ISO 8601 in UTC, with milliseconds
Lapse = Literal["before-first", "pruned", "gap", "retired", "after-last", "blind", "redacted"]
Match = Literal["commit", "uncommitted", "none", "unknown"]


class Uncovered(Struct, frozen=True):
    kind: Lapse
    start: Time
    end: Time
    milliseconds: int
    source: str | None  # None: nothing at all is known of that time
    detail: str


class Source(Struct, frozen=True):
    source: str
    milliseconds: dict[Outcome, int]
    detail: str  # the last thing that it had to say


class Coverage(Struct, frozen=True, kw_only=True):
    snapshots: int = 0
    schedule: str | None = None  # None: there was a time without one
    longest_interval: int | None = None
    complete: int = 0  # milliseconds in which every source was read
    partial: int = 0
    unrecorded: int = 0
    uncovered: list[Uncovered] = []
    sources: list[Source] = []
    unchecked: list[str] = []


class Spell(Struct, frozen=True):
    """A time in which a control had one result."""

    result: Result
    start: Time
    end: Time
    milliseconds: int
    subjects: tuple[str, ...]  # perhaps only the first of them
    count: int
    detail: str
    waiver: str | None


class Assessed(Struct, frozen=True):
    control: str
    result: Result
    milliseconds: dict[Result, int]
    waived: int  # of the time in breach
    stretches: list[Spell]


class Code(Struct, frozen=True):
    """The change in the code that asked for a change in the cluster."""

    match: Match
    commit: str | None = None
    location: str | None = None
    seen: Time | None = None  # when the code was first read to ask for it
    afterwards: bool = False  # the cluster changed first
    note: str | None = None


class Change(Struct, frozen=True, gc=False):
    id: str
    earliest: Time
    latest: Time
    snapshots: tuple[int, int]
    subject: str
    setting: str | None
    change: str
    before: Json
    after: Json
    severity: Severity | None
    effect: str | None
    routine: Literal["node", "default"] | None
    actor: str
    confidence: str
    evidence: str | None
    recreated: bool  # the two values are of two clusters of one name
    code: Code


class Finding(Struct, frozen=True, kw_only=True):
    id: str
    episode: int
    kind: Kind
    severity: Severity  # the worst that it had
    state: FindingState  # at the end of the period
    subject: str
    setting: str | None
    message: str
    value: Json
    previous: Json
    detected: Time
    notified: Time | None
    routes: list[str]
    notice_pruned: bool  # it is older than the record, so an alert about it may have been pruned
    resolved: Time | None
    superseded: Time | None
    note: str | None
    waivers: list[str]


class Waiver(Struct, frozen=True, kw_only=True):
    id: str
    type: Literal["waiver", "exclusion"]
    kind: str
    subject: str
    setting: str
    value: Json
    reason: str
    owner: str | None
    approver: str | None
    ticket: str | None
    until: str | None
    entered: Time | None  # None: in history that was pruned
    entered_by: str | None
    ended: Time | None
    state: str  # at the end of the period


class OwnChange(Struct, frozen=True):
    """A change to the recorder itself."""

    at: Time
    area: Literal["exclusions", "severities", "rules", "reading", "config", "cluster", "record"]
    what: str
    before: Json = None
    after: Json = None
    by: str | None = None


class Cluster(Struct, frozen=True, kw_only=True):
    name: str
    uid: str
    identity: str | None
    state: Literal["active", "retired", "not recorded"]  # at the end of the period
    labels: dict[str, str]
    platform: str | None
    versions: list[str]
    first_snapshot: Time | None  # of the period
    last_snapshot: Time | None
    severities: list[Json]  # the overrides in force at the end
    coverage: Coverage
    controls: list[Assessed]
    changes: list[Change]
    findings: list[Finding]
    waivers: list[Waiver]
    recorder_changes: list[OwnChange]


class Summary(Struct, frozen=True):
    coverage: Literal["complete", "partial"]
    warnings: list[str]
    controls: dict[Result, int]  # each control counts once for each cluster
    changes: dict[str, int]
    findings: dict[str, int]
    waivers: int
    recorder_changes: int


class Requirement(Struct, frozen=True):
    framework: str
    requirement: str
    summary: str
    evidence: list[str]  # the parts of the change record
    controls: list[str]
    results: dict[Result, int]


class Report(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    start: Time
    end: Time
    milliseconds: int
    summary: Summary
    clusters: list[Cluster]
    controls: list[Control]
    frameworks: list[Requirement]
    caveat: str
    method: dict[str, str]
