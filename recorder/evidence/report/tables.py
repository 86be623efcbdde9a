"""The report as CSV: one file for each kind of row."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from msgspec.structs import astuple

from recorder.evidence.report import model
from recorder.evidence.report.model import Cluster, Report
from recorder.present.text import cell
from schemas.controls.model import RESULTS
from schemas.records import Json

Rows = Iterable[Iterable[Json]]
CODE_WORDS: dict[model.Match, str] = {
    "commit": "matching commit",
    "uncommitted": "matching code change, commit unknown",
    "none": "no matching code change",
    "unknown": "unknown",
}
_ROWS_AT_ONCE = 1000
_PLAIN: dict[type, Callable[[Json], str]] = {int: str, bool: lambda value: "true" if value else "false"}
_INVENTORY = ("uid", "identity", "state", "labels", "platform", "versions", "first_snapshot", "last_snapshot")
_COVERED = ("snapshots", "schedule", "longest_interval", "complete", "partial", "unrecorded", "unchecked")
_DEFINED = ("title", "benchmark", "version", "number", "mappings", "manual")


class _Table(NamedTuple):
    columns: tuple[str, ...]
    rows: Callable[[Report, Cluster], Rows]


def _inventory(report: Report, cluster: Cluster) -> Rows:
    yield *(getattr(cluster, key) for key in _INVENTORY), *(getattr(cluster.coverage, key) for key in _COVERED)


def _controls(report: Report, cluster: Cluster) -> Rows:
    defined = {control.id: control for control in report.controls}
    for item in cluster.controls:
        about = (getattr(defined[item.control], key) for key in _DEFINED)
        yield item.control, item.result, *(item.milliseconds.get(name, 0) for name in RESULTS), item.waived, *about


def _changes(report: Report, cluster: Cluster) -> Rows:
    return ((*astuple(item)[:-1], CODE_WORDS[item.code.match], *astuple(item.code)[1:]) for item in cluster.changes)


_TABLES = {
    "clusters": _Table((*_INVENTORY, *_COVERED), _inventory),
    "coverage": _Table(model.Uncovered.__struct_fields__, lambda _, each: map(astuple, each.coverage.uncovered)),
    "sources": _Table(model.Source.__struct_fields__, lambda _, each: map(astuple, each.coverage.sources)),
    "controls": _Table(("control", "result", *(f"{name}_ms" for name in (*RESULTS, "waived")), *_DEFINED), _controls),
    "control-stretches": _Table(
        ("control", *model.Spell.__struct_fields__),
        lambda _, each: ((item.control, *astuple(spell)) for item in each.controls for spell in item.stretches),
    ),
    "changes": _Table(
        (*model.Change.__struct_fields__, *(f"code_{name}" for name in model.Code.__struct_fields__[1:])), _changes
    ),
    "findings": _Table(model.Finding.__struct_fields__, lambda _, each: map(astuple, each.findings)),
    "waivers": _Table(model.Waiver.__struct_fields__, lambda _, each: map(astuple, each.waivers)),
    "recorder-changes": _Table(model.OwnChange.__struct_fields__, lambda _, each: map(astuple, each.recorder_changes)),
}


def tables(report: Report) -> Iterator[tuple[str, Iterator[bytes]]]:
    for name, table in _TABLES.items():
        yield f"{name}.csv", _written(("cluster", *table.columns), _of_every_cluster(report, table))
    yield "frameworks.csv", _written(model.Requirement.__struct_fields__, map(astuple, report.frameworks))


def _of_every_cluster(report: Report, table: _Table) -> Rows:
    return ((cluster.name, *row) for cluster in report.clusters for row in table.rows(report, cluster))


class _Cells(dict[Json, str]):
    """Neighbouring rows have most of their words in common."""

    def __missing__(self, value: Json) -> str:
        return self.setdefault(value, cell(value))

    def of(self, value: Json) -> str:
        return self[value] if value is None or type(value) is str else _PLAIN.get(type(value), cell)(value)


def _written(columns: Iterable[str], rows: Rows) -> Iterator[bytes]:
    rest = iter(rows)
    batch: list[Iterable[Json]] = [columns]
    while batch:
        text, cells = io.StringIO(), _Cells()
        csv.writer(text, lineterminator="\n").writerows(map(cells.of, row) for row in batch)
        yield text.getvalue().encode()
        batch = list(islice(rest, _ROWS_AT_ONCE))
