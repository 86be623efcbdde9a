"""CloudTrail's event history. It allows two requests a second, so the clusters of an account share what is read."""

import threading
from functools import partial

from collectors.audit.clouds import ekscalls, spans
from collectors.audit.clouds.ekscalls import Call
from collectors.audit.clouds.spans import OPEN, Span
from collectors.audit.clouds.sweep import Log, sweep
from collectors.audit.model import Asked, LogRead
from collectors.clouds.api import Cloud
from collectors.deadline import Deadline
from collectors.instants import instant
from schemas import times
from schemas.audit import LATE
from schemas.clouds.subjects import RESOURCE
from schemas.records import Json

_FRESH = 60_000  # milliseconds for which one read of the newest events serves the other clusters too
_REMEMBERED = 7 * 86_400_000


class _History:
    """What this process knows of one account and region."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.calls: set[Call] = set()
        self.malformed: list[int] = []
        self.final: list[Span] = []
        self._newest_read = 0
        self._served: set[str] = set()  # by that read

    def cover(self, log: Log[Call], asked: Asked) -> list[Span]:
        """Reads what the cluster wants and no other has read. Gives the spans that are known then."""
        self._forget(asked.now - _REMEMBERED)
        shared = abs(asked.now - self._newest_read) < _FRESH and asked.cluster.name not in self._served
        known = [*self.final, *[Span(self._newest_read - LATE, OPEN)] * shared]
        found, malformed, read = sweep(log, spans.without(spans.wanted(asked), known), asked.deadline)
        self.calls.update(found)
        self.malformed = [at for at in self.malformed if not spans.within(at, read)] + malformed
        self.final = spans.joined([*self.final, *spans.settled(read, asked.now)])
        if not spans.without([Span(asked.now - LATE, OPEN)], read):
            self._newest_read, self._served = asked.now, set()
        self._served.add(asked.cluster.name)
        return known + read

    def _forget(self, before: int) -> None:
        self.calls = {call for call in self.calls if call.write.at >= before}
        self.malformed = [at for at in self.malformed if at >= before]
        self.final = spans.without(self.final, [Span(0, before)])


_histories: dict[tuple[str | None, str, str], _History] = {}


def read(asked: Asked) -> LogRead:
    place, cluster = asked.cluster.eks, asked.state.running("eks:cluster", "eks/cluster", RESOURCE)
    assert place and cluster
    account, wanted = cluster.facts["place"]["account"], spans.wanted(asked)
    log = Log(
        name="CloudTrail",
        page=partial(_page, asked.outside.cloud(place, asked.base), asked.deadline),
        time_of=lambda event: instant(event, "EventTime"),
        parse=partial(ekscalls.calls_in, account, place.region),
        first="newest",
    )
    history = _histories.setdefault((place.endpoint, account, place.region), _History())
    doing = "waiting for another cluster's read of CloudTrail"
    if not history.lock.acquire(timeout=asked.deadline.left(doing)):
        raise asked.deadline.missed(doing)
    try:
        known, final = history.cover(log, asked), history.final
        calls = [call for call in history.calls if spans.within(call.write.at, wanted)]
        skipped = sum(spans.within(at, wanted) for at in history.malformed)
    finally:
        history.lock.release()
    writes = ekscalls.writes_to(place.name, asked.state, sorted(calls, key=_order))
    return spans.outcome(asked, known, final, writes, skipped)


def _page(cloud: Cloud, deadline: Deadline, span: Span, token: str | None) -> Json:
    """Only one attribute can be asked for, and EKS as the source would bring all of the recorder's own reads."""
    # The SDK drops fractions of a second.
    more = ({"EndTime": times.iso(span.end + 999)} if span.end != OPEN else {}) | (
        {"NextToken": token} if token else {}
    )
    return cloud.call("LookupEvents", deadline, ReadOnly="false", StartTime=times.iso(span.start), **more)


def _order(call: Call) -> tuple[int, str, str]:
    return call.write.at, call.write.id, call.write.subject
