import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field

from collectors.outside import Outside
from recorder.compare.views import Views
from recorder.setup import Setup
from recorder.store.clusters import ClusterRow
from schemas.config import Cluster
from schemas.findings import Finding, Transition
from schemas.rules.model import Override
from schemas.secrets import Fingerprinter
from schemas.state import Coverage


@dataclass
class Audited:
    coverage: dict[str, Coverage] = field(default_factory=dict)

    def transitions(self, standing: Sequence[Finding], overrides: Sequence[Override]) -> list[Transition]:
        return []

    def store(self, db: sqlite3.Connection, row: ClusterRow, at: int) -> None: ...


def read_logs(
    db: sqlite3.Connection,
    row: ClusterRow | None,
    cluster: Cluster,
    setup: Setup,
    outside: Outside,
    now: Views,
    at: int,
    secrets: Fingerprinter,
) -> Audited:
    return Audited()
