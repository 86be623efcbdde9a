"""Seeded mutations that keep most of a document's structure, so that they reach past its syntax."""

import re

_TOKEN = re.compile(rb'"[^"\n]*"|[\w.+-]+')
_ODD = (
    *(b"", b"null", b"true", b"0", b"-1", b"1e999", b"9" * 30, b"[]", b"{}", b'""', b"[null]", b'{"a":1}', b"[[1]]"),
    *(b"*", b"..", b"/", b"\\", b"\0", b"\r", b"\xff", b'"\\ud800"', "\u0663".encode(), "\u00b2".encode()),
)


def mutated(data, target, chance):
    for _ in range(chance.choice((1, 1, 1, 2, 3, 6))):
        data = chance.choice(_MUTATIONS)(data, target, chance)
    return data


def _word(target, chance):
    tokens = _TOKEN.findall(chance.choice(target.seeds))
    return chance.choice(chance.choice([each for each in (_ODD, _ODD, target.words, tokens) if each]))


def _replace_token(data, target, chance):
    tokens = list(_TOKEN.finditer(data))
    start, end = chance.choice(tokens).span() if tokens else (0, 0)
    return data[:start] + _word(target, chance) + data[end:]


def _insert_word(data, target, chance):
    at = chance.randint(0, len(data))
    return data[:at] + _word(target, chance) + data[at:]


def _cut(data, target, chance):
    at = chance.randint(0, len(data))
    return data[:at] + data[at + chance.choice((1, 8, len(data))) :]


def _change_lines(data, target, chance):
    lines = data.splitlines(keepends=True)
    others = chance.choice((data, *target.seeds)).splitlines(keepends=True)
    at, start = chance.randint(0, len(lines)), chance.randint(0, len(others))
    lines[at : at + chance.randint(0, 3)] = others[start : start + chance.randint(0, 3)]
    return b"".join(lines)


_MUTATIONS = (_replace_token, _replace_token, _replace_token, _insert_word, _cut, _change_lines)
