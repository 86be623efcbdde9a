"""Tuning a process that holds tens of thousands of small records, and hundreds of connections."""

import ctypes
import gc
import time
from contextlib import suppress

from collectors import descriptors

_ALLOCATIONS_PER_COLLECTION = 500_000
_M_ARENA_MAX = -8
_SWEEPING_SHARE, _SHARE_WHILE_IT_PAYS = 0.02, 0.25  # of the time
_MUCH_GARBAGE = 5000  # objects


def tune() -> None:
    descriptors.raise_limit()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)  # records hold no cycles, so looking for some is time lost
    # glibc gives each thread a heap of its own, and keeps in each the largest reply that the thread has read.
    with suppress(AttributeError, OSError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


class Sweeper:
    """A failed read leaves a cycle through its traceback, which holds the cluster's whole state until it is found."""

    def __init__(self) -> None:
        self._next = 0.0

    def sweep(self) -> None:
        if (now := time.monotonic()) >= self._next:
            before = time.thread_time()
            share = _SHARE_WHILE_IT_PAYS if gc.collect() > _MUCH_GARBAGE else _SWEEPING_SHARE
            self._next = now + (time.thread_time() - before) / share
