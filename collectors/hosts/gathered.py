"""A host's reading while it is being put together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from collectors.context import Parsing
from collectors.hosts.reply import File
from schemas.records import Document, Observation, Reading, Unread, View

Previous = Callable[[str, str, str], Document | None]
_MOST_SENTENCES = 8


@dataclass
class Gathered:
    source: str
    parsing: Parsing
    previous: Previous
    observations: list[Observation] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # each makes the outcome partial
    notes: list[str] = field(default_factory=list)
    files: dict[tuple[str, str], Sequence[File]] = field(default_factory=dict)  # behind each on-disk subject and part

    def before(self, subject: str, part: str) -> Document | None:
        return self.previous(self.source, subject, part)

    def observe(self, subject: str, view: View, part: str, document: Document) -> None:
        self.observations.append(Observation(subject, view, part, document))

    def miss(self, unread: Unread, problem: str | None = None) -> None:
        self.unread.append(unread)
        if problem:
            self.problems.append(problem)

    def reading(self) -> Reading:
        sentences = list(dict.fromkeys(self.problems + self.notes))
        if (more := len(sentences) - _MOST_SENTENCES) > 0:
            sentences[_MOST_SENTENCES:] = [f"And {more} more."]
        detail = self.parsing.secrets.redact({"detail": " ".join(sentences)})["detail"]
        return Reading(
            self.source,
            "partial" if self.problems else "ok",
            "".join(letter if letter.isprintable() else "?" for letter in detail),
            tuple(sorted(self.observations, key=lambda seen: (seen.subject, seen.view, seen.part))),
            tuple(sorted(set(self.unread), key=repr)),
        )
