"""Every cluster at a glance, the most troubled first."""

from recorder import overview
from recorder.forensics import cautions, instants
from recorder.overview import Standing
from recorder.present.estate import standing_row
from recorder.store import clusters
from recorder.unchecked import REASONS
from recorder.web.asking import Answer, Asked
from schemas.findings import weight


def answer(asked: Asked) -> Answer:
    db, now, told = asked.db, asked.now, []
    listed = overview.standings(db, asked.setup, [], now)
    for standing in listed:
        if standing.last is None:
            told.append(f"{standing.name} is configured, but not recorded yet.")
            continue
        cluster = clusters.named(db, standing.name)
        told += cautions.of_findings(db, cluster, instants.resolve(db, cluster, None, now), now, standing.schedule)
    shown = [(standing, _doubts(standing)) for standing in sorted(listed, key=_trouble, reverse=True)]
    about = ["Each cluster as of its last snapshot"]
    data = {"clusters": [standing_row(standing) for standing in listed]}
    return Answer(about, told, data, {"standings": shown, "reasons": REASONS})


def _doubts(standing: Standing) -> list[str]:
    """Why its findings may not be all."""
    holds = {
        standing.state: standing.state != "active",
        "overdue": any(gap.lasting for gap in standing.gaps),
        "incomplete": bool(standing.incomplete),
    }
    return [word for word, is_so in holds.items() if is_so]


def _trouble(standing: Standing) -> tuple[bool, int]:
    weights = (weight(item.finding.severity) for item in standing.findings if item.state == "open")
    return bool(_doubts(standing)), max(weights, default=0)
