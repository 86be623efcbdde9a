"""`ack` and `waive`: a person's decision about a finding."""

from collections.abc import Sequence
from typing import Annotated

import typer

from recorder.cli import formats, options, terminal
from recorder.clock import wall_clock
from recorder.decisions import Decider
from recorder.present.findings import FINDING_KEYS, finding_row, ordered
from schemas import times
from schemas.errors import CprecError
from schemas.findings import Episode
from schemas.waivers import Scope
from schemas.wording import counted

_Filter = Annotated[str | None, typer.Option(metavar="GLOB", help="In place of ids: the findings that match.")]


def ack(
    context: typer.Context,
    ids: Annotated[list[str], options.FINDING_ID],
    reason: options.Reason,
    alike: Annotated[bool, typer.Option("--alike", help="Also the findings that a table lists with it.")] = False,
    form: options.ListFormat = "table",
) -> None:
    """Close a finding about a past event.

    That is a reset, a moved default, a risky change, an out-of-band write, or drift that a Terraform state took in.

    Examples:
        cprec ack 3f2a1bc09d11 --reason 'Profiling is wanted for the load test'
    """
    decisions = decider(context)
    _print("Acknowledged", decisions.acknowledge(ids, reason, alike), decisions, form)


def waive(
    context: typer.Context,
    reason: options.Reason,
    owner: Annotated[str, typer.Option(metavar="NAME", help="Who answers for it.")],
    until: Annotated[str, typer.Option(metavar="T", help="A later date (through its end, in UTC), ISO 8601, or 30d.")],
    ids: Annotated[list[str] | None, options.FINDING_ID] = None,
    ticket: Annotated[str | None, typer.Option(metavar="TEXT", help="Where it is tracked.")] = None,
    approver: Annotated[str | None, typer.Option(metavar="NAME", help="Who agreed to it.")] = None,
    cluster: _Filter = None,
    kind: _Filter = None,
    subject: _Filter = None,
    setting: _Filter = None,
    alike: Annotated[bool, typer.Option("--alike", help="Also its peers that have the value, now or later.")] = False,
    form: options.ListFormat = "table",
) -> None:
    """Accept the present value of findings for a time.

    It adds to the waivers file. Asking again renews a waiver.

    Examples:
        cprec waive 3f2a1bc09d11 --reason 'Load test' --owner platform --until 30d
        cprec waive --kind at-risk --reason 'Dense pool' --owner nodes --until 90d
    """
    from recorder.waivers import drafting
    from recorder.waivers.reading import unknown_kind

    given = {"cluster": cluster, "kind": kind, "subject": subject, "setting": setting}
    patterns = {key: text for key, text in given.items() if text is not None}
    if bool(ids) == bool(patterns):
        raise CprecError("give either the ids of findings, or a filter: --cluster, --kind, --subject, --setting.")
    if empty := [key for key, text in patterns.items() if not text.strip()]:
        raise CprecError(f"--{empty[0]} is empty. Give a name or a glob, or leave the option out.")
    if problem := unknown_kind(kind or "*"):
        raise CprecError(f"--kind: {problem}")
    terms = drafting.terms(reason, owner, until, ticket, approver, wall_clock())
    decisions, file = decider(context), options.setup_of(context).waivers_file
    chosen = decisions.named(ids, alike) if ids else decisions.matching(Scope(**patterns))
    waivers = drafting.drafted(chosen, terms, peers=alike or not ids, cluster=cluster, subject=subject)
    waived = decisions.waive(file, waivers)
    covered = ordered(waived.findings)
    if any(episode.finding.kind == "blind" for episode in covered):
        terminal.warn("a source that cannot be read still makes `check` and `snapshot` exit with 3.")
    _print("Waived", covered, decisions, form)
    counts = {"added": waived.added, "renewed": waived.renewed}
    done = " and ".join(f"{counted(count, 'waiver')} {verb}" for verb, count in counts.items() if count)
    say = terminal.line if form == "table" else terminal.tell
    say(f"{done}, until {times.readable(waivers[0].last_instant)}, in {file}")


def _print(verb: str, decided: Sequence[Episode], decisions: Decider, form: str) -> None:
    from recorder.forensics.triage import as_recorded

    if form != "table":
        formats.print_rows(form, FINDING_KEYS, map(finding_row, as_recorded(decisions.path, decided)))
        return
    for episode in decided:
        finding = episode.finding
        terminal.line(f"{verb} {episode.id}: {finding.kind} {finding.subject} {finding.setting or ''}")


def decider(context: typer.Context) -> Decider:
    return Decider(options.setup_of(context).database, options.user_name(), wall_clock, terminal.tell)
