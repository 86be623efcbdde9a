"""One GET on the wire, under one deadline.

A socket's timeout starts again with each byte and does not cover DNS, so each exchange runs in a thread of
its own, which the caller cuts off when the time is up. That needs the socket, which urllib3's pools hide.
"""

import base64
import socket
import ssl
import threading
import zlib
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPException, IncompleteRead
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from urllib3 import BaseHTTPResponse, HTTPHeaderDict
from urllib3.connection import HTTPConnection, HTTPSConnection, ProxyConfig
from urllib3.exceptions import HTTPError, ProtocolError
from urllib3.util import parse_url

from collectors.kubernetes.pool import Idle, Pool
from schemas.errors import SourceError

MAX_BYTES = 128 * 2**20
PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_PIECE = 2**16
_WAIT_FOR_A_TURN, _WAIT_ON_AN_OLD_CONNECTION = 1.0, 2.0  # seconds at most; and a small part of what a request has
_INTERRUPTED = "the read was interrupted. Run it again."


class Oversized(Exception):
    """A reply of more than MAX_BYTES, once unpacked."""


@dataclass(frozen=True)
class Route:
    """All that an open connection is bound to."""

    host: str
    port: int
    tls: ssl.SSLContext | None
    server_name: str | None
    proxy: str | None = field(repr=False)
    proxy_tls: ssl.SSLContext | None

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Reply:
    status: int
    content_type: str
    retry_after: str
    body: bytes = field(repr=False)


@dataclass(eq=False)
class _Exchange:
    route: Route
    target: str
    headers: Sequence[tuple[str, str]]
    seconds: float
    result: Future[Reply] = field(default_factory=Future)
    handle: socket.socket | None = None
    abandoned: bool = False


class Transport:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._active: set[_Exchange] = set()
        self.pool = Pool()
        self.closed = threading.Event()

    def get(
        self, route: Route, target: str, headers: Sequence[tuple[str, str]], seconds: float, *, keep: bool
    ) -> Reply:
        """Raises TimeoutError, or whatever the libraries raise. `keep` leaves the connection open."""
        exchange = _Exchange(route, target, headers, seconds)
        with self._lock:
            if self.closed.is_set():
                raise SourceError(_INTERRUPTED)
            self._active.add(exchange)
        try:
            threading.Thread(target=self._run, args=(exchange, keep), daemon=True).start()
            if not wait([exchange.result], seconds).done:
                raise TimeoutError
            return exchange.result.result()
        finally:
            with self._lock:
                self._active.discard(exchange)
                _cut(exchange)

    def close(self) -> None:
        with self._lock:
            self.closed.set()
            for exchange in self._active:
                _settle(exchange, SourceError(_INTERRUPTED))
                _cut(exchange)
        self.pool.close()

    def _run(self, exchange: _Exchange, keep: bool) -> None:
        idle = self.pool.take(exchange.route, min(_WAIT_FOR_A_TURN, exchange.seconds / 10)) if keep else None
        outcome: Reply | Exception
        try:
            outcome, connection = self._over(exchange, idle)
        except Exception as error:
            outcome, connection = error, None
        if keep:
            self.pool.give_back(exchange.route, connection)
        elif connection:
            connection.close()
        _settle(exchange, outcome)

    def _over(self, exchange: _Exchange, idle: Idle | None) -> tuple[Reply, HTTPConnection | None]:
        if idle and idle.old:
            try:
                return self._ask(exchange, idle.connection, min(_WAIT_ON_AN_OLD_CONNECTION, exchange.seconds / 5))
            except (OSError, HTTPException, HTTPError):
                self.pool.drop_old()
        elif idle:
            with suppress(ConnectionError, ssl.SSLEOFError):  # the server dropped it while it lay idle
                return self._ask(exchange, idle.connection, exchange.seconds)
        if exchange.abandoned:
            raise TimeoutError
        return self._ask(exchange, _connection(exchange.route), exchange.seconds)

    def _ask(
        self, exchange: _Exchange, connection: HTTPConnection, silence: float
    ) -> tuple[Reply, HTTPConnection | None]:
        """The reply, and the connection if it is fit for another. `silence` is allowed before the reply begins."""
        reply = pin = None
        try:
            connection.timeout = silence
            if connection.sock is None:
                connection.connect()
            with self._lock:
                if exchange.abandoned or connection.sock is None:
                    raise TimeoutError
                # Inside a TLS proxy's tunnel it is wrapped. A file on it keeps its descriptor ours whoever closes it.
                handle = exchange.handle = getattr(connection.sock, "socket", connection.sock)
                pin = handle.makefile("rb", buffering=0)
            with _request(connection, exchange.route, exchange.target, exchange.headers) as response:
                handle.settimeout(exchange.seconds)
                told = response.headers
                reply = Reply(
                    response.status, told.get("Content-Type", ""), told.get("Retry-After", ""), _body(response)
                )
        finally:
            with self._lock:
                exchange.handle = None
                if pin:
                    pin.close()
                if not (fit := reply is not None and not exchange.abandoned):
                    connection.close()
        return reply, connection if fit else None


