"""The formats for programs: JSON and CSV."""

import csv
import json
import sys
from collections.abc import Iterable, Mapping, Sequence

from recorder.present.text import cell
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
