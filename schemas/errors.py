"""Errors meant for people. Each message names the thing, the cause and the fix."""

import difflib
from collections.abc import Iterable
from typing import Literal, Self


class CprecError(Exception):
    """Shown without a traceback; the command exits with status 2."""

    _names = ""

    def naming(self, others: str) -> Self:
        """Ends the message with the names of other things, which a person may see but a record must not hold."""
        self._names = others
        return self

    def without_names(self, instead: str) -> str:
        return super().__str__() + (instead if self._names else "")

    def __str__(self) -> str:
        return super().__str__() + self._names


class FileError(CprecError):
    """A fault in a file that someone wrote."""

    def __init__(self, path: str, line: int | None, problem: str) -> None:
        super().__init__(f"{path}:{line}: {problem}" if line else f"{path}: {problem}")
        self.path = path
        self.line = line
        self.problem = problem


class SourceError(CprecError):
    """A read that did not succeed. It becomes coverage and a `blind` finding, never a crash."""

    def __init__(self, message: str, outcome: Literal["failed", "denied"] = "failed") -> None:
        super().__init__(message)
        self.outcome = outcome


def suggestion(word: str, known: Iterable[str]) -> str:
    """A " Did you mean …?" to append to a message, or nothing when no known word is near."""
    near = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean {near[0]!r}?" if near else ""


def explained(error: Exception) -> str:
    if isinstance(error, CprecError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'a system call'}: {error.strerror}. Check the path, its owner and the free space."
    # The text of an unforeseen error might quote a secret.
    return f"an unexpected {type(error).__name__}. This is a bug: run with --debug, and report it."
