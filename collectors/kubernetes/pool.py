"""A client's open connections, within one pass and between two."""

import threading
from collections.abc import Hashable
from dataclasses import dataclass

from urllib3.connection import HTTPConnection

# A handshake costs both sides more than most replies do, so a burst of requests shares a few connections.
_AT_FIRST = 6
_REPLIES_PER_FURTHER = 16


@dataclass(frozen=True)
class Idle:
    route: Hashable
    connection: HTTPConnection
    old: bool = False  # from an earlier pass, so that a firewall may have forgotten it


class Pool:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._idle: list[Idle] = []  # the latest last
        self._parked: list[Idle] = []
        self._busy = self._replies = 0
        self._closed = False

    def take(self, route: Hashable, patience: float) -> Idle | None:
        """A turn, which `give_back` ends. None means to dial. Hung requests hold up others for `patience` at most."""
        with self._changed:
            self._changed.wait_for(self._has_room, patience)
            self._busy += 1
            while self._idle:
                idle = self._idle.pop()
                if idle.route == route and idle.connection.is_connected:
                    return idle
                idle.connection.close()
            self._changed.notify(self._room())
        return None

    def give_back(self, route: Hashable, connection: HTTPConnection | None) -> None:
        with self._changed:
            self._busy -= 1
            if connection and self._closed:
                connection.close()
            elif connection:
                self._replies += 1
                self._idle.append(Idle(route, connection))
            self._changed.notify(max(self._room(), 1))

    def park(self, most: int) -> None:
        """Ends a pass. The latest connections stay open, but are not used until `resume`."""
        with self._changed:
            self._parked += (Idle(idle.route, idle.connection, old=True) for idle in self._idle)
            self._idle, self._replies = [], 0
            self.trim(most)

    def trim(self, most: int) -> None:
        with self._changed:
            while len(self._parked) > most:
                self._parked.pop(0).connection.close()

    def resume(self) -> None:
        with self._changed:
            self._idle[:0], self._parked = self._parked, []

    def drop_old(self) -> None:
        with self._changed:
            for idle in self._idle:
                if idle.old:
                    idle.connection.close()
            self._idle = [idle for idle in self._idle if not idle.old]

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self.park(0)
            self._changed.notify_all()

    def _room(self) -> int:
        return max(_AT_FIRST + self._replies // _REPLIES_PER_FURTHER - self._busy, 0)

    def _has_room(self) -> bool:
        return bool(self._idle or self._closed or self._room())
