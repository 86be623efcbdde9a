"""What the stand-ins for the three providers share: an HTTP server on loopback, its log, and faults on demand."""

import json
import re
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    target: str  # the path and the query, as sent
    headers: object
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


@dataclass
class Response:
    body: object = b""  # bytes, or anything else as JSON
    status: int = 200
    headers: dict = field(default_factory=dict)


HTML = Response(b"<html><body>Please sign in to the proxy</body></html>", headers={"Content-Type": "text/html"})
BARE_404 = Response(b"<html>Not Found</html>", 404, {"Content-Type": "text/html"})
HANG, HANG_UP = object(), object()


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class CloudServer:
    """A subclass has `answer(request)`, which is called for one request at a time, and `block(name, folder)`,
    which is a cluster's entry in the config, such as {"eks": {…}}.
    """

    def __init__(self, latency=0):
        self.latency, self.requests, self._faults = latency, [], []
        self.throttled, self._buckets = 0, {}
        self._lock, self._closing = threading.RLock(), threading.Event()

    def __enter__(self):
        outer = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def serve(self):
                body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
                response = outer._respond(Request(self.command, self.path, self.headers, body))
                if response is HANG:
                    outer._closing.wait()
                if response is HANG or response is HANG_UP:
                    self.close_connection = True
                    return
                time.sleep(outer.latency)
                self.send_response(response.status)
                for name, value in ({"Content-Type": "application/json"} | response.headers).items():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(response.body)))
                self.end_headers()
                self.wfile.write(response.body)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

            def log_message(self, *_):
                pass

        self._server = _Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def fail(self, pattern, response, times=float("inf")):
        """Answer so to each request in whose path and query the regular expression is found."""
        self._faults.append([re.compile(pattern), response, times])

    def heal(self):
        self._faults.clear()

    def takes_token(self, scope, burst, per_second):
        """Whether that scope's rate limit lets a request through."""
        now = time.monotonic()
        tokens, counted = self._buckets.get(scope, (burst, now))
        tokens = min(burst, tokens + (now - counted) * per_second)
        self._buckets[scope] = tokens - (tokens >= 1), now
        self.throttled += tokens < 1
        return tokens >= 1

    def _respond(self, request):
        with self._lock:
            self.requests.append(request)
            fault = next((each for each in self._faults if each[2] > 0 and each[0].search(request.target)), None)
            if fault:
                fault[2] -= 1
            response = fault[1] if fault else self.answer(request)
            if isinstance(response, Response) and not isinstance(response.body, bytes):
                return Response(json.dumps(response.body).encode(), response.status, response.headers)
            return response
