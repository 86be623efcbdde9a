"""The line between reading and parsing: a live client and a replay both stand behind these protocols."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, Protocol

from collectors.deadline import Deadline
from schemas.errors import SourceError

KubeletMode = Literal["auto", "proxy", "direct", "off"]
JSON = "application/json, */*"
IDENTITY_PATH = "/api/v1/namespaces/kube-system"  # the first that a pass asks for


class NotFound(SourceError):
    """Kubernetes itself says that the object does not exist. A gateway's bare 404 is not this."""


class Expired(SourceError):
    """The continue token of a paged list is too old."""


class Api(Protocol):
    def get(self, path: str, deadline: Deadline, *, accept: str = JSON) -> bytes:
        """The whole body at `path`, which includes the query. No path is asked for in two forms.

        Raises SourceError, whose outcome is "denied" for a 403 only.
        """


@dataclass(frozen=True)
class KubeletAddress:
    host: str
    port: int
    names: tuple[str, ...]  # its certificate must be for one of these


class Kubelets(Protocol):
    def get_from_kubelet(self, kubelet: KubeletAddress, path: str, ca: Path | None, deadline: Deadline) -> bytes:
        """Like `Api.get`, from a kubelet's own port, verified against `ca` or else the cluster's CA."""


@dataclass(frozen=True, kw_only=True)
class ApiOptions:
    timeout: float  # seconds, for each source
    now: datetime
    kubelet_config: KubeletMode = "auto"
    kubelet_ca: Path | None = None
    kubelets: Kubelets | None = None  # the Client; a replay has none
    objects: bool = True
    kinds: tuple[str, ...] = ()  # to record besides the standard ones, as the user spelled them
    installer: str | None = None  # as the config names it
