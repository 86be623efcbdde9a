"""The live `Api`: GET only, raw bytes, and every failure a SourceError within the deadline."""

import os
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from collectors.deadline import Deadline
from collectors.kubernetes import failures, proxies, tls
from collectors.kubernetes.access import Access, Material, content
from collectors.kubernetes.api import IDENTITY_PATH, JSON, KubeletAddress
from collectors.kubernetes.credentials import Credential, Credentials
from collectors.kubernetes.objects import decoded
from collectors.kubernetes.transport import PORTS, Reply, Route, Transport
from collectors.stamps import stamp
from schemas.errors import SourceError
from schemas.loose import text

_RETRIED = (429, 500, 502, 503, 504)
_PAUSES = (0.1, 0.4)  # before each further try, unless the server asks for longer
_LONGEST_PAUSE = 10
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True, kw_only=True)
class _Peer:
    title: str
    scheme: str = "https"
    host: str
    port: int
    prefix: str = ""
    ca: Material | None
    insecure: bool = False
    names: tuple[str | None, ...]
    is_api_server: bool = False
    accept: str = JSON
    trust_fix: str
    name_fix: str


class Client:
    """One for each cluster, shared by its threads. Nothing is read, run or contacted before the first get."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._credentials = Credentials(access)
        self._transport = Transport()
        self._identity: str | None = None  # of the cluster that the open connections lead to
        self._lock = threading.Lock()
        self._context: Callable[..., ssl.SSLContext] = lru_cache(maxsize=8)(tls.context)
        # A file of pinned certificates may be megabytes, and is wanted once for each node.
        self._ca = lru_cache(maxsize=4)(lambda ca, what, _stamp: content(ca, what))
        url = urlsplit(access.server.url)
        # On loopback, packing a large list takes the server longer than sending it.
        self._compress = access.server.compress and url.hostname not in _LOOPBACK
        self._server = _Peer(
            title=f"the API server at {url.netloc.rpartition('@')[2]}",
            scheme=url.scheme,
            host=url.hostname or "",
            port=url.port or PORTS[url.scheme],
            prefix=url.path.rstrip("/"),
            ca=access.server.ca,
            insecure=access.server.insecure,
            names=(access.server.tls_server_name,),
            is_api_server=True,
            trust_fix="Check `certificate-authority` in the kubeconfig; was the cluster recreated?",
            name_fix="Correct `server` or `tls-server-name` in the kubeconfig.",
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def rest(self, connections: int) -> None:
        """Ends a pass, and leaves at most so many connections open for the next."""
        self._transport.pool.park(connections)
        self._credentials.rest()
        self._ca.cache_clear()

    def get(self, path: str, deadline: Deadline, *, accept: str = JSON) -> bytes:
        if path == IDENTITY_PATH:
            return self._get_identity(deadline)
        return self._get(replace(self._server, accept=accept), path, deadline)

    def _get_identity(self, deadline: Deadline) -> bytes:
        """Over a new connection. The name may lead elsewhere by now, and one pass must not read two clusters."""
        earlier, self._identity = self._identity, None
        try:
            body = self._get(self._server, IDENTITY_PATH, deadline)
            self._identity = text(decoded(body, IDENTITY_PATH), "metadata", "uid")
            return body
        finally:
            if earlier and earlier == self._identity:
                self._transport.pool.resume()
            else:
                self._transport.pool.trim(0)

    def get_from_kubelet(self, kubelet: KubeletAddress, path: str, ca: Path | None, deadline: Deadline) -> bytes:
        if self._access.impersonation:
            # The kubelet would ignore the headers, and answer to the more powerful user behind them.
            raise SourceError("kubelets do not support impersonation. Use a context without `as`.", "denied")
        if not (trusted := ca or self._access.server.ca):
            raise SourceError("the kubeconfig has no CA to verify kubelets with. Set `kubelet_ca`.")
        peer = _Peer(
            title="the kubelet",
            host=kubelet.host,
            port=kubelet.port,
            ca=trusted,
            names=kubelet.names,
            trust_fix="Put its CA, or the certificate itself, in the file that `kubelet_ca` names.",
            name_fix="Issue it for the node's name or address.",
        )
        return self._get(peer, path, deadline)

    def _get(self, peer: _Peer, path: str, deadline: Deadline) -> bytes:
        credential = self._credentials.current(deadline)
        reply = self._patiently(peer, path, credential, deadline)
        # A kubelet's 401 says nothing about a token that the API server has just taken.
        if reply.status == 401 and peer.is_api_server and not failures.relayed(path, reply):
            renewed = self._credentials.current(deadline, rejected=credential)
            if renewed != credential:
                credential, reply = renewed, self._patiently(peer, path, renewed, deadline)
        if reply.status == 401 and not failures.relayed(path, reply):
            fix = "It takes tokens only with webhook authentication on."
            fix = self._credentials.advice(credential) if peer.is_api_server else fix
            rejection = SourceError(f"{peer.title} rejected the credentials (401 Unauthorized). {fix}")
            raise tls.expiry_of(credential.pair) or rejection
        if reply.status != 200 or failures.is_html(reply):
            raise failures.of_reply(reply, peer.title, path)
        return reply.body

    def _patiently(self, peer: _Peer, path: str, credential: Credential, deadline: Deadline) -> Reply:
        reply = self._once(peer, path, credential, deadline)
        for pause in _PAUSES:
            if reply.status not in _RETRIED:
                break
            if reply.retry_after.isdecimal():
                pause = max(pause, float(reply.retry_after))
            # The refusal says more than the timeout that waiting would end in.
            if pause > min(deadline.left(_reading(peer, path)) / 2, _LONGEST_PAUSE):
                break
            self._transport.closed.wait(pause)
            reply = self._once(peer, path, credential, deadline)
        return reply

    def _once(self, peer: _Peer, path: str, credential: Credential, deadline: Deadline) -> Reply:
        headers = [
            ("Accept", peer.accept),
            ("Accept-Encoding", "gzip" if self._compress else "identity"),
            ("User-Agent", "cprec"),
            *([("Authorization", credential.authorization)] if credential.authorization else []),
            *self._access.impersonation,
        ]
        names = list(peer.names)
        while True:
            route = self._route(peer, names.pop(0), credential)
            seconds = deadline.left(_reading(peer, path))
            try:
                return self._transport.get(route, peer.prefix + path, headers, seconds, keep=peer.is_api_server)
            except SourceError:
                raise
            except Exception as error:
                deadline.left(_reading(peer, path))
                if not (names and failures.is_wrong_name(error)):
                    raise _explained(error, peer, route, credential) from None

    def _route(self, peer: _Peer, name: str | None, credential: Credential) -> Route:
        proxy = self._access.server.proxy_url or proxies.from_environment(peer.scheme, peer.host, peer.port, os.environ)
        own = of_proxy = None
        with self._lock:  # threads must share a context, or they could not share connections
            what = "the certificate authority" if peer.is_api_server else "the kubelets' CA"
            ca = self._ca(peer.ca, what, isinstance(peer.ca, Path) and stamp(peer.ca)) if peer.ca else None
            if peer.scheme == "https" and ca is None and not (credential.pair or peer.insecure):
                own = tls.public()
            elif peer.scheme == "https":
                own = self._context(ca, credential.pair, insecure=peer.insecure, system=ca is None)
            if proxy and proxy.startswith("https:"):
                of_proxy = self._context(ca, credential.pair, insecure=peer.insecure, system=True)
        return Route(peer.host, peer.port, own, name, proxy, of_proxy)


def _reading(peer: _Peer, path: str) -> str:
    return f"reading {path.partition('?')[0]} from {peer.title}"


def _explained(error: Exception, peer: _Peer, route: Route, credential: Credential) -> SourceError:
    # A server that checks client certificates in the handshake just hangs up on an expired one.
    hung_up = (ssl.SSLError, ConnectionResetError, BrokenPipeError)
    if isinstance(error, hung_up) and not failures.unverified(error) and (expired := tls.expiry_of(credential.pair)):
        return expired
    through = f" through the proxy {urlsplit(route.proxy).netloc.rpartition('@')[2]}" if route.proxy else ""
    cause = failures.of_connection(error, peer.trust_fix, peer.name_fix)
    return SourceError(f"cannot read from {peer.title}{through}: {cause}")
