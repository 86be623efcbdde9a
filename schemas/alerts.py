"""The config's `alerts` block."""

from typing import Annotated

from msgspec import Meta, Struct

from schemas import times
from schemas.findings import Severity

_Text = Annotated[str, Meta(min_length=1)]


class Elsewhere(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Where a secret is kept, so that the config need not hold it. It has exactly one key."""

    file: _Text | None = None
    """A file that holds it."""
    env: _Text | None = None
    """An environment variable that holds it."""


Secret = _Text | Elsewhere


class Route(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """One receiver. It has exactly one of `webhook` and `apprise`, and takes the findings that match all its
    filters."""

    name: _Text | None = None
    """Unique; by default `webhook` or `apprise`. The outbox, the log and the chain use it, so a new name is a new
    route."""
    webhook: Secret | None = None
    """A URL that gets JSON. A login in it becomes basic authentication."""
    apprise: Secret | None = None
    """One Apprise URL: Slack, mail, PagerDuty and so on."""
    headers: dict[str, Secret] = {}
    """More headers for the webhook."""
    ca: _Text | None = None
    """A file of the certificates to trust for the webhook."""
    timeout: str = "15s"
    """The deadline of one attempt."""
    severity: Severity | None = None
    """The least that it takes. By default `medium`, and also a partly read source once that has lasted an hour."""
    clusters: tuple[_Text, ...] = ()
    """Globs of clusters' names."""
    labels: dict[str, str] = {}
    """Labels that a cluster must have. The values are globs."""
    kinds: tuple[_Text, ...] = ()
    """Kinds of finding."""
    owners: tuple[_Text, ...] = ()
    """Globs of owners."""
    after: str | None = None
    """In place of `alerts.after`."""
    digest: str | None = None
    """A cron expression (UTC), or a period counted from the first event. All findings wait for it, `critical` too. An
    empty digest is not sent."""
    recorder: bool | None = None
    """Whether it hears of the recorder's own trouble."""

    @property
    def label(self) -> str:
        """What the outbox, the log and the chain call it."""
        return self.name or ("webhook" if self.webhook else "apprise")


class Alerts(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What the daemon sends, and when."""

    routes: tuple[Route, ...] = ()
    """The receivers."""
    after: str | None = None
    """How long snapshots must have seen a finding. By default, until a second one has. `0s` is at once, as `critical`
    always is."""
    rollout_hold: str = "1h"
    """The longest that a finding waits for a rolling upgrade. `0s` turns that off."""
    heartbeat: Secret | None = None
    """The URL of a dead-man's switch, which gets a GET while all is well."""
    heartbeat_interval: str = "1m"
    """How often it does."""


def milliseconds(span: str) -> int:
    """Of a length of time that the config's reader has checked."""
    return int((times.span(span) or 0) * 1000)
