"""`findings`: what was open, as of the last snapshot or an earlier instant."""

from typing import Annotated

import typer

from recorder.cli import answers, formats, options, reports, terminal
from recorder.clock import wall_clock
from recorder.forensics import cautions, instants
from recorder.overview import schedule_of
from recorder.present.coverage import coverage_summary
from recorder.present.findings import FINDING_KEYS, finding_row, ordered, tally
from recorder.store import database, episodes, snapshots, states
from recorder.waivers.matching import as_of
from schemas.records import Json


def findings(
    context: typer.Context,
    names: options.Clusters = None,
    at: options.At = None,
    ended_too: Annotated[bool, typer.Option("--all", help="Waived, resolved and superseded ones too.")] = False,
    form: options.ListFormat = "table",
) -> None:
    """List the open findings, now or at an earlier instant.

    It reads no cluster, and does not gate: `check` does both.

    Examples:
        cprec findings
        cprec findings prod --at '2h ago' --all
    """
    from recorder.forensics.triage import triaged

    setup, now = options.setup_of(context), wall_clock()
    rows: list[dict[str, Json]] = []
    with database.readable(setup.database) as db:
        asked = answers.of_each(
            db, setup, names or [], lambda row: instants.resolve(db, row, at, now), ended_too or at is not None
        )
        answers.tell_end(context, db, (cluster for cluster, _ in asked))
        for cluster, instant in asked:
            seq = snapshots.last_entry(db, cluster.id, instant.snapshot, instant.until)
            when = now if instant.is_present else instant.until
            stood = [as_of(item, when) for item in episodes.at_entry(db, cluster, seq, ended_too)]
            found = ordered(triaged(db, cluster, (i for i in stood if ended_too or i.state == "open"), seq))
            answers.heading(form, instants.described(cluster, instant, now))
            answers.warn(cautions.of_findings(db, cluster, instant, now, schedule_of(db, setup, cluster)))
            rows += map(finding_row, found)
            if form == "table":
                coverage = states.load_subjects(db, cluster.id, instant.snapshot.number, []).coverage
                terminal.line(f"{tally(stood)}; {coverage_summary(coverage.values())}")
                reports.print_findings(found)
    if form != "table":
        formats.print_rows(form, FINDING_KEYS, rows)
