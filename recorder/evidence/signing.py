"""The signing key, which is kept outside the database, and the list of every public half that it has had."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from recorder.evidence.trust import PublicKey, Signatory, Succession, key_id
from recorder.setup import Setup
from recorder.store import files
from schemas.config import located
from schemas.errors import CprecError, FileError
from schemas.state import canonical


class _History(msgspec.Struct):
    format: Literal[1]
    keys: list[PublicKey]  # oldest first
    successions: list[Succession]


@dataclass(frozen=True)
class Signer:
    sign: Callable[[bytes], bytes]
    signatory: Signatory
    earlier: list[bytes]  # the public halves of the keys before it, vouched for or not


def key_file(setup: Setup) -> Path:
    named = setup.config.signing_key
    return located(setup.base, named) if named else files.beside(setup.database, ".signing-key")


def history_file(path: Path) -> Path:
    return files.beside(path, ".public")


def signer(setup: Setup, tell: Callable[[str], None]) -> Signer:
    """If there is no key, one is made."""
    path = key_file(setup)
    if not path.exists():
        with _locked(path):
            if not path.exists():
                _replace(path, None)
                tell(_news(path, _read(path)))
    return _read(path)


def rotate(setup: Setup) -> Signer:
    path = key_file(setup)
    if not path.exists():
        raise CprecError(f"{path}: there is no signing key to rotate. Restore it, or run `cprec key` to make one.")
    with _locked(path):
        _replace(path, _read(path))
        return _read(path)


def _news(path: Path, made: Signer) -> str:
    told = f"made the signing key {key_id(made.signatory.key)} in {path}."
    lost = " The key before it is gone and cannot vouch for it: give the new public half to whoever verifies."
    return told + (lost if made.earlier else "")


def _replace(path: Path, old: Signer | None) -> None:
    """The history comes first: a crash between the two leaves a spare public half, and never a key without one."""
    private, history = Ed25519PrivateKey.generate(), _history(path)
    new = private.public_key().public_bytes_raw()
    if old:
        history.keys.append(old.signatory.key)  # a key that the user made is not there yet
        history.successions.append(Succession(old.signatory.key, new, old.sign(Succession.message(new))))
    history.keys = list(dict.fromkeys([*history.keys, new]))
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    for target, content in ((history_file(path), canonical(history) + b"\n"), (path, private.private_bytes(*form))):
        with files.draft(target.resolve()) as made:
            made.write_bytes(content)
            if target.exists():  # under sudo, the service must not lose its key to root
                os.chown(made, target.stat().st_uid, -1)
            files.publish(made, target.resolve(), replace=True)


def _read(path: Path) -> Signer:
    private = None
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        private = serialization.load_pem_private_key(path.read_bytes(), None)
    if not isinstance(private, Ed25519PrivateKey):
        problem = "not an Ed25519 private key in PEM, without a passphrase. Restore it, or delete it for a new one."
        raise FileError(str(path), None, problem)
    key, history = private.public_key().public_bytes_raw(), _history(path)
    lineage: list[Succession] = []
    for step in reversed(history.successions):
        if step.new == (lineage[0].old if lineage else key):
            lineage.insert(0, step)
    return Signer(private.sign, Signatory(key, tuple(lineage)), [other for other in history.keys if other != key])


def _history(path: Path) -> _History:
    try:
        return msgspec.json.decode(history_file(path).read_bytes(), type=_History)
    except FileNotFoundError:
        return _History(1, [], [])
    except (ValueError, RecursionError):
        problem = "not a list of public keys that this cprec knows. Restore it, or delete it to go on without them."
        raise FileError(str(history_file(path)), None, problem) from None


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """By the folder, since the files themselves are replaced."""
    folder = path.resolve().parent
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)
    except OSError as error:
        raise CprecError(
            f"{path}: a signing key cannot be written here: {error.strerror}. Run as the user that owns the folder, "
            "or name another place with `signing_key` in the config."
        ) from error
