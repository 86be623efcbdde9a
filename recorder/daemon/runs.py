"""The snapshots that are due or under way. Only so many work at once, and one that merely waits keeps none out."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from collectors import descriptors
from schemas.config import Cluster

Work = Callable[[Cluster, Callable[[str], None]], None]  # given a function by which it tells each step
_SILENT_SECONDS = 1.0
_IDLE_SHARE = 0.5  # of one core
_LEAST_PATIENCE = 300
_DESCRIPTORS_PER_RUN = 16  # of one that waits: the database, its lock and some connections


@dataclass
class _Run:
    cluster: Cluster
    stepped: float
    step: str = "starting"
    aside: bool = False  # it has given up its place


class Runs:
    def __init__(self, work: Work, places: int) -> None:
        self._work, self.places = work, places
        self._changed = threading.Condition()
        self._due: dict[str, Cluster] = {}  # in order of arrival
        self._running: dict[str, _Run] = {}
        self._stopping = False
        self._sample = time.monotonic(), time.process_time()

    def ask(self, cluster: Cluster) -> None:
        """A cluster that is being recorded is recorded once more afterwards, however often it fell due meanwhile."""
        with self._changed:
            self._due[cluster.name] = cluster
            self._admit()

    def keep_only(self, clusters: dict[str, Cluster]) -> None:
        with self._changed:
            self._due = {name: clusters[name] for name in self._due if name in clusters}

    def make_room(self) -> None:
        """Runs that are silent while the process is idle wait for the network. When it is busy, more would not help."""
        now, used = time.monotonic(), time.process_time()
        if now - self._sample[0] < _SILENT_SECONDS / 2:
            return
        idle = used - self._sample[1] < _IDLE_SHARE * (now - self._sample[0])
        self._sample = now, used
        with self._changed:
            for run in self._running.values():
                run.aside = run.aside or (idle and now - run.stepped > _SILENT_SECONDS)
            self._admit()

    def stuck(self) -> list[str]:
        """Those that have taken no step in far longer than their deadlines allow, each with its last one."""
        now = time.monotonic()
        with self._changed:
            return [
                f"{name} ({run.step})"
                for name, run in self._running.items()
                if now - run.stepped > _LEAST_PATIENCE + 20 * run.cluster.seconds
            ]

    def stop(self, seconds: float) -> list[str]:
        """The clusters that did not finish in that time. Each commits whole or not at all."""
        with self._changed:
            self._stopping = True
            self._changed.wait_for(lambda: not self._running, seconds)
            return sorted(self._running)

    def _admit(self) -> None:
        free = self.places - sum(not run.aside for run in self._running.values())
        free = min(free, max(self.places, descriptors.limit() // _DESCRIPTORS_PER_RUN) - len(self._running))
        ready = [] if self._stopping else [name for name in self._due if name not in self._running]
        for name in ready[: max(free, 0)]:
            run = _Run(self._due[name], time.monotonic())
            threading.Thread(target=self._run, args=(run,), name=f"record {name}", daemon=True).start()
            self._running[name] = run
            del self._due[name]

    def _run(self, run: _Run) -> None:
        def step(doing: str) -> None:
            run.step, run.stepped = doing, time.monotonic()

        try:
            self._work(run.cluster, step)
        finally:
            with self._changed:
                del self._running[run.cluster.name]
                self._admit()
                self._changed.notify_all()
