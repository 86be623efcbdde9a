"""Who reads: a token file, or Application Default Credentials. Neither is touched before the first request."""

import threading
from collections.abc import Callable, MutableMapping
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import google.auth
from google.auth.credentials import Credentials
from google.auth.exceptions import DefaultCredentialsError, TransportError
from google.auth.transport.requests import Request

from collectors.clouds.pacing import Transient
from collectors.clouds.tokens import read_token
from collectors.deadline import Deadline
from schemas.errors import SourceError

# Without the second, a cluster knows a service account only by its number, which no RBAC binding names.
SCOPES = ("https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email")
_MARGIN = timedelta(minutes=3)  # less than google-auth's own, so that asking again then gives a new token
_LOG_IN = "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS or `token_file`."


class TokenFile(Credentials):
    def __init__(self, path: Path) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._path = path
        self.advice = f"Write a fresh access token to {path}."

    def before_request(self, request: Any, method: str, url: str, headers: MutableMapping[str, str]) -> None:
        headers["authorization"] = f"Bearer {read_token(self._path)}"

    def refresh(self, request: Any) -> None:
        """The file is read again for each request."""

    def bearer(self, deadline: Deadline) -> tuple[str, datetime | None]:
        return read_token(self._path), None


class Renewing(Credentials):
    """All threads share one renewal. Credentials that fail are looked up anew, since a key can be replaced."""

    advice = _LOG_IN

    def __init__(self, find: Callable[..., tuple[Any, str | None]] = google.auth.default) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._find, self._lock = find, threading.Lock()
        self._found: Any = None

    def before_request(self, request: Any, method: str, url: str, headers: MutableMapping[str, str]) -> None:
        self._valid(request).apply(headers)

    def refresh(self, request: Any) -> None:
        """Called after a 401."""
        with self._lock:
            self._found = None

    def bearer(self, deadline: Deadline) -> tuple[str, datetime | None]:
        found = self._valid(partial(Request(), timeout=deadline.left("renewing the Google Cloud credentials")))
        return found.token, found.expiry.replace(tzinfo=UTC) - _MARGIN if found.expiry else None

    def _valid(self, request: Any) -> Any:
        with self._lock:
            found, self._found = self._found, None
            # The library's own messages can quote a token endpoint's whole reply.
            try:
                found = found or self._find(scopes=SCOPES)[0]
                if not found.valid:
                    found.refresh(request)
            except DefaultCredentialsError:
                raise SourceError(f"no usable Google Cloud credentials were found. {_LOG_IN}") from None
            except Exception as error:
                if isinstance(error, TransportError) or getattr(error, "retryable", False):
                    problem = "Google's token service did not answer. Check the network and any proxy."
                    raise Transient(problem) from None
                raise SourceError(f"the Google Cloud credentials could not be renewed. {_LOG_IN}") from None
            self._found = found
            return found
