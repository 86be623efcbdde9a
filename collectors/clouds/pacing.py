"""Staying inside a provider's rate limits, and trying again when it says to slow down."""

import random
import re
import threading
import time
from collections.abc import Callable, Hashable
from typing import TypeVar

from collectors.deadline import Deadline
from schemas.errors import SourceError

T = TypeVar("T")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 5.0
_TRIES_UNLESS_THROTTLED = 3


class Transient(SourceError):
    """Worth another try. Throttling is tried until the deadline, and a server's error a few times."""

    def __init__(self, message: str, *, throttled: bool = False, retry_after: str = "") -> None:
        """`retry_after` is the reply's header of that name."""
        super().__init__(message)
        self.throttled = throttled
        self.retry_after = int(retry_after) if re.fullmatch("[0-9]{1,9}", retry_after) else 0


def retried(attempt: Callable[[], T], deadline: Deadline) -> T:
    pause, faults = _FIRST_PAUSE, 0
    while True:
        try:
            return attempt()
        except Transient as error:
            faults += not error.throttled
            wait = max(error.retry_after, random.uniform(pause / 2, pause))
            # Half a pause is left for the last try, so that the cause is told and not a timeout.
            if faults >= _TRIES_UNLESS_THROTTLED or not deadline.allows(wait + pause / 2):
                raise
            time.sleep(wait)
            pause = min(pause * 2, _LONGEST_PAUSE)


class Bucket:
    """A provider's token bucket, as this process draws on it."""

    def __init__(self, burst: float, per_second: float) -> None:
        self._burst, self._rate = burst, per_second
        self._tokens, self._counted = burst, time.monotonic()
        self._lock = threading.Lock()

    def take(self, deadline: Deadline, doing: str) -> None:
        with self._lock:
            now = time.monotonic()
            self._tokens, self._counted = min(self._burst, self._tokens + (now - self._counted) * self._rate), now
            wait = max(1 - self._tokens, 0) / self._rate
            if not deadline.allows(wait):
                raise deadline.missed(f"waiting for the provider's rate limit before {doing}")
            self._tokens -= 1
        time.sleep(wait)


_buckets: dict[Hashable, Bucket] = {}


def bucket(scope: Hashable, burst: float, per_second: float) -> Bucket:
    """The one that all clusters of a scope share, such as those of a subscription at one endpoint."""
    return _buckets.setdefault(scope, Bucket(burst, per_second))
