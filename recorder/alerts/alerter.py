"""The daemon's alerts. Each job has its own thread, so that a locked file or a dead receiver holds up nothing else."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from recorder.alerts.addresses import Sender, Switch
from recorder.alerts.courier import Courier
from recorder.alerts.heartbeat import Heartbeat
from recorder.alerts.outbox import Letter, Outbox
from recorder.alerts.planner import Planner
from recorder.alerts.receipts import enter_deliveries
from recorder.alerts.routing import told_of_trouble
from recorder.alerts.trouble import Trouble
from recorder.alerts.worker import Worker
from recorder.daemon.health import Health
from recorder.setup import Setup
from schemas.alerts import milliseconds
from schemas.errors import CprecError

_SECONDS_TO_STOP = 0.7
_TROUBLE_LASTS = "1m"
_ROUTE_DOWN = 15 * 60_000
_DAY = 24 * 3_600_000
_REFUSED_KEPT = 30 * _DAY


class Alerter:
    def __init__(self, setup: Setup, health: Health, clock: Callable[[], int]) -> None:
        self._health, self._clock, self._started = health, clock, False
        self._outbox = Outbox(setup.database)
        self._planner, self._trouble = Planner(self._outbox, clock), Trouble(self._outbox)
        self._heartbeat = Heartbeat(health, clock)
        self._refused: list[Letter] = []
        self._couriers: dict[str, Courier] = {}
        self.workers = {
            name: Worker(name, job, seconds)
            for name, job, seconds in (
                ("planning alerts", self._plan, 5),
                ("watching the recorder", self._watch, 1),
                ("entering deliveries", self._enter, 5),
                ("heartbeat", self._beat, 1),
            )
        }
        self.reconfigure(setup)

    def start(self) -> None:
        self._started = True
        for worker in self.workers.values():
            worker.thread.start()

    def reconfigure(self, setup: Setup) -> None:
        """Raises CprecError for what cannot work, and then changes nothing."""
        alerts = setup.config.alerts
        senders = {route.label: Sender(route, setup.base) for route in alerts.routes}
        self._switch = Switch(alerts.heartbeat, setup.base) if alerts.heartbeat else None
        self._setup = setup
        workers, couriers = dict(self.workers), {}
        for name in self._couriers.keys() - senders.keys():
            workers.pop(f"route {name}").stop()
        for name, sender in senders.items():
            couriers[name] = self._couriers.get(name) or Courier(
                sender, setup, self._outbox, self._trouble, self._clock
            )
            couriers[name].reconfigure(sender, setup)
            if name not in self._couriers:
                workers[f"route {name}"] = Worker(f"route {name}", partial(self._deliver, couriers[name]), 2)
                if self._started:
                    workers[f"route {name}"].thread.start()
        self.workers, self._couriers = workers, couriers
        self._wake("")

    def recorded(self, cluster: str) -> None:
        """Only a nudge: the record itself says which clusters have moved."""
        self._wake("planning")

    def stop(self) -> None:
        """A delivery that is under way may be made again after the next start."""
        give_up = time.monotonic() + _SECONDS_TO_STOP
        for worker in self.workers.values():
            worker.stop()
        for worker in self.workers.values() if self._started else ():
            worker.thread.join(max(give_up - time.monotonic(), 0))

    def _wake(self, prefix: str) -> None:
        for name, worker in self.workers.items():
            if name.startswith(prefix):
                worker.wake()

    @property
    def _in_use(self) -> bool:
        return bool(self._setup.config.alerts.routes) or self._outbox.path.exists()

    def _plan(self) -> None:
        try:
            if self._in_use:
                self._planner.plan(self._setup)
        finally:
            self._wake("route")

    def _deliver(self, courier: Courier) -> bool:
        if sent := courier.deliver():
            self._wake("entering")
            self._wake("watching")
        return sent

    def _enter(self) -> None:
        if self._in_use:
            enter_deliveries(self._outbox, self._setup.database, self._clock())

    def _beat(self) -> None:
        if switch := self._switch:
            self._heartbeat.beat(switch, milliseconds(self._setup.config.alerts.heartbeat_interval))

    def _unheard(self, now: int) -> str | None:
        """With every route down, only the switch and the monitors are left to tell anybody."""
        couriers = self._couriers
        refusing = {name for name, each in couriers.items() if each.gave_up and now - each.gave_up < _DAY}
        if couriers and couriers.keys() <= refusing | self._routes_down().keys():
            return "no alert route works, so nobody is told of findings. `cprec alerts test` says why."
        return None

    def _routes_down(self) -> dict[str, str]:
        failures = {name: courier.failure for name, courier in self._couriers.items()}
        return {
            name: each.error for name, each in failures.items() if each and self._clock() - each.since >= _ROUTE_DOWN
        }

    def _watch(self) -> None:
        health, alerts, now = self._health, self._setup.config.alerts, self._clock()
        unknown = self._unknown()
        error = next(filter(None, (worker.error for worker in self.workers.values())), None)
        health.fault("alerts", error and f"alerts are held up: {error}")
        health.fault("unheard", self._unheard(now))
        if not self._in_use:
            return
        with suppress(CprecError):  # counting, below, says what is wrong with the outbox
            self._trouble.load()
        after = min(milliseconds(alerts.after or _TROUBLE_LASTS), milliseconds(_TROUBLE_LASTS))
        self._trouble.compare(told_of_trouble(alerts.routes), self._problems(now), unknown, now, after)
        if self._trouble.waiting():
            self._wake("route")
        self._count(now)
        self._trouble.save(now)

    def _unknown(self) -> set[str]:
        """The problems that are not shown to be over, as after a restart, even where they are not there."""
        clusters = self._health.clusters()
        faults = ("checkpoints", *(f"prune:{name}" for name in clusters))
        keys = {key for key in faults if not self._health.has_tried(key)}
        for name, cluster in clusters.items():  # a new schedule, too, forgets what was overdue
            if cluster.seconds is None or (cluster.last_snapshot or 0) < cluster.watched_since:
                keys.add(f"cluster:{name}")
        if unsure := any(not worker.has_run or worker.error for worker in self.workers.values()):
            keys.add("alerts")
        return keys | {f"route:{name}" for name, courier in self._couriers.items() if unsure or courier.failure}

    def _problems(self, now: int) -> dict[str, str]:
        problems = self._health.problems()
        problems.pop("unheard", None)  # there is nobody to tell
        if "alerts" in problems and any(key.startswith("cluster:") for key in problems):
            problems["cluster:"] = problems.pop("alerts")  # most likely one disk or one file, so one message
        if refusal := self._health.config_error:
            problems["config"] = f"the old config stays in force: {refusal}"
        refused = {each.route: each.error for each in self._refused if now - (each.ended or 0) < _DAY}
        for name, error in (refused | self._routes_down()).items():
            problems[f"route:{name}"] = f"route {name}: {error} `cprec alerts list` shows what it has not taken."
        return problems

    def _count(self, now: int) -> None:
        reports = [report.at for report in self._trouble.waiting()]
        with self._outbox.opened() as box:
            count, oldest = box.backlog(now)
            self._refused = box.letters("refused")
            box.remove([letter for letter in self._refused if now - (letter.ended or 0) > _REFUSED_KEPT])
        self._health.alerts_waiting = count + len(reports)
        self._health.alerts_refused = sum(now - (letter.ended or 0) < _DAY for letter in self._refused)
        self._health.oldest_alert = min(filter(None, (oldest, *reports)), default=None)
