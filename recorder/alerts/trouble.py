"""Alerts on the recorder itself. They live in memory, since the disk may be the trouble, and are saved if possible."""

import secrets
import threading
from collections import defaultdict
from collections.abc import Collection, Mapping

import msgspec
from msgspec import Struct, field

from recorder.alerts.causes import mark
from recorder.alerts.messages import Message, at_most
from recorder.alerts.outbox import Outbox
from recorder.alerts.tickets import Event
from schemas.state import canonical

_UPDATE_EVERY = 15 * 60_000  # a full disk reaches one cluster after another
_MOST_WAITING = 100
_LINES = 10
# By the first part of a problem's key, which is also what groups problems into one ticket.
_HEADLINES = {
    "cluster": "snapshots are not being recorded",
    "prune": "old snapshots cannot be pruned",
    "checkpoints": "checkpoints are not being delivered",
    "clock": "the clock has stepped",
    "stuck": "the daemon makes no progress",
    "config": "a new config was refused",
    "alerts": "alerts on findings are held up",
    "route": "an alert route fails",
}


class Report(Struct, frozen=True):
    delivery: str
    event: Event
    topic: str
    at: int
    problems: dict[str, str]


class Account(Struct):
    """Of one route."""

    told: dict[str, Report] = field(default_factory=dict)  # by topic
    waiting: list[Report] = field(default_factory=list)


class Trouble:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox, self._lock = outbox, threading.Lock()
        self._accounts: dict[str, Account] = defaultdict(Account)
        self._saved: dict[str, bytes] | None = None
        self._since: dict[str, int] = {}

    def load(self) -> None:
        """Once. What has been told in the meantime, while the outbox could not be read, counts for more."""
        if self._saved is None:
            with self._outbox.opened() as box, self._lock:
                saved = box.trouble()
                for route, body in saved.items():
                    earlier, account = msgspec.json.decode(body, type=Account), self._accounts[route]
                    account.told, account.waiting = earlier.told | account.told, earlier.waiting + account.waiting
                self._saved = saved

    def save(self, now: int) -> None:
        with self._lock:
            bodies = {route: canonical(account) for route, account in self._accounts.items()}
        if self._saved is not None and bodies != self._saved:
            with self._outbox.opened() as box:
                for route, body in bodies.items():
                    box.set_trouble(route, body, now)
            self._saved = bodies

    def compare(
        self, routes: Collection[str], problems: Mapping[str, str], unknown: Collection[str], now: int, after: int
    ) -> None:
        """`unknown`: the keys of which this process cannot yet say whether they are problems."""
        self._since = {key: min(self._since.get(key, now), now) for key in problems}
        with self._lock:
            for gone in self._accounts.keys() - routes:
                del self._accounts[gone]
            for route in routes:
                topics: dict[str, dict[str, str]] = defaultdict(dict)
                for key in problems.keys() - {f"route:{route}"}:
                    topics[key.partition(":")[0]][key] = problems[key]
                account = self._accounts[route]
                for topic in sorted(topics.keys() | account.told.keys()):
                    told, present = account.told.get(topic), topics[topic]
                    lasting = {key for key in present if now - self._since[key] >= after}
                    if told is None and lasting:
                        _tell(account, "opened", topic, now, present)
                    elif told and not present and told.problems.keys().isdisjoint(unknown):
                        _tell(account, "resolved", topic, now, told.problems)
                    elif told and lasting - told.problems.keys() and abs(now - told.at) >= _UPDATE_EVERY:
                        _tell(account, "updated", topic, now, present)

    def waiting(self, route: str | None = None) -> list[Report]:
        with self._lock:
            accounts = [account for name, account in self._accounts.items() if route in (None, name)]
            return [report for account in accounts for report in account.waiting]

    def done(self, route: str, report: Report) -> None:
        with self._lock:
            if account := self._accounts.get(route):
                account.waiting = [other for other in account.waiting if other != report]


def _tell(account: Account, event: Event, topic: str, now: int, problems: dict[str, str]) -> None:
    account.told[topic] = report = Report(secrets.token_hex(16), event, topic, now, problems)
    account.waiting = [*account.waiting, report][-_MOST_WAITING:]
    if event == "resolved":
        del account.told[topic]


def message_of(report: Report, recorder: str) -> Message:
    """`recorder` tells this one from others that share a receiver."""
    over = report.event == "resolved"
    lead = "Resolved" if over else "high, updated" if report.event == "updated" else "high"
    problems = (f"It was: {text}" if over else text for _, text in sorted(report.problems.items()))
    return Message(
        delivery=report.delivery,
        event=report.event,
        source="recorder",
        key=mark(recorder, report.topic),
        state="resolved" if over else "open",
        at=report.at,
        severity="high",
        headline=f"[{lead}] cprec: {_HEADLINES.get(report.topic, 'it is unhealthy')}",
        lines=[*at_most(_LINES, problems), f"  recorder: {recorder}"],
    )
