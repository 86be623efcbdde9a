"""`doctor`: what is missing, and how to grant it."""

import os
from collections.abc import Sequence
from itertools import groupby

import typer

from recorder import setup as setups
from recorder.cli import formats, options, terminal
from recorder.clock import wall_clock
from recorder.doctor.checks import Check, worst
from schemas.config import Cluster
from schemas.errors import CprecError, explained
from schemas.wording import counted, some

_CLUSTERS_AT_ONCE = 8
_INDENT = 4
_STYLES = {"ok": "green", "note": "dim", "warning": "yellow", "incomplete": "red", "fatal": "bold red"}
_VERDICTS = {
    "fatal": (options.EXIT_ERROR, "Recording would fail."),
    "incomplete": (options.EXIT_INCOMPLETE, "Snapshots would be incomplete."),
    "warning": (0, "Every source can be read, but see the warnings."),
    "ok": (0, "Every source can be read."),
}


def doctor(context: typer.Context, names: options.Clusters = None, form: options.ListFormat = "table") -> None:
    """Try every source, and say how to grant what is missing.

    It records nothing. It also checks the config, database, key, waivers, programs and daemon. Under root, it runs as
    the user who owns the database. Exits with 2 if recording would fail, else with 3 if a snapshot would be incomplete.

    Examples:
        cprec doctor prod
    """
    checks = _checks(context, names or [])
    status, verdict = _VERDICTS[worst(checks)]
    if form != "table":
        formats.print_rows(form, ("cluster", *Check._fields[:4], "outcome"), [check._asdict() for check in checks])
    else:
        for cluster, own in groupby(checks, lambda check: check.cluster):
            _print(cluster, list(own))
        if any(check.cluster and check.fix for check in checks):
            verdict += " `cprec init --files DIR` writes out the files named above."
        terminal.line(verdict)
    raise typer.Exit(status)


def _checks(context: typer.Context, names: Sequence[str]) -> list[Check]:
    from concurrent.futures import ThreadPoolExecutor

    from recorder.doctor import account, local, needs, sources

    try:
        setup = options.setup_of(context)
        if switched := account.become_owner(setup):
            setup = setups.find_setup(setup.config_file, setup.database.absolute())
        chosen = setup.clusters(names)
    except (CprecError, OSError) as error:
        return [Check("config", "fatal", explained(error))]
    now, user = wall_clock(), account.user_name(os.geteuid())
    configured = f"{setup.config_file}: {counted(len(setup.config.clusters), 'cluster')}"
    checks = [
        Check("config", "ok", configured if setup.config_file else "none, so kubeconfig contexts are tried"),
        Check("user", "ok", f"{user}, who owns the record, in place of root" if switched else user),
        *local.check_host(setup, now),
        *needs.check_programs(setup, chosen),
        *(needs.check_sandbox(setup, chosen) if setup.config_file == setups.SYSTEM_CONFIG else ()),
    ]
    threads = ThreadPoolExecutor(_CLUSTERS_AT_ONCE)
    with terminal.progress("trying") as progress:

        def one(cluster: Cluster) -> list[Check]:
            try:
                return sources.check_sources(setup, cluster, now, lambda step: progress(f"{cluster.name}: {step}"))
            except (CprecError, OSError) as error:
                return [Check("cluster", "fatal", explained(error), cluster=cluster.name)]

        try:
            return [*checks, *(check for found in threads.map(one, chosen) for check in found)]
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


def _print(cluster: str | None, checks: Sequence[Check]) -> None:
    """Sources with one fix are listed once, with the first one's cause."""
    terminal.line((cluster or "This host", "bold"))
    alike: dict[tuple[object, ...], list[Check]] = {}
    for check in checks:
        key = (check.result, check.fix or check.detail) if cluster else (check,)
        alike.setdefault(key, []).append(check)
    for first, *others in sorted(alike.values(), key=lambda same: bool(cluster) and same[0].result != "ok"):
        names = [check.check.removeprefix("note:") for check in (first, *others)]
        label = first.outcome if first.outcome and first.outcome != "ok" else first.result
        what = counted(len(names), "source") if cluster and first.result == "ok" else some(names)
        told = f": {first.detail}" if first.detail else ""
        told += " And the like." if any(other.detail != first.detail for other in others) else ""
        terminal.line((what, _STYLES[first.result]), told, indent=_INDENT + 11, label=" " * _INDENT + label)
        if first.fix:
            terminal.labelled("", (first.fix, "bold"), _INDENT)
    terminal.line()
