"""The `cprec` command: its subcommands, its global options, and how errors end it."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from recorder import memory
from recorder.cli import options, terminal
from schemas.errors import explained

_PIPE_CLOSED = 141

# Each is a module of this package and a function in it, in the order of the help. Only the one that runs is imported.
_COMMANDS = (
    "demo.demo",
    "init.init",
    "doctor.doctor",
    "record.snapshot",
    "record.check",
    "findings.findings",
    "status.status",
    "show.show",
    "diff.diff",
    "history.history",
    "timeline.timeline",
    "trends.trends",
    "sql.sql",
    "feed.feed",
    "whocan.who_can",
    "whocan.what_can",
    "decide.ack",
    "decide.waive",
    "fix.fix",
    "declared.declared",
    "discover.discover",
    "controls.controls",
    "export.export",
    "key.key",
    "verify.verify",
    "daemon.daemon",
    "serve.serve",
    "upkeep.backup",
    "upkeep.prune",
    "upkeep.redact",
)


def _defaults() -> typer.Typer:
    from recorder.cli import defaults

    group = typer.Typer(callback=defaults.list_versions, invoke_without_command=True, rich_markup_mode=None)
    group.command()(defaults.show)
    group.command()(defaults.learn)
    return group


def _cluster() -> typer.Typer:
    from recorder.cli import decide

    group = typer.Typer(help="List, confirm, rename or retire clusters.", no_args_is_help=True, rich_markup_mode=None)
    group.command("list")(decide.list_clusters)
    for step in (decide.confirm, decide.rename, decide.retire, decide.resume):
        group.command()(step)
    return group


def _alerts() -> typer.Typer:
    from recorder.cli.alerts import app

    return app


_GROUPS = {"defaults": _defaults, "cluster": _cluster, "alerts": _alerts}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"cprec {version('control-plane-recorder')}")
        raise typer.Exit


def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A flight recorder for Kubernetes control planes. Start with `cprec demo`."""


def application(only: str | None = None) -> typer.Typer:
    """With that one command, if there is such a one. Otherwise with all, for the help and for suggestions."""
    commands = {place.partition(".")[2].replace("_", "-"): place.split(".") for place in _COMMANDS}
    names = [only] if only and only in (*commands, *_GROUPS) else [*commands, *_GROUPS]
    app = typer.Typer(callback=_about, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    for name in names:
        if name in _GROUPS:
            app.add_typer(_GROUPS[name](), name=name)
        else:
            module, function = commands[name]
            app.command(name)(getattr(import_module(f"recorder.cli.{module}"), function))
    return app


def _command_name(arguments: Sequence[str]) -> str | None:
    """The first word that is not a global option."""
    words = iter(arguments)
    for word in words:
        if word in ("--config", "--db"):
            next(words, None)
        elif not word.startswith(("--config=", "--db=", "--debug")):
            return word
    return None


def _add_options(command: Any, shared: Sequence[Any]) -> None:
    """To every command and group, so that they work before or after it."""
    command.params.extend(shared)
    for subcommand in getattr(command, "commands", {}).values():
        _add_options(subcommand, shared)


def run(arguments: Sequence[str]) -> int:
    """The exit status of one command line."""
    given = options.Globals()
    try:
        command = typer.main.get_command(application(_command_name(arguments)))
        _add_options(command, options.global_options())
        command.main(list(arguments), "cprec", obj=given)
    except SystemExit as exit:
        if isinstance(exit.__context__, BrokenPipeError):  # the libraries make it 1, which means findings
            return _PIPE_CLOSED
        return exit.code if isinstance(exit.code, int) else 0
    except Exception as error:
        if given.debug:
            import traceback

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
