"""Tuning a process that holds tens of thousands of small records, and hundreds of connections."""

import ctypes
import gc
from contextlib import suppress

from collectors import descriptors

_ALLOCATIONS_PER_COLLECTION = 500_000
_M_ARENA_MAX = -8


def tune() -> None:
    descriptors.raise_limit()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)  # records hold no cycles, so looking for some is time lost
    # glibc gives each thread a heap of its own, and keeps in each the largest reply that the thread has read.
    with suppress(AttributeError, OSError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