def _settle(exchange: _Exchange, outcome: Reply | Exception) -> None:
    with suppress(InvalidStateError):  # closing the transport came first
        if isinstance(outcome, Reply):
            exchange.result.set_result(outcome)
        else:
            exchange.result.set_exception(outcome)


def _cut(exchange: _Exchange) -> None:
    exchange.abandoned = True
    if exchange.handle:
        with suppress(OSError):
            socket.socket.shutdown(exchange.handle, socket.SHUT_RDWR)  # under TLS, which is in use by another thread


def _connection(route: Route) -> HTTPConnection:
    tls: dict[str, Any] = {}
    if route.tls:
        tls = {"ssl_context": route.tls, "server_hostname": route.server_name}
    if route.proxy is None:
        return (HTTPSConnection if route.tls else HTTPConnection)(route.host, route.port, **tls)
    proxy = urlsplit(route.proxy)
    host, port = proxy.hostname or "", proxy.port or PORTS[proxy.scheme]
    if proxy.scheme.startswith("socks"):
        return _through_socks(route, proxy, port, tls)
    if not route.tls:
        if route.proxy_tls:
            return HTTPSConnection(host, port, ssl_context=route.proxy_tls)
        return HTTPConnection(host, port)
    config = ProxyConfig(route.proxy_tls, False, None, None)
    connection = HTTPSConnection(host, port, proxy=parse_url(route.proxy), proxy_config=config, **tls)
    connection.set_tunnel(route.authority.rpartition(":")[0], route.port, _proxy_login(proxy), proxy.scheme)
    return connection


def _through_socks(route: Route, proxy: SplitResult, port: int, tls: dict[str, Any]) -> HTTPConnection:
    from urllib3.contrib.socks import SOCKSConnection, SOCKSHTTPSConnection

    options: Any = {
        "socks_version": 2,  # the number that PySocks gives to SOCKS5
        "proxy_host": proxy.hostname,
        "proxy_port": port,
        "username": unquote(proxy.username or "") or None,
        "password": unquote(proxy.password or "") or None,
        "rdns": True,  # Go has the proxy resolve names, with socks5:// too
    }
    return (SOCKSHTTPSConnection if route.tls else SOCKSConnection)(options, route.host, route.port, **tls)


def _proxy_login(proxy: SplitResult) -> dict[str, str]:
    if not proxy.username:
        return {}
    login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return {"Proxy-Authorization": "Basic " + base64.b64encode(login.encode()).decode()}


def _request(
    connection: HTTPConnection, route: Route, target: str, headers: Sequence[tuple[str, str]]
) -> BaseHTTPResponse:
    sent = HTTPHeaderDict([(name, text.encode().decode("latin-1")) for name, text in headers])
    if route.proxy and route.proxy.startswith("http") and not route.tls:
        target = f"http://{route.authority}{target}"
        sent.extend(_proxy_login(urlsplit(route.proxy)))
    connection.request("GET", target, headers=sent, preload_content=False, decode_content=False)
    return connection.getresponse()


def _body(response: BaseHTTPResponse) -> bytes:
    """Unpacked here, since urllib3 accepts a gzip stream that stops short."""
    packed = response.headers.get("Content-Encoding", "").lower() == "gzip"
    gzip = zlib.decompressobj(zlib.MAX_WBITS | 16)
    pieces, room = [], MAX_BYTES
    while piece := response.read(_PIECE, decode_content=False):
        if packed:
            if gzip.eof:
                raise ProtocolError("data after the end of the gzip stream")
            piece = gzip.decompress(piece, room + 1)
        room -= len(piece)
        if room < 0:
            raise Oversized
        pieces.append(piece)
    if packed and not gzip.eof:
        raise IncompleteRead(b"")
    return b"".join(pieces)
