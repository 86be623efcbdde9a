"""Handing a notification to its receiver. An address is a secret, so no error quotes it, or what it answered."""

import os
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

from collectors.kubernetes.proxies import from_environment
from schemas.errors import CprecError, explained

# What is known of a failure: nobody answered, the answer may change, or it was about this very message.
Verdict = Literal["unreached", "failed", "refused"]
_ABOUT_THE_MESSAGE = (400, 409, 413, 415, 422)
_OUT_OF_SERVICE = (429, 502, 503, 504)  # mostly from a proxy, whose receiver never saw the message
_ADVICE = {3: "Redirects are not followed: give the final URL.", 4: "Check the URL and the headers."}


class DeliveryError(CprecError):
    def __init__(self, message: str, verdict: Verdict = "unreached", retry_after: int = 0) -> None:
        super().__init__(message)
        self.verdict, self.retry_after = verdict, retry_after


class Line:
    """One attempt at a time, under a deadline that holds for a name's look-up and for an answer that trickles too."""

    def __init__(self) -> None:
        self._attempt: threading.Thread | None = None

    def run(self, send: Callable[[], None], seconds: float) -> None:
        if self._attempt and self._attempt.is_alive():  # it could land after this one, and threads would pile up
            raise DeliveryError("an earlier attempt is still unanswered. Check the receiver.")
        errors: list[DeliveryError] = []

        def attempt() -> None:
            try:
                send()
            except Exception as error:
                errors.append(error if isinstance(error, DeliveryError) else DeliveryError(explained(error)))

        self._attempt = threading.Thread(target=attempt, name="posting", daemon=True)
        self._attempt.start()
        self._attempt.join(seconds)
        if self._attempt.is_alive():
            raise DeliveryError(f"no answer within {seconds:g}s. Check the receiver, or raise `timeout`.")
        if errors:
            raise errors[0]


def is_web_address(url: str) -> bool:
    from urllib3.util import parse_url

    try:
        parts = parse_url(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.host) and url.isprintable() and " " not in url


def request(url: str, body: bytes | None, headers: Mapping[str, str], seconds: float, ca: Path | None = None) -> None:
    """A POST, or without a body a GET. Only the answer's status is read."""
    import urllib3

    parts = urllib3.util.parse_url(url)
    sent = urllib3.HTTPHeaderDict({"User-Agent": "cprec"})
    sent.update(urllib3.make_headers(basic_auth=parts.auth and unquote(parts.auth), basic_auth_encoding="utf-8"))
    sent.update(headers)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    proxy = from_environment(parts.scheme or "", (parts.host or "").strip("[]"), port, os.environ)
    try:
        with _manager(proxy, ca_certs=ca and str(ca), retries=False, timeout=seconds) as manager:
            method, target = "GET" if body is None else "POST", parts._replace(auth=None, fragment=None).url
            answer = manager.request(method, target, body=body, headers=sent, redirect=False, preload_content=False)
            answer.close()
    except urllib3.exceptions.HTTPError as error:
        raise DeliveryError(_cause(error)) from None
    if not 200 <= answer.status < 300:
        wait = answer.headers.get("Retry-After", "")
        refused = answer.status in _ABOUT_THE_MESSAGE
        advice = (None if refused or answer.status == 429 else _ADVICE.get(answer.status // 100)) or "See its log."
        raise DeliveryError(
            f"the receiver answered {answer.status}. {advice}",
            "refused" if refused else "unreached" if answer.status in _OUT_OF_SERVICE else "failed",
            int(wait) if wait.isdecimal() and len(wait) < 7 else 0,
        )


def _manager(proxy: str | None, **options: Any) -> Any:
    import urllib3

    if proxy is None:
        return urllib3.PoolManager(**options)
    if proxy.startswith("socks"):
        from urllib3.contrib.socks import SOCKSProxyManager

        return SOCKSProxyManager(proxy, **options)
    login = urllib3.util.parse_url(proxy).auth
    return urllib3.ProxyManager(
        proxy, proxy_headers=urllib3.make_headers(proxy_basic_auth=login and unquote(login)), **options
    )


def _cause(error: Exception) -> str:
    from urllib3 import exceptions

    causes = (
        (exceptions.ProxyError, "the proxy cannot be used. Check HTTPS_PROXY and NO_PROXY."),
        (exceptions.NameResolutionError, "its host name cannot be resolved. Check the URL."),
        (exceptions.NewConnectionError, "no connection can be made. Check the URL, and that the receiver runs."),
        (exceptions.TimeoutError, "no answer in time. Check the receiver, or raise `timeout`."),
        (exceptions.SSLError, "TLS failed. Check the receiver's certificate; `ca` names a private authority."),
    )
    other = "the connection ended without an HTTP answer. Check the URL's scheme and port."
    return next((text for kind, text in causes if isinstance(error, kind)), other)


def apprise_service(url: str) -> Any:
    """None when Apprise makes nothing of the URL."""
    import apprise

    # With a time limit of its own, Apprise works in a pool whose threads would keep the process from ending.
    asset = apprise.AppriseAsset(
        app_id="cprec", app_desc="cprec", async_mode=False, service_timeout=0, http_redirects=False
    )
    service = apprise.Apprise(asset=asset)
    return service if service.add(url) and len(service) == 1 else None


def notify(service: Any, title: str, text: str, tone: str) -> None:
    if not service.notify(body=text, title=title, notify_type=tone, body_format="text", interpret_escapes=False):
        # Its own account of the failure may quote the URL.
        raise DeliveryError("Apprise could not deliver it. `apprise -vv -b test URL` says why.", "failed")
