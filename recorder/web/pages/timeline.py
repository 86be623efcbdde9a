"""What happened in a period: as lanes, and as a list with the latest first."""

from typing import cast

from recorder.cli import changes, reports
from recorder.cli.timeline import KEYS, row
from recorder.forensics import cautions, periods
from recorder.forensics.focus import matching
from recorder.forensics.periods import Period
from recorder.forensics.register import Filter
from recorder.forensics.timeline import events
from recorder.gaps import present_gap
from recorder.overview import schedule_of
from recorder.store import episodes, snapshots
from recorder.web.asking import Answer, Asked, keyed, pins
from recorder.web.lanes import chart
from schemas.findings import Episode, Severity

_EVENTS = 100


def answer(asked: Asked) -> Answer:
    db, cluster, now, period = asked.db, asked.cluster, asked.now, asked.period()
    subject = asked.given.get("subject")
    wanted = Filter(cast(Severity | None, asked.given.get("severity")), asked.given.get("actor"))
    found = events(db, cluster, period, subject, wanted, views=(asked.view,))
    if all(event.type in ("gap", "blind") for event in found):
        asked.require_subject(period)
    worth = [event for event in found if asked.everything or not (event.entry and changes.is_routine(event.entry))]
    listed, paging = asked.paged(worth[::-1], _EVENTS)
    resets = [item for item in _resets(asked, period) if wanted.admits(item.finding.severity)]
    end = asked.instant("to")
    is_open = end.is_present and not cluster.retired
    schedule, told = schedule_of(db, asked.setup, cluster), cautions.over_period(db, cluster, period, now)
    overdue = present_gap(db, cluster.id, now, schedule) if is_open else None
    if is_open:  # a source that is still not read must not be only a row far down the list
        untold = None if present_gap(db, cluster.id, now) else schedule  # one that only the config has
        told += cautions.of_findings(db, cluster, end, now, untold)
    tags = snapshots.tags(db, cluster.id).items()
    return Answer(
        [periods.described(cluster, period, now)],
        told,
        {
            **paging,
            "left_out": len(found) - len(worth),
            "earlier": asked.earlier("/timeline", period),
            "rows": [keyed(KEYS, row(event)) for event in listed],
            "resets": [reports.finding_row(item) for item in resets],
        },
        {
            "events": listed,
            "reset_groups": reports.grouped(resets),
            "chart": chart(asked.given, period, worth, resets, overdue),
            "tags": sorted((n, tag) for tag, n in tags if period.first.number <= n <= period.last.number)[-12:],
        },
        pins(period),
    )


def _resets(asked: Asked, period: Period) -> list[Episode]:
    """The findings that opened in the period, whatever has become of them."""
    every = episodes.at_entry(asked.db, asked.cluster, asked.cluster.head, True) if asked.view == "running" else []
    return [
        item
        for item in every
        if item.finding.kind == "reset"
        and period.first.at < item.first_seen <= period.last.at
        and matching(item.finding.subject, asked.given.get("subject"))
    ]
