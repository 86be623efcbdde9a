"""The limit on the work that one root module may take."""

import time
from collections.abc import Iterable

from collectors.terraform.hcl.syntax import fault
from schemas import paths

MAX_STEPS = 1_000_000
MAX_SECONDS = 60  # of the processor's time, for single steps that are slow, such as a regular expression's


class Budget:
    def __init__(self) -> None:
        self._steps, self._end = MAX_STEPS, time.thread_time() + MAX_SECONDS

    def spend(self, steps: int, at: str) -> None:
        self._steps -= steps
        if self._steps < 0 or time.thread_time() > self._end:
            raise fault(at, "the module expands to too much to work out. Declare its state or a plan instead.")

    def path(self, keys: Iterable[str], at: str) -> str:
        """The keys as one path. That has a price, since a long key is repeated for every item beneath it."""
        joined = paths.join(keys)
        self.spend(len(joined) // 100, at)
        return joined
