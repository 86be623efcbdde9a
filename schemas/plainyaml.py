"""A quick reader for the plainest YAML: block mappings and lists whose values each fit on their line.

Most manifests are no more than that, and most of their lines repeat. Whatever else it meets, it leaves to the full
parser, so it never has an error to report.
"""

import re

import yaml

from schemas.errors import FileError
from schemas.records import Json
from schemas.yamlvalues import Builder, Keys, unquoted

Found = tuple[Json, dict[Keys, int]]
# The column of the dash or -1, the column after it, the key, the value, and the keys inside a [] or {} value.
_Token = tuple[int, int, str | None, Json, tuple[Keys, ...] | None]

_PLAIN = r"(?:[\w/.$(+~=^]|-[\w-])[^ :]*(?:(?::(?=[^ ])| +(?=[^ #:]))[^ :]*)*"
_LINE = re.compile(
    r"( *)(- +)?(?:([A-Za-z_][\w./-]{0,400}):(?: +|$))?"
    rf"""(?:(?:({_PLAIN})|"([^"\\]*)"|'([^']*)')(?: +#.*| *)|([\[{{][^&!#]*)|#.*|)"""
)
_NOTHING = object()
_BLANK: _Token = (-1, -1, None, _NOTHING, None)
_REMEMBERED_LINES = 20_000
_MAX_DEPTH = 40


class NotPlain(Exception):
    """The document needs the full parser."""


class PlainReader:
    def __init__(self) -> None:
        self._tokens: dict[str, _Token] = {}

    def read(self, text: str, first_line: int) -> Found:
        """One document, of printable characters and line feeds only."""
        known = self._tokens.get
        lines: dict[Keys, int] = {}
        top: dict[str, Json] = {}
        stack: list[tuple[int, Json, Keys]] = []
        column, holder, keys = 0, top, ()  # type: tuple[int, Json, Keys]
        child: Json
        waiting = None  # the key whose value starts on a later line
        for number, line in enumerate(text.split("\n"), first_line):
            dash, start, key, value, inner = known(line) or self._token(line)
            if start < 0:
                continue
            if not lines:
                lines[()] = number
            if waiting is not None and (dash >= column or (dash < 0 and start > column)):
                if len(stack) > _MAX_DEPTH:
                    raise NotPlain
                stack.append((column, holder, keys))
                column, child = (dash, []) if dash >= 0 else (start, {})
                holder[waiting] = child
                holder, keys = child, (*keys, waiting)
            waiting = None
            if dash >= 0:
                while column > dash:
                    column, holder, keys = stack.pop()
                if column != dash or type(holder) is not list:
                    raise NotPlain
                place = (*keys, len(holder))
                lines[place] = number
                if key is None:
                    holder.append(value if inner is None else _placed(value, inner, place, number, lines))
                    continue
                stack.append((column, holder, keys))
                holder.append(child := {})
                column, holder, keys = start, child, place
            else:
                while column > start or (column == start and type(holder) is list):
                    column, holder, keys = stack.pop()
                if column != start or key in holder:
                    raise NotPlain
            assert key is not None
            lines[place := (*keys, key)] = number
            if value is _NOTHING:
                holder[key], waiting = None, key
            else:
                holder[key] = value if inner is None else _placed(value, inner, place, number, lines)
        return top or None, lines

    def forget(self) -> None:
        self._tokens.clear()

    def _token(self, line: str) -> _Token:
        if not (match := _LINE.fullmatch(line)) or line.startswith(("---", "...")):
            raise NotPlain
        indent, dash, key, word, double, single, flow = match.groups()
        value, inner = _NOTHING, None  # type: tuple[Json, tuple[Keys, ...] | None]
        if word:
            value = unquoted(word)
        elif flow:
            value, places = _flow(flow)
            inner = tuple(filter(None, places))
            if any(len(place) > _MAX_DEPTH for place in inner):
                raise NotPlain
        elif double is not None or single is not None:
            value = double or single or ""
        if key is None and not dash and value is _NOTHING:
            token = _BLANK
        elif (not dash or value is _NOTHING) if key is None else unquoted(key) is not key:
            raise NotPlain
        else:
            token = (len(indent) if dash else -1, len(indent) + len(dash or ""), key, value, inner)
        if len(self._tokens) >= _REMEMBERED_LINES:
            self.forget()
        self._tokens[line] = token
        return token


def _flow(text: str) -> Found:
    """A [] or {} value."""
    try:
        [document] = Builder("").read(f"- {text}")
    except (yaml.YAMLError, FileError) as error:
        raise NotPlain from error
    if document.warnings or text.rstrip()[-1] not in "]}":
        raise NotPlain
    return document.value[0], {keys[1:]: line for keys, line in document.lines.items()}


def _placed(value: Json, inner: tuple[Keys, ...], place: Keys, number: int, lines: dict[Keys, int]) -> Json:
    for keys in inner:
        lines[place + keys] = number
    return _copy(value)


def _copy(value: Json) -> Json:
    if type(value) is list:
        return [item if type(item) is str else _copy(item) for item in value]
    return {key: _copy(item) for key, item in value.items()} if type(value) is dict else value
