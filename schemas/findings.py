"""Findings, and the events in their lives."""

from typing import TYPE_CHECKING, Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from schemas.records import Document, Json, component_of
from schemas.state import canonical, digest

if TYPE_CHECKING:
    from schemas.waivers import Acceptance

Kind = Literal[
    "reset",
    "pending",
    "at-risk",
    "default-moved",
    "drift",
    "risky-change",
    "undeclared",
    "out-of-band",
    "conflict",
    "skew",
    "blind",
]
Severity = Literal["critical", "high", "medium", "low", "info"]
Trigger = Literal["upgrade", "provider-update", "restart", "none"]
FindingState = Literal["open", "waived", "resolved", "superseded"]

KINDS: tuple[Kind, ...] = get_args(Kind)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
# Findings about something that happened, which no later state has to undo.
EVENTS: tuple[Kind, ...] = ("reset", "default-moved", "risky-change", "out-of-band")


def weight(severity: Severity) -> int:
    return len(SEVERITIES) - SEVERITIES.index(severity)


class Finding(Struct, frozen=True, omit_defaults=True, kw_only=True):
    kind: Kind
    subject: str
    setting: str | None = None
    severity: Severity
    message: str  # what is wrong, and then why it matters
    value: Json = None
    previous: Json = None
    expected: Json = None  # pending: after a restart; at-risk: after an upgrade; skew: on its peers
    declared: Json = None
    declared_at: str | None = None
    default: Json = None
    trigger: Trigger | None = None
    versions: tuple[str, str] | None = None  # of an upgrade: from and to
    snapshot: int | None = None  # in which an event was seen
    code_moved: bool = False  # drift: the code was changed while the cluster kept what it used to say
    between: tuple[int, int] | None = None  # of an event on a managed cluster: the times between which it happened
    echoed_by: str | None = None  # drift: the source, when only a Terraform state declares it
    adopted: bool = False  # drift: that state has since come to agree with the cluster
    # Of an event on an object: the object as it was, if it was there. Of its drift from a state: as that had it.
    before: Document | None = None
    grants: str | None = None  # of a binding: a digest of what its role allows, which a waiver holds too
    covers: tuple["Finding", ...] = ()  # the findings on this setting that this one stands in for

    def unstacked(self) -> tuple["Finding", ...]:
        """This one by itself, and those that it stands in for."""
        return replace(self, covers=()), *self.covers

    def id(self, cluster_seed: str) -> str:
        return digest(canonical([cluster_seed, self.kind, self.subject, self.setting])).hex()[:12]


class Transition(Struct, frozen=True):
    """What a comparison did to a finding. `open` opens it, or updates the episode that is open."""

    finding: Finding
    state: FindingState
    note: str | None = None
    waiver: "Acceptance | None" = None


class Episode(Struct, frozen=True, kw_only=True):
    """A finding as it stood at some moment."""

    id: str
    cluster: str
    number: int
    state: FindingState
    first_seen: int  # milliseconds since 1970, like every stored time
    changed: int
    note: str | None  # how it ended, or why it is no longer waived
    finding: Finding
    waiver: "Acceptance | None" = None  # or the exclusion, while it is waived

    @property
    def cause(self) -> bytes:
        """Equal for findings that say the same of peers, which a table lists once, with a count."""
        alike = replace(self.finding, subject=component_of(self.finding.subject), snapshot=None, before=None, covers=())
        return canonical([self.cluster, self.state, self.note, self.waiver, alike])
