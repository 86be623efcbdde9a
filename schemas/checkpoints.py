"""Signed checkpoints, and the config's `checkpoints` block."""

from msgspec import Struct


class Checkpoints(Struct, frozen=True, omit_defaults=True, kw_only=True):
    every: str = "1h"
