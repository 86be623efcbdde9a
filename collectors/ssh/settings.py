"""A host's settings, as ssh itself resolves them."""

import hashlib
import os
import pwd
import re
import shutil
import socket
from pathlib import Path

from msgspec import Struct

from collectors.ssh import plain_config, programs
from collectors.ssh.target import Destination
from collectors.ssh.watch import Watch
from schemas.errors import SourceError

_ALGORITHMS = ("ciphers", "macs", "kexalgorithms", "hostkeyalgorithms", "casignaturealgorithms")
_FAMILIES = {"inet": socket.AF_INET, "inet6": socket.AF_INET6}


class Settings(Struct, frozen=True, kw_only=True):
    alias: str
    hostname: str
    port: int
    user: str
    family: int
    bind_address: str | None
    connect_timeout: int | None
    jumps: tuple[str, ...]
    proxy_command: str | None
    proxy_passes_socket: bool
    agent: str | None
    identities_only: bool
    identity_files: tuple[Path, ...]
    certificate_files: tuple[Path, ...]
    host_key_alias: str | None
    known_hosts: tuple[Path, ...]  # the user's first
    known_hosts_command: str | None
    revoked_host_keys: Path | None
    algorithms: dict[str, list[str]]  # by config keyword; one that is missing restricts nothing
    tokens: dict[str, str]


def resolve(destination: Destination, config: Path | None, watch: Watch) -> Settings:
    watch.step(f"reading the SSH config for {destination.host}")
    if ssh := shutil.which("ssh"):
        return _settings(destination.host, _ask_ssh(ssh, destination, config, watch), by_ssh=True)
    return _settings(destination.host, plain_config.lookup(destination, config, _home()), by_ssh=False)


def expand(text: str, tokens: dict[str, str]) -> str:
    """Fills in ssh's %-tokens and ${VARIABLES}, in one pass so that no value is expanded again."""

    def value(match: re.Match[str]) -> str:
        found = tokens.get(match[1]) if match[1] else os.environ.get(match[2])
        if found is None:
            raise SourceError(f"the SSH config for {tokens['n']} uses {match[0]}, which is not set. Fix it.")
        return found

    return re.sub(r"%(.)|\$\{([^}]+)\}", value, text)


def _ask_ssh(ssh: str, destination: Destination, config: Path | None, watch: Watch) -> dict[str, list[str]]:
    arguments = [ssh, "-G", "-T"]
    for option, value in (("-F", config), ("-l", destination.user), ("-p", destination.port)):
        arguments += [option, str(value)] if value else []
    if destination.address:
        # Canonicalising makes ssh read its config again, so that a block such as `Host 10.0.*` counts too.
        arguments += ["-o", f"HostName={destination.address}", "-o", "CanonicalizeHostname=yes"]
    status, stdout, stderr = programs.output([*arguments, "--", destination.host], watch)
    if status:
        lines = [line for line in stderr.splitlines() if line and "terminating, " not in line]
        cause = "".join(filter(str.isprintable, lines[-1]))[:300] if lines else f"exit status {status}"
        raise SourceError(f"ssh cannot read its config for {destination.host}: {cause}. Fix the SSH config.")
    options: dict[str, list[str]] = {}
    for line in stdout.splitlines():
        keyword, _, text = line.partition(" ")
        options.setdefault(keyword, []).append(text)
    return options


def _settings(alias: str, options: dict[str, list[str]], *, by_ssh: bool) -> Settings:
    def every(keyword: str) -> list[str]:
        return [text for text in options.get(keyword, ()) if text.lower() != "none"]

    def one(keyword: str) -> str | None:
        return next(iter(every(keyword)), None)

    def path(text: str) -> Path:
        return _tilde(expand(text, tokens))

    def ready(text: str) -> str:
        """`ssh -G` has expanded some settings, and prints the others as they were written."""
        return text if by_ssh else expand(text, tokens)

    hostname, port = options["hostname"][0], options["port"][0]
    user = options["user"][0] if "user" in options else _local_user()
    local = socket.gethostname()
    tokens = {"%": "%", "h": hostname, "n": alias, "p": port, "r": user, "k": one("hostkeyalias") or alias}
    tokens |= {"d": str(_home()), "i": str(os.getuid()), "u": _local_user(), "j": one("proxyjump") or ""}
    tokens |= {"l": local, "L": local.partition(".")[0]}
    tokens["C"] = hashlib.sha1(f"{local}{hostname}{port}{user}".encode(), usedforsecurity=False).hexdigest()
    command, jumps, revoked = one("proxycommand"), one("proxyjump"), one("revokedhostkeys")
    return Settings(
        alias=alias,
        hostname=hostname,
        port=int(port),
        user=user,
        family=_FAMILIES.get(one("addressfamily") or "", socket.AF_UNSPEC),
        bind_address=one("bindaddress"),
        connect_timeout=int(text) if (text := one("connecttimeout") or "").isdecimal() else None,
        jumps=tuple(expand(jumps, tokens).split(",")) if jumps else (),
        # Only the tokens: variables in a command are for its shell.
        proxy_command=command and re.sub("%.", lambda token: expand(token[0], tokens), command),
        proxy_passes_socket=one("proxyusefdpass") == "yes",
        agent=_agent(ready(options.get("identityagent", ["SSH_AUTH_SOCK"])[0])),
        identities_only=one("identitiesonly") == "yes",
        identity_files=tuple(map(path, every("identityfile"))),
        certificate_files=tuple(map(path, every("certificatefile"))),
        host_key_alias=one("hostkeyalias"),
        known_hosts=(*_files(ready(one("userknownhostsfile") or "")), *_files(one("globalknownhostsfile"))),
        known_hosts_command=one("knownhostscommand"),
        revoked_host_keys=path(revoked) if revoked else None,
        algorithms={keyword: options[keyword][0].split(",") for keyword in _ALGORITHMS if keyword in options},
        tokens=tokens,
    )


def _agent(text: str) -> str | None:
    if text == "SSH_AUTH_SOCK" or text.startswith("$"):
        return os.environ.get(text.removeprefix("$")) or None
    return None if text == "none" else str(_tilde(text))


def _files(text: str | None) -> list[Path]:
    """`ssh -G` joins these paths with spaces and no quotes, so only the disk tells where each one ends."""
    words = text.split(" ") if text else []
    files = []
    while words:
        joined = (n for n in range(len(words), 1, -1) if os.access(_tilde(" ".join(words[:n])), os.F_OK))
        count = next(joined, 1)
        files.append(_tilde(" ".join(words[:count])))
        del words[:count]
    return files


def _tilde(text: str) -> Path:
    if text == "~" or text.startswith("~/"):
        return _home() / text[2:]
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's own raises on an unknown user)


def _home() -> Path:
    """ssh goes by the account's home, whatever $HOME says. In a container there may be no account."""
    try:
        return Path(pwd.getpwuid(os.getuid()).pw_dir)
    except KeyError:
        return Path(os.environ.get("HOME", "/"))


def _local_user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return os.environ.get("USER", "nobody")
