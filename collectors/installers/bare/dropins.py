"""Kubelet drop-ins, which the kubelet lays over its configuration in the order of their names."""

import re
from collections.abc import Mapping
from dataclasses import replace

import msgspec

from collectors.iac.model import Declaration, Statement
from schemas.errors import FileError
from schemas.records import CONFIG

_DROP_IN = re.compile(r"\.d/|(?:^|/)[0-9]+[-_][^/]*\.conf$|drop-?ins?(?:/|[^/]*$)")


def is_drop_in(path: str) -> bool:
    """Its content is that of a whole configuration, so only its place or its name can tell."""
    return bool(_DROP_IN.search("/".join(path.split("/")[-2:])))


def lay_over(found: Mapping[str, Declaration | FileError], drop_ins: set[str]) -> None:
    """Leaves each kubelet setting only to the file that has the last word on it."""
    taken: set[str] = set()
    for path in sorted(found, key=lambda path: (path in drop_ins, path.rpartition("/")[2], path), reverse=True):
        if isinstance(declaration := found[path], Declaration):
            own = {name for each in declaration.statements for name in each.document.locations}
            declaration.statements = [_without(each, taken) for each in declaration.statements]
            taken |= own if path in drop_ins else set()


def _without(statement: Statement, taken: set[str]) -> Statement:
    if statement.part != CONFIG or not taken:
        return statement
    document = statement.document
    less = msgspec.structs.replace(
        document,
        settings={name: value for name, value in document.settings.items() if name not in taken},
        unknown=tuple(name for name in document.unknown if name not in taken),
        locations={name: where for name, where in document.locations.items() if name not in taken},
    )
    return replace(statement, document=less)
