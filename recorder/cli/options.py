"""The options that several commands share."""

import getpass
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from recorder.cli import completion
from recorder.setup import Setup, find_setup
from schemas import times
from schemas.errors import CprecError
from schemas.findings import Severity
from schemas.records import View

EXIT_FINDINGS = 1
EXIT_ERROR = 2
EXIT_INCOMPLETE = 3

ListFormat = Annotated[Literal["table", "json", "csv"], typer.Option("--format", help="How to print the result.")]
Format = Annotated[Literal["table", "json"], typer.Option("--format", help="How to print the result.")]
FINDING_ID = typer.Argument(
    metavar="ID", help="A finding's id, or the start of it.", autocompletion=completion.finding_ids
)
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why. It stays in the record.")]
LeastSeverity = Annotated[Severity | None, typer.Option("--severity", help="Only changes of this severity or above.")]
Actor = Annotated[str | None, typer.Option(metavar="NAME", help="Only this actor's: a glob, or a part of the name.")]
ViewOption = Annotated[View, typer.Option(help="Where the values were seen.")]


def cluster_argument(meaning: str, metavar: str = "CLUSTER") -> Any:
    return typer.Argument(metavar=metavar, help=meaning, autocompletion=completion.cluster_names)


def subject_argument(meaning: str = "A name, a kind or a glob, such as kubelet/w1, kubelet or 'Role/shop/*'.") -> Any:
    return typer.Argument(metavar="SUBJECT", help=meaning, autocompletion=completion.subjects)


def time_option(flag: str, meaning: str) -> Any:
    return typer.Option(flag, metavar="T", help=meaning, autocompletion=completion.tags)


OneCluster = Annotated[str, cluster_argument("The cluster's name.")]
Clusters = Annotated[list[str] | None, cluster_argument("By default, all of them.")]
At = Annotated[str | None, time_option("--at", "The instant. By default, the last snapshot.")]
From = Annotated[str | None, time_option("--from", "The period's start. By default, the record's.")]
To = Annotated[str | None, time_option("--to", "The period's end. By default, the last snapshot.")]
_CONFIG_HELP = "By default $CPREC_CONFIG, else cprec.yaml in the user's config folder or /etc/cprec."


@dataclass
class Globals:
    """The options that may come before or after any command."""

    config: Path | None = None
    db: Path | None = None
    debug: bool = False


def global_options() -> list[Any]:
    """They go into `Globals`, rather than to each command's function."""

    def remember(context: typer.Context, parameter: typer.CallbackParam, value: Any) -> Any:
        if value and parameter.name:
            setattr(globals_of(context), parameter.name, value)
        return value

    kept: dict[str, Any] = {"expose_value": False, "callback": remember}
    holder = typer.Typer(add_completion=False)

    @holder.command()
    def _(
        config: Annotated[Path | None, typer.Option(metavar="FILE", help=_CONFIG_HELP, **kept)] = None,
        db: Annotated[Path | None, typer.Option(metavar="FILE", help="The database, with no config.", **kept)] = None,
        debug: Annotated[bool, typer.Option("--debug", help="Show a traceback with an error.", **kept)] = False,
    ) -> None: ...

    return list(typer.main.get_command(holder).params)


def globals_of(context: typer.Context) -> Globals:
    return context.ensure_object(Globals)


def setup_of(context: typer.Context) -> Setup:
    given = globals_of(context)
    return find_setup(given.config, given.db)


def timeout_seconds(text: str) -> float:
    """A bare number is seconds."""
    if not (found := times.span(text) or times.span(f"{text}s")):
        raise CprecError(f"--timeout: {text!r} is not a length of time above zero. Give one such as 30s or 5m.")
    return found


def user_name() -> str:
    """Who decides. Under sudo that is the person, not the service's account."""
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"
