"""Where the config says that checkpoints go. Secrets are read at each use, so a rotated file takes effect."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from collectors import posting
from recorder.alerts.addresses import revealed
from recorder.store import files
from schemas import times
from schemas.checkpoints import Checkpoints
from schemas.config import located
from schemas.errors import CprecError
from schemas.state import digest
from schemas.yamltext import Keys

Send = Callable[[bytes, int], None]  # the signed line, and its time
_YEAR = 366 * 86400


def checkpoint_mistakes(config: Checkpoints | None) -> Iterator[tuple[Keys, str]]:
    """Those that its types cannot show."""
    if config is None:
        return
    if not (config.webhook or config.file or config.folder):
        yield ("checkpoints",), "`checkpoints` names nowhere to send them. Give it `webhook`, `file` or `folder`."
    for key, least in (("every", 1), ("timeout", 0.1)):
        if not least <= (times.span(getattr(config, key)) or 0) <= _YEAR:
            yield ("checkpoints", key), f"`checkpoints.{key}` must be a length of time from {least}s to a year."
    for key in ("headers", "ca"):
        if getattr(config, key) and not config.webhook:
            yield ("checkpoints", key), f"`checkpoints.{key}` goes with `webhook` only. Remove it."


def destinations(config: Checkpoints, base: Path) -> dict[str, Send]:
    """By their keys in the config. Raises CprecError for a block that cannot work."""
    for _, problem in checkpoint_mistakes(config):
        raise CprecError(problem)
    found: dict[str, Send] = {}
    if config.webhook:
        _address(config, base)
        found["webhook"] = partial(_post, config, base)
    if config.file:
        found["file"] = partial(_append, located(base, config.file))
    if config.folder:
        found["folder"] = partial(_deposit, located(base, config.folder))
    return found


def _address(config: Checkpoints, base: Path) -> tuple[str, dict[str, str], Path | None]:
    if not posting.is_web_address(url := revealed(config.webhook or "", base, "`checkpoints.webhook`")):
        raise CprecError("`checkpoints.webhook` is not an http:// or https:// URL. Correct it.")
    headers = {name: revealed(value, base, f"`checkpoints` header {name}") for name, value in config.headers.items()}
    if not all((name + value).isascii() for name, value in headers.items()):
        raise CprecError("`checkpoints.headers` has a character that is not ASCII. Correct it.")
    ca = located(base, config.ca) if config.ca else None
    if ca and not os.access(ca, os.R_OK):
        raise CprecError(f"`checkpoints.ca`: {ca} cannot be read. Check its path and owner.")
    return url, headers, ca


def _post(config: Checkpoints, base: Path, line: bytes, at: int) -> None:
    url, headers, ca = _address(config, base)
    own = {"Content-Type": "application/json", "Idempotency-Key": digest(line).hex()[:32]}
    posting.request(url, line, own | headers, times.span(config.timeout) or 0, ca)


def _append(path: Path, line: bytes, at: int) -> None:
    """Neither this nor `_deposit` makes a folder: if its mount is gone, checkpoints would stay on this host."""
    with path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            rest = memoryview(line)
            while rest:
                rest = rest[file.write(rest) :]
        except OSError:
            with suppress(OSError):  # half a line would spoil the next one
                file.truncate(size)
            raise
        os.fsync(file.fileno())


def _deposit(folder: Path, line: bytes, at: int) -> None:
    path = folder / f"{times.moment(at):%Y%m%dT%H%M%SZ}-{digest(line).hex()[:12]}.json"
    try:
        with files.draft(path) as made:
            made.write_bytes(line)
            made.chmod(0o644)  # whatever ships it is another user; the folder's mode decides
            files.publish(made, path, replace=True)
    except OSError as error:  # named by the folder, since a draft's name differs at each try
        raise OSError(error.errno, error.strerror, str(folder)) from error
