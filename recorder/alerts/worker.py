"""A job that runs in a thread of its own, when woken and on a timer, and outlives its errors."""

import threading
import time
from collections.abc import Callable
from logging import ERROR

from recorder.daemon.logs import log
from schemas.errors import explained


class Worker:
    def __init__(self, name: str, job: Callable[[], bool | None], seconds: float) -> None:
        """A job that returns true runs again at once."""
        self._job, self._seconds = job, seconds
        self._woken, self._stopping = threading.Event(), False
        self.thread = threading.Thread(target=self._run, name=name, daemon=True)
        self.error: str | None = None
        self.has_run = False
        self._stepped = time.monotonic()

    def silence(self) -> float:
        """The seconds since the job last ended. They grow when it hangs, and when its thread has died."""
        return time.monotonic() - self._stepped

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopping = True
        self.wake()

    def step(self) -> bool:
        try:
            again, self.error = bool(self._job()), None
        except Exception as error:
            if self.error != explained(error):
                log(ERROR, "alerts-failed", f"{self.thread.name}: {explained(error)}", trace=error)
            again, self.error = False, explained(error)
        self.has_run, self._stepped = True, time.monotonic()
        return again

    def _run(self) -> None:
        while not self._stopping:
            self._woken.clear()
            if not self.step() and not self._stopping:
                self._woken.wait(self._seconds)
