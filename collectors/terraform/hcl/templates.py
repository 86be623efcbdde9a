"""Parsing strings and heredocs, with their interpolations and directives."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from collectors.terraform.hcl.syntax import Node, Source, broken

ReadExpression = Callable[[Source, int], tuple[Node, int]]  # up to and including the closing brace

_QUOTED = re.compile(r'(?:\$\$\{|%%\{|\\.|(?![$%]\{)[^"\\\n])+')
_LINE = re.compile(r"(?:\$\$\{|%%\{|(?![$%]\{).)+\n?|\n")
_OPENING = re.compile(r"([$%])\{(~?)")
_DIRECTIVE = re.compile(r"\s*(?:(if)\b|(for)\s+(?:([\w-]+)\s*,\s*)?([\w-]+)\s+in\b|(else|endif|endfor)\s*~?\})")
_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)|\$\$\{|%%\{")
_ESCAPES = {r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\"": '"', "\\\\": "\\", "$${": "${", "%%{": "%{"}


@dataclass
class _Piece:
    kind: str  # `text`, `value`, or a directive's word
    text: str = ""
    parts: tuple[Any, ...] = ()


def parse(source: Source, start: int, end: int | None, flush: bool, expression: ReadExpression) -> tuple[Node, int]:
    """Without an `end`, it is a quoted string, and ends after its quote."""
    text, at, position = source.text, source.at(start), start
    limit = len(text) if end is None else end
    pieces: list[_Piece] = []
    strip = False
    while True:
        if match := (_QUOTED if end is None else _LINE).match(text, position, limit):
            words = _unescaped(match[0], at) if end is None else match[0].replace("$${", "${").replace("%%{", "%{")
            pieces.append(_Piece("text", words.lstrip() if strip else words))
            position, strip = match.end(), False
        elif match := _OPENING.match(text, position, limit):
            if match[2] and pieces:
                pieces[-1].text = pieces[-1].text.rstrip()
            piece, position = _sequence(source, match, expression)
            pieces.append(piece)
            strip = text[position - 2] == "~"
        else:
            break
    if position != end and (end is not None or text[position : position + 1] != '"'):
        raise broken(at, "this string is not closed")
    if flush:
        _dedent(pieces)
    if [piece.kind for piece in pieces] == ["value"]:  # which keeps its type
        return Node("group", at, pieces[0].parts), position + 1
    return _assembled(iter(pieces), at, ("",))[0], position + 1


def _unescaped(text: str, at: str) -> str:
    def meaning(match: re.Match[str]) -> str:
        if match[0] in _ESCAPES:
            return _ESCAPES[match[0]]
        if len(match[0]) == 2 or (code := int(match[0][2:], 16)) > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
            raise broken(at, "this string has a backslash that escapes nothing")
        return chr(code)

    return _ESCAPE.sub(meaning, text)


def _sequence(source: Source, opening: re.Match[str], expression: ReadExpression) -> tuple[_Piece, int]:
    if opening[1] == "$":
        node, end = expression(source, opening.end())
        return _Piece("value", parts=(node,)), end
    if not (match := _DIRECTIVE.match(source.text, opening.end())):
        raise source.broken(opening.start(), "`%{` starts no known directive")
    if match[5]:
        return _Piece(match[5]), match.end()
    node, end = expression(source, match.end())
    return _Piece(match[1] or match[2], parts=(match[3], match[4], node)), end


def _dedent(pieces: list[_Piece]) -> None:
    starts = [piece for before, piece in zip([None, *pieces], pieces, strict=False) if not before or _ends(before)]
    starts = [piece for piece in starts if piece.text.strip() or not _ends(piece)]
    indent = min((len(piece.text) - len(piece.text.lstrip()) for piece in starts), default=0)
    for piece in starts:
        piece.text = piece.text[indent:]


def _ends(piece: _Piece) -> bool:
    return piece.text.endswith("\n")


def _assembled(pieces: Iterator[_Piece], at: str, closers: tuple[str, ...]) -> tuple[Node, str]:
    """The template up to one of the closers, and which of them it was."""
    nodes: list[Node] = []
    closer = ""
    for piece in pieces:
        if piece.kind == "text":
            nodes.append(Node("literal", at, (piece.text,)))
        elif piece.kind == "value":
            nodes.append(Node("group", at, piece.parts))
        elif piece.kind == "if":
            yes, word = _assembled(pieces, at, ("else", "endif"))
            no = _assembled(pieces, at, ("endif",))[0] if word == "else" else Node("literal", at, ("",))
            nodes.append(Node("conditional", at, (piece.parts[2], yes, no)))
        elif piece.kind == "for":
            loop = Node("loop", at, (*piece.parts, None, _assembled(pieces, at, ("endfor",))[0], None, False))
            nodes.append(Node("call", at, ("join", (Node("literal", at, ("",)), loop), False)))
        else:
            closer = piece.kind
            break
    if closer not in closers:
        raise broken(at, "the directives of this template do not pair up")
    if all(node.kind == "literal" for node in nodes):
        return Node("literal", at, ("".join(node.parts[0] for node in nodes),)), closer
    return Node("template", at, tuple(nodes)), closer
