"""The config's `daemon` block."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

DEFAULT_INTERVAL = "5m"


class Daemon(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """How the daemon runs."""

    concurrency: Annotated[int, Meta(ge=1, le=256)] = 8
    """Clusters at once, up to 256. One that only waits for the network gives up its place."""
    jitter: str | None = None
    """The most that a snapshot is put off. By default a tenth of the period, up to `30s`; never more than half the
    period, or with `cron` 30 minutes."""
    listen: str = "127.0.0.1:9753"
    """For `/metrics` and `/healthz`, which ask for no login; or `off`."""
    log_format: Literal["text", "json"] = "text"
    """Of the lines on stderr."""


def address(text: str) -> tuple[str, int] | None:
    """`HOST:PORT`, where an IPv6 host is in brackets and an empty one is loopback. None when it is not that."""
    host, colon, port = text.rpartition(":")
    if not colon or not (port.isascii() and port.isdigit() and len(port) < 6 and int(port) < 2**16):
        return None
    bracketed = host.startswith("[") and host.endswith("]")
    return None if ":" in host and not bracketed else (host.strip("[]") or "127.0.0.1", int(port))
