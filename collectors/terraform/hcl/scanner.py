"""Preparing text for python-hcl2, whose grammar refuses some valid code and leaves heredocs unparsed.

Comments, strings and the line breaks that mean nothing are blanked, so that every position stays as it was.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from collectors.terraform.hcl.syntax import Node, Source

# Given where a template's text starts, and for a heredoc where it ends and whether it is indented.
ReadTemplate = Callable[[Source, int, int | None, bool], tuple[Node, int]]

_TOKEN = re.compile(r'(?P<comment>#.*|//.*)|/\*|<<(?P<flush>-?)(?P<marker>[\w-]+)\r?\n|~?\}|["()\[\]{\n]|[^\0-\x7f]')
_GAP = r"(?:\s|(?:#|//).*\n|/\*(?:[^*]|\*(?!/))*\*/)"
_FOR = re.compile(rf"{_GAP}*for{_GAP}+[\w-]+{_GAP}*(?:,|in\b)")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass
class Scanned:
    start: int
    end: int  # of an interpolation: after its brace
    text: str
    templates: dict[int, Node]  # by the position of the blank string that stands for each


def scan(source: Source, start: int, read_template: ReadTemplate, *, interpolation: bool) -> Scanned:
    text, position = source.text, start
    pieces: list[str] = []
    templates: dict[int, Node] = {}
    opened: list[tuple[str, bool, int]] = []  # the closer, whether line breaks count inside, and the position
    while match := _TOKEN.search(text, position):
        pieces.append(text[position : match.start()])
        token, (begin, position) = match[0], match.span()
        if match["comment"] or token == "/*":
            if token == "/*" and (position := text.find("*/", position) + 2) == 1:
                raise source.broken(begin, "this comment is not closed")
            if "\r" in token.rstrip("\r"):  # the comment would swallow the rest of the file
                raise source.broken(begin, "a line ends in a carriage return alone")
            token = " " * (position - begin)
        elif token == '"' or match["marker"]:
            templates[begin], position = _template(source, match, read_template)
            token = f'"{" " * (position - begin - 2)}"'
        elif token == "\n":
            token = token if (opened[-1][1] if opened else not interpolation) else " "
        elif token in _CLOSERS:
            opened.append((_CLOSERS[token], token == "{" and not _FOR.match(text, position), begin))
        elif not token.isascii():
            token = "_" if token.isalnum() else token
        elif interpolation and not opened and token.endswith("}"):
            return Scanned(start, position, "".join(pieces), templates)
        elif not opened or opened.pop()[0] != token:
            raise source.broken(begin, f"this `{token}` closes nothing")
        pieces.append(token)
    if opened or interpolation:
        raise source.broken(opened[-1][2] if opened else start, "a bracket that opens here is not closed")
    return Scanned(start, len(text), "".join(pieces) + text[position:], templates)


def _template(source: Source, opening: re.Match[str], read_template: ReadTemplate) -> tuple[Node, int]:
    if not opening["marker"]:
        return read_template(source, opening.end(), None, False)
    closing = re.compile(rf"^[^\S\n]*{opening['marker']}[^\S\n]*$", re.MULTILINE).search(source.text, opening.end())
    if not closing:
        raise source.broken(opening.start(), "this heredoc is not closed")
    node, _ = read_template(source, opening.end(), closing.start(), bool(opening["flush"]))
    return node._replace(at=source.at(opening.start())), closing.end()
