"""From overlapping times, each with its verdict, to stretches. At each instant the worst verdict counts."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from recorder.controls.verdicts import Verdict, weight
from schemas.controls.model import Result, Stretch
from schemas.waivers import Acceptance

Seen = tuple[int, int, str]  # from when until when, and which subject
_NAMED, _DETAILS = 20, 3


class Layer(NamedTuple):
    verdict: Verdict
    seen: Sequence[Seen]
    times: Sequence[tuple[int, int]]  # their union
    waiver: Acceptance | None = None
    is_silence: bool = False


def united(seen: Iterable[Seen]) -> list[tuple[int, int]]:
    found: list[tuple[int, int]] = []
    for start, end, _ in seen:
        if not found or start > found[-1][1]:
            found.append((start, end))
        elif end > found[-1][1]:
            found[-1] = found[-1][0], end
    return found


def stretches(layers: Sequence[Layer]) -> tuple[Stretch, ...]:
    pieces = list(_pieces(layers))
    starts = [piece.start for piece in pieces]
    subjects: list[dict[str, int]] = [{} for _ in pieces]
    details: list[dict[str, int]] = [{} for _ in pieces]
    for layer in layers:
        result, detail, _ = layer.verdict
        shown = any(piece.result == result for piece in pieces)
        for start, end, subject in layer.seen if shown and result != "held" else ():
            index = bisect_right(starts, start) - 1
            while index < len(pieces) and starts[index] < end:
                # Of a breach that is only partly waived, a reader wants the rest.
                if pieces[index].result == result and (pieces[index].waiver or not layer.waiver):
                    since = max(start, starts[index])
                    details[index][detail] = min(since, details[index].get(detail, since))
                    if subject:
                        subjects[index][subject] = min(since, subjects[index].get(subject, since))
                index += 1
    return tuple(
        Stretch(start, end, result, tuple(_in_order(names)[:_NAMED]), _joined(_in_order(said)), waiver, len(names))
        for (start, end, result, waiver, _), names, said in zip(pieces, subjects, details, strict=True)
    )


class _Piece(NamedTuple):
    start: int
    end: int
    result: Result
    waiver: Acceptance | None
    is_silence: bool


def _pieces(layers: Sequence[Layer]) -> Iterator[_Piece]:
    """A breach counts as waived only while all of it is. Of several waivers, the one that ends first is named."""
    kinds = {_order(layer): layer for layer in layers}
    moves: dict[int, Counter[tuple[int, int, bytes]]] = defaultdict(Counter)
    for layer in layers:
        order = _order(layer)
        for start, end in layer.times:
            moves[start][order] += 1
            moves[end][order] -= 1
    depth: Counter[tuple[int, int, bytes]] = Counter()
    piece = None
    for start, end in pairwise(sorted(moves)):
        depth += moves[start]
        worst = kinds[max(depth)]
        now = _Piece(start, end, worst.verdict.result, worst.waiver, worst.is_silence)
        if piece and piece[2:] != now[2:]:
            yield piece
            piece = None
        piece = piece._replace(end=end) if piece else now
    if piece:
        yield piece


def _order(layer: Layer) -> tuple[int, int, bytes]:
    if layer.waiver is None:
        return weight(layer.verdict.result), layer.is_silence, b""
    return weight(layer.verdict.result), -getattr(layer.waiver, "last_instant", 2**62), layer.waiver.hash


def _in_order(first_seen: dict[str, int]) -> list[str]:
    return sorted(first_seen, key=lambda name: (first_seen[name], name))


def _joined(details: list[str]) -> str:
    more = f"; and {len(details) - _DETAILS} more" if details[_DETAILS:] else ""
    return "; also, ".join(details[:_DETAILS]) + more
