"""Each control's results over a period."""

import sqlite3
from collections.abc import Sequence

from recorder.store.clusters import ClusterRow
from schemas.controls.model import Control, ControlPeriod, Stretch


def over_period(
    db: sqlite3.Connection, cluster: ClusterRow, start_ms: int, end_ms: int, controls: Sequence[Control]
) -> list[ControlPeriod]:
    return [ControlPeriod(control, (Stretch(start_ms, end_ms, "unobserved"),)) for control in controls]
