"""`blind`: the sources that cannot be read."""

from collections.abc import Iterator, Sequence

from recorder.compare.clouds.waiting import UPDATING
from schemas.findings import Finding
from schemas.rules.model import Rules
from schemas.state import State


def blind_spots(state: State, rules: Rules, earlier: Sequence[Finding]) -> Iterator[Finding]:
    """One finding for each cause: the sources that a failure kept from being tried add none."""
    standing = {finding.subject: finding for finding in earlier}
    usual = rules.kinds["blind"]
    for source, coverage in state.coverage.items():
        if coverage.complete or source == UPDATING:
            continue
        cause = state.coverage.get(coverage.cause or "")
        if cause is None or cause.complete:
            yield Finding(
                kind="blind",
                subject=source,
                severity="low" if coverage.outcome == "partial" else usual.severity,
                message=f"{_sentence(coverage.detail or coverage.outcome)} {usual.why}",
                value=coverage.outcome,
            )
        elif source in standing:
            yield standing[source]


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else text + "."
