"""`snapshot` and `check`: the commands that read clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from recorder.cli import formats, options, reports, terminal
from recorder.cli.outcome import Outcome
from recorder.forensics.instants import check_tag
from recorder.present.coverage import coverage_row, coverage_summary
from recorder.present.findings import finding_row, ordered, tally
from recorder.setup import Setup
from recorder.store import clusters, database
from schemas import times, versions
from schemas.config import Cluster
from schemas.errors import CprecError
from schemas.findings import Episode, Severity
from schemas.state import Coverage
from schemas.wording import counted

if TYPE_CHECKING:
    from recorder.recording import Recorded

_CLUSTERS_AT_ONCE = 8
_KEYS = ("cluster", "snapshot", "at", "tag", "changes", "open_findings", "waived", "complete", "coverage")


@dataclass(frozen=True)
class _Result:
    """What is printed of a snapshot. Hundreds of whole states would take gigabytes."""

    cluster: str
    snapshot: int
    at: int
    changes: int | None
    complete: bool
    findings: list[Episode]  # open or waived
    coverage: list[Coverage]


def snapshot(
    context: typer.Context,
    names: options.Clusters = None,
    tag: Annotated[str | None, typer.Option(metavar="NAME", help="A name to find this snapshot by.")] = None,
    form: options.ListFormat = "table",
) -> None:
    """Record now.

    With no config, it records the current kubeconfig context. Exits with 3 if a source could not be read.

    Examples:
        cprec snapshot prod --tag pre-upgrade
    """
    if tag is not None:
        check_tag(tag)
    results, failed = _record(options.setup_of(context), names or [], tag, keep=True)
    for result in results:
        reports.warn_of_gaps(result.cluster, result.coverage)
    if form != "table":
        formats.print_rows(form, _KEYS, [_summary(result, tag) for result in results])
    for result in results if form == "table" else ():
        changed = "first snapshot" if result.changes is None else counted(result.changes, "change")
        terminal.line(
            (f"{result.cluster} @{result.snapshot}", "bold"),
            f" recorded: {changed}, {tally(result.findings)}",
        )
        terminal.line(coverage_summary(result.coverage), indent=4)
    if failed or not all(result.complete for result in results):
        raise typer.Exit(options.EXIT_ERROR if failed else options.EXIT_INCOMPLETE)


def check(
    context: typer.Context,
    names: options.Clusters = None,
    fail_on: Annotated[Severity, typer.Option(help="Exit with 1 from this severity up.")] = "medium",
    no_record: Annotated[bool, typer.Option("--no-record", help="Read and compare, but store nothing.")] = False,
    upgrade_to: Annotated[
        str | None,
        typer.Option(metavar="VERSION", help="Add what this Kubernetes version removes, and the defaults it moves."),
    ] = None,
    form: Annotated[
        Literal["table", "json", "sarif", "markdown"], typer.Option("--format", help="How to print the result.")
    ] = "table",
) -> None:
    """Record, print the findings and the coverage, and gate.

    Exits with 1 for unwaived findings at or above the gate, else with 3 if a source could not be read.

    Examples:
        cprec check prod --upgrade-to 1.34
        cprec check --no-record --fail-on high --format sarif > cprec.sarif
    """
    target = versions.release(upgrade_to)
    if upgrade_to is not None and (target is None or not target.startswith("1.")):
        raise CprecError(f"--upgrade-to: {upgrade_to!r} is not a Kubernetes version. Give one such as 1.34 or v1.34.3.")
    setup = options.setup_of(context)
    results, failed = _record(setup, names or [], None, keep=not no_record, upgrade_to=target)
    found = {result.cluster: ordered(result.findings) for result in results}
    coverage = {result.cluster: result.coverage for result in results}
    outcome = Outcome([episode for listed in found.values() for episode in listed], coverage, failed, fail_on)
    if form == "json":
        formats.print_json(
            {
                "findings": [finding_row(episode) for episode in outcome.open],
                "coverage": [coverage_row(name, item) for name, items in coverage.items() for item in items],
                "waived": len(outcome.findings) - len(outcome.open),
            }
        )
    elif form == "sarif":
        from recorder.cli.sarif import sarif

        formats.print_json(sarif(outcome, setup))
    elif form == "markdown":
        from recorder.cli.markdown import markdown

        print(markdown(outcome))
    for result in results if form == "table" else ():
        _print_check(result, found[result.cluster], no_record)
    raise typer.Exit(outcome.exit_status)


def _print_check(result: _Result, found: Sequence[Episode], unrecorded: bool) -> None:
    which = "(not recorded)" if unrecorded else f"@{result.snapshot}"
    terminal.line((f"{result.cluster} {which}", "bold"), f": {tally(found)}")
    reports.print_findings(episode for episode in found if episode.state == "open")
    terminal.line()
    reports.print_coverage(result.coverage)


def _summary(result: _Result, tag: str | None) -> dict[str, object]:
    waived = sum(episode.state != "open" for episode in result.findings)
    return {
        "cluster": result.cluster,
        "snapshot": result.snapshot,
        "at": times.iso(result.at),
        "tag": tag,
        "changes": result.changes,
        "open_findings": len(result.findings) - waived,
        "waived": waived,
        "complete": result.complete,
        "coverage": [coverage_row(result.cluster, item) for item in result.coverage],
    }


def _result(done: "Recorded", upgrade_to: str | None) -> _Result:
    ahead, limits = done.forecast(upgrade_to) if upgrade_to else ([], [])
    state = done.views.state
    findings, coverage = [*done.standing, *ahead], [*state.coverage.values(), *limits]
    return _Result(done.cluster, state.snapshot, done.at, done.changes, done.complete, findings, coverage)


def _record(
    setup: Setup, names: Sequence[str], tag: str | None, keep: bool, upgrade_to: str | None = None
) -> tuple[list[_Result], list[str]]:
    """What was recorded, and the fatal error of each cluster that met one. That costs the others nothing."""
    from concurrent.futures import ThreadPoolExecutor

    from recorder.forensics.triage import checked
    from recorder.recording import Recorder

    chosen = setup.clusters(names) if names else _active(setup, setup.clusters([]))
    recorder = Recorder(setup, keep)
    threads = ThreadPoolExecutor(_CLUSTERS_AT_ONCE)
    with terminal.progress("recording" if keep else "reading") as progress:

        def one(cluster: Cluster) -> _Result | CprecError:
            try:
                done = recorder.record(cluster, tag, lambda step: progress(f"{cluster.name}: {step}"))
                result = _result(done, upgrade_to)
                return replace(result, findings=checked(setup.database, cluster, result.findings, done.views.state))
            except CprecError as error:
                if len(chosen) == 1:
                    raise
                return CprecError(f"{cluster.name}: {error}")

        try:
            outcomes = list(threads.map(one, chosen))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
    errors = [outcome for outcome in outcomes if isinstance(outcome, CprecError)]
    for error in errors:
        terminal.tell(f"cprec: {error}")
    return [outcome for outcome in outcomes if not isinstance(outcome, CprecError)], list(map(str, errors))


def _active(setup: Setup, configured: list[Cluster]) -> list[Cluster]:
    if len(configured) == 1 or not setup.database.exists():
        return configured
    with database.readable(setup.database) as db:
        retired = {row.name for row in clusters.every(db) if row.retired}
    active = [cluster for cluster in configured if cluster.name not in retired]
    if not active:
        raise CprecError("every configured cluster is retired. `cprec cluster resume` records one again.")
    for name in sorted(retired.intersection(cluster.name for cluster in configured)):
        terminal.warn(f"{name} is retired, and was not read. Remove it from the config.")
    return active
