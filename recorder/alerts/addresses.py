"""From a route in the config to a way of sending. Secrets are read at each use, so a rotated file takes effect."""

import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from collectors import posting
from recorder.alerts.messages import Message
from schemas.alerts import Route, Secret, milliseconds
from schemas.config import located
from schemas.errors import CprecError

_PING_SECONDS = 10


def revealed(secret: Secret, base: Path, what: str) -> str:
    if isinstance(secret, str):
        text, where = secret, "the value"
    elif secret.env:
        text, where = os.environ.get(secret.env, ""), "the variable that `env` names"
    else:
        where = "the file that `file` names"  # not quoted, in case the secret itself was put there
        try:
            text = located(base, secret.file or "").read_text("utf-8-sig")
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise CprecError(f"{what}: {where} cannot be read: {cause}. Check its path and owner.") from None
    if not text.strip():
        raise CprecError(f"{what}: {where} is empty or not set. Give it a value.")
    if not text.strip().isprintable():
        raise CprecError(f"{what}: {where} has several lines or a control character. Keep it to one line.")
    return text.strip()


def _web_address(secret: Secret, base: Path, what: str) -> str:
    if not posting.is_web_address(url := revealed(secret, base, what)):
        raise CprecError(f"{what} is not an http:// or https:// URL. Correct it.")
    return url


class Sender:
    """Raises CprecError for a route that cannot work."""

    def __init__(self, route: Route, base: Path) -> None:
        self.route, self._base, self._seconds = route, base, milliseconds(route.timeout) / 1000
        try:
            self._prepared()
        except CprecError as error:
            raise CprecError(f"alert route {route.label!r}: {error}") from None

    def send(self, message: Message, line: posting.Line) -> None:
        line.run(lambda: self._prepared()(message), self._seconds)

    def _prepared(self) -> Callable[[Message], None]:
        route, base = self.route, self._base
        if route.webhook is None:
            service = posting.apprise_service(revealed(route.apprise or "", base, "`apprise`"))
            if service is None:
                raise CprecError("`apprise` is not one URL that Apprise can use. `apprise --details` lists the forms.")
            return lambda message: posting.notify(service, message.title, message.text, message.tone)
        url = _web_address(route.webhook, base, "`webhook`")
        headers = {name: revealed(value, base, f"header {name}") for name, value in route.headers.items()}
        for name, value in headers.items():
            if not value.isascii():
                raise CprecError(f"header {name} has a character that is not ASCII. Correct it.")
        ca = located(base, route.ca) if route.ca else None
        if ca and not os.access(ca, os.R_OK):
            raise CprecError(f"`ca`: {ca} cannot be read. Check its path and owner.")

        def post(message: Message) -> None:
            own = {"Content-Type": "application/json", "Idempotency-Key": message.delivery}
            posting.request(url, json.dumps(message.body(route.label)).encode(), own | headers, self._seconds, ca)

        return post


class Switch:
    """A dead-man's switch. Raises CprecError for one that cannot work."""

    def __init__(self, address: Secret, base: Path) -> None:
        self._url = partial(_web_address, address, base, "`alerts.heartbeat`")
        self._url()

    def ping(self, line: posting.Line) -> None:
        line.run(lambda: posting.request(self._url(), None, {}, _PING_SECONDS), _PING_SECONDS)
