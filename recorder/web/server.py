"""Listening on loopback, until a signal comes."""

import ipaddress
import signal
import socket

import uvicorn
from starlette.types import ASGIApp

from schemas.errors import CprecError
from schemas.service import address


def listening(text: str) -> socket.socket:
    where = address(text)
    if where is None:
        raise CprecError(f"--listen must be HOST:PORT, such as 127.0.0.1:9754, and not {text!r}.")
    host, port = "127.0.0.1" if where[0] == "localhost" else where[0], where[1]
    if not _is_loopback(host):
        raise CprecError(
            f"--listen {text} is not on loopback, and the token would cross the network in the clear. "
            "Use 127.0.0.1, and reach it with `ssh -L 9754:127.0.0.1:9754`."
        )
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise CprecError(f"cannot listen on {text}: {cause}. Give another --listen.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a short body waits 40 ms behind its headers
    return listener


def run(app: ASGIApp, listener: socket.socket, link: str) -> None:
    """Prints the link once a signal would end it in good order."""
    config = uvicorn.Config(
        app,
        access_log=False,  # it would hold the token
        log_config=None,
        log_level="error",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises the signal again when it has stopped
        signal.signal(number, server.handle_exit)
    print(link, flush=True)
    server.run([listener])


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
