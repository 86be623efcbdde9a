"""The `cprec` command: its subcommands, its global options, and how errors end it."""

import os
import sys
import traceback
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from recorder import memory
from recorder.cli import (
    daemon,
    decide,
    declared,
    defaults,
    demo,
    discover,
    doctor,
    feed,
    fix,
    history,
    init,
    options,
    query,
    record,
    sql,
    status,
    terminal,
    trends,
    upkeep,
    verify,
    whocan,
)
from schemas.errors import explained

_PIPE_CLOSED = 141

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for _command in (
    demo.demo,
    init.init,
    doctor.doctor,
    record.snapshot,
    record.check,
    query.findings,
    status.status,
    query.show,
    query.diff,
    history.history,
    history.timeline,
    trends.trends,
    sql.sql,
    feed.feed,
    whocan.who_can,
    whocan.what_can,
    decide.ack,
    decide.waive,
    fix.fix,
    declared.declared,
    discover.discover,
    verify.verify,
    daemon.daemon,
    upkeep.backup,
    upkeep.prune,
    upkeep.redact,
):
    app.command()(_command)

_defaults = typer.Typer(callback=defaults.list_versions, invoke_without_command=True, rich_markup_mode=None)
_defaults.command()(defaults.show)
_defaults.command()(defaults.learn)
app.add_typer(_defaults, name="defaults")

_cluster = typer.Typer(help="List, confirm, rename or retire clusters.", no_args_is_help=True, rich_markup_mode=None)
_cluster.command("list")(decide.list_clusters)
for _step in (decide.confirm, decide.rename, decide.retire, decide.resume):
    _cluster.command()(_step)
app.add_typer(_cluster, name="cluster")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"cprec {version('control-plane-recorder')}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A flight recorder for Kubernetes control planes. Start with `cprec demo`."""


def _add_options(command: Any, shared: Sequence[Any]) -> None:
    """To every command and group, so that they work before or after it."""
    command.params.extend(shared)
    for subcommand in getattr(command, "commands", {}).values():
        _add_options(subcommand, shared)


def run(arguments: Sequence[str]) -> int:
    """The exit status of one command line."""
    given, command = options.Globals(), typer.main.get_command(app)
    _add_options(command, options.global_options())
    try:
        command.main(list(arguments), "cprec", obj=given)
    except SystemExit as exit:
        if isinstance(exit.__context__, BrokenPipeError):  # the libraries make it 1, which means findings
            return _PIPE_CLOSED
        return exit.code if isinstance(exit.code, int) else 0
    except Exception as error:
        if given.debug:
            traceback.print_exc()
        terminal.tell(f"cprec: {explained(error)}")
    return options.EXIT_ERROR


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    memory.tune()
    code = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError as error:
        code = _PIPE_CLOSED if isinstance(error, BrokenPipeError) else options.EXIT_ERROR
    # All is committed and closed. This neither frees each record nor, after Ctrl-C, waits for reads that hang.
    os._exit(code)
