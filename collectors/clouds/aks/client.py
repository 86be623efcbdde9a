"""Reading Azure through its SDK."""

import threading
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from azure.core.exceptions import AzureError
from azure.core.pipeline.policies import HeadersPolicy, UserAgentPolicy
from azure.core.pipeline.transport import RequestsTransport
from azure.core.rest import HttpRequest
from azure.core.settings import settings
from azure.mgmt.containerservice import ContainerServiceClient, __version__
from azure.mgmt.core.tools import get_arm_endpoints
from requests.exceptions import RequestException, SSLError, Timeout

from collectors.clouds import pacing
from collectors.clouds.aks.operations import ALL_READS, OPERATIONS, Operation
from collectors.clouds.aks.pipeline import Guard, Unauthenticated
from collectors.clouds.aks.signin import SignIn
from collectors.clouds.api import Cloud
from collectors.clouds.tokens import read_token
from collectors.deadline import Deadline
from schemas.config import Aks, located
from schemas.errors import SourceError
from schemas.records import Json

PERMISSIONS = {name: operation.permission for name, operation in OPERATIONS.items()}
_SOVEREIGN = ("https://management.usgovcloudapi.net", "https://management.chinacloudapi.cn")
_lock = threading.Lock()
_sign_in = cache(SignIn)


def connect(place: Aks, base: Path) -> Cloud:
    usual = get_arm_endpoints(settings.azure_cloud())
    endpoint = (place.endpoint or usual["resource_manager"]).rstrip("/")
    scope = f"{endpoint}/.default" if endpoint in _SOVEREIGN else usual["credential_scopes"][0]
    with _lock:
        tokens = located(base, place.token_file) if place.token_file else _sign_in(scope)
        return _Azure(place, endpoint, sdk_client(endpoint, place.subscription), tokens)


@cache
def sdk_client(endpoint: str, subscription: str) -> ContainerServiceClient:
    # Plain HTTP is for loopback, and a proxy must not be handed the token in the clear.
    transport = RequestsTransport(use_env_settings=endpoint.startswith("https:"))
    transport.open()
    no_credential: Any = False  # each call brings its token, so that signing in keeps to the call's deadline
    policies = [HeadersPolicy(), UserAgentPolicy(user_agent="cprec"), Guard(endpoint)]
    return ContainerServiceClient(no_credential, subscription, endpoint, policies=policies, transport=transport)


@dataclass(frozen=True)
class _Azure:
    place: Aks
    endpoint: str
    sdk: ContainerServiceClient
    tokens: Path | SignIn

    @property
    def reader(self) -> str:
        return f"azure-mgmt-containerservice {__version__}, API {self.sdk._config.api_version}"

    def token(self, deadline: Deadline) -> tuple[str, datetime | None]:
        raise SourceError("the Kubernetes API of an AKS cluster is read through `kubeconfig`. Set that.")

    def call(self, operation: str, deadline: Deadline, /, **parameters: str) -> Json:
        """The cluster, or the items of a list. Parameters are OData's, without their `$`."""
        if operation == "activity-page":  # the log's reader decides how far to go
            link = parameters.pop("link", None)
            events, link = pacing.retried(
                partial(self._attempt, OPERATIONS["activity"], parameters, deadline, link), deadline
            )
            return {"events": events, "next": link}
        page = partial(self._attempt, OPERATIONS[operation], parameters, deadline)
        found, link = pacing.retried(partial(page, None), deadline)
        followed = set()
        while link:
            if link in followed:
                raise SourceError(f"the pages of {OPERATIONS[operation].reads} go round in a circle. Try again later.")
            followed.add(link)
            more, link = pacing.retried(partial(page, link), deadline)
            found += more
        return found

    def _attempt(
        self, operation: Operation, parameters: dict[str, str], deadline: Deadline, link: str | None
    ) -> tuple[Json, str | None]:
        doing = f"reading {operation.reads}"
        token = read_token(self.tokens) if isinstance(self.tokens, Path) else self.tokens.token(deadline)
        self._pace(operation, deadline, doing)
        left = deadline.left(doing)
        options = {"headers": {"Authorization": f"Bearer {token}"}, "connection_timeout": left, "read_timeout": left}
        try:
            if operation.method:
                return self._by_method(operation, operation.method, link, options)
            return self._by_request(link or self._url(operation, parameters), options)
        except Unauthenticated:
            if isinstance(self.tokens, SignIn):
                self.tokens.forget()
            raise
        except (AzureError, RequestException) as error:
            raise self._broken(getattr(error, "inner_exception", None) or error, deadline, doing) from None

    def _pace(self, operation: Operation, deadline: Deadline, doing: str) -> None:
        for limit in filter(None, (operation.limit, ALL_READS)):
            cluster = f"{self.place.resource_group}/{self.place.name}" if limit.per_cluster else ""
            scope = (self.endpoint, self.place.subscription.lower(), cluster.lower(), limit.name)
            pacing.bucket(scope, limit.burst, limit.per_second).take(deadline, doing)

    def _by_method(
        self, operation: Operation, method: str, link: str | None, options: dict[str, Any]
    ) -> tuple[Json, str | None]:
        names = (self.place.resource_group, self.place.name) if "{name}" in operation.path else ()
        result = attrgetter(method)(self.sdk)(*names, **options)
        if not operation.listing:
            return result.as_dict(), None
        pages = result.by_page(link)
        return [item.as_dict() for item in next(pages)], pages.continuation_token

    def _by_request(self, url: str, options: dict[str, Any]) -> tuple[Json, str | None]:
        body = self.sdk.send_request(HttpRequest("GET", url), **options).json()
        return body["value"], body.get("nextLink")

    def _url(self, operation: Operation, parameters: dict[str, str]) -> str:
        names = {key: quote(getattr(self.place, key), safe="") for key in ("subscription", "resource_group", "name")}
        query = {"api-version": operation.api_version} | {f"${key}": value for key, value in parameters.items()}
        return f"{self.endpoint}{operation.path.format(**names)}?{urlencode(query, safe='$', quote_via=quote)}"

    def _broken(self, cause: BaseException, deadline: Deadline, doing: str) -> SourceError:
        """The library's own words hold addresses of objects, which never repeat."""
        host = urlsplit(self.endpoint).netloc
        if isinstance(cause, Timeout) or not deadline.allows(0):
            return deadline.missed(doing)
        if isinstance(cause, SSLError):
            return SourceError(f"TLS to {host} failed. If a proxy signs its traffic, set REQUESTS_CA_BUNDLE.")
        return pacing.Transient(f"the connection to {host} failed while {doing}. Check the network and `endpoint`.")
