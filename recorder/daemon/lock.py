"""One daemon for each database."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from collectors.locking import try_lock
from recorder.store.locks import open_lock
from schemas.errors import CprecError


@contextmanager
def daemon_lock(database: Path) -> Iterator[None]:
    """The kernel lets go of it when the process ends, however that happens."""
    descriptor = open_lock(database, "daemon")
    try:
        if not try_lock(descriptor):
            holder = os.read(descriptor, 16).decode(errors="replace").strip() or "unknown"
            raise CprecError(f"{database}: another daemon (process {holder}) records into it. Stop that one first.")
        # Padded, so that it needs no truncating; and left out on a full disk, where the daemon must start all the same.
        with suppress(OSError):
            os.pwrite(descriptor, f"{os.getpid():<10}\n".encode(), 0)
        yield
    finally:
        os.close(descriptor)
