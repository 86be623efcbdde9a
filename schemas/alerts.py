"""The config's `alerts` block."""

from typing import Annotated

from msgspec import Meta, Struct

from schemas import times
from schemas.findings import Severity

_Text = Annotated[str, Meta(min_length=1)]


class Elsewhere(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Where a secret is kept, so that the config need not hold it. It has exactly one key."""

    file: _Text | None = None
    env: _Text | None = None


Secret = _Text | Elsewhere


class Route(Struct, frozen=True, omit_defaults=True, kw_only=True):
    name: _Text | None = None
    webhook: Secret | None = None
    apprise: Secret | None = None
    headers: dict[str, Secret] = {}
    ca: _Text | None = None  # a file of the certificates to trust for the webhook
    timeout: str = "15s"
    severity: Severity | None = None  # the least; by default `medium`, and partial blindness that lasts
    clusters: tuple[_Text, ...] = ()  # globs, like the labels' values and the owners
    labels: dict[str, str] = {}
    kinds: tuple[_Text, ...] = ()
    owners: tuple[_Text, ...] = ()
    after: str | None = None
    digest: str | None = None  # a period or a cron expression
    recorder: bool | None = None  # whether it hears of the recorder's own trouble

    @property
    def label(self) -> str:
        """What the outbox, the log and the chain call it."""
        return self.name or ("webhook" if self.webhook else "apprise")


class Alerts(Struct, frozen=True, omit_defaults=True, kw_only=True):
    routes: tuple[Route, ...] = ()
    after: str | None = None  # by default, until a second snapshot has seen the finding
    rollout_hold: str = "1h"
    heartbeat: Secret | None = None
    heartbeat_interval: str = "1m"


def milliseconds(span: str) -> int:
    """Of a length of time that the config's reader has checked."""
    return int((times.span(span) or 0) * 1000)
