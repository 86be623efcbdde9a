"""The report as one HTML page. It leaves out what could not be read on paper, and says so."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from recorder.evidence.report import model
from recorder.evidence.report.tables import CODE_WORDS
from recorder.look.pages import environment
from schemas import times
from schemas.controls.model import RESULTS
from schemas.findings import Severity, weight
from schemas.state import INCOMPLETE

T = TypeVar("T")
ROWS, LEAST_ROWS = 150, 10  # of one kind, shared among the clusters; and for each cluster
_MOST_IN_FULL = 3  # clusters whose every control gets a row
_STRETCHES = 6
_FIRST = 2**50  # longer than any period
_BAR = 200
# From the back to the front: the top and the height of each result's part of a bar that is 12 high.
_SHAPES = {"not-applicable": (5.5, 1), "hidden": (0, 2), "unobserved": (5, 7), "breached": (0, 12), "held": (9, 3)}


class Chosen(NamedTuple, Generic[T]):
    rows: list[T]
    left_out: int


class Breach(NamedTuple):
    control: str
    clusters: list[str]
    longest: int
    last_held: model.Time | None


def page(report: model.Report) -> bytes:
    most = max(ROWS // max(len(report.clusters), 1), LEAST_ROWS)
    start = _instant(report.start)
    defined = {control.id: control for control in report.controls}
    assessed = [item for cluster in report.clusters for item in cluster.controls]
    applied = (defined[item.control] for item in assessed if item.result != "not-applicable")
    helpers = {
        "changes_of": lambda cluster: _changes(cluster.changes, most),
        "findings_of": lambda cluster: _foremost(cluster.findings, most, map(_urgency, cluster.findings)),
        "lapses_of": lambda items: _foremost(items, most, (item.milliseconds for item in items)),
        "first_of": lambda items: Chosen(items[:most], max(len(items) - most, 0)),
        "stretches_of": _stretches,
        "notes_of": _notes,
        "alike": _alike,
        "months_of": _months,
        "bar_of": lambda spells: _bar(((item.result, item) for item in spells), start, report.milliseconds),
        "coverage_bar_of": lambda cluster: _coverage_bar(cluster, start, report.milliseconds),
    }
    template = environment(Path(__file__).with_name("templates")).get_template("report.html", globals=helpers)
    return template.render(
        report=report,
        defined=defined,
        estate=len(report.clusters) > 1,
        in_full=len(report.clusters) <= _MOST_IN_FULL,
        breaches=_breaches(report),
        held_when_seen=sum(item.result == "unobserved" and "held" in item.milliseconds for item in assessed),
        benchmarks=sorted({f"{item.benchmark} {item.version or ''}".strip() for item in applied if item.benchmark}),
        manual=list(dict.fromkeys(item.control for item in assessed if item.result == "manual")),
        results=RESULTS,
        shapes=_SHAPES,
        code_words=CODE_WORDS,
    ).encode()


def _foremost(rows: Sequence[T], most: int, ranks: Iterable[int]) -> Chosen[T]:
    """Those of the highest rank, in their own order. Among equals they are spread over the whole list."""
    ranked = list(ranks)
    if len(rows) <= most:
        return Chosen(list(rows), 0)
    least = sorted(ranked)[-most]
    places = [place for place, rank in enumerate(ranked) if rank > least]
    tied, room = [place for place, rank in enumerate(ranked) if rank == least], most - len(places)
    places += (tied[index * len(tied) // room] for index in range(room))
    return Chosen([rows[place] for place in sorted(places)], len(rows) - most)


def _weight(severity: Severity | None) -> int:
    return weight(severity or "high")  # what could not be judged may be grave


def _changes(changes: Sequence[model.Change], most: int) -> Chosen[model.Change]:
    listed = [change for change in changes if not change.routine]
    return _foremost(listed, most, (2 * _weight(item.severity) + (item.code.match != "commit") for item in listed))


def _urgency(finding: model.Finding) -> int:
    return 2 * weight(finding.severity) + (finding.state == "open")


def _stretches(assessed: model.Assessed) -> Chosen[model.Spell]:
    spells = assessed.stretches
    ranks = (spell.milliseconds + _FIRST * (spell.result == "breached") for spell in spells)
    return _foremost(spells, _STRETCHES, ranks)


def _notes(coverage: model.Coverage) -> list[model.Source]:
    """What sources had to say apart from failing, which is listed with its times."""
    return [item for item in coverage.sources if item.detail and item.milliseconds.keys().isdisjoint(INCOMPLETE)]


def _months(changes: Iterable[model.Change]) -> dict[str, Counter[str | None]]:
    months: dict[str, Counter[str | None]] = {}
    for change in changes:
        counts = months.setdefault(change.latest[:7], Counter())
        counts.update(["routine"] if change.routine else [change.severity, change.code.match, "all"])
    return months


def _breaches(report: model.Report) -> list[Breach]:
    """Those that held for a time come first: something happened to them."""
    found: dict[str, list[tuple[str, model.Assessed]]] = {}
    for cluster in report.clusters:
        for item in cluster.controls:
            if item.result == "breached":
                found.setdefault(item.control, []).append((cluster.name, item))
    breaches = (
        Breach(
            control,
            [name for name, _ in where],
            max(item.milliseconds["breached"] for _, item in where),
            max((spell.end for _, item in where for spell in item.stretches if spell.result == "held"), default=None),
        )
        for control, where in found.items()
    )
    return sorted(breaches, key=lambda breach: breach.last_held is None)


def _alike(items: Iterable[model.Assessed]) -> list[list[model.Assessed]]:
    """Controls that fared the same for the same reasons, the largest group first."""
    groups: dict[object, list[model.Assessed]] = {}
    for item in items:
        fate = tuple((spell.result, spell.start, spell.detail) for spell in item.stretches)
        groups.setdefault(fate, []).append(item)
    return sorted(groups.values(), key=len, reverse=True)


def _coverage_bar(cluster: model.Cluster, start: int, length: int) -> dict[str, str]:
    lapses = (("unobserved" if item.source else "breached", item) for item in cluster.coverage.uncovered)
    return {"held": _box("held", 0, _BAR)} | _bar(lapses, start, length)


def _bar(parts: Iterable[tuple[str, model.Spell | model.Uncovered]], start: int, length: int) -> dict[str, str]:
    """An SVG path for each result. However short a stretch is, it shows."""
    boxes: dict[str, dict[str, None]] = {result: {} for result in _SHAPES}
    for result, item in parts:
        left = min((_instant(item.start) - start) * _BAR // max(length, 1), _BAR - 1)
        right = (_instant(item.end) - start) * _BAR // max(length, 1)
        if result in boxes:
            boxes[result][_box(result, left, max(right - left, 1))] = None
    return {result: "".join(found) for result, found in boxes.items() if found}


def _box(result: str, left: int, width: int) -> str:
    top, height = _SHAPES[result]
    return f"M{left} {top}h{width}v{height}h-{width}z"


def _instant(iso: str) -> int:
    return times.instant(iso, 0) or 0
