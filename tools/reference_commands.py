"""The page on commands, from their help."""

from collections.abc import Iterator
from typing import Any

from typer.core import TyperArgument, TyperOption

from recorder.cli import helptext
from recorder.cli.main import application
from recorder.cli.options import global_options
from tools.tables import table

_EVERYWHERE = {option.name for option in global_options()}


def commands(parent: Any, path: str = "cprec") -> Iterator[tuple[str, Any]]:
    for name, command in getattr(parent, "commands", {}).items():
        yield f"{path} {name}", command
        yield from commands(command, f"{path} {name}")


def page() -> Iterator[str]:
    root = application()
    yield "# Commands"
    yield "[Output](output.md) explains times, exit statuses, formats and JSON keys."
    headings: dict[str, list[str]] = {}
    for name, command in root.commands.items():
        headings.setdefault(command.rich_help_panel, []).append(f"[`{name}`](#cprec-{name})")
    yield table(("For", "Commands"), [(heading, ", ".join(links)) for heading, links in headings.items()])
    yield "These options work before or after any command:"
    yield table(("Option", "Means"), [_row(param) for param in root.params if param.name in _EVERYWHERE])
    yield (
        "`cprec --version` prints the version, and `-h` any command's help. `cprec --install-completion` sets up Tab "
        "in bash, zsh or fish for commands, options, clusters, subjects, tags and findings' ids; `--show-completion` "
        "prints that script instead."
    )
    for path, command in commands(root):
        yield from _section(path, command)


def _section(path: str, command: Any) -> Iterator[str]:
    description, examples = helptext.parts(command.help)
    own = [param for param in command.params if param.name not in _EVERYWHERE]
    yield f"{'#' * len(path.split())} {path}"
    yield " ".join(description.split())
    if own:
        yield table(("Takes", "Means"), map(_row, sorted(own, key=lambda param: isinstance(param, TyperOption))))
    yield "\n".join(("```sh", *examples, "```"))


def _row(param: TyperArgument | TyperOption) -> tuple[str, str]:
    if isinstance(param, TyperArgument):
        return f"`{helptext.spelled(param)}`", param.help or ""
    value = "" if param.is_flag else param.metavar or "|".join(getattr(param.type, "choices", ()))
    remark = " Required." if param.required else f" By default, `{param.default}`." if param.default else ""
    return f"`{' '.join((', '.join(sorted(param.opts, key=len)), value)).strip()}`", helptext.described(param) + remark
