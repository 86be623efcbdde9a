"""The formats for programs: JSON and CSV."""

import csv
import json
import sys
from collections.abc import Iterable, Mapping, Sequence

from recorder.cli.terminal import safe
from schemas.records import Json


def print_json(value: Json) -> None:
    print(json.dumps(value, indent=2))


def print_rows(form: str, keys: Sequence[str], rows: Iterable[Mapping[str, Json]]) -> None:
    if form == "json":
        print_json([{key: row[key] for key in keys} for row in rows])
        return
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(keys)
    writer.writerows([cell(row[key]) for key in keys] for row in rows)


def cell(value: Json) -> str:
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value)
    # A spreadsheet would run these as formulas.
    return "'" + safe(value) if value.lstrip()[:1] in ("=", "+", "-", "@") else safe(value)
