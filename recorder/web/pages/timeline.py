"""What happened in a period: as lanes, and as a list with the latest first."""

from typing import cast

from recorder.forensics import cautions, periods
from recorder.forensics.focus import matching
from recorder.forensics.outline import stretches
from recorder.forensics.periods import Period
from recorder.forensics.register import Filter
from recorder.forensics.timeline import events, landmarks
from recorder.gaps import present_gap
from recorder.overview import schedule_of
from recorder.present import changes
from recorder.present.changes import TIMELINE_KEYS, timeline_row
from recorder.present.findings import finding_row, grouped
from recorder.store import episodes, snapshots, spans
from recorder.web.asking import Answer, Asked, keyed, pins
from recorder.web.lanes import COLUMNS, Outline, chart
from recorder.web.links import link
from schemas.findings import Episode, Severity

_EVENTS = 100
_LANDMARKS = ("gap", "blind", "upgrade")
_COMPARED = 150  # snapshots that changed something


def answer(asked: Asked) -> Answer:
    db, cluster, now, period = asked.db, asked.cluster, asked.now, asked.period()
    subject = asked.given.get("subject")
    wanted = Filter(cast(Severity | None, asked.given.get("severity")), asked.given.get("actor"))
    compared = period if subject or any(wanted) else _latest_part(asked, period)
    found = events(db, cluster, compared, subject, wanted, views=(asked.view,))
    if all(event.type in ("gap", "blind") for event in found):
        asked.require_subject(period)
    worth = [event for event in found if asked.everything or not (event.entry and changes.is_routine(event.entry))]
    listed, paging = asked.paged(worth[::-1], _EVENTS)
    resets = [item for item in _resets(asked, period) if wanted.admits(item.finding.severity)]
    end = asked.instant("to")
    is_open = end.is_present and not cluster.retired
    schedule, told = schedule_of(db, asked.setup, cluster), cautions.over_period(db, cluster, period, now)
    told += wanted.cautions(any(event.attribution for event in found))
    overdue = present_gap(db, cluster.id, now, schedule) if is_open else None
    if is_open:  # a source that is still not read must not be only a row far down the list
        untold = None if present_gap(db, cluster.id, now) else schedule  # one that only the config has
        told += cautions.of_findings(db, cluster, end, now, untold)
    drawn, older, rest = worth, None, None
    if compared != period:
        before = Period(period.first, compared.first)
        drawn = landmarks(db, cluster, period) + [event for event in worth if event.type not in _LANDMARKS]
        # Two to a column, or some columns of a busy lane would stay empty.
        older = Outline(before, list(stretches(db, cluster.id, before, asked.view, 2 * COLUMNS)))
        rest = link("/timeline", {**asked.given, **pins(period)}, to=f"@{compared.first.number}", page=None)
        told.append(
            f"{cluster.name}: this period is too busy for one list, which has the events {compared}. "
            "The rest of the period is linked."
        )
    tags = snapshots.tags(db, cluster.id).items()
    return Answer(
        [periods.described(cluster, period, now)],
        told,
        {
            **paging,
            "left_out": len(found) - len(worth),
            "rest": rest,
            "earlier": asked.earlier("/timeline", period),
            "rows": [keyed(TIMELINE_KEYS, timeline_row(event)) for event in listed],
            "resets": [finding_row(item) for item in resets],
        },
        {
            "events": listed,
            "reset_groups": grouped(resets),
            "chart": chart(asked.given, period, drawn, resets, overdue, older),
            "tags": sorted((n, tag) for tag, n in tags if period.first.number <= n <= period.last.number)[-12:],
        },
        pins(period),
    )


def _latest_part(asked: Asked, period: Period) -> Period:
    """Comparing takes time for each change. A search is not cut so, since its answer may lie anywhere."""
    cut = spans.before_replacements(asked.db, asked.cluster.id, period.last.number, _COMPARED)
    first = snapshots.numbered(asked.db, asked.cluster.id, cut) if cut and cut > period.first.number else None
    return period._replace(first=first, start=None) if first else period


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
