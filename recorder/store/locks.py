"""One writer for each cluster, from its first read to its commit, or an older read could land last."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from collectors.locking import try_lock
from recorder.store import files
from schemas.errors import CprecError
from schemas.state import digest

_PATIENCE_SECONDS = 600


@contextmanager
def cluster_lock(database: Path, name: str, on_wait: Callable[[str], None]) -> Iterator[None]:
    """The kernel lets go of it when the process ends, however that happens."""
    descriptor = open_lock(database, digest(name.encode()).hex()[:16])
    try:
        give_up = time.monotonic() + _PATIENCE_SECONDS
        if not try_lock(descriptor):
            on_wait("waiting for another cprec that is recording this cluster")
            while not try_lock(descriptor):
                if time.monotonic() > give_up:
                    raise CprecError(f"{name}: another cprec has held this cluster for too long. Stop that one.")
                time.sleep(0.05)
        yield
    finally:
        os.close(descriptor)


def open_lock(database: Path, name: str) -> int:
    path = files.beside(database, ".locks") / name
    if not path.exists():
        files.make_folder_for(database)
        path.parent.mkdir(mode=0o700, exist_ok=True)
    return os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
