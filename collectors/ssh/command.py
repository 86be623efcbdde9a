"""Running one command over a connection that is logged in."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from paramiko import Channel, SSHException

from collectors.ssh.transport import Transport
from collectors.ssh.watch import in_background
from schemas.errors import SourceError

OUTPUT_LIMIT = 32 * 2**20  # both streams together
_CHUNK = 2**18
_BROKEN = (SSHException, EOFError, OSError)


class Completed(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes


def execute(transport: Transport, command: str, stdin: bytes) -> Completed:
    """Blocks for as long as the host likes, so it belongs under a Watch."""
    try:
        channel = transport.open_session()
        channel.exec_command(command)
    except _BROKEN as error:
        raise SourceError(
            f"{transport.alias} did not start the command. Check that its sshd lets this user run commands."
        ) from error
    # The streams share one window, so a full one that nobody reads would stall the other, and stdin too.
    output = _Output(channel)
    in_background(lambda: _feed(channel, stdin))
    errors = in_background(lambda: output.drain(channel.recv_stderr))
    stdout, stderr = output.drain(channel.recv), errors.result()
    if output.size > OUTPUT_LIMIT:
        raise SourceError(
            f"{transport.alias} sent more than {OUTPUT_LIMIT // 2**20} MiB of output. "
            "Check what the user's shell prints at login."
        )
    status = channel.recv_exit_status()
    # sshd can send the status ahead of the last output, so only EOF proves that the output is whole.
    if status == -1 or output.broken or not channel.eof_received:
        raise SourceError(
            f"the command on {transport.alias} did not finish: the connection was lost or the command was "
            "killed. Check the network and the host's log."
        )
    with suppress(*_BROKEN):
        channel.close()
    return Completed(status, stdout, stderr)


def _feed(channel: Channel, stdin: bytes) -> None:
    with suppress(*_BROKEN):  # a command need not read its input; its status tells how it went
        sent = 0
        while sent < len(stdin) and (count := channel.send(stdin[sent : sent + _CHUNK])):
            sent += count
        channel.shutdown_write()


class _Output:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._lock = threading.Lock()
        self.size = 0
        self.broken = False

    def drain(self, receive: Callable[[int], bytes]) -> bytes:
        chunks = []
        try:
            while chunk := receive(_CHUNK):
                chunks.append(chunk)
                with self._lock:
                    self.size += len(chunk)
                if self.size > OUTPUT_LIMIT:
                    self._channel.close()  # wakes the reader of the other stream
                    return b""
        except _BROKEN:
            self.broken = True
        return b"".join(chunks)
