"""The timeline's picture: a lane for each component or kind, with places in percent of the period."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from recorder.forensics.outline import Stretch
from recorder.forensics.periods import Period
from recorder.forensics.timeline import DAY, Event
from recorder.gaps import Gap
from recorder.web.links import link
from schemas import times
from schemas.findings import Episode
from schemas.records import COMPONENTS, component_of
from schemas.wording import counted

COLUMNS = 48  # what falls into one of them is one mark, so that marks never hide each other
_TICKS = 5
_NARROWEST = 0.4
_OVERDUE_SHARE = 0.25  # of the period's length, at most: a record that ended long ago would shrink to a line
# A mark takes the first of those that it holds.
_SHAPES = ("reset", "upgrade", "severe", "change", "write", "nodes", "uncompared")
_NOUNS = {"severe": "high or critical change", "write": "logged write"}
_UNCOUNTED = {"nodes": "turnover of nodes", "uncompared": "may have changed"}


class Mark(NamedTuple):
    x: float
    shape: str
    size: int
    text: str
    link: str


class Band(NamedTuple):
    type: str  # gap, blind or uncompared
    x: float
    width: float
    text: str


class Chart(NamedTuple):
    lanes: dict[str, list[Mark]]
    bands: list[Band]
    ticks: list[tuple[float, str, str]]  # each place, instant and label


class Outline(NamedTuple):
    """The part of a period that was not compared."""

    period: Period
    stretches: list[Stretch]


class _Item(NamedTuple):
    shape: str
    at: int
    snapshots: tuple[int, int] | None = None
    finding: Episode | None = None


def chart(
    given: Mapping[str, str],
    period: Period,
    events: Sequence[Event],
    resets: Sequence[Episode],
    overdue: Gap | None,
    older: Outline | None,
) -> Chart:
    start = period.first.at
    length = max(period.last.at - start, 1)
    if overdue:
        length += min(overdue.end - period.last.at, round(length * _OVERDUE_SHARE))

    def place(at: int) -> float:
        return round(min(max((at - start) / length, 0), 1) * 100, 2)

    def add(subject: str, item: _Item) -> None:
        cells[component_of(subject), round(place(item.at) * COLUMNS / 100)].append(item)

    def band(kind: str, begun: int, ended: int | None, text: str) -> Band:
        width = max((100 if ended is None else place(ended)) - place(begun), _NARROWEST)
        return Band(kind, min(place(begun), 100 - width), width, f"{times.readable(begun)}: {text}")

    cells: dict[tuple[str, int], list[_Item]] = defaultdict(list)
    bands = [band("gap", overdue.start, None, "Nothing was recorded from here on.")] if overdue else []
    for event in events:
        if event.type in ("gap", "blind"):
            bands.append(band(event.type, *event.between, f"{event.subject or ''} {event.effect}".strip()))
        else:
            add(event.subject or "", _item(event))
    for reset in resets:
        add(reset.finding.subject, _Item("reset", reset.first_seen, finding=reset))
    if older:
        bands.append(band("uncompared", start, older.period.last.at, "Not compared on this page. Open a mark."))
        for stretch in older.stretches:
            add(stretch.kind, _Item("uncompared", stretch.at, stretch.snapshots))
    lanes: dict[str, list[Mark]] = {}
    for lane, column in sorted(cells, key=lambda cell: (cell[0] != "Cluster", cell[0] not in COMPONENTS, cell)):
        lanes.setdefault(lane, []).append(_mark(given, lane, round(column * 100 / COLUMNS, 2), cells[lane, column]))
    moments = (start + length * tick // (_TICKS - 1) for tick in range(_TICKS))
    form = "%Y-%m-%d" if length > 10 * DAY else "%m-%d %H:%M:%S"
    return Chart(lanes, bands, [(place(at), times.iso(at), times.moment(at).strftime(form)) for at in moments])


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
        _UNCOUNTED.get(shape) or counted(count, _NOUNS.get(shape, shape)) for shape, count in counts.items()
    )
    text = f"{lane}, {times.readable(min(item.at for item in items))}: {told}"
    size = counts.get("reset", len(items) - counts.get("uncompared", 0))
    return Mark(x, next(iter(counts)), size, text, _target(given, lane, items))


def _target(given: Mapping[str, str], lane: str, items: Sequence[_Item]) -> str:
    """The diff of one step. Several lead to a closer look, since a diff would hide what was undone."""
    cluster, steps = given["cluster"], {item.snapshots for item in items}
    subject = None if lane == "Cluster" else given.get("subject", lane)
    if resets := [item.finding for item in items if item.finding]:
        if resets[1:]:
            return link("/timeline", given, subject=subject, page=None) + "#resets"
        return link("/finding", cluster=cluster, id=resets[0].id, episode=resets[0].number)
    if len(steps) == 1 and items[0].shape != "uncompared" and (step := next(iter(steps))):
        ends = {"from": f"@{step[0]}", "to": f"@{step[1]}"}
        return link("/diff", {"cluster": cluster, **ends}, subject=subject, view=given.get("view"))
    if None not in steps:
        known = list(filter(None, steps))
        ends = {"from": f"@{min(step[0] for step in known)}", "to": f"@{max(step[1] for step in known)}"}
        return link("/timeline", {**given, **ends}, subject=subject, page=None)
    return link("/timeline", given, subject=subject, page=None) + "#events"
