"""/metrics and /healthz."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from recorder.daemon.health import Health
from recorder.daemon.metrics import registry
from schemas.errors import CprecError


class Endpoints(ThreadingHTTPServer):
    def __init__(self, address: tuple[str, int], health: Health) -> None:
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        self.health, self.metrics = health, registry(health)
        try:
            super().__init__(address, _Handler)
        except OSError as error:
            where = f"{address[0]}:{address[1]}"
            raise CprecError(f"cannot listen on {where}: {error.strerror}. Change `daemon.listen`.") from error
        threading.Thread(target=self.serve_forever, args=(0.2,), name="endpoints", daemon=True).start()

    @property
    def url(self) -> str:
        host, port = self.socket.getsockname()[:2]
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # without the HTTP server's look-up of the host's name, which can hang

    def handle_error(self, *_: object) -> None:
        """A scraper that hangs up is its own concern."""

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Endpoints
    timeout = 10

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            self._answer(200, CONTENT_TYPE_LATEST, generate_latest(self.server.metrics))
        elif path == "/healthz":
            problems = list(self.server.health.problems().values())
            body = json.dumps({"healthy": not problems, "problems": problems})
            self._answer(503 if problems else 200, "application/json", f"{body}\n".encode())
        else:
            self._answer(404, "text/plain", b"There are /metrics and /healthz.\n")

    do_HEAD = do_GET

    def _answer(self, status: int, content_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def log_message(self, *_: object) -> None:
        """Scrapes are not events."""
