"""Tokens from Azure's usual credentials. All clusters share one, so that `az` is not run for each."""

import logging
import threading
import time
from collections.abc import Callable

from azure.core.credentials import AccessToken, TokenCredential

from collectors.deadline import Deadline
from schemas.errors import SourceError

_RENEW_BEFORE = 120  # seconds; the Azure CLI hands out its old token until five minutes before the end


def _usual_credential() -> TokenCredential:
    from azure.identity import DefaultAzureCredential

    # Or it would print its account of every credential that it tried, for each cluster.
    logging.getLogger("azure.identity").addHandler(logging.NullHandler())
    return DefaultAzureCredential()


class SignIn:
    def __init__(self, scope: str, credential: Callable[[], TokenCredential] = _usual_credential) -> None:
        self._scope, self._make = scope, credential
        self._credential: TokenCredential | None = None
        self._token: AccessToken | None = None
        self._lock = threading.Lock()

    def token(self, deadline: Deadline) -> str:
        doing = "signing in to Azure"
        if not self._lock.acquire(timeout=deadline.left(doing)):
            raise deadline.missed(doing)
        try:
            token = self._token
            if token is None or token.expires_on - time.time() < _RENEW_BEFORE:
                token = self._token = self._renewed()
            return token.token
        finally:
            self._lock.release()

    def forget(self) -> None:
        """After Azure has refused the token."""
        self._token = None

    def _renewed(self) -> AccessToken:
        try:
            self._credential = self._credential or self._make()
            return self._credential.get_token(self._scope)
        except Exception as error:
            # A chain keeps to the credential that once worked. Its message holds times and request IDs.
            self._credential = None
            raise SourceError(
                f"no Azure credential gave a token ({type(error).__name__}). Run `az login`, set AZURE_TENANT_ID, "
                "AZURE_CLIENT_ID and a secret or certificate, give this host a managed identity, or set `token_file`."
            ) from None
