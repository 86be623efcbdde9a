"""GKE's API, through google-cloud-container over REST."""

import re
import threading
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from google.cloud import container_v1
from requests import PreparedRequest, RequestException, Response, Timeout
from requests.adapters import HTTPAdapter

from collectors.clouds import pacing
from collectors.clouds.gke import entries, failures, replies
from collectors.clouds.gke.credentials import Renewing, TokenFile
from collectors.deadline import Deadline
from schemas.config import Gke, located
from schemas.errors import SourceError
from schemas.records import Json


@dataclass(frozen=True)
class _Read:
    permission: str
    path: str  # below the location; {} is a name
    required: tuple[str, ...] = ()  # of a reply


_READS = {
    "get_cluster": _Read("container.clusters.get", "clusters/{}", ("name", "currentMasterVersion")),
    "list_clusters": _Read("container.clusters.list", "clusters"),
    "list_operations": _Read("container.operations.list", "operations"),
    "fetch_cluster_upgrade_info": _Read("container.clusters.get", "clusters/{}:fetchClusterUpgradeInfo"),
    "fetch_node_pool_upgrade_info": _Read(
        "container.clusters.get", "clusters/{}/nodePools/{}:fetchNodePoolUpgradeInfo"
    ),
}
PERMISSIONS = {operation: read.permission for operation, read in _READS.items()}
LOG_PERMISSIONS = {entries.OPERATION: entries.PERMISSION}
_PATHS = "|".join(read.path.replace("{}", r"[\w-]+") for read in _READS.values())
_PUBLIC = "https://container.googleapis.com"
_BURST, _PER_SECOND = 300, 45  # within a project's 3,000 requests a minute
_CONNECTIONS = 32
_making = threading.Lock()


class _ReadOnly(HTTPAdapter):
    """The last step before the network, so that nothing in the SDK can send anything else."""

    def __init__(self, url: str, entries_url: str) -> None:
        super().__init__(pool_maxsize=_CONNECTIONS)
        self._entries_url = entries_url
        self._allowed = re.compile(rf"{re.escape(url)}/v1/projects/[\w.:%-]+/locations/[\w-]+/(?:{_PATHS})", re.I)

    def send(self, request: PreparedRequest, *arguments: Any, **options: Any) -> Response:
        url = (request.url or "").partition("?")[0]
        lists_entries = (request.method, url) == ("POST", self._entries_url)  # a read, despite its verb
        if not lists_entries and (request.method != "GET" or not self._allowed.fullmatch(url)):
            raise SourceError(f"{request.method} {urlsplit(url).path} was not sent: it is not one of cprec's reads.")
        # The query only asks for enums as numbers. A name stays the same once an upgraded SDK knows it.
        request.url = url
        return super().send(request, *arguments, **options)


class Connection:
    """One SDK client, for all the clusters that are read at one endpoint with the same credentials."""

    reader = f"google-cloud-container {container_v1.__version__}, API v1"

    def __init__(self, url: str, credentials: Renewing | TokenFile) -> None:
        self._url, self._credentials, self._last = url, credentials, threading.local()
        self.sdk = container_v1.ClusterManagerClient(
            transport="rest", credentials=credentials, client_options={"api_endpoint": url}
        )
        session = self._session = self.sdk.transport._session  # type: ignore[attr-defined]
        self._entries_url = (entries.PUBLIC if url == _PUBLIC else url) + entries.PATH
        for scheme in ("http://", "https://"):
            session.mount(scheme, _ReadOnly(url, self._entries_url))
        session.hooks["response"].append(self._keep)
        session.max_redirects = 0
        session.auth = lambda request: request  # or a ~/.netrc would take the token's place
        session.trust_env = url.startswith("https:")  # a token in the clear goes to no proxy

    def call(self, operation: str, deadline: Deadline, /, **parameters: str) -> Json:
        """The one parameter is `name` or `parent`, except for a page of the log."""
        if operation == entries.OPERATION:
            page = partial(entries.page, self._session, self._entries_url, self._credentials.advice, deadline)
            return pacing.retried(lambda: page(**parameters), deadline)
        if operation not in _READS:
            raise SourceError(f"{operation} was not sent: it is not one of cprec's reads.")
        return pacing.retried(lambda: self._attempt(operation, parameters, deadline), deadline)

    def token(self, deadline: Deadline) -> tuple[str, datetime | None]:
        return pacing.retried(lambda: self._credentials.bearer(deadline), deadline)

    def _keep(self, response: Response, **_: Any) -> None:
        response.content  # noqa: B018 (a body that breaks off fails here, as a fault of the connection)
        self._last.response = response

    def _attempt(self, operation: str, parameters: dict[str, str], deadline: Deadline) -> Json:
        read, (target,) = _READS[operation], parameters.values()
        what = f"the {read.path} of {target}" if "parent" in parameters else target
        doing = f"reading {what}"
        pacing.bucket(("gke", self._url, target.split("/")[1]), _BURST, _PER_SECOND).take(deadline, doing)
        self._last.response = None
        try:
            message = getattr(self.sdk, operation)(request=parameters, retry=None, timeout=deadline.left(doing))
            raw = msgspec.json.decode(self._last.response.content)
            if replies.is_foreign(message, raw) or not all(map(raw.get, read.required)):
                raise ValueError("another party's reply")
            reply = replies.whole(message, raw)
        except SourceError:
            raise
        except Exception as error:
            raise self._explained(error, what, read, deadline) from None
        if raw.get("nextPageToken"):  # no list has pages today, and the SDK could not ask for a second
            raise SourceError(f"GKE sent only the first page of {what}. Upgrade cprec.")
        return reply

    def _explained(self, error: Exception, what: str, read: _Read, deadline: Deadline) -> SourceError:
        if isinstance(error, Timeout) or not deadline.allows(0):
            return deadline.missed(f"reading {what}")
        if self._last.response is not None:
            return failures.of_reply(self._last.response, what, read.permission, self._credentials.advice)
        if isinstance(error, RequestException):
            return failures.of_transport(error, urlsplit(self._url).netloc)
        return SourceError(f"the SDK cannot ask for {what}. Check `project`, `location` and `name`.")


def connect(place: Gke, base: Path) -> Connection:
    return connection(place.endpoint, place.token_file, base)


def connection(endpoint: str | None, token_file: str | None, base: Path) -> Connection:
    with _making:
        return _shared((endpoint or _PUBLIC).rstrip("/"), located(base, token_file) if token_file else None)


@cache
def _shared(url: str, token_file: Path | None) -> Connection:
    return Connection(url, TokenFile(token_file) if token_file else Renewing())
