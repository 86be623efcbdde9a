"""The config's `checkpoints` block."""

from typing import Annotated

from msgspec import Meta, Struct

from schemas.alerts import Secret

_Text = Annotated[str, Meta(min_length=1)]


class Checkpoints(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Where signed checkpoints go. It needs at least one of `webhook`, `file` and `folder`."""

    every: str = "1h"
    """How often. The daemon also sends one when it starts and when it reloads."""
    webhook: Secret | None = None
    """A URL that gets a POST of JSON."""
    headers: dict[str, Secret] = {}
    """More headers for the webhook."""
    ca: _Text | None = None
    """A file of the certificates to trust for the webhook."""
    timeout: str = "15s"
    """The deadline of each destination."""
    file: _Text | None = None
    """Gets a line for each."""
    folder: _Text | None = None
    """Gets a file for each, which suits storage that is written once. It is not made for you, so that a missing mount
    shows."""
