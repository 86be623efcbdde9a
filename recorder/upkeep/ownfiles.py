"""The files that a backup or a bundle must never take the place of."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from recorder.alerts.outbox import Outbox
from recorder.evidence import signing
from recorder.setup import Setup
from recorder.store import files
from recorder.upkeep.leaks import strings
from schemas.config import located
from schemas.errors import CprecError


def require_replaceable(setup: Setup, destination: Path) -> None:
    is_lock = destination.resolve().parent == files.beside(setup.database, ".locks")
    if is_lock or any(_same(destination, path) for path in _own_files(setup)):
        raise CprecError(f"{destination}: this is the database itself, or a file that goes with it. Name another.")
    if destination.exists() and not destination.is_file():
        raise CprecError(f"{destination}: this is a folder or a device. Name a file.")


def _own_files(setup: Setup) -> Iterator[Path]:
    for path in (setup.database, Outbox(setup.database).path):
        yield from (files.beside(path, suffix) for suffix in ("", *files.SIDECARS))
    key = signing.key_file(setup)
    yield from (files.beside(setup.database, files.ID), setup.key_file, key, signing.history_file(key))
    yield from filter(None, (setup.config_file, setup.waivers_file))
    # Any text in the config may name one: a kubeconfig, a secret's file, the checkpoints.
    named = (located(setup.base, text) for text in strings(msgspec.to_builtins(setup.config)))
    yield from filter(os.path.isfile, named)


def _same(one: Path, other: Path) -> bool:
    return one.resolve() == other.resolve() or (one.exists() and other.exists() and one.samefile(other))
