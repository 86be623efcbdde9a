"""The snapshots that are due or under way. Only so many work at once, and one that merely waits keeps none out."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from collectors import descriptors
from recorder.memory import Sweeper
from recorder.recording import COMPARING
from schemas.config import Cluster

Work = Callable[[Cluster, Callable[[str], None]], None]  # given a function by which it tells each step
_SILENT_SECONDS = 1.0
_IDLE_SHARE = 0.5  # of one core
_LEAST_PATIENCE = 300
_MOST_ASIDE = 64  # each holds its cluster's last state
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
        self._sweeper = Sweeper()
        self._sample = time.monotonic(), time.process_time()
        self._seen_working = False  # since that sample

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
        self._seen_working = self._seen_working or (bool(self._due) and _wants_a_core())
        now, used = time.monotonic(), time.process_time()
        if now - self._sample[0] < _SILENT_SECONDS / 2:
            return
        idle = used - self._sample[1] < _IDLE_SHARE * (now - self._sample[0]) and not self._seen_working
        self._sample, self._seen_working = (now, used), False
        with self._changed:
            for run in self._running.values() if idle and self._due else ():
                run.aside = run.aside or (now - run.stepped > _SILENT_SECONDS and run.step != COMPARING)
            self._admit()

    def stuck(self) -> list[str]:
        """Those that have taken no step in far longer than their deadlines allow, each with its last one."""
        now = time.monotonic()
        with self._changed:
            return [
                f"{name} ({run.step})"
                for name, run in self._running.items()
                if now - run.stepped > patience(run.cluster.seconds)
            ]

    def stop(self, seconds: float) -> list[str]:
        """The clusters that did not finish in that time. Each commits whole or not at all."""
        with self._changed:
            self._stopping = True
            self._changed.wait_for(lambda: not self._running, seconds)
            return sorted(self._running)

    def _admit(self) -> None:
        free = self.places - sum(not run.aside for run in self._running.values())
        most = min(self.places + _MOST_ASIDE, max(self.places, descriptors.limit() // _DESCRIPTORS_PER_RUN))
        free = min(free, most - len(self._running))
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
            self._sweeper.sweep()


def patience(timeout: float) -> float:
    """The seconds after which work whose steps have that deadline is stuck, and not merely slow."""
    return _LEAST_PATIENCE + 20 * timeout


def _wants_a_core() -> bool:
    """On a busy host or under a CPU quota, a process with too much to do uses as little time as an idle one."""
    with suppress(OSError):
        for task in Path("/proc/self/task").iterdir():
            with suppress(OSError):  # it has just ended
                is_own = task.name == str(threading.get_native_id())
                if not is_own and (task / "stat").read_bytes().rpartition(b") ")[2].startswith(b"R"):
                    return True
    return False
