"""What a receiver gets. The webhook's body is a public format: see docs/reference/alerts.md."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from recorder.present.text import safe
from schemas import times
from schemas.findings import Severity
from schemas.records import Json

VERSION = 1
_LONGEST_LINE = 600
# Chat services find markup and mentions even in plain text, so those characters give way to ones that look alike.
_LOOKALIKES = str.maketrans({"<": "\u2039", ">": "\u203a", "*": "\u2217", "`": "'", "~": "\u223c", "|": "\u00a6"})
_BREAK_AFTER = re.compile(r"@|\](?=[(\[:])|:(?=//)|&(?=#?\w+;)")
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")


def inert(line: str) -> str:
    text = safe(line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…").translate(_LOOKALIKES)
    return _EMPHASIS.sub("\uff3f", _BREAK_AFTER.sub("\\g<0>\u200b", text))


@dataclass(frozen=True, kw_only=True)
class Message:
    delivery: str
    event: str
    source: str
    at: int
    severity: Severity
    headline: str
    lines: Sequence[str]
    key: str | None = None
    state: str | None = None
    cluster: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    owners: Sequence[str] = ()
    ids: Sequence[str] = ()
    findings: Sequence[Json] = ()
    parts: Sequence["Message"] = ()

    @property
    def title(self) -> str:
        return inert(self.headline)

    @property
    def text(self) -> str:
        return "\n".join(map(inert, self.lines))

    @property
    def tone(self) -> str:
        """Apprise's type of notification."""
        if self.state == "open":
            return "failure" if self.severity in ("critical", "high") else "warning"
        return "success" if self.state == "resolved" else "info"

    def body(self, route: str) -> dict[str, Json]:
        return {
            "version": VERSION,
            "delivery": self.delivery,
            "route": route,
            "time": times.iso(self.at),
            **{key: getattr(self, key) for key in ("event", "source", "key", "state", "severity", "cluster")},
            "labels": dict(self.labels),
            "owners": list(self.owners),
            "title": self.title,
            "text": self.text,
            "ids": list(self.ids),
            "findings": list(self.findings),
            "events": [part.body(route) for part in self.parts],
        }


def at_most(count: int, lines: Iterable[str]) -> list[str]:
    every = list(lines)
    return every if len(every) <= count else [*every[:count], f"and {len(every) - count} more"]
