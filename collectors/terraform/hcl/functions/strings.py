"""Functions of strings."""

import math
import re
from collections.abc import Callable
from typing import Any

import regex  # type: ignore[import-untyped]  # unlike `re`, it can give up on a pattern that would run for ever

from collectors.terraform.hcl.values import (
    MAX_SIZE,
    Invalid,
    Uncertain,
    Value,
    gathered,
    items,
    known,
    made,
    text,
    truth,
    whole,
)

_VERB = re.compile(r"%(?:%|([-0]?)([1-9][0-9]?)?(?:\[([1-9][0-9]?)\])?([sdvt])|)")
_NOT_RE2 = re.compile(r"\(\?(?!:|P?<\w|i\))|\\[0-9A-CE-RT-VX-Zce-mo-qux-z]|[*+?}]\+|\{,|\{[^0-9]")
_REPEAT = re.compile(r"([)}+*?]?)(?:\{([0-9]+)|\+)")
_SPACE = "".join(filter(str.isspace, map(chr, (*range(0x1C), *range(0x20, 0x3001)))))  # Go's, which is four fewer
_MAX_LENGTH = MAX_SIZE * 16


def characters(value: Value) -> str:
    """A string whose characters Python counts, and changes the case of, as Terraform does."""
    if not (word := text(value)).isascii() or "\r\n" in word:
        raise Uncertain
    return word


def _bounded(length: int) -> None:
    if length > _MAX_LENGTH:
        raise Uncertain


def _format(pattern: Value, *arguments: Value) -> str:
    used = [0]
    _bounded(text(pattern).count("%") * 16 * max((each.size for each in arguments), default=0))

    def filled(verb: re.Match[str]) -> str:
        if verb[0] == "%%":
            return "%"
        used.append(int(verb[3] or used[-1] + 1))
        if not verb[4] or used[-1] > len(arguments):
            raise Uncertain
        value, width = arguments[used[-1] - 1], int(verb[2] or 0)
        if verb[4] == "d":
            return f"%{verb[1]}{width or ''}d" % whole(value)
        as_text = isinstance(value.data, str | bool) or (isinstance(value.data, int) and abs(value.data) < 10**6)
        if verb[1] == "0" or (verb[4] != "s" and width) or (verb[4] == "v" and not as_text):
            raise Uncertain
        word = str(truth(value)).lower() if verb[4] == "t" else characters(value) if width else text(value)
        return word.ljust(width) if verb[1] else word.rjust(width)

    result = _VERB.sub(filled, text(pattern))
    if max(used) < len(arguments):
        raise Invalid
    return result


def _formatlist(pattern: Value, *arguments: Value) -> list[Value]:
    lists = {n: items(each) for n, each in enumerate(arguments) if isinstance(known(each), list)}
    [length] = {len(each) for each in lists.values()} or {1}
    rows = ([lists[n][row] if n in lists else each for n, each in enumerate(arguments)] for row in range(length))
    _bounded(length * (len(text(pattern)) + len(arguments)))
    return gathered(made(_format(pattern, *row), pattern.at) for row in rows)


def _join(separator: Value, first: Value, *more: Value) -> str:
    words = [text(item) for each in (first, *more) for item in items(each)]
    _bounded(len(words) * len(text(separator)))
    return text(separator).join(words)


def _matches(pattern: str, subject: Value) -> list[Any]:
    if _NOT_RE2.search(pattern) or re.search(r"[\n\v\x1c-\x1f]", characters(subject)) or _too_large(pattern):
        raise Uncertain
    _bounded(len(text(subject)) * 16 * (1 + pattern.count("(")))
    try:
        found = list(regex.finditer(pattern, text(subject), timeout=1))
    except (regex.error, TimeoutError):
        raise Uncertain from None
    ends = {match.end() for match in found if match[0]}
    return [match for match in found if match[0] or match.start() not in ends]  # as Go drops those


def _too_large(pattern: str) -> bool:
    """Compiling has no time limit, and makes a copy of what is repeated for each time that it must match."""
    if len(pattern) > 1000:
        return True
    copies = [(bool(of_group), int(least or 1) + 1) for of_group, least in _REPEAT.findall(pattern)]
    nested = math.prod(count for of_group, count in copies if of_group)
    return nested * (len(pattern) + sum(count for _, count in copies)) > 100_000


def _captured(match: Any) -> Any:
    if match.groupdict() and len(match.groupdict()) < len(match.groups()):
        raise Invalid
    return match.groupdict() or list(match.groups()) or match[0]


def _regex(pattern: Value, subject: Value) -> Any:
    if not (found := _matches(text(pattern), subject)):
        raise Invalid
    return _captured(found[0])


def _replace(subject: Value, old: Value, new: Value) -> str:
    word, pattern, replacement = text(subject), text(old), text(new)
    _bounded(len(word) * len(replacement))
    if len(pattern) < 2 or not pattern[0] == pattern[-1] == "/":
        return word.replace(pattern, replacement)
    pieces, end = [], 0
    for match in _matches(pattern[1:-1], subject):
        pieces += [word[end : match.start()], _expanded(match, replacement)]
        end = match.end()
    return "".join(pieces) + word[end:]


def _expanded(match: Any, replacement: str) -> str:
    groups = {str(n): group for n, group in enumerate((match[0], *match.groups()))} | match.groupdict() | {None: "$"}
    return re.sub(r"\$(?:\$|(\w+)|\{(\w+)\})", lambda name: groups.get(name[1] or name[2]) or "", replacement)


def _substr(subject: Value, offset: Value, length: Value) -> str:
    rest = characters(subject)[whole(offset) :]
    if whole(offset) < 0 and whole(length) == 0:
        raise Uncertain
    return rest if whole(length) < 0 else rest[: whole(length)]


def _trim(word: str, cut: str) -> str:
    return word.strip("".join(set(cut)))


def _of_texts(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: function(*map(text, arguments))


_OF_TEXTS: dict[str, Callable[..., Any]] = {
    "chomp": lambda word: word.rstrip("\r\n"),
    "endswith": lambda word, end: word.endswith(end),
    "split": lambda separator, word: word.split(separator) if separator else list(word),
    "startswith": lambda word, start: word.startswith(start),
    "strcontains": lambda word, part: part in word,
    "trim": _trim,
    "trimprefix": str.removeprefix,
    "trimspace": lambda word: word.strip(_SPACE),
    "trimsuffix": str.removesuffix,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _of_texts(function) for name, function in _OF_TEXTS.items()},
    "format": _format,
    "formatlist": _formatlist,
    "join": _join,
    "lower": lambda word: characters(word).lower(),
    "regex": _regex,
    "regexall": lambda pattern, subject: list(map(_captured, _matches(text(pattern), subject))),
    "replace": _replace,
    "substr": _substr,
    "title": lambda word: re.sub(r"\b[a-z]", lambda letter: letter[0].upper(), characters(word)),
    "upper": lambda word: characters(word).upper(),
}
