"""The config's `checkpoints` block."""

from typing import Annotated

from msgspec import Meta, Struct

from schemas.alerts import Secret

_Text = Annotated[str, Meta(min_length=1)]


class Checkpoints(Struct, frozen=True, omit_defaults=True, kw_only=True):
    every: str = "1h"
    webhook: Secret | None = None
    headers: dict[str, Secret] = {}
    ca: _Text | None = None  # a file of the certificates to trust for the webhook
    timeout: str = "15s"
    file: _Text | None = None  # gets a line for each
    folder: _Text | None = None  # gets a file for each, which suits storage that is written once
