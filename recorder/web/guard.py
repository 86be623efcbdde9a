"""Who may ask. An admin host has other users, and a browser has other pages."""

import hmac
import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from recorder.web.app import PAGES
from recorder.web.links import link
from recorder.web.peers import user_at
from recorder.web.rendering import POLICY

_HOST = re.compile(r"(?:\[([0-9a-f:]+)\]|([a-z0-9.]+))(?::([0-9]{1,5}))?")
_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_NO_TOKEN = "This needs the token. Open the link that `cprec serve` printed when it started, then this address again.\n"


class Guard:
    def __init__(self, app: ASGIApp, host: str) -> None:
        self._app, self._hosts = app, {host, "localhost", "127.0.0.1", "::1"}
        self.token, self._key = secrets.token_urlsafe(32), secrets.token_bytes(32)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._instead(Request(scope)) or self._app)(scope, receive, with_headers)

    def _instead(self, request: Request) -> Response | None:
        """None lets the request through."""
        host = _HOST.fullmatch(request.headers.get("host", "").lower())
        if host is None or (host[1] or host[2]) not in self._hosts:  # any port will do, as a tunnel may have another
            return PlainTextResponse("The Host header must be localhost or this server's loopback address.\n", 400)
        if request.method != "GET":
            return PlainTextResponse("This view is read-only: it takes GET alone.\n", 405, {"Allow": "GET"})
        name = f"cprec_{host[3] or 80}"  # or two servers would replace each other's
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        in_link = request.query_params.get("token")
        if not (
            _same(in_link, self.token)
            or (scheme.lower() == "bearer" and _same(bearer, self.token))
            or (name in request.cookies and _same(request.cookies[name], self._cookie(request)))
        ):
            return PlainTextResponse(_NO_TOKEN, 401, {"WWW-Authenticate": "Bearer"})
        if in_link is None:
            return None
        path = request.scope["path"] if request.scope["path"] in PAGES else "/"  # //host would lead elsewhere
        response = RedirectResponse(link(path, request.query_params, token=None), 303)
        # Strict would break links in tickets.
        response.set_cookie(name, self._cookie(request), httponly=True, samesite="lax")
        return response

    def _cookie(self, request: Request) -> str:
        """A browser sends its cookies to every port of a host. So one is good only from the user who was given it."""
        user = user_at(request.scope["client"], request.scope["server"])
        return hmac.new(self._key, str(user).encode(), "sha256").hexdigest()


def _same(given: str | None, secret: str) -> bool:
    return secrets.compare_digest((given or "").encode(), secret.encode())
