"""The daemon's main loop. Signals only set flags; the loop acts on them."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from logging import ERROR, INFO, WARNING

from msgspec.structs import replace

from collectors.kept import Kept
from recorder.alerts.alerter import Alerter
from recorder.clock import wall_clock
from recorder.daemon import earlier, logs
from recorder.daemon.endpoints import Endpoints
from recorder.daemon.health import Health
from recorder.daemon.lock import daemon_lock
from recorder.daemon.logs import log
from recorder.daemon.runs import Runs, patience
from recorder.daemon.systemd import Notifier
from recorder.daemon.telling import tell
from recorder.daemon.timetable import Timetable
from recorder.evidence.checkpoints.sender import CheckpointSender
from recorder.recording import COMPARING, Recorder, RetiredError
from recorder.setup import Setup
from recorder.upkeep.prune import Pruner
from schemas import times
from schemas.config import Cluster
from schemas.errors import CprecError, explained
from schemas.service import DEFAULT_INTERVAL, address
from schemas.wording import counted

_TICK = 0.2
_SECONDS_TO_FINISH = 3
_SCHEDULER_SILENCE = 60
_RETRY_SECONDS = 300  # for a snapshot that could not be stored, however distant its next turn
_CLOCK_STEP = 10_000  # milliseconds
_CLOCK_FAULT_SECONDS = 300  # long enough for any monitor to see


class Service:
    def __init__(self, load: Callable[[], Setup], debug: bool = False, clock: Callable[[], int] = wall_clock) -> None:
        self._load, self._debug, self._clock = load, debug, clock
        self._setup = load()
        self._clusters = _scheduled(self._setup)
        self._retired: set[str] = set()
        self._failed: dict[str, float] = {}  # when, by the monotonic clock
        self._stop = self._reload = False
        self._outside, self._systemd = Kept(), Notifier()
        self.health = Health(clock)
        self._runs = Runs(self._record, self._setup.config.daemon.concurrency)
        self._timetable = Timetable(self._runs.ask)
        self._alerter = Alerter(self._setup, self.health, clock)
        self._checkpoints = CheckpointSender(self._setup, self.health, clock)
        self._offset, self._stepped = self._clock_offset(), 0.0
        self._lock = threading.Lock()  # for `_clusters`, `_retired` and `_failed`

    def ask_to_stop(self, *_: object) -> None:
        self._stop = True

    def ask_to_reload(self, *_: object) -> None:
        self._reload = True

    def run(self) -> None:
        config = self._setup.config.daemon
        logs.configure(config.log_format, self._debug)
        with ExitStack() as stack:
            stack.enter_context(daemon_lock(self._setup.database))
            url = None
            if where := address(config.listen):
                endpoints = Endpoints(where, self.health)
                stack.callback(endpoints.close)
                url = endpoints.url
            told = f"recording {counted(len(self._clusters), 'cluster')} into {self._setup.database}"
            log(INFO, "started", told + (f"; metrics at {url}/metrics" if url else ""), url=url)
            self._timetable.start()
            stack.callback(self._finish)
            self._schedule()
            self._alerter.start()
            self._checkpoints.worker.thread.start()
            self._systemd.ready()
            while not self._stop:
                time.sleep(_TICK)
                if self._reload:
                    self._reload = False
                    self._reloaded()
                self._watch_clock()
                self._retry()
                self._runs.make_room()
                self._report()

    def _finish(self) -> None:
        self._systemd.stopping()
        self._timetable.stop()
        left = self._runs.stop(_SECONDS_TO_FINISH)
        self._checkpoints.worker.stop()
        self._alerter.stop()
        log(INFO, "stopped", "stopped" + (f", abandoning the reads of {counted(len(left), 'cluster')}" if left else ""))

    def _schedule(self, afresh: bool = False) -> None:
        """A cluster that is new or changed is recorded at once, unless its cron has missed nothing."""
        config = self._setup.config.daemon
        with self._lock:
            self.health.watch((item for name, item in self._clusters.items() if name not in self._retired), afresh)
        self._runs.places = config.concurrency
        self._runs.keep_only(self._clusters)
        self._outside.keep_only(self._clusters.values())
        jitter = None if config.jitter is None else times.span(config.jitter) or 0
        changed = self._timetable.set(self._clusters.values(), jitter, afresh)
        waiting = earlier.recall(self._setup.database, changed, self.health, self._clock())
        for cluster in changed:
            if cluster.name not in waiting:
                self._runs.ask(cluster)

    def _retry(self) -> None:
        with self._lock:
            due = [name for name, at in self._failed.items() if time.monotonic() - at > _RETRY_SECONDS]
            self._failed = {name: at for name, at in self._failed.items() if name not in due}
        for name in self._clusters.keys() & due:
            self._runs.ask(self._clusters[name])

    def _reloaded(self) -> None:
        self._systemd.reloading()
        try:
            setup = self._load()
            scheduled = _scheduled(setup)
            if setup.database != self._setup.database or setup.config.daemon.listen != self._setup.config.daemon.listen:
                raise CprecError("a new `database` or `daemon.listen` takes a restart.")
            switch_checkpoints = self._checkpoints.prepare(setup)
            self._alerter.reconfigure(setup)
            switch_checkpoints()
        except Exception as error:
            self.health.config_error = explained(error)
            log(ERROR, "reload-refused", f"the old config stays in force: {explained(error)}", trace=error)
        else:
            with self._lock:
                self._setup, self._clusters, self.health.config_error = setup, scheduled, None
            logs.configure(setup.config.daemon.log_format, self._debug)
            log(INFO, "reloaded", f"reloaded the config: {counted(len(scheduled), 'cluster')}")
            self._schedule()
        self._systemd.ready()

    def _record(self, asked: Cluster, step: Callable[[str], None]) -> None:
        name, started, before = asked.name, time.monotonic(), self.health.clusters().get(asked.name)
        with self._lock:  # it may have fallen due just before a reload
            setup, cluster = self._setup, self._clusters.get(name)
            self._failed.pop(name, None)
        if cluster is None:
            return

        def progress(doing: str) -> None:
            step(doing)
            if doing == COMPARING:  # the cluster's lock is held, so no rename can come between this and the commit
                earlier.refuse_if_renamed(setup.database, name)

        try:
            recorder = Recorder(setup, outside=self._outside.of(cluster), clock=self._clock)
            result = recorder.record(cluster, None, progress)
        except RetiredError as error:
            if self._set_retired(name, True):
                log(WARNING, "retired", str(error), cluster=name)
        except Exception as error:
            self._set_retired(name, False)  # it may have been resumed
            with self._lock:
                self._failed[name] = time.monotonic()
            self.health.failed(name, explained(error))
            log(ERROR, "failed", f"{name}: {explained(error)}", cluster=name, trace=error)
        else:
            seconds = time.monotonic() - started
            self._set_retired(name, False)
            self.health.recorded(name, result.at, seconds, result.views.state.coverage.values(), result.standing)
            tell(result, seconds, is_first=before is None or before.seconds is None or before.error is not None)
            self._alerter.recorded(name)
            self._prune(name, step)

    def _prune(self, name: str, step: Callable[[str], None]) -> None:
        try:
            if seconds := times.span(self._setup.config.retention or ""):
                pruned = Pruner(self._setup.database, "daemon", self._clock, step).retain(name, int(seconds * 1000))
                if pruned.snapshots:
                    log(INFO, "pruned", f"{name}: pruned {counted(pruned.snapshots, 'snapshot')}", cluster=name)
            self.health.fault(f"prune:{name}", None)
        except Exception as error:
            self.health.fault(f"prune:{name}", f"{name} cannot be pruned: {explained(error)}")
            log(ERROR, "prune-failed", f"{name} cannot be pruned: {explained(error)}", cluster=name, trace=error)

    def _set_retired(self, name: str, retired: bool) -> bool:
        """Whether that is news."""
        with self._lock:
            if (name in self._retired) == retired:
                return False
            self._retired ^= {name}
            self.health.watch(item for other, item in self._clusters.items() if other not in self._retired)
            return True

    def _clock_offset(self) -> int:
        return self._clock() - time.monotonic_ns() // 1_000_000

    def _watch_clock(self) -> None:
        """The scheduler goes by the wall clock, and after a step back would wait for it to catch up."""
        offset = self._clock_offset()
        step, self._offset = offset - self._offset, offset
        if abs(step) > _CLOCK_STEP:
            way = "forward (or the host slept)" if step > 0 else "back"
            told = (
                f"the clock stepped {way} by {times.age(abs(step))}. Snapshots keep their order; check the time source."
            )
            log(ERROR, "clock-step", told, seconds=step / 1000)
            self.health.fault("clock", told)
            self._stepped = time.monotonic()
            self._schedule(afresh=True)
        elif time.monotonic() - self._stepped > _CLOCK_FAULT_SECONDS:
            self.health.fault("clock", None)

    def _stuck(self) -> list[str]:
        config, workers = self._setup.config, (*self._alerter.workers.values(), self._checkpoints.worker)
        timeouts = [times.span(each.timeout) or 0 for each in (*config.alerts.routes, config.checkpoints) if each]
        allowed = patience(max(timeouts, default=0))
        hung = [worker.thread.name for worker in workers if worker.silence() > allowed]
        scheduler = ["the scheduler"] if self._timetable.silence() > _SCHEDULER_SILENCE else []
        return [*self._runs.stuck(), *scheduler, *hung]

    def _report(self) -> None:
        """The watchdog is fed while work moves. A full disk does not starve it, since a restart would not help."""
        stuck = self._stuck()
        told = f"no progress in {', '.join(stuck)}. Restart the daemon, and report this as a bug." if stuck else None
        problems = self.health.problems()
        if told and "stuck" not in problems:
            log(ERROR, "stuck", told)
        self.health.fault("stuck", told)
        if not stuck:
            self._systemd.feed_watchdog()
        refused = self.health.config_error and f"the old config is in force: {self.health.config_error}"
        usual = f"recording {counted(len(self._clusters), 'cluster')}"
        self._systemd.status(next((f"unhealthy: {problem}" for problem in problems.values()), refused or usual))


def _scheduled(setup: Setup) -> dict[str, Cluster]:
    return {
        cluster.name: cluster if cluster.interval or cluster.cron else replace(cluster, interval=DEFAULT_INTERVAL)
        for cluster in setup.clusters([])
    }
