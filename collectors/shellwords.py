"""The simple commands in a shell script, as far as they can be told without running it."""

import re
from collections.abc import Iterator

UNKNOWN = "\0"  # in place of what the shell would fill in; no real argument can hold it
_PIECE = re.compile(
    r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|`[^`]*`"""
    r"""|\$\((?:[^()]|\([^()]*\))*\)|\$\{[^{}]*\}"""
    r"""|(?P<rest>(?:['"`]|\$[({]).*)"""  # unclosed, or nested too deeply to tell where it ends
    r"""|[^\s;&|()<>\\]""",
    re.DOTALL | re.ASCII,
)
_TOKEN = re.compile(
    rf"\\\n|#[^\n]*|(?P<end>[;&|()\n])|(?P<redirection>[0-9]?[<>]+&?[ \t]*)?(?P<word>(?:{_PIECE.pattern})*)",
    _PIECE.flags,
)
_ESCAPE = re.compile(r'\\(?:\n|([$`"\\]))|([$`])')  # between double quotes


def commands(script: str) -> Iterator[list[str]]:
    """Each one's words from its program on, less comments and redirections."""
    words: list[str] = []
    for token in _TOKEN.finditer(script):
        if token["end"] and words:
            yield words
            words = []
        elif token["word"] and not token["redirection"] and (words or not re.match(r"exec$|\w+=", token["word"])):
            known, unknown, _ = "".join(map(_unquoted, _PIECE.finditer(token["word"]))).partition(UNKNOWN)
            words.append(known + unknown)
        if token["rest"] and words:
            words.append(UNKNOWN)
    if words:
        yield words


def _unquoted(piece: re.Match[str]) -> str:
    text = piece[0]
    if piece["rest"] or text[0] in "$`":
        return UNKNOWN
    if text[0] == '"':
        return _ESCAPE.sub(lambda escape: UNKNOWN if escape[2] else escape[1] or "", text[1:-1])
    if text[0] == "\\":
        return text[1:].replace("\n", "")
    return text[1:-1] if text[0] == "'" else text
