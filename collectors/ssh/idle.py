"""One cluster's SSH connections, left open for its next snapshot."""

import threading
import time

from collectors.deadline import Deadline
from collectors.ssh.command import Completed
from collectors.ssh.connection import Connection, connect
from collectors.ssh.target import SshTarget
from schemas.errors import SourceError

_LIFE = 3600  # seconds; then a withdrawn key, an expired certificate or a moved name shows, and a node that left goes


class IdleHosts:
    def __init__(self, most: int) -> None:
        self._lock = threading.Lock()
        self._idle: dict[SshTarget, Connection] = {}
        self._most = most

    def run(self, target: SshTarget, command: str, stdin: bytes, deadline: Deadline) -> Completed:
        """Like `session.run`. The command must bear being run twice."""
        with self._lock:
            self._sweep()
            connection = self._idle.pop(target, None)
        if connection and connection.still_serves(deadline):
            try:
                return self._run(target, connection, command, stdin, deadline)
            except SourceError:  # such as an sshd that allows one session to a connection
                if not deadline.allows(0):
                    raise
        return self._run(target, connect(target, deadline), command, stdin, deadline)

    def allow(self, most: int) -> None:
        with self._lock:
            self._most = most
            self._sweep()

    def _run(
        self, target: SshTarget, connection: Connection, command: str, stdin: bytes, deadline: Deadline
    ) -> Completed:
        done = connection.run(command, stdin, deadline)
        connection.rest()
        with self._lock:
            if self._idle.setdefault(target, connection) is not connection:
                connection.close()
            self._sweep()
        return done

    def _sweep(self) -> None:
        """Those over the bound are the latest, as hosts come round in turn."""
        for target, connection in list(self._idle.items()):
            if not connection.is_open or time.monotonic() - connection.opened > _LIFE:
                self._idle.pop(target).close()
        while len(self._idle) > self._most:
            self._idle.popitem()[1].close()
