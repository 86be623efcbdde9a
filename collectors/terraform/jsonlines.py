"""The line of each value in a piece of JSON."""

import re

_TOKEN = re.compile(rb'"([^"\\]*(?:\\.[^"\\]*)*)"(\s*:)?|[\[\]{},\n]')


def lines_by_path(piece: bytes, line: int) -> dict[str, int]:
    """Of each key, by its dotted path. The piece is valid JSON, and starts on `line`."""
    lines: dict[str, int] = {}
    path: list[str | int] = []
    for token in _TOKEN.finditer(piece):
        if token[2]:
            path[-1] = token[1].decode(errors="replace")
            lines[".".join(map(str, path))] = line
        elif token[0] in (b"{", b"["):
            path.append("" if token[0] == b"{" else 0)
        elif token[0] in (b"}", b"]"):
            path.pop()
        elif token[0] == b"," and isinstance(path[-1], int):
            path[-1] += 1
        line += token[0].count(b"\n")
    return lines
