"""What stands in the SDK's pipeline: nothing but known reads goes out, and nothing but a whole reply comes back.

These policies replace the SDK's own, one of which answers a 409 by registering a resource provider, with a POST.
"""

import re
from typing import Any
from urllib.parse import urlsplit

import msgspec
from azure.core.pipeline import PipelineRequest, PipelineResponse
from azure.core.pipeline.policies import SansIOHTTPPolicy

from collectors.clouds.aks.operations import OPERATIONS, Operation
from collectors.clouds.api import Gone
from collectors.clouds.pacing import Transient
from schemas.errors import SourceError
from schemas.records import Json

_PATHS = {
    name: re.sub(r"\\\{\w+\\\}", lambda _: r"(?!\.\.?(?:/|$))[^/]+", re.escape(operation.path))
    for name, operation in OPERATIONS.items()
}
_NOT_FOUND = {"ResourceNotFound", "ResourceGroupNotFound", "ParentResourceNotFound", "NotFound"}
_SUBSCRIPTION = "Check `subscription`, and that the credentials are of its tenant."
_ADVICE = {
    "SubscriptionNotFound": _SUBSCRIPTION,
    "InvalidSubscriptionId": _SUBSCRIPTION,
    "InvalidAuthenticationTokenTenant": _SUBSCRIPTION,
    "MissingSubscriptionRegistration": "Have its resource provider registered in the subscription; cprec never writes.",
}
_BETWEEN = "Check `endpoint`, and any proxy on the way."


class Unauthenticated(SourceError):
    """Azure did not accept the token."""


class Guard(SansIOHTTPPolicy[Any, Any]):
    def __init__(self, endpoint: str) -> None:
        self._origin = _origin(endpoint)
        prefix = re.escape(urlsplit(endpoint).path)
        self._paths = {name: re.compile(f"{prefix}{path}/?", re.IGNORECASE) for name, path in _PATHS.items()}

    def on_request(self, request: PipelineRequest[Any]) -> None:
        self._operation(request)

    def on_response(self, request: PipelineRequest[Any], response: PipelineResponse[Any, Any]) -> None:
        operation, reply = self._operation(request), response.http_response
        try:
            body = msgspec.json.decode(reply.content.removeprefix(b"\xef\xbb\xbf"))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            body = None
        if reply.status_code != 200:
            raise _refusal(operation, reply.status_code, _code(body), reply.headers.get("Retry-After", ""))
        # The SDK takes a page without `value` for an empty list.
        if not (_is_page(body) if operation.listing else _is_resource(body)):
            raise SourceError(f"the reply to a read of {operation.reads} is not Azure's. {_BETWEEN}")

    def _operation(self, request: PipelineRequest[Any]) -> Operation:
        method, url = request.http_request.method, request.http_request.url
        if _origin(url) != self._origin:
            raise SourceError(f"a link to the next page leads to another host, and was not followed. {_BETWEEN}")
        name = next((name for name, path in self._paths.items() if path.fullmatch(urlsplit(url).path)), None)
        if method != "GET" or name is None:
            raise SourceError(f"a {method} request that is not one of cprec's reads was not sent to Azure.")
        return OPERATIONS[name]


def _origin(url: str) -> str:
    """Azure's own page links spell out the usual port."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(':443' if parts.scheme == 'https' else ':80')}"


def _is_resource(body: Json) -> bool:
    return isinstance(body, dict) and isinstance(body.get("id"), str) and isinstance(body.get("properties"), dict)


def _is_page(body: Json) -> bool:
    if not isinstance(body, dict) or not isinstance(body.get("value"), list):
        return False
    return all(isinstance(item, dict) for item in body["value"]) and isinstance(body.get("nextLink") or "", str)


def _code(body: Json) -> str | None:
    """Resource Manager wraps an error, and the services behind it may not. Messages hold IDs and times."""
    error = body.get("error", body) if isinstance(body, dict) else None
    code = error.get("code") if isinstance(error, dict) else None
    return code if isinstance(code, str) and re.fullmatch(r"[A-Za-z][\w.]{0,79}", code, re.ASCII) else None


def _refusal(operation: Operation, status: int, code: str | None, retry_after: str) -> SourceError:
    told = f"a read of {operation.reads} was answered {status}{f' {code}' if code else ''}."
    if status == 429:
        fix = "Azure is throttling this subscription: record less often, or raise `timeout`."
        return Transient(f"{told} {fix}", throttled=True, retry_after=retry_after)
    if status >= 500 or status == 408:
        return Transient(f"{told} Try again later.", retry_after=retry_after)
    if code in _ADVICE:
        return SourceError(f"{told} {_ADVICE[code]}")
    if status == 401:
        return Unauthenticated(f"{told} Renew the token, or sign in again.", "denied")
    if status == 403:
        return SourceError(f"{told} Grant {operation.permission}, as systemd/aks-role.json does.", "denied")
    if status == 404 and code in _NOT_FOUND:
        return Gone(f"{told} Azure has no such cluster.")
    return SourceError(f"{told} {'Look the code up in the Azure documentation.' if code else _BETWEEN}")
