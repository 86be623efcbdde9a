"""The names that programs rely on, as today's code has them. A release keeps its own list, which may only grow."""

import re

from msgspec import inspect

from recorder.cli.main import application
from recorder.web.app import PAGES
from tests.support.manual import PAGES as MANUAL
from tests.support.world import cprec
from tools import reference_commands, reference_config


def names(database):
    return sorted({*_commands(), *_config_keys(), *_views(database), *_routes(), *_metrics()})


def _commands():
    for path, command in reference_commands.commands(application()):
        yield path
        for param in command.params:
            for flag in (flag for flag in param.opts if flag.startswith("-")):
                yield from (f"{path} {flag} {choice}".strip() for choice in getattr(param.type, "choices", [""]))


def _config_keys():
    for block in reference_config.blocks():
        for field in block.fields:
            literals = (
                each for each in getattr(field.type, "types", [field.type]) if isinstance(each, inspect.LiteralType)
            )
            key = f"config {reference_config.title(block).lower()}: {field.name}"
            yield from (key, *(f"{key} {value}" for each in literals for value in each.values))


def _views(database):
    for view in cprec("--db", database, "sql", "--format", "json").json:
        yield from (f"view {view['view']}.{column}" for column in view["columns"])


def _routes():
    for path, page in PAGES.items():
        yield from (f"route {path}", *(f"route {path}?{name}" for name in page.parameters.split()))


def _metrics():
    """Another test holds the manual's list to what the daemon serves."""
    text = "".join(page.read_text() for page in MANUAL)
    return (f"metric {name}" for name in re.findall(r"\bcprec_[a-z_]+", text))
