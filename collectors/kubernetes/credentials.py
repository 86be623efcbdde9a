"""The credentials of the moment: files read again, and a plugin's answer kept until it expires."""

import base64
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from collectors.deadline import Deadline
from collectors.kubernetes import plugin
from collectors.kubernetes.access import Access, content
from schemas.errors import SourceError

_UNDATED_LIFE = 3600  # seconds; after a login as someone else, the old token may never be refused


@dataclass(frozen=True)
class Credential:
    authorization: str | None = field(default=None, repr=False)
    pair: tuple[bytes, bytes] | None = field(default=None, repr=False)


class Credentials:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._lock = threading.Lock()
        self._issued: Credential | None = None
        self._expires: datetime | None = None
        self._asked = 0.0

    def current(self, deadline: Deadline, rejected: Credential | None = None) -> Credential:
        """Threads that were all refused with `rejected` share one new answer of the plugin."""
        user = self._access.user
        if user.plugin is None and user.issuer is None:
            return self._static()
        doing = "waiting for the credential plugin"
        if not self._lock.acquire(timeout=deadline.left(doing)):
            raise deadline.missed(doing)
        try:
            expired = self._expires is not None and self._expires <= datetime.now(UTC)
            if self._issued is None or self._issued is rejected or expired:
                self._issued, self._expires = self._issue(deadline)
                self._asked = time.monotonic()
            return self._issued
        finally:
            self._lock.release()

    def rest(self) -> None:
        """Between passes. A provider's token without a date comes from a file, which the next pass reads again."""
        if self._expires is None and (self._access.user.issuer or time.monotonic() - self._asked > _UNDATED_LIFE):
            self._issued = None

    def _issue(self, deadline: Deadline) -> tuple[Credential, datetime | None]:
        user = self._access.user
        if user.issuer:
            token, expires = user.issuer(deadline)
            return Credential(_bearer(token)), expires
        assert user.plugin is not None
        issued = plugin.run(user.plugin, self._access.server, deadline)
        return Credential(_bearer(issued.token), issued.pair), issued.expires

    def _static(self) -> Credential:
        user = self._access.user
        pair = None
        if user.certificate and user.key:
            pair = content(user.certificate, "the client certificate"), content(user.key, "the client key")
        if user.basic:
            return Credential("Basic " + base64.b64encode(":".join(user.basic).encode()).decode(), pair)
        return Credential(_bearer(self._file_token() or user.token), pair)

    def _file_token(self) -> str | None:
        user = self._access.user
        if user.token_file is None:
            return None
        try:
            if token := content(user.token_file, "the token file").decode(errors="replace").strip():
                return token
            raise SourceError(f"the token file {user.token_file} is empty. Write a token to it.")
        except SourceError:
            if user.token:
                return None
            raise

    def advice(self, rejected: Credential) -> str:
        """What to do about a 401."""
        user = self._access.user
        if user.plugin:
            return "Log in again, and check that the cluster knows the credential plugin's identity."
        if user.issuer:
            return "Give the cloud identity access to the cluster: on EKS, an access entry."
        if user.oidc:
            return "Run kubectl once to refresh the id-token, or use an exec plugin."
        if rejected == Credential():
            return "Give the context a user with credentials."
        return "They have expired or belong to another cluster: renew them in the kubeconfig."


def _bearer(token: str | None) -> str | None:
    if not token:
        return None
    token = token.strip()
    # Checked here because the HTTP library's own complaint would quote it.
    if not token.isascii() or not token.isprintable():
        raise SourceError("the token holds a line break or another character that no token has. Copy it again.")
    return f"Bearer {token}"
