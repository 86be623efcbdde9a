"""The config's `alerts` block."""

from msgspec import Struct


class Alerts(Struct, frozen=True, omit_defaults=True, kw_only=True):
    heartbeat: str | None = None
