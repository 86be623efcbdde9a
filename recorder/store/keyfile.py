"""The fingerprint key, which is kept outside the database so that a copy of that reveals nothing."""

import secrets
from contextlib import suppress
from pathlib import Path

from recorder.store import files
from schemas.errors import FileError
from schemas.secrets import Fingerprinter

_KEY_BYTES = 32


def fingerprinter(path: Path, create: bool) -> Fingerprinter:
    """Under the key in that file. If there is none, under a new one, which is kept only with `create`."""
    if not path.exists():
        if not create:
            return Fingerprinter(secrets.token_bytes(_KEY_BYTES))
        _create(path)
    try:
        key = bytes.fromhex(path.read_text())
    except ValueError:
        key = b""
    if len(key) != _KEY_BYTES:
        raise FileError(str(path), None, "not a fingerprint key. Restore it, or delete it to have a new one made.")
    return Fingerprinter(key)


def _create(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with files.draft(path) as made, suppress(FileExistsError):  # another process came first, and its key stands
        made.write_text(secrets.token_hex(_KEY_BYTES) + "\n")
        files.publish(made, path)
