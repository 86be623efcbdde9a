"""The `cprec` command: its subcommands, its global options, and how errors end it."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from recorder import memory
from recorder.cli import helptext, options, terminal
from schemas.errors import explained

_PIPE_CLOSED = 141

# Each is a module of this package and a function in it, in the order of the help. Only the one that runs is imported.
_COMMANDS = {
    "Setting up": ("demo.demo", "init.init", "doctor.doctor", "discover.discover", "declared.declared"),
    "Recording": ("record.snapshot", "record.check", "daemon.daemon", "status.status"),
    "Findings": ("findings.findings", "fix.fix", "decide.ack", "decide.waive", "trends.trends"),
    "The past": (
        *("show.show", "diff.diff", "history.history", "timeline.timeline", "whocan.who_can", "whocan.what_can"),
        *("serve.serve", "sql.sql", "feed.feed"),
    ),
    "Evidence": ("controls.controls", "export.export", "key.key", "verify.verify"),
    "Upkeep": (
        "upkeep.backup",
        "upkeep.prune",
        "upkeep.redact",
        "alerts.alerts",
        "cluster.cluster",
        "defaults.defaults",
    ),
}
# The functions beside a group's own. A command is called as its function is, less a trailing underscore.
_SUBCOMMANDS = {
    "alerts": ("test", "list_", "retry"),
    "cluster": ("list_", "confirm", "rename", "retire", "resume"),
    "defaults": ("show", "learn"),
}
_HELP_FLAGS = {"help_option_names": ["-h", "--help"]}
_PLAIN: dict[str, Any] = {"cls": helptext.Group, "rich_markup_mode": None, "pretty_exceptions_enable": False}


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
    """A flight recorder for Kubernetes control planes.

    Exit status: 0 fine; 1 findings at the gate, or a failed verification; 2 a usage error or a fatal one; 3 the answer
    is incomplete, because something could not be read.

    Examples:
        cprec demo
        cprec check --help
    """


def application(only: str | None = None) -> Any:
    """With that one command, if there is such a one. Otherwise with all, for the help and for suggestions."""
    known = [(heading, *place.split(".")) for heading, places in _COMMANDS.items() for place in places]
    app = typer.Typer(callback=_about, no_args_is_help=True, context_settings=_HELP_FLAGS, **_PLAIN)
    for heading, module, function in [each for each in known if _name(each[2]) == only] or known:
        functions = vars(import_module(f"recorder.cli.{module}"))
        if function not in _SUBCOMMANDS:
            app.command(_name(function), cls=helptext.Command, rich_help_panel=heading)(functions[function])
            continue
        by_itself = function == "defaults"
        group = typer.Typer(invoke_without_command=by_itself, no_args_is_help=not by_itself, **_PLAIN)
        for step in _SUBCOMMANDS[function]:
            group.command(_name(step), cls=helptext.Command)(functions[step])
        app.add_typer(group, name=function, callback=functions[function], rich_help_panel=heading)
    command = typer.main.get_command(app)
    _add_options(command, options.global_options())
    return command


def _name(function: str) -> str:
    return function.rstrip("_").replace("_", "-")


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
        application(_command_name(arguments)).main(list(arguments), "cprec", obj=given)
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
