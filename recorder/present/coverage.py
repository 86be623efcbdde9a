"""How the reads of a snapshot went."""

from collections import Counter
from collections.abc import Iterable

from schemas.records import Json
from schemas.state import Coverage
from schemas.wording import counted


def coverage_row(cluster: str, coverage: Coverage) -> dict[str, Json]:
    return {
        "cluster": cluster,
        "source": coverage.source,
        "outcome": coverage.outcome,
        "detail": coverage.detail or None,
    }


def coverage_summary(coverage: Iterable[Coverage]) -> str:
    counts = Counter(item.outcome for item in coverage if not item.source.startswith("note:"))
    return f"{counted(counts.total(), 'source')}: " + ", ".join(
        f"{count} {outcome}" for outcome, count in counts.most_common()
    )
