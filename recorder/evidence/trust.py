"""Public keys, and whether a signature goes back to one that the reader has named."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_pem_public_key
from msgspec import Meta, Struct

from schemas.errors import FileError
from schemas.state import digest

PublicKey = Annotated[bytes, Meta(min_length=32, max_length=32)]  # base64 in JSON
_PEM = re.compile(rb"-----BEGIN PUBLIC KEY-----[^-]*-----END PUBLIC KEY-----")
_LONGEST_FILE = 2**20


class Succession(Struct, frozen=True):
    """A key's word for the one that took its place."""

    old: PublicKey
    new: PublicKey
    signature: bytes

    @staticmethod
    def message(new: bytes) -> bytes:
        return b"cprec next key 1\n" + new


class Signatory(Struct, frozen=True, omit_defaults=True):
    """Who signed, by their own account."""

    key: PublicKey
    successions: tuple[Succession, ...] = ()  # oldest first, up to this key

    def voucher(self, trusted: Collection[bytes]) -> bytes | None:
        """The trusted key that this one is, or that handed over to it."""
        key = self.key
        for step in reversed(self.successions):
            if key in trusted or step.new != key or not holds(step.old, step.signature, step.message(key)):
                break
            key = step.old
        return key if key in trusted else None


def holds(key: bytes, signature: bytes, message: bytes) -> bool:
    with suppress(InvalidSignature):
        Ed25519PublicKey.from_public_bytes(key).verify(signature, message)
        return True
    return False


def pem(key: bytes) -> str:
    return _encoded(key, Encoding.PEM).decode()


def key_id(key: bytes) -> str:
    """Long enough to compare by telephone. `openssl pkey -pubin -outform DER | sha256sum` starts with it."""
    return digest(_encoded(key, Encoding.DER)).hex()[:32]


def stranger(key: bytes) -> str:
    return (
        f"signed by the key {key_id(key)}, which --key neither holds nor vouches for. "
        "If that is an earlier key of the recorder, `cprec key --all` there prints it."
    )


def read_keys(paths: Sequence[Path]) -> set[bytes]:
    return {key for path in paths for key in _keys_in(path)}


def _keys_in(path: Path) -> list[bytes]:
    with path.open("rb") as file:
        text = file.read(_LONGEST_FILE)
    with suppress(ValueError, UnsupportedAlgorithm):
        keys = [load_pem_public_key(block) for block in _PEM.findall(text)]
        if keys and all(isinstance(key, Ed25519PublicKey) for key in keys):
            return [key.public_bytes(Encoding.Raw, PublicFormat.Raw) for key in keys]
    what = "this is a private key, which should stay with the recorder" if b"PRIVATE KEY" in text else None
    raise FileError(str(path), None, f"{what or 'not an Ed25519 public key in PEM'}. Give what `cprec key` prints.")


def _encoded(key: bytes, encoding: Encoding) -> bytes:
    return Ed25519PublicKey.from_public_bytes(key).public_bytes(encoding, PublicFormat.SubjectPublicKeyInfo)
