"""The timeline's picture: a lane for each component or kind, with places in percent of the period."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from recorder.forensics.periods import Period
from recorder.forensics.timeline import Event
from recorder.gaps import Gap
from recorder.web.links import link
from schemas import times
from schemas.findings import Episode
from schemas.records import COMPONENTS, component_of
from schemas.wording import counted

_COLUMNS = 48  # what falls into one of them is one mark, so that marks never hide each other
_TICKS = 5
_NARROWEST = 0.4
_SHAPES = ("reset", "upgrade", "severe", "change", "write", "nodes")  # a mark takes the first of those that it holds
_NOUNS = {"severe": "high or critical change", "write": "logged write", "nodes": "turnover of nodes"}


class Mark(NamedTuple):
    x: float
    shape: str
    size: int
    text: str
    link: str


class Band(NamedTuple):
    type: str  # gap or blind
    x: float
    width: float
    text: str


class Chart(NamedTuple):
    lanes: dict[str, list[Mark]]
    bands: list[Band]
    ticks: list[tuple[float, str]]


class _Item(NamedTuple):
    shape: str
    at: int
    snapshots: tuple[int, int] | None = None
    finding: Episode | None = None


def chart(
    given: Mapping[str, str], period: Period, events: Sequence[Event], resets: Sequence[Episode], overdue: Gap | None
) -> Chart:
    start = period.first.at
    length = max((overdue.end if overdue else period.last.at) - start, 1)

    def place(at: int) -> float:
        return round(min(max((at - start) / length, 0), 1) * 100, 2)

    def band(kind: str, begun: int, ended: int | None, text: str) -> Band:
        width = max((100 if ended is None else place(ended)) - place(begun), _NARROWEST)
        return Band(kind, min(place(begun), 100 - width), width, f"{times.readable(begun)}: {text}")

    cells: dict[tuple[str, int], list[_Item]] = defaultdict(list)
    bands = [band("gap", overdue.start, None, "Nothing was recorded from here on.")] if overdue else []
    for event in events:
        if event.type in ("gap", "blind"):
            bands.append(band(event.type, *event.between, f"{event.subject or ''} {event.effect}".strip()))
        else:
            cells[component_of(event.subject or ""), round(place(event.at) * _COLUMNS / 100)].append(_item(event))
    for reset in resets:
        column = round(place(reset.first_seen) * _COLUMNS / 100)
        cells[component_of(reset.finding.subject), column].append(_Item("reset", reset.first_seen, finding=reset))
    lanes: dict[str, list[Mark]] = {}
    for lane, column in sorted(cells, key=lambda cell: (cell[0] != "Cluster", cell[0] not in COMPONENTS, cell)):
        lanes.setdefault(lane, []).append(_mark(given, lane, round(column * 100 / _COLUMNS, 2), cells[lane, column]))
    moments = (start + length * tick // (_TICKS - 1) for tick in range(_TICKS))
    return Chart(lanes, bands, [(place(at), times.iso(at)) for at in moments])


def _item(event: Event) -> _Item:
    shape = "severe" if event.type == "change" and event.severity in ("critical", "high") else event.type
    if event.entry:
        return _Item("upgrade" if event.setting == "version" else shape, event.at, event.entry.snapshots)
    return _Item(
        shape, event.at, (event.snapshot - 1, event.snapshot) if shape == "upgrade" and event.snapshot else None
    )


def _mark(given: Mapping[str, str], lane: str, x: float, items: Sequence[_Item]) -> Mark:
    counts = {shape: count for shape in _SHAPES if (count := sum(item.shape == shape for item in items))}
    told = ", ".join(
        _NOUNS[shape] if shape == "nodes" else counted(count, _NOUNS.get(shape, shape))
        for shape, count in counts.items()
    )
    text = f"{lane}, {times.readable(min(item.at for item in items))}: {told}"
    return Mark(x, next(iter(counts)), counts.get("reset", len(items)), text, _target(given, lane, items))


def _target(given: Mapping[str, str], lane: str, items: Sequence[_Item]) -> str:
    """The diff of one step. Several lead to a closer look, since a diff would hide what was undone."""
    cluster, steps = given["cluster"], {item.snapshots for item in items}
    subject = None if lane == "Cluster" else given.get("subject", lane)
    if resets := [item.finding for item in items if item.finding]:
        if resets[1:]:
            return link("/timeline", given, subject=subject, page=None) + "#resets"
        return link("/finding", cluster=cluster, id=resets[0].id, episode=resets[0].number)
    if len(steps) == 1 and (step := next(iter(steps))):
        ends = {"from": f"@{step[0]}", "to": f"@{step[1]}"}
        return link("/diff", {"cluster": cluster, **ends}, subject=subject, view=given.get("view"))
    if None not in steps:
        known = list(filter(None, steps))
        ends = {"from": f"@{min(step[0] for step in known)}", "to": f"@{max(step[1] for step in known)}"}
        return link("/timeline", {**given, **ends}, subject=subject, page=None)
    return link("/timeline", given, subject=subject, page=None) + "#events"
