"""Stretches of time, and which of them a cluster has yet to read of a log."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from collectors.audit.model import Asked, LogRead
from schemas.audit import LATE, LOST, Write
from schemas.records import Json

OPEN = 2**53  # the end of the span that reaches into the future
_KEPT = 89 * 86_400_000  # CloudTrail and Azure keep 90 days, and Azure refuses a question about more
_SHORTEST = 1000
_BEHIND = "The log has more than one snapshot can read. The next goes on; if it never catches up, raise `timeout`."
_TOO_OLD = f"{LOST}: it was last read over 89 days ago."
_TOO_DENSE = f"{LOST}: one second of it has more events than a snapshot can read."


class Span(NamedTuple):
    start: int
    end: int  # not included


def without(spans: Iterable[Span], others: Iterable[Span]) -> list[Span]:
    """Spans that touch are not joined: each is asked for by itself."""
    left = list(spans)
    for other in others:
        parts = ((Span(start, min(end, other.start)), Span(max(start, other.end), end)) for start, end in left)
        left = [span for pair in parts for span in pair if span.start < span.end]
    return left


def within(at: int, spans: Iterable[Span]) -> bool:
    return any(start <= at < end for start, end in spans)


def joined(spans: Iterable[Span]) -> list[Span]:
    everything = [Span(0, OPEN)]
    return without(everything, without(everything, spans))


def settled(spans: Iterable[Span], read_at: int) -> list[Span]:
    """The parts to which no more events can come."""
    return without(spans, [Span(read_at - LATE, OPEN)])


def wanted(asked: Asked) -> list[Span]:
    """Oldest first. The last is open, and has the whole overlap even if the clock was put back."""
    *closed, last = _unread(asked)
    last = Span(min(last.start, asked.now - LATE), OPEN)
    return without([*without(closed, [last]), last], [Span(0, asked.now - _KEPT)])


def outcome(
    asked: Asked,
    read: Sequence[Span],
    final: Sequence[Span],
    writes: Iterable[Write],
    skipped: int,
    **more: Json,
) -> LogRead:
    """`final` is what need not be read again. `more` goes into the cursor."""
    before = wanted(asked)
    left, notes = without(before, final), []
    if _unread(asked)[0].start < asked.now - _KEPT:
        notes.append(_TOO_OLD)
    if without(before, read):
        notes.append(_BEHIND)
        # Apart from the newest events, the older ones get their turn even in a log that lists the newest first.
        left = list(_split(left, asked.now - LATE))
        first = left[0]
        if first == before[0] and first.end != OPEN:  # as when a search of it gives nothing but empty pages
            dense = first.end - first.start <= _SHORTEST
            left = left[1:] if dense else list(_split(left, (first.start + first.end) // 2))
            notes += [_TOO_DENSE] * dense
    return LogRead(
        writes=tuple(writes),
        cursor={"unread": [list(span) for span in left], **more},
        outcome="partial" if notes else "ok",
        detail=" ".join(notes),
        skipped=skipped,
    )


def _unread(asked: Asked) -> list[Span]:
    return [Span(*pair) for pair in asked.cursor["unread"]] if asked.cursor else [Span(asked.since, OPEN)]


def _split(spans: Iterable[Span], at: int) -> Iterator[Span]:
    for span in spans:
        yield from (Span(span.start, at), Span(at, span.end)) if span.start < at < span.end else (span,)
