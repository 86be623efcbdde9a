"""Reading a log page by page, as far as one snapshot may."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, NamedTuple, TypeVar

from collectors.audit.clouds import spans
from collectors.audit.clouds.spans import Span
from collectors.audit.model import Asked, LogRead
from collectors.deadline import Deadline
from schemas.audit import Write
from schemas.errors import SourceError
from schemas.records import Json

T = TypeVar("T")
MOST_PAGES = 40


@dataclass(frozen=True, kw_only=True)
class Log(Generic[T]):
    name: str
    page: Callable[[Span, str | None], Json]  # from a token, {"events": […], "next": another token or None}
    time_of: Callable[[Json], int | None]
    parse: Callable[[Json], Iterable[T]]  # raises ValueError for a malformed event
    first: Literal["oldest", "newest"] | None  # where the provider promises an order


class Swept(NamedTuple, Generic[T]):
    found: list[T]
    malformed: list[int]  # their times, as near as is known
    read: list[Span]


def sweep(log: Log[T], wanted: Sequence[Span], deadline: Deadline) -> Swept[T]:
    """It stops at half time, since a read that runs out of time would have to start again."""
    swept: Swept[T] = Swept([], [], [])
    pages = 0
    for span in wanted:
        token, tokens, reached = None, set(), None
        while True:
            if pages and (pages >= MOST_PAGES or not deadline.allows(deadline.seconds / 2)):
                swept.read.extend(_part(log, span, reached))
                return swept
            page, pages = log.page(span, token), pages + 1
            for event in page["events"]:
                at = log.time_of(event)
                reached = at or reached
                try:
                    swept.found.extend(log.parse(event))
                except ValueError:
                    swept.malformed.append(at or span.start)
            if not (token := page["next"]):
                break
            if token in tokens:
                raise SourceError(f"the pages of {log.name} do not end. Check `endpoint` and any proxy.")
            tokens.add(token)
        swept.read.append(span)
    return swept


def follow(log: Log[Write], asked: Asked) -> LogRead:
    """For a log in which each event stands by itself."""
    writes, malformed, read = sweep(log, spans.wanted(asked), asked.deadline)
    return spans.outcome(asked, read, spans.settled(read, asked.now), writes, len(malformed))


def _part(log: Log[T], span: Span, reached: int | None) -> list[Span]:
    """The next page can have more events of the very time that was reached."""
    if reached is None or log.first is None:
        return []
    return spans.without([span], [Span(reached, spans.OPEN) if log.first == "oldest" else Span(0, reached + 1)])
