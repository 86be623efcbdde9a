"""When each kind of subject got other documents. Nothing is compared, so a long period is quick."""

import json
import sqlite3
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from recorder.forensics.periods import Period
from recorder.store import snapshots
from schemas.records import View

_ENDS = """
    SELECT substr(subject, 1, instr(subject || '/', '/') - 1), json_group_array(since), json_group_array(until)
    FROM versions v CROSS JOIN slots s ON s.id = v.slot
    WHERE v.cluster = :cluster AND v.until {} AND v.since <= :last AND s.view = :view GROUP BY 1
"""


class Stretch(NamedTuple):
    """Its settings may have changed. A process that only restarted has another document too."""

    kind: str
    snapshots: tuple[int, int]  # the one before the first such document, and the one that read the last
    at: int  # of the latter


def stretches(db: sqlite3.Connection, cluster: int, period: Period, view: View, most: int) -> Iterator[Stretch]:
    """At most so many for each kind."""
    first, last = period.first.number, period.last.number
    query = f"{_ENDS.format('IS NULL')} UNION ALL {_ENDS.format('> :first')}"
    moved: dict[str, set[int]] = {}
    for kind, *ends in db.execute(query, {"cluster": cluster, "first": first, "last": last, "view": view}):
        moved.setdefault(kind, set()).update(*map(json.loads, ends))
    for kind, numbers in moved.items():
        within = sorted(number for number in numbers if number and first < number <= last)
        for _, grouped in groupby(within, lambda number: (number - first - 1) * most // (last - first)):
            near = list(grouped)
            yield Stretch(kind, (near[0] - 1, near[-1]), (snapshots.numbered(db, cluster, near[-1]) or period.last).at)
