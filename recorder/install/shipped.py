"""The files of systemd/, fitted to this installation, and what the unit among them lays down."""

import re
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

from collectors.audit.logfiles.remote import SCRIPT
from collectors.hosts.script import installable

UNIT = "cprec.service"
ACCOUNT = "cprec"
STATE = Path("/var/lib/cprec")
_HIDDEN = tuple(map(Path, ("/home", "/root", "/run/user", "/tmp", "/var/tmp")))  # by ProtectHome and PrivateTmp


class File(NamedTuple):
    text: str
    mode: int = 0o644


def folder() -> Path:
    """Inside the package, or in a checkout at its top."""
    package = Path(__file__).parents[1]
    return package / "systemd" if (package / "systemd").is_dir() else package.parent / "systemd"


def program() -> Path:
    installed, called = Path(sysconfig.get_path("scripts")) / "cprec", Path(sys.argv[0])
    return called.resolve() if called.name == "cprec" and not installed.exists() else installed


def files() -> dict[str, File]:
    found = {path.name: File(path.read_text()) for path in sorted(folder().iterdir()) if path.is_file()}
    unit = re.sub(r"(?m)^ExecStart=\S+", lambda _: f"ExecStart={_word(str(program()))}", found[UNIT].text)
    scripts = {"cprec-probe": installable(), "cprec-audit": SCRIPT.read_text()}
    return found | {UNIT: File(unit)} | {name: File(text, 0o755) for name, text in scripts.items()}


def hidden_from_service(path: Path) -> Path | None:
    """The folder above it that the unit hides, if there is one."""
    return next((top for top in _HIDDEN for its in (path, path.resolve()) if its.is_relative_to(top)), None)


def _word(text: str) -> str:
    """As systemd reads a command's first word."""
    text = text.replace("%", "%%")
    return f'"{text}"' if " " in text else text
