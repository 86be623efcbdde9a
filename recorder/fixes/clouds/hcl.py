"""HCL in which cluster text stays text, laid out as `terraform fmt` would."""

import json
import re
from collections.abc import Iterator, Sequence

from schemas.records import Json

_NAME = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
_KEYWORDS = {"for", "if", "in", "null", "true", "false"}
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_WIDEST_LIST = 80


class Block(dict[str, Json]):
    """The body of a block, as opposed to a mapping that is an attribute's value."""


class Encoded(dict[str, Json]):
    """A mapping that the attribute takes as JSON text."""

    @property
    def text(self) -> str:
        return json.dumps(self)


def body(items: dict[str, Json]) -> str:
    return "".join(f"{line}\n" for line in _lines(items))


def expression(value: Json) -> str:
    return "".join(f"{line}\n" for line in _expression(value))


def nested(keys: Sequence[str], value: Json) -> dict[str, Json]:
    for key in reversed(keys[1:]):
        value = {key: value}
    return {keys[0]: value}


def quoted(text: str) -> str:
    spelled = "".join(_ESCAPES.get(char) or (char if char.isprintable() else f"\\U{ord(char):08x}") for char in text)
    # `$${` is the usual escape, but HCL reads a longer run of that sign in its own way.
    spelled = re.sub(
        r"(?<!\$)\${2,}(?=\{)|(?<!%)%{2,}(?=\{)", lambda run: f"\\u{ord(run[0][0]):04x}" * len(run[0]), spelled
    )
    return '"' + re.sub(r"([$%])\{", r"\1\1{", spelled) + '"'


def _lines(items: dict[str, Json]) -> Iterator[str]:
    blocks = {name: value if isinstance(value, list) else [value] for name, value in items.items() if _is_block(value)}
    run: list[tuple[str, str]] = []
    for name, value in items.items():
        if name not in blocks:
            first, *rest = _expression(value)
            if rest:
                yield from (*_aligned(run), f"{_key(name)} = {first}", *rest)
            run = [] if rest else [*run, (_key(name), first)]
    yield from _aligned(run)
    for name, several in blocks.items():
        for block in several:
            yield from _enclosed(f"{name} {{", list(_lines(block)), "}")


def _aligned(run: Sequence[tuple[str, str]]) -> list[str]:
    width = max((len(name) for name, _ in run), default=0)
    return [f"{name.ljust(width)} = {value}" for name, value in run]


def _is_block(value: Json) -> bool:
    return isinstance(value[0] if isinstance(value, list) and value else value, Block)


def _key(name: str) -> str:
    return name if _NAME.fullmatch(name) and name not in _KEYWORDS else quoted(name)


def _expression(value: Json) -> list[str]:
    if isinstance(value, dict):
        opening, closing = ("jsonencode({", "})") if isinstance(value, Encoded) else ("{", "}")
        return _enclosed(opening, list(_lines(value)), closing)
    if isinstance(value, list):
        items = list(map(_expression, value))
        flat = ", ".join(item[0] for item in items)
        if len(flat) <= _WIDEST_LIST and all(len(item) == 1 for item in items):
            return [f"[{flat}]"]
        return _enclosed("[", [line for item in items for line in (*item[:-1], f"{item[-1]},")], "]")
    return [quoted(value) if isinstance(value, str) else json.dumps(value)]


def _enclosed(opening: str, lines: list[str], closing: str) -> list[str]:
    return [opening, *(f"  {line}" for line in lines), closing] if lines else [opening + closing]
