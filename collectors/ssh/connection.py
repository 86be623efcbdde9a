"""Connecting to a host: its settings, the way there, the check of its key, and only then the login."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace
from paramiko import SSHException
from paramiko.ssh_exception import IncompatiblePeer

from collectors.deadline import Deadline
from collectors.ssh import dial
from collectors.ssh.command import Completed, execute
from collectors.ssh.login import log_in
from collectors.ssh.settings import Settings, resolve
from collectors.ssh.target import Destination, SshTarget, destination
from collectors.ssh.transport import Transport
from collectors.ssh.trust import Trust
from collectors.ssh.watch import Holdings, Watch
from collectors.stamps import stamp
from schemas.errors import SourceError

_MOST_HOPS = 16
_SECONDS_TO_ANSWER = 2.0


@dataclass(frozen=True)
class _Hop:
    wanted: Destination
    settings: Settings
    files: object  # as they were before the login read them
    transport: Transport


class Connection:
    """A host that is verified and logged in to. It runs any number of commands, until one fails."""

    def __init__(self, hops: Sequence[_Hop], config: Path | None, holdings: Holdings) -> None:
        self._hops, self._transport = hops, hops[-1].transport
        self._config = config
        self._holdings = holdings
        self.opened = time.monotonic()

    @property
    def is_open(self) -> bool:
        return self._transport.is_active()

    def run(self, command: str, stdin: bytes, deadline: Deadline) -> Completed:
        watch = Watch(deadline, self._holdings, f"running the command on {self._transport.alias}")
        return watch.run(lambda: execute(self._transport, command, stdin))

    def rest(self) -> None:
        for hop in self._hops:
            hop.transport.rest()

    def still_serves(self, deadline: Deadline) -> bool:
        """Whether the host answers, and the config and keys are as they were. If not, it is closed."""
        watch = Watch(Deadline(min(_SECONDS_TO_ANSWER, deadline.seconds / 5)), self._holdings, "checking a connection")

        def check() -> None:
            for hop in self._hops:
                if (resolve(hop.wanted, self._config, watch), _files(hop.settings)) != (hop.settings, hop.files):
                    self.close()
            self._transport.global_request("keepalive@openssh.com")  # a refusal is an answer too

        try:
            watch.run(check)
        except SourceError:
            return False
        return self.is_open

    def close(self) -> None:
        self._holdings.close()


def connect(target: SshTarget, deadline: Deadline) -> Connection:
    wanted = destination(target.host, target.user)
    holdings = Holdings()
    watch = Watch(deadline, holdings, f"connecting to {wanted.host}")
    route = _Route(target.config, watch)
    watch.run(lambda: route.reach(wanted, address=target.address))
    return Connection(route.reached, target.config, holdings)


def _files(settings: Settings) -> object:
    certificates = (Path(f"{key}-cert.pub") for key in settings.identity_files)
    own = (*settings.identity_files, *settings.certificate_files, *certificates)
    return [path and stamp(path) for path in (*own, *settings.known_hosts, settings.revoked_host_keys)]


class _Route:
    def __init__(self, config: Path | None, watch: Watch) -> None:
        self._config = config
        self._watch = watch
        self._hops = 0
        self.reached: list[_Hop] = []

    def reach(self, wanted: Destination, via: Transport | None = None, address: str | None = None) -> Transport:
        self._hops += 1
        if self._hops > _MOST_HOPS:
            raise SourceError(f"ProxyJump loops through {wanted.host}. Set `ProxyJump none` for the first hop.")
        settings = resolve(wanted, self._config, self._watch)
        via = via or self._last_jump(settings)  # as with `ssh -J`, a hop's own proxy counts only for the first
        try:
            line = self._line(settings, via)
        except dial.Unresolved:
            if not address or settings.hostname.lower() != wanted.host.lower():
                raise
            return self.reach(replace(wanted, address=address), via)
        files = _files(settings)
        trust = Trust(settings, self._watch, by_address=wanted.address is not None)
        transport = self._handshake(line, settings, trust.algorithms())
        key = transport.get_remote_server_key()
        trust.verify(key.public_blob.key_blob if key.public_blob else key.asbytes())
        log_in(transport, settings, self._watch)
        self.reached.append(_Hop(wanted, settings, files, transport))
        return transport

    def _last_jump(self, settings: Settings) -> Transport | None:
        via = None
        for hop in settings.jumps:
            via = self.reach(destination(hop, jump=True), via)
        return via

    def _line(self, settings: Settings, via: Transport | None) -> dial.Line:
        if via:
            return dial.through_jump(via, settings, self._watch)
        if settings.proxy_command:
            return dial.through_command(settings.proxy_command, settings, self._watch)
        return dial.direct(settings, self._watch)

    def _handshake(self, line: dial.Line, settings: Settings, host_keys: list[str]) -> Transport:
        alias = settings.alias
        way = " through its ProxyCommand" if line.proxy else ""
        left = self._watch.step(f"waiting for the SSH handshake of {alias}{way}")
        transport = Transport(line.stream, settings, host_keys, left)
        self._watch.hold(transport.close)
        try:
            transport.start_client()
        except IncompatiblePeer as error:
            what = re.search(r"no acceptable ([a-z ]+)", str(error))
            raise SourceError(
                f"{alias} and the recorder have no {what[1] if what else 'protocol'} in common. Allow "
                "curve25519-sha256, aes256-ctr, hmac-sha2-256 and ssh-ed25519 in its sshd and the SSH config."
            ) from error
        except (SSHException, EOFError, OSError) as error:
            raise line.proxy_failure(alias) or SourceError(
                f"{alias} did not complete the SSH handshake. Check that sshd listens on {settings.hostname} "
                f"port {settings.port}, and see its log."
            ) from error
        return transport
