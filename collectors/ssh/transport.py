"""paramiko's transport, adapted. All use of its private parts is here, for the day that they change."""

import logging
import queue
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import paramiko
from paramiko import Channel, Message, common

from collectors.ssh.settings import Settings

if TYPE_CHECKING:
    _private: Any
else:
    _private = paramiko.Transport

# paramiko logs each failure with a traceback, which Python prints when nobody handles it.
logging.getLogger("paramiko").addHandler(logging.NullHandler())
logging.getLogger("paramiko").propagate = False

_KEYWORDS = {"ciphers": "ciphers", "digests": "macs", "kex": "kexalgorithms"}
_KEEPALIVE_SECONDS = 60
_LOGIN_REPLIES = (
    common.MSG_SERVICE_ACCEPT,
    common.MSG_USERAUTH_SUCCESS,
    common.MSG_USERAUTH_FAILURE,
    common.MSG_USERAUTH_PK_OK,
)


def _close_after_eof(channel: Any, message: Message) -> None:
    """A server may close without EOF. Marking it lets `eof_received` tell that from a lost connection."""
    channel._handle_eof(message)
    channel._handle_close(message)


class _LoginReplies:
    """Stands in for paramiko's AuthHandler, which has an agent sign without asking whether the server wants
    the key, and drops the connection when the agent declines."""

    def __init__(self) -> None:
        self.replies: queue.SimpleQueue[tuple[int, Message] | None] = queue.SimpleQueue()
        self.authenticated = False
        self._handler_table: dict[int, Callable[[Message], None]] = {
            kind: partial(self._take, kind) for kind in _LOGIN_REPLIES
        }
        self._handler_table[common.MSG_USERAUTH_BANNER] = lambda _: None

    def _take(self, kind: int, message: Message) -> None:
        self.authenticated |= kind == common.MSG_USERAUTH_SUCCESS
        self.replies.put((kind, message))

    def is_authenticated(self) -> bool:
        return self.authenticated

    def abort(self) -> None:
        self.replies.put(None)


class Transport(paramiko.Transport):
    _channel_handler_table = _private._channel_handler_table | {common.MSG_CHANNEL_CLOSE: _close_after_eof}
    # paramiko knows this exchange only by its older name, which hardened servers often leave out.
    _kex_info = _private._kex_info | {"curve25519-sha256": _private._kex_info["curve25519-sha256@libssh.org"]}

    def __init__(
        self, stream: socket.socket | Channel, settings: Settings, host_keys: Sequence[str], seconds: float
    ) -> None:
        super().__init__(stream)
        self.alias = settings.alias
        self.last_refusal = ""  # the peer's own words, to be classified and never shown
        self.banner_timeout = self.handshake_timeout = seconds + 1  # so that the deadline comes first
        self._host_keys = tuple(host_keys)
        self._login = _LoginReplies()
        options = self.get_security_options()
        kex = list(options.kex)
        kex.insert(kex.index("curve25519-sha256@libssh.org"), "curve25519-sha256")
        options.kex = kex
        for name, keyword in _KEYWORDS.items():
            if allowed := settings.algorithms.get(keyword):
                setattr(options, name, [known for known in getattr(options, name) if known in allowed])

    @property
    def preferred_keys(self) -> tuple[str, ...]:
        """paramiko would put certificates last, where no server ever picks them."""
        return self._host_keys

    @property
    def signature_algorithms(self) -> list[str]:
        """Those that the server says it takes for a login."""
        listed: bytes = getattr(self, "server_extensions", {}).get("server-sig-algs", b"")
        return listed.decode(errors="replace").split(",")

    def exchange(self, request: bytes) -> tuple[int, Message]:
        """Sends one message of the login protocol, and returns the kind and body of the reply."""
        setattr(self, "auth_handler", self._login)  # noqa: B010 (it is no AuthHandler by type)
        if not self.is_active():
            raise EOFError
        _private._send_user_message(self, Message(request))
        if (reply := self._login.replies.get()) is None:
            raise EOFError
        return reply

    def rest(self) -> None:
        """Keeps firewalls from forgetting the connection, and its thread from waking ten times a second."""
        self.set_keepalive(_KEEPALIVE_SECONDS)
        with suppress(OSError):  # it has just been closed
            self.sock.settimeout(_KEEPALIVE_SECONDS / 4)

    def run(self) -> None:
        # Its last act is to close its stream, which raises if that is a tunnel through a lost connection.
        with suppress(Exception):
            super().run()
        self._login.abort()

    def close(self) -> None:
        self._login.abort()
        self.packetizer.complete_handshake()  # ends a timer thread
        super().close()

    def _parse_disconnect(self, message: Message) -> None:
        self._note_refusal(message, skip=4)

    def _parse_channel_open_failure(self, message: Message) -> None:
        self._note_refusal(message, skip=8)
        _private._parse_channel_open_failure(self, message)

    def _note_refusal(self, message: Message, skip: int) -> None:
        self.last_refusal = Message(message.get_remainder()[skip:]).get_binary().decode(errors="replace")
