"""A receiver of notifications on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    method: str
    path: str
    headers: object
    body: object
    status: object


class Receiver(ThreadingHTTPServer):
    """`answer` is a status, "hang", "trickle" or "drop", or a function from the body to one of those."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.socket = tls.wrap_socket(self.socket, server_side=True) if tls else self.socket
        self.requests, self.answer, self.headers, self.released = [], 200, {}, threading.Event()
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"{'https' if tls else 'http'}://{self.address}/hook/s3cret-path"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Senders hang up."""

    @property
    def bodies(self):
        """Of the requests that it accepted."""
        return [request.body for request in self.requests if request.status == 200]

    @property
    def events(self):
        return [body["event"] for body in self.bodies]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, raw = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(raw) if raw else None
        answer = server.answer(body) if callable(server.answer) else server.answer
        server.requests.append(Request(self.command, self.path, self.headers, body, answer))
        if answer == "hang":
            server.released.wait()
        elif answer == "trickle":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
            while not server.released.wait(0.02):
                self.wfile.write(b"x")
        elif answer != "drop":
            self.send_response(answer)
            for name, value in (server.headers | {"Content-Length": "0"}).items():
                self.send_header(name, value)
            self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        """Requests are kept instead."""
