"""Under root, becoming the user who owns the record. What root can read says nothing of what the service can."""

import os
import pwd
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from recorder.setup import Setup
from schemas.errors import CprecError

_KEPT = ("TERM", "COLUMNS", "NO_COLOR", "LANG", "LC_", "TZ")
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"  # systemd's


def owner(database: Path) -> int | None:
    """Whose record it is. In a user's own folder, a database of root's was made by mistake."""
    owners = []
    for path in (database, database.parent):
        with suppress(OSError):
            owners.append(path.stat().st_uid)
    return next(filter(None, owners), 0) if owners else None


def user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def become_owner(setup: Setup) -> bool:
    """For good, and with the environment that the unit gives it. False if there is nobody to become."""
    uid = owner(setup.database)
    if os.geteuid() != 0 or not uid or setup.config_file is None:
        return False
    try:
        account = pwd.getpwuid(uid)
    except KeyError:
        return False
    environment = {name: text for name, text in os.environ.items() if name.startswith(_KEPT)}
    environment |= {"HOME": account.pw_dir, "USER": account.pw_name, "LOGNAME": account.pw_name}
    environment |= {"SHELL": "/bin/sh", "PATH": _PATH} | _assignments(setup.config_file.with_name("environment"))
    os.initgroups(account.pw_name, account.pw_gid)
    os.setgid(account.pw_gid)
    os.setuid(uid)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(account.pw_dir if os.access(account.pw_dir, os.X_OK) else "/")
    if not all(os.access(path, os.R_OK) for path in (__file__, os.__file__)):
        raise CprecError(
            f"{account.pw_name}, who owns the record, cannot read this installation ({sys.prefix}) or its Python. "
            "Install both where all users can, such as in /opt/cprec."
        )
    return True


def _assignments(path: Path) -> dict[str, str]:
    """Of the unit's EnvironmentFile, if only root can have put it there."""
    found: dict[str, str] = {}
    with suppress(OSError):
        trusted = path.lstat().st_uid == 0
        for line in path.read_text(errors="replace").splitlines() if trusted else ():
            name, equals, text = (part.strip() for part in line.partition("="))
            if equals and name.isidentifier():
                with suppress(ValueError):
                    found[name] = " ".join(shlex.split(text)) if text[:1] in "\"'" else text
    return found
