"""A cluster's findings and coverage at an instant."""

from recorder.forensics import cautions, instants
from recorder.forensics.triage import triaged
from recorder.overview import schedule_of
from recorder.present.coverage import coverage_row, coverage_summary
from recorder.present.findings import finding_row, grouped, ordered, tally
from recorder.store import episodes, snapshots, states
from recorder.waivers.matching import as_of
from recorder.web.asking import Answer, Asked, pin

_FINDINGS = 100


def answer(asked: Asked) -> Answer:
    db, cluster, now, instant = asked.db, asked.cluster, asked.now, asked.instant("at")
    seq = snapshots.last_entry(db, cluster.id, instant.snapshot, instant.until)
    when = now if instant.is_present else instant.until
    stood = [as_of(item, when) for item in episodes.at_entry(db, cluster, seq, asked.everything)]
    listed, paging = asked.paged(ordered(i for i in stood if asked.everything or i.state == "open"), _FINDINGS)
    found = triaged(db, cluster, listed, seq)
    coverage = states.load_subjects(db, cluster.id, instant.snapshot.number, []).coverage.values()
    return Answer(
        [instants.described(cluster, instant, now)],
        cautions.of_findings(db, cluster, instant, now, schedule_of(db, asked.setup, cluster)),
        {
            **paging,
            "rows": [finding_row(episode) for episode in found],
            "coverage": [coverage_row(cluster.name, item) for item in coverage],
        },
        {
            "groups": grouped(found),
            "tally": tally(stood),
            "sources": coverage_summary(coverage),
            "neighbours": asked.neighbours(instant),
        },
        {"at": pin(instant)},
    )
