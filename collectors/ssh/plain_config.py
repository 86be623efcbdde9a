"""Reading an SSH config on a machine that has no ssh to ask. It refuses what it would misread."""

import re
from pathlib import Path

from paramiko import SSHConfig, SSHException

from collectors.ssh.target import Destination
from schemas.errors import FileError, SourceError

_SYSTEM_CONFIG = Path("/etc/ssh/ssh_config")
_DEFAULTS = {
    "port": ["22"],
    "identityfile": ["~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519"],
    "userknownhostsfile": ["~/.ssh/known_hosts ~/.ssh/known_hosts2"],
    "globalknownhostsfile": ["/etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2"],
}
_SETTING = re.compile(r"(\w+)(?:\s*=\s*|\s+)(\S.*)")
_UNSUPPORTED = re.compile(
    r"include\b|canonicalizehostname (?=yes|always)"
    r"|match (?!((!?(all|(host|originalhost|user|localuser) +\S+))( +|$))+$)"
    r"|(ciphers|macs|kexalgorithms|hostkeyalgorithms|casignaturealgorithms) (?=[-+^]|.*[*?])",
    re.IGNORECASE,
)
_COMMANDS = ("proxycommand", "knownhostscommand")


class _Parser(SSHConfig):
    # paramiko expands tokens by rules of its own, so all but this one are left for `settings`.
    TOKENS_BY_CONFIG_KEY = {"hostname": ["%h"]}  # noqa: RUF012


def lookup(destination: Destination, config: Path | None, home: Path) -> dict[str, list[str]]:
    """The settings by keyword, like `ssh -G` prints them."""
    given = {"User": destination.user, "Port": destination.port, "HostName": destination.address}
    lines = [f"{keyword} {value}" for keyword, value in given.items() if value]
    for path in [config] if config else filter(Path.exists, (home / ".ssh/config", _SYSTEM_CONFIG)):
        lines += ["Host *", *_lines(path)]
    try:
        parser = _Parser.from_text("\n".join(lines))
        found = dict(parser.lookup(destination.host))
        if destination.address:
            found = found | {k: v for k, v in parser.lookup(destination.address).items() if k not in found}
    except (SSHException, ValueError) as error:
        raise SourceError(f"cannot read the SSH config for {destination.host}: {error}. Fix it.") from error
    for later in [keyword for keyword in found if keyword in ("proxycommand", "proxyjump")][1:]:
        del found[later]  # whichever comes first switches the other off
    options = {key: value if isinstance(value, list) else [value or "none"] for key, value in found.items()}
    for keyword in options.keys() & {"hostname", "hostkeyalias", "identitiesonly", "proxyusefdpass"}:
        options[keyword] = [options[keyword][0].lower()]
    return _DEFAULTS | options


def _lines(path: Path) -> list[str]:
    try:
        text = path.read_text(errors="replace")
    except OSError as error:
        raise SourceError(f"cannot read the SSH config {path}: {error.strerror}. Check the path.") from error
    lines = []
    for number, written in enumerate(map(str.strip, text.splitlines()), 1):
        if not written or written.startswith("#"):
            continue
        if not (match := _SETTING.fullmatch(written)):
            raise _fault(path, number, "expected a keyword and a value. Fix the line.")
        keyword, value = match.groups()
        if keyword.lower() not in _COMMANDS:
            value = re.sub(r"\s#.*", "", value).rstrip().replace('"', "")
        if keyword.lower() == "port" and not (re.fullmatch(r"[0-9]{1,5}", value) and 0 < int(value) < 65536):
            raise _fault(path, number, "Port is not a number from 1 to 65535. Fix the line.")
        lines.append(f"{keyword} {value}")
        if _UNSUPPORTED.match(lines[-1]):
            problem = f"this {keyword} needs the ssh program, which is not on PATH. Install OpenSSH's client."
            raise _fault(path, number, problem)
    return lines


def _fault(path: Path, line: int, problem: str) -> SourceError:
    return SourceError(str(FileError(str(path), line, problem)))
