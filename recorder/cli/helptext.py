"""How a command's docstring becomes its help: the usage as manuals write it, and examples that can be pasted."""

import inspect
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

TIMES = "T is ISO 8601, a date, '2h ago', now, a snapshot such as @42, or its tag. It is UTC unless it has an offset."


def parts(docstring: str | None) -> tuple[str, list[str]]:
    """The description, and the lines under `Examples:`."""
    description, _, examples = inspect.cleandoc(docstring or "").partition("\n\nExamples:\n")
    return description, [line.strip() for line in examples.splitlines()]


def spelled(argument: TyperArgument) -> str:
    name = f"{argument.metavar}{'...' if argument.nargs < 0 else ''}"
    return name if argument.required else f"[{name}]"


def described(option: TyperOption) -> str:
    return f"{option.help}{' Can be repeated.' if option.multiple else ''}"


class _WithExamples:
    help: str | None

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text(parts(self.help)[0])

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Examples"):
            formatter.write("".join(f"  {line}\n" for line in parts(self.help)[1]))  # never wrapped


class Command(_WithExamples, TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(spelled(param) for param in self.params if isinstance(param, TyperArgument))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for param in self.params:
            if isinstance(param, TyperOption):
                param.help = described(param)
        super().format_options(ctx, formatter)
        if any(param.metavar == "T" and param.name != "until" for param in self.params):
            formatter.write_paragraph()
            formatter.write_text(TIMES)


class Group(_WithExamples, TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Each summary whole, under the heading that it was registered with."""
        sections: dict[str, list[tuple[str, str]]] = {}
        for name, command in self.commands.items():
            heading = getattr(command, "rich_help_panel", None) or "Commands"
            sections.setdefault(heading, []).append((name, summary(command.help)))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


def summary(docstring: str | None) -> str:
    return parts(docstring)[0].partition("\n")[0]
