"""The probe as the one script that a host runs: sent with each read, or installed there once."""

import hashlib
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

INSTALLED = "/usr/local/libexec/cprec-probe"
PATCH_LIST = "/etc/cprec/patch-folders"
_FOLDER = Path(__file__).with_name("probe")


class Stamp(NamedTuple):
    """What an installed script says of itself. Only the digest tells whether it differs: most releases leave it be."""

    version: str
    digest: str

    @classmethod
    def of(cls, text: str) -> "Stamp":
        match = re.fullmatch(r"([\w.+!-]{1,40})\t(\w+)", text, re.ASCII)
        return cls(match[1], match[2]) if match else cls("?", "")

    @property
    def current(self) -> bool:
        return self.digest == _digest()


@cache
def script() -> str:
    def included(match: re.Match[str]) -> str:
        return (_FOLDER / match[1]).read_text().replace("'", "'\\''")  # it lands between single quotes

    return re.sub(r"^@include (\S+)\n", included, (_FOLDER / "probe.sh").read_text(), flags=re.MULTILINE)


def installable() -> str:
    """The text for INSTALLED, which takes no arguments."""
    return script().replace("\ninstalled=''\n", f"\ninstalled='{_version()}\t{_digest()}'\n")


def reinstalling(stamp: Stamp) -> str:
    """How an installed script stands to this recorder, and how to replace it."""
    theirs, ours = (tuple(map(int, re.findall(r"[0-9]+", text)[:3])) for text in (stamp.version, _version()))
    age = "another build than" if not theirs or theirs == ours else "older than" if theirs < ours else "newer than"
    return (
        f"{INSTALLED} is from cprec {stamp.version}, {age} this one ({_version()}). Write out this one's with "
        f"`cprec init --files DIR`, and reinstall it: `sudo install -m 755 cprec-probe {INSTALLED}`."
    )


@cache
def _digest() -> str:
    return hashlib.sha256(script().encode()).hexdigest()[:16]


@cache
def _version() -> str:
    from importlib.metadata import version

    return version("control-plane-recorder")
