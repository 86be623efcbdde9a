"""The daemon's part: a checkpoint to each destination on a schedule, and again soon if it fails."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from logging import ERROR, INFO

from collectors.posting import Line
from recorder.alerts.worker import Worker
from recorder.daemon.health import Health
from recorder.daemon.logs import log
from recorder.evidence import signing
from recorder.evidence.checkpoints import signed
from recorder.evidence.checkpoints.destinations import Send, destinations
from recorder.setup import Setup
from recorder.store import database
from schemas.alerts import milliseconds
from schemas.errors import explained

_FIRST_RETRY, _LONGEST_RETRY = 5_000, 300_000


@dataclass
class _Destination:
    send: Send
    line: Line = field(default_factory=Line)  # a mount that hangs is given up on, as a receiver is
    tried: int | None = None
    pause: int = 0
    error: str | None = None


class CheckpointSender:
    def __init__(self, setup: Setup, health: Health, clock: Callable[[], int]) -> None:
        self._health, self._clock, self._setup = health, clock, setup
        self._destinations: dict[str, _Destination] = {}
        self.worker = Worker("checkpoints", self._send_due, 1)
        self.prepare(setup)()

    def prepare(self, setup: Setup) -> Callable[[], None]:
        """Raises CprecError for what cannot work. Nothing changes until the result is called."""
        config = setup.config.checkpoints
        sends = destinations(config, setup.base) if config else {}

        def take_effect() -> None:
            self._setup, self._destinations = setup, {name: _Destination(send) for name, send in sends.items()}

        return take_effect

    def _send_due(self) -> None:
        setup, current, now = self._setup, self._destinations, self._clock()
        for name, item in current.items():
            if item.tried is None or not 0 <= now - item.tried < item.pause:
                self._try(setup, name, item)
        errors = [item.error for item in current.values() if item.error]
        self._health.fault("checkpoints", " ".join(errors))

    def _try(self, setup: Setup, name: str, item: _Destination) -> None:
        config, now, before = setup.config.checkpoints, self._clock(), item.error
        if config is None or not (item.tried or setup.database.exists()):
            return
        every = milliseconds(config.every)
        try:
            with database.readable(setup.database) as db:
                checkpoint = signed.take(db, now)
            if not checkpoint.heads:
                return
            line = signed.line(checkpoint, signing.signer(setup, partial(log, INFO, "signing-key")))
            item.line.run(partial(item.send, line, now), milliseconds(config.timeout) / 1000)
        except Exception as error:
            item.error = f"checkpoints do not reach their {name}: {explained(error)}"
            item.pause = min(item.pause * 2 if before else _FIRST_RETRY, _LONGEST_RETRY, every)
            if item.error != before:
                log(ERROR, "checkpoint-failed", item.error, destination=name, trace=error)
        else:
            item.error, item.pause = None, every
            if before or item.tried is None:
                log(INFO, "checkpoint", f"a checkpoint has reached its {name}", destination=name)
        item.tried = now
