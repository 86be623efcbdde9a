"""The line between reading and parsing: an SDK and a replay both stand behind `Cloud`."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from collectors.deadline import Deadline
from schemas.errors import SourceError
from schemas.records import Json


class Gone(SourceError):
    """The provider itself says that the resource does not exist. A gateway's bare 404 is not this."""


class Cloud(Protocol):
    """One cluster's provider. It is shared by threads."""

    @property
    def reader(self) -> str:
        """The SDK and API version, such as `botocore 1.45.8`. Fields can come and go when it changes."""

    def call(self, operation: str, deadline: Deadline, /, **parameters: str) -> Json:
        """A read operation's reply as JSON, with unknown fields, and with all its pages. Raises SourceError."""

    def token(self, deadline: Deadline) -> tuple[str, datetime | None]:
        """A bearer token for the cluster's Kubernetes API, and when to ask for another."""


@dataclass(frozen=True)
class Endpoint:
    """Where the provider says that a cluster's Kubernetes API is."""

    url: str
    ca: bytes | None = field(default=None, repr=False)  # PEM; None for a public authority
