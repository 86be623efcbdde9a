"""Telling systemd that the service is ready, alive or stopping. Without systemd, this does nothing."""

import os
import socket
import time
from contextlib import suppress


class Notifier:
    def __init__(self) -> None:
        # Taken out of the environment, so that no credential plugin or renderer speaks for the daemon.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        microseconds = os.environ.pop("WATCHDOG_USEC", "")
        self._every = min(int(microseconds) / 4e6, 10) if microseconds.isdigit() else None
        self._fed, self._status = 0.0, ""

    def ready(self) -> None:
        self._send("READY=1")

    def reloading(self) -> None:
        self._send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def status(self, text: str) -> None:
        if text != self._status:
            self._status = text
            self._send(f"STATUS={' '.join(text.split())[:300]}")

    def feed_watchdog(self) -> None:
        if self._every is not None and time.monotonic() - self._fed >= self._every:
            self._fed = time.monotonic()
            self._send("WATCHDOG=1")

    def _send(self, message: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.settimeout(1)
                channel.sendto(message.encode(errors="replace"), self._address)
