"""How the daemon is doing: the one account behind /healthz, /metrics, the alerts on itself and systemd's status."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from recorder.schedule import Schedule
from schemas import times
from schemas.config import Cluster
from schemas.findings import Episode, Kind, Severity
from schemas.state import Coverage


@dataclass(frozen=True)
class ClusterHealth:
    """Times are in milliseconds since 1970."""

    schedule: Schedule
    timeout: float
    watched_since: int  # when the daemon took it on; what was missed before is a gap, and no present fault
    last_snapshot: int | None = None
    last_complete: int | None = None
    seconds: float | None = None  # that the last one took
    error: str | None = None  # why the last one could not be stored
    results: Counter[str] = field(default_factory=Counter)  # complete, incomplete or error
    sources: Counter[str] = field(default_factory=Counter)  # by outcome
    open: Counter[tuple[Kind, Severity]] = field(default_factory=Counter)
    oldest: dict[tuple[Kind, Severity], int] = field(default_factory=dict)
    waived: int = 0

    @cached_property  # it is asked for several times a second, and a cron's next turn is slow to find
    def overdue_from(self) -> int:
        return self.schedule.missed_from(max(self.last_snapshot or 0, self.watched_since), self.timeout)


class Health:
    def __init__(self, clock: Callable[[], int]) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._clusters: dict[str, ClusterHealth] = {}
        self._faults: dict[str, str | None] = {}
        self.config_error: str | None = None  # the file on disk was refused, and an earlier one is in force
        self.alerts_waiting = self.alerts_refused = 0
        self.oldest_alert: int | None = None

    def clusters(self) -> dict[str, ClusterHealth]:
        with self._lock:
            return dict(self._clusters)

    def problems(self) -> dict[str, str]:
        """What keeps the recorder from recording, each under a lasting key. A cluster that is blind is a finding."""
        now = self._clock()
        with self._lock:
            faults, clusters = dict(self._faults), dict(self._clusters)
        # A fault under TOPIC:NAME ends with its cluster, since nothing would ever clear it.
        present = {"", *clusters}
        found = {key: text for key, text in faults.items() if text and key.partition(":")[2] in present}
        for name, cluster in clusters.items():
            if cluster.error:
                found[f"cluster:{name}"] = f"{name}: {cluster.error}"
            elif now > cluster.overdue_from:
                since = times.readable(cluster.last_snapshot or cluster.watched_since)
                found[f"cluster:{name}"] = f"{name}: no snapshot since {since}, though one is due {cluster.schedule}."
        return found

    def fault(self, key: str, message: str | None) -> None:
        """None clears it."""
        with self._lock:
            self._faults[key] = message

    def has_tried(self, key: str) -> bool:
        """Whether that fault has been looked for since the start."""
        return key in self._faults

    def watch(self, clusters: Iterable[Cluster], afresh: bool = False) -> None:
        """`afresh`: the clock has stepped, so no earlier time says what is overdue."""
        now = self._clock()
        with self._lock:
            before, self._clusters = self._clusters, {}
            for cluster in clusters:
                schedule = Schedule(cluster.interval, cluster.cron)
                known = before.get(cluster.name) or ClusterHealth(schedule, cluster.seconds, now)
                since = now if afresh or known.schedule != schedule else known.watched_since
                self._clusters[cluster.name] = replace(
                    known, schedule=schedule, timeout=cluster.seconds, watched_since=since
                )

    def recall(self, name: str, last: int, complete: int | None, standing: Sequence[Episode]) -> None:
        """What the database knows from before the daemon started."""
        self._update(
            name, lambda known: _with_findings(replace(known, last_snapshot=last, last_complete=complete), standing)
        )

    def recorded(
        self, name: str, at: int, seconds: float, coverage: Iterable[Coverage], standing: Sequence[Episode]
    ) -> None:
        sources = [item for item in coverage if not item.source.startswith("note:")]
        complete = all(item.complete for item in sources)
        self._update(
            name,
            lambda known: replace(
                _with_findings(known, standing),
                last_snapshot=at,
                last_complete=at if complete else known.last_complete,
                seconds=seconds,
                error=None,
                results=known.results + Counter(["complete" if complete else "incomplete"]),
                sources=Counter(item.outcome for item in sources),
            ),
        )

    def failed(self, name: str, error: str) -> None:
        self._update(name, lambda known: replace(known, error=error, results=known.results + Counter(["error"])))

    def _update(self, name: str, change: Callable[[ClusterHealth], ClusterHealth]) -> None:
        with self._lock:
            if name in self._clusters:  # else a reload has dropped it meanwhile
                self._clusters[name] = change(self._clusters[name])


def _with_findings(known: ClusterHealth, standing: Sequence[Episode]) -> ClusterHealth:
    unwaived = sorted((item for item in standing if item.state == "open"), key=lambda item: -item.first_seen)
    keys = [(item.finding.kind, item.finding.severity) for item in unwaived]
    oldest = {key: item.first_seen for key, item in zip(keys, unwaived, strict=True)}
    return replace(known, open=Counter(keys), oldest=oldest, waived=len(standing) - len(unwaived))
