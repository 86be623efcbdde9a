"""Parsed code, whether it was written as HCL or as JSON."""

import re
from bisect import bisect
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from schemas.errors import FileError


class Node(NamedTuple):
    """An expression. `Evaluation` has a method for each kind, which takes its parts."""

    kind: str
    at: str  # path:line
    parts: tuple[Any, ...]


@dataclass(frozen=True)
class Block:
    """A file is a block too."""

    type: str
    labels: tuple[str, ...]
    at: str
    attributes: dict[str, Node] = field(default_factory=dict)
    blocks: list["Block"] = field(default_factory=list)

    def inner(self, kind: str) -> list["Block"]:
        return [block for block in self.blocks if block.type == kind]

    def literal(self, name: str) -> Any:
        node = self.attributes.get(name)
        return node.parts[0] if node and node.kind == "literal" else None

    @cached_property
    def places(self) -> frozenset[str]:
        """Of all that is written inside it."""
        found = {self.at}.union(*(block.places for block in self.blocks))
        waiting: list[Any] = list(self.attributes.values())
        while waiting:
            if isinstance(item := waiting.pop(), Node):
                found.add(item.at)
            if isinstance(item, tuple | list):
                waiting += item
        return frozenset(found)


class Source:
    def __init__(self, name: str, text: str, at: str | None = None) -> None:
        """`at` is the place of a text that is itself a string in a file."""
        self.name, self.text, self._at = name, text, at
        self._breaks = [match.end() for match in re.finditer(r"\n(?!\Z)", text)]

    def at(self, position: int) -> str:
        return self._at or f"{self.name}:{bisect(self._breaks, position) + 1}"

    def broken(self, position: int, cause: str) -> FileError:
        return broken(self.at(position), cause)


def fault(at: str, problem: str) -> FileError:
    path, _, line = at.rpartition(":")
    return FileError(path, int(line), problem)


def broken(at: str, cause: str) -> FileError:
    """The cause never quotes a value: it may be secret."""
    return fault(at, f"{cause}. Correct it; `terraform validate` says more.")


def traversal(node: Node) -> list[str] | None:
    """The names in `a.b[0]`, where that is not a value: a provider, or an attribute whose changes are ignored."""
    if node.kind == "name":
        return [node.parts[0]]
    if node.kind == "literal" and isinstance(node.parts[0], str):  # as JSON and old code spell it
        return [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|([^.\[\]"]+)', node.parts[0])] or None
    if node.kind == "index" and node.parts[1].kind == "literal" and (above := traversal(node.parts[0])):
        return [*above, str(node.parts[1].parts[0])]
    return None
