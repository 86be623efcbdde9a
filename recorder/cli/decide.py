"""`ack`, `waive` and `cluster`: the commands that enter a person's decision in the record."""

from typing import Annotated

import typer

from recorder.cli import formats, options, reports, terminal
from recorder.clock import wall_clock
from recorder.decisions import Decider
from recorder.store import clusters, database, snapshots
from schemas import times
from schemas.errors import CprecError
from schemas.findings import Episode
from schemas.waivers import Scope
from schemas.wording import counted

_CLUSTER_KEYS = ("name", "state", "identity", "refused", "snapshots", "last_snapshot")
_Filter = Annotated[str | None, typer.Option(metavar="GLOB", help="In place of ids: the findings that match.")]


def ack(
    context: typer.Context,
    ids: Annotated[list[str], typer.Argument(metavar="ID", help="A finding's id, or the start of it.")],
    reason: Annotated[str, typer.Option(metavar="R", help="Why this is acceptable.")],
    alike: Annotated[bool, typer.Option("--alike", help="Also the findings that a table lists with it.")] = False,
) -> None:
    """Close a finding about a past event: a reset, a moved default or a risky change.

    Example: cprec ack 3f2a1bc09d11 --reason 'Profiling is wanted for the load test'
    """
    for episode in _decider(context).acknowledge(ids, reason, alike):
        terminal.line(f"Acknowledged {_named(episode)}")


def waive(
    context: typer.Context,
    reason: Annotated[str, typer.Option(metavar="R", help="Why this is acceptable.")],
    owner: Annotated[str, typer.Option(metavar="O", help="Who answers for it.")],
    until: Annotated[str, typer.Option(metavar="T", help="A date (through its end, in UTC), ISO 8601, or 30d.")],
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="A finding's id, or the start of it.")] = None,
    ticket: Annotated[str | None, typer.Option(metavar="TEXT", help="Where it is tracked.")] = None,
    approver: Annotated[str | None, typer.Option(metavar="NAME", help="Who agreed to it.")] = None,
    cluster: _Filter = None,
    kind: _Filter = None,
    subject: _Filter = None,
    setting: _Filter = None,
    alike: Annotated[bool, typer.Option("--alike", help="Also its peers that have the value, now or later.")] = False,
    form: options.Format = "table",
) -> None:
    """Accept the present value of findings for a time, in the waivers file. Asking again renews a waiver.

    Example: cprec waive 3f2a1bc09d11 --reason 'Load test' --owner platform --until 30d
    """
    from recorder.forensics.triage import as_recorded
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
    decider, file = _decider(context), options.setup_of(context).waivers_file
    chosen = decider.named(ids, alike) if ids else decider.matching(Scope(**patterns))
    waivers = drafting.drafted(chosen, terms, peers=alike or not ids, cluster=cluster, subject=subject)
    waived = decider.waive(file, waivers)
    covered = reports.ordered(waived.findings)
    if any(episode.finding.kind == "blind" for episode in covered):
        terminal.warn("a source that cannot be read still makes `check` and `snapshot` exit with 3.")
    if form == "json":
        formats.print_json([reports.finding_row(episode) for episode in as_recorded(decider.path, covered)])
        return
    for episode in covered:
        terminal.line(f"Waived {_named(episode)}")
    counts = {"added": waived.added, "renewed": waived.renewed}
    done = " and ".join(f"{counted(count, 'waiver')} {verb}" for verb, count in counts.items() if count)
    terminal.line(f"{done}, until {times.readable(waivers[0].last_instant)}, in {file}")


def _named(episode: Episode) -> str:
    finding = episode.finding
    return f"{episode.id}: {finding.kind} {finding.subject} {finding.setting or ''}".rstrip()


def list_clusters(context: typer.Context, form: options.ListFormat = "table") -> None:
    """List the recorded clusters.

    Example: cprec cluster list
    """
    rows = []
    with database.readable(options.setup_of(context).database) as db:
        for cluster in clusters.every(db):
            last = snapshots.latest(db, cluster.id)
            values = (
                cluster.name,
                cluster.state,
                cluster.identity,
                cluster.refused,
                last and last.number,
                last and times.iso(last.at),
            )
            rows.append(dict(zip(_CLUSTER_KEYS, values, strict=True)))
    if form == "table":
        keys = ("name", "state", "snapshots", "last_snapshot")
        terminal.table([key.replace("_", " ") for key in keys], [[str(row[key]) for key in keys] for row in rows])
    else:
        formats.print_rows(form, _CLUSTER_KEYS, rows)


def confirm(context: typer.Context, name: options.OneCluster) -> None:
    """Accept the other cluster that now answers under this name. The old one's history stays.

    Example: cprec cluster confirm prod
    """
    identity = _decider(context).confirm(name)
    terminal.line(f"{name} is now pinned to {identity}. Its next snapshot starts afresh.")


def rename(
    context: typer.Context,
    name: options.OneCluster,
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME", help="The name from now on.")],
) -> None:
    """Rename a cluster. It keeps its history and its findings' ids.

    Example: cprec cluster rename prod prod-eu
    """
    _decider(context).rename(name, new_name)
    terminal.line(f"{name} is now {new_name}. Give it that name in the config too, or a new record starts.")
    terminal.line("Waivers and exclusions that name it need the new name as well.")


def retire(context: typer.Context, name: options.OneCluster) -> None:
    """Stop recording a cluster and close its findings. Its history stays.

    Example: cprec cluster retire staging
    """
    _decider(context).set_retired(name, True)
    terminal.line(f"{name} is retired. Its history stays, and it can be removed from the config.")


def resume(context: typer.Context, name: options.OneCluster) -> None:
    """Record a retired cluster again.

    Example: cprec cluster resume staging
    """
    _decider(context).set_retired(name, False)
    terminal.line(f"{name} is recorded again from its next snapshot.")


def _decider(context: typer.Context) -> Decider:
    return Decider(options.setup_of(context).database, options.user_name(), wall_clock, terminal.tell)
