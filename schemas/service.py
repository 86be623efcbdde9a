"""The config's `daemon` block."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

DEFAULT_INTERVAL = "5m"


class Daemon(Struct, frozen=True, omit_defaults=True, kw_only=True):
    concurrency: Annotated[int, Meta(ge=1, le=256)] = 8  # clusters at once
    jitter: str | None = None  # by default a tenth of a cluster's period, and at most 30s
    listen: str = "127.0.0.1:9753"  # for /metrics and /healthz; or `off`
    log_format: Literal["text", "json"] = "text"


def address(text: str) -> tuple[str, int] | None:
    """`HOST:PORT`, where an IPv6 host is in brackets and an empty one is loopback. None when it is not that."""
    host, colon, port = text.rpartition(":")
    if not colon or not (port.isascii() and port.isdigit() and len(port) < 6 and int(port) < 2**16):
        return None
    bracketed = host.startswith("[") and host.endswith("]")
    return None if ":" in host and not bracketed else (host.strip("[]") or "127.0.0.1", int(port))
