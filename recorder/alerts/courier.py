"""Delivering one route's messages: in order, at least once, and with growing pauses while that fails."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from logging import DEBUG, ERROR, INFO, WARNING

from msgspec.structs import replace

from collectors.posting import DeliveryError, Line
from recorder.alerts.addresses import Sender
from recorder.alerts.messages import Message
from recorder.alerts.outbox import Letter, Outbox
from recorder.alerts.rendering import rendered
from recorder.alerts.trouble import Trouble, message_of
from recorder.daemon.logs import log
from recorder.setup import Setup

_LONGEST_PAUSE = 300
_LONGEST_RETRY_AFTER = 3600
_REFUSALS = 3
_PATIENCE = 24 * 3_600_000  # with a receiver that answers one message with nothing but errors


@dataclass
class _Failure:
    delivery: str
    since: int
    count: int = 0
    at: int = 0
    pause: int = 0
    error: str = ""
    refusals: int = 0
    answered_since: int | None = None


class Courier:
    def __init__(
        self, sender: Sender, setup: Setup, outbox: Outbox, trouble: Trouble, clock: Callable[[], int]
    ) -> None:
        self._sender, self._setup, self._outbox, self._trouble, self._clock = sender, setup, outbox, trouble, clock
        self._name, self._line = sender.route.label, Line()
        self.failure: _Failure | None = None
        self.gave_up: int | None = None  # when, if nothing has been delivered since
        self._unsaved: list[Letter] = []  # how an attempt ended; kept here, a full disk repeats no delivery

    def reconfigure(self, sender: Sender, setup: Setup) -> None:
        self._sender, self._setup = sender, setup
        if failure := self.failure:
            failure.pause = 0

    def deliver(self) -> bool:
        """One message, if one is due. Returns whether there may be another."""
        if self.failure and 0 <= self._clock() - self.failure.at < self.failure.pause:
            return False
        for report in self._trouble.waiting(self._name)[:1]:  # first, since it needs neither file
            if over := self._attempt(message_of(report, f"{os.uname().nodename}:{self._setup.database}")):
                self._trouble.done(self._name, report)
            return bool(over)
        self._save()
        if not (letters := self._next()):
            self.failure = None
            return False
        over = self._attempt(rendered(letters, self._setup))
        error = over[1] if over else self.failure and self.failure.error
        self._unsaved = [
            letter._replace(
                state=("refused" if error else "delivered") if over else "waiting",
                attempts=letter.attempts + 1,
                error=error or None,
                ended=over[0] if over else None,
            )
            for letter in letters
        ]
        self._save()
        return bool(over)

    def _next(self) -> list[Letter]:
        """Where a ticket's opening was refused, its next event opens it, and its end goes untold."""
        with self._outbox.opened() as box:
            while letters := box.next(self._name, self._clock()):
                untold: Sequence[Letter] = ()
                for index, letter in enumerate(letters):
                    refused = box.refused(self._name, letter.notice.key)
                    box.remove(refused)
                    if any(each.notice.event == "opened" for each in refused):
                        letters[index] = letter._replace(notice=replace(letter.notice, event="opened"))
                        box.save([letters[index]])
                        untold = (*untold, letter) if letter.notice.state in ("resolved", "superseded") else untold
                if not untold:
                    break
                box.remove(untold)
            return letters

    def _save(self) -> None:
        if self._unsaved:
            with self._outbox.opened() as box:
                box.save(self._unsaved)
            self._unsaved = []

    def _attempt(self, message: Message) -> tuple[int, str | None] | None:
        """When it was delivered, or when and why it was given up. None if it is to be tried again."""
        fields = {"route": self._name, "alert": message.event, "key": message.key, "delivery": message.delivery}
        try:
            self._sender.send(message, self._line)
        except DeliveryError as error:
            is_news = self.failure is None or self.failure.error != str(error)
            if not self._is_hopeless(message, error):
                told = f"route {self._name}: {error} It will be tried again."
                log(WARNING if is_news else DEBUG, "alert-failed", told, trace=None, **fields)
                return None
            told = f"route {self._name}: gave up on a message: {error} `cprec alerts list` shows it."
            log(ERROR, "alert-refused", told, trace=None, **fields)
            self.failure, self.gave_up = None, self._clock()
            return self._clock(), str(error)
        log(INFO, "alert", f"route {self._name}: sent {message.headline}", trace=None, **fields)
        self.failure = self.gave_up = None
        return self._clock(), None

    def _is_hopeless(self, message: Message, error: DeliveryError) -> bool:
        now = self._clock()
        failure = self.failure = self.failure or _Failure(message.delivery, now)
        if failure.delivery != message.delivery or error.verdict == "unreached":
            failure.delivery, failure.refusals, failure.answered_since = message.delivery, 0, None
        failure.count += 1
        failure.refusals += error.verdict == "refused"
        if error.verdict != "unreached" and failure.answered_since is None:
            failure.answered_since = now
        backoff = min(2 ** min(failure.count, 10), _LONGEST_PAUSE)
        failure.pause = max(backoff, min(error.retry_after, _LONGEST_RETRY_AFTER)) * 1000
        failure.at, failure.error = now, str(error)
        return failure.refusals >= _REFUSALS or now - (failure.answered_since or now) >= _PATIENCE
