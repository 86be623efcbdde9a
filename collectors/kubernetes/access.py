"""How to reach one cluster, and as whom. Secret fields stay out of `repr`, and so out of tracebacks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from collectors.deadline import Deadline
from schemas.errors import SourceError
from schemas.records import Json

Material = bytes | Path  # a file is read at each use, since others rotate it


@dataclass(frozen=True, kw_only=True)
class Server:
    url: str
    ca: Material | None = field(default=None, repr=False)
    insecure: bool = False
    tls_server_name: str | None = None
    proxy_url: str | None = field(default=None, repr=False)
    compress: bool = True
    plugin_config: Json = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class Plugin:
    api_version: str
    command: str
    arguments: tuple[str, ...] = field(default=(), repr=False)
    environment: dict[str, str] = field(default_factory=dict, repr=False)
    wants_cluster: bool = False
    install_hint: str = ""


@dataclass(frozen=True, kw_only=True)
class User:
    token: str | None = field(default=None, repr=False)
    token_file: Path | None = None
    basic: tuple[str, str] | None = field(default=None, repr=False)
    certificate: Material | None = field(default=None, repr=False)
    key: Material | None = field(default=None, repr=False)
    plugin: Plugin | None = None
    issuer: Callable[[Deadline], tuple[str, datetime | None]] | None = None  # of a token, and when it expires
    oidc: bool = False  # the token is the id-token of the oidc auth-provider


@dataclass(frozen=True, kw_only=True)
class Access:
    context: str
    server: Server
    user: User
    impersonation: tuple[tuple[str, str], ...] = ()  # HTTP headers


def content(material: Material, what: str) -> bytes:
    if isinstance(material, bytes):
        return material
    try:
        return material.read_bytes()
    except OSError as error:
        raise SourceError(f"cannot read {what} {material}: {error.strerror}. Check its path and mode.") from error
