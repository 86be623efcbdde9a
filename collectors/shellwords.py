"""The simple commands in a shell script, as far as they can be told without running it."""

import re
import shlex
from collections.abc import Iterator

UNKNOWN = "\0"  # in place of what the shell would fill in; no real argument can hold it
_WORD = r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\$\([^)]*\)|`[^`]*`|[^\s;&|()<>'"\\])+"""
_TOKEN = re.compile(rf"#[^\n]*|[0-9]?[<>]+&?[ \t]*{_WORD}|(?P<end>[;&|()\n])|(?P<word>{_WORD})", re.DOTALL)


def commands(script: str) -> Iterator[list[str]]:
    """Each one's words from its program on, less comments and redirections."""
    words: list[str] = []
    for token in _TOKEN.finditer(script.replace("\\\n", " ") + "\n"):
        if token["end"] and words:
            yield words
            words = []
        elif token["word"] and (words or not re.match(r"exec$|\w+=", token["word"])):
            words.append(_unquoted(token["word"]))


def _unquoted(word: str) -> str:
    try:
        return re.sub(r"[$`].*", UNKNOWN, " ".join(shlex.split(word)), flags=re.DOTALL)
    except ValueError:
        return UNKNOWN
