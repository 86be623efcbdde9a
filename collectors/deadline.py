"""One time limit for all the steps of a read."""

import time

from schemas.errors import SourceError


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    def left(self, doing: str) -> float:
        """The seconds that remain for `doing`, such as "connecting to cp1". Raises when there are none."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise self.missed(doing)
        return left

    def allows(self, seconds: float) -> bool:
        return time.monotonic() + seconds < self._end

    def missed(self, doing: str) -> SourceError:
        return SourceError(f"timed out after {self.seconds:g}s {doing}. If it is only slow, raise `timeout`.")
