"""One line for each event on stderr: with a priority for journald, with a time for anything else, or as JSON."""

import json
import logging
import os
import sys
from contextlib import suppress

from recorder.present.text import safe
from schemas import times
from schemas.records import Json

_LOGGER = logging.getLogger("cprec")
_NOWHERE = logging.NullHandler()
_PRIORITIES = {"DEBUG": 7, "INFO": 6, "WARNING": 4, "ERROR": 3, "CRITICAL": 2}


def log(level: int, event: str, message: str, *, trace: BaseException | None = None, **fields: Json) -> None:
    """`event` and `fields` are for JSON logs. The traceback shows only with --debug, as it might quote a secret."""
    shown = trace if _LOGGER.isEnabledFor(logging.DEBUG) else None
    _LOGGER.log(level, "%s", message, exc_info=shown, extra={"fields": {"event": event, **fields}})


def configure(form: str, debug: bool) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Json() if form == "json" else _Text())
    _LOGGER.handlers, _LOGGER.propagate = [handler], False
    _LOGGER.setLevel(logging.DEBUG if debug else logging.INFO)
    # What libraries log may quote a URL or a header, and what matters of it is in the coverage.
    logging.getLogger().addHandler(_NOWHERE)


def _to_journal() -> bool:
    with suppress(OSError, ValueError):
        stream = os.fstat(sys.stderr.fileno())
        return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"
    return False


class _Text(logging.Formatter):
    def __init__(self) -> None:
        super().__init__()
        self._journal = _to_journal()

    def format(self, record: logging.LogRecord) -> str:
        lead = self._priority(record) or f"{times.iso(int(record.created * 1000))} {record.levelname.lower()}: "
        trace = self.formatException(record.exc_info).splitlines() if record.exc_info else []
        return "\n".join(lead + safe(line) for line in (record.getMessage(), *trace))

    def _priority(self, record: logging.LogRecord) -> str:
        return f"<{_PRIORITIES[record.levelname]}>" if self._journal else ""


class _Json(_Text):
    def format(self, record: logging.LogRecord) -> str:
        row = {"time": times.iso(int(record.created * 1000)), "level": record.levelname.lower()}
        row |= {"message": record.getMessage(), **getattr(record, "fields", {})}
        row |= {"traceback": self.formatException(record.exc_info)} if record.exc_info else {}
        return self._priority(record) + json.dumps(row)
