"""Many API servers in one cheap process, each with its own port, CA, client certificate and identity."""

import asyncio
import json
import multiprocessing
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import yaml

from benchmarks.daemon_replies import CHANGE, CLUSTER, CONFIGZ, IDENTITY, PASS, templates
from collectors.descriptors import raise_limit
from tests.support.apiserver_wire import Authority, encoded

_TARGET = re.compile(r"GET ([^? ]+)(?:\S*continue=(\d+))?")
_MISSING = json.dumps({"kind": "Status", "status": "Failure", "reason": "NotFound", "code": 404}).encode()


@dataclass(frozen=True)
class Estate:
    clusters: int
    objects: int
    kubelets: int
    latency: float  # seconds before each reply, and twice for each new connection
    changing_passes: int = 10**9  # after which only resourceVersions move

    @property
    def names(self) -> list[str]:
        return [f"c{number:07}" for number in range(self.clusters)]


@contextmanager
def served(estate: Estate, kubeconfig: Path) -> Iterator[None]:
    """Writes one kubeconfig with a context for each cluster."""
    ready, signal = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("spawn").Process(target=_run, args=(estate, kubeconfig, signal), daemon=True)
    process.start()
    signal.close()
    try:
        ready.recv()
        yield
    finally:
        process.kill()
        process.join()


class _Server:
    def __init__(self, name: str, estate: Estate, replies: dict[str, bytes]) -> None:
        self._name, self._estate, self._replies, self._passes = name, estate, replies, 0

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await asyncio.sleep(2 * self._estate.latency)  # the round trips of TCP and TLS
        with suppress(OSError, asyncio.IncompleteReadError):
            while True:
                path, token = _TARGET.match((await reader.readuntil(b"\r\n\r\n")).decode()).groups()
                await asyncio.sleep(self._estate.latency)
                writer.write(self._reply(f"{path}#{token}" if token else path))
        writer.transport.abort()

    def _reply(self, path: str) -> bytes:
        self._passes += path == IDENTITY
        body = self._replies.get(CONFIGZ if path.endswith("/configz") else path)
        status, body = (200, body) if body else (404, _MISSING)
        marks = {CLUSTER: self._name, PASS: self._passes, CHANGE: min(self._passes, self._estate.changing_passes)}
        for mark, value in marks.items():
            body = body.replace(mark.encode(), str(value).encode())
        return b"HTTP/1.1 %d -\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (
            status,
            len(body),
            body,
        )


def _run(estate: Estate, kubeconfig: Path, signal: Connection) -> None:
    raise_limit()
    asyncio.run(_serve(estate, kubeconfig, signal))


async def _serve(estate: Estate, kubeconfig: Path, signal: Connection) -> None:
    replies, servers = templates(estate.objects, estate.kubelets), []
    config: dict[str, list[dict]] = {"clusters": [], "users": [], "contexts": []}
    for name in estate.names:
        authority, pem = Authority(), kubeconfig.with_name("serving.pem")
        pem.write_bytes(b"".join(authority.issue("127.0.0.1")))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(pem)
        tls.load_verify_locations(cadata=authority.pem.decode())
        tls.verify_mode = ssl.CERT_REQUIRED
        servers.append(await asyncio.start_server(_Server(name, estate, replies).converse, "127.0.0.1", 0, ssl=tls))
        url = f"https://127.0.0.1:{servers[-1].sockets[0].getsockname()[1]}"
        certificate, key = map(encoded, authority.issue("recorder"))
        entries = {
            "cluster": {"server": url, "certificate-authority-data": encoded(authority.pem)},
            "user": {"client-certificate-data": certificate, "client-key-data": key},
            "context": {"cluster": name, "user": name},
        }
        for kind, entry in entries.items():
            config[f"{kind}s"].append({"name": name, kind: entry})
    kubeconfig.write_text(yaml.safe_dump(config))
    signal.send(None)
    await asyncio.Event().wait()
