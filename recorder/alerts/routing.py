"""Which findings a route takes, and when."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from recorder.alerts.rollout import may_come_of_rollout
from recorder.alerts.tickets import Standing
from recorder.schedule import Schedule
from schemas import times
from schemas.alerts import Alerts, Route, milliseconds
from schemas.config import Cluster, owner_of
from schemas.findings import Episode, Finding, weight

_PARTIAL_LASTS = 3_600_000
_SUMMARY = Schedule("2m")  # time for a whole estate's first cycle to gather


@dataclass(frozen=True)
class Judge:
    alerts: Alerts
    route: Route
    cluster: Cluster | None  # None: the config no longer has it, so it opens nothing
    seen: int  # the time of its last snapshot. A finding has lasted only as long as it was seen to.
    rolling: Callable[[], bool]

    def __call__(self, episode: Episode) -> Standing:
        finding, route = episode.finding, self.route
        slight = weight(finding.severity) < weight(route.severity or "medium")
        partial = route.severity is None and finding.kind == "blind" and finding.severity == "low"
        if not self._takes(finding) or (slight and not partial):
            return "foreign"
        lasted = self.seen - episode.first_seen
        if finding.severity == "critical" or lasted < 0:  # the clock stepped back, and might take years to catch up
            return "due"
        if slight and lasted < _PARTIAL_LASTS:
            return "held"
        if lasted < milliseconds(self.alerts.rollout_hold) and may_come_of_rollout(finding) and self.rolling():
            return "held"
        after = route.after or self.alerts.after
        return "due" if lasted >= (1 if after is None else milliseconds(after)) else "young"

    def _takes(self, finding: Finding) -> bool:
        route, cluster = self.route, self.cluster
        return (
            cluster is not None
            and _matches(cluster.name, route.clusters)
            and all(_matches(cluster.labels.get(key), [value]) for key, value in route.labels.items())
            and _matches(finding.kind, route.kinds)
            and (not route.owners or _matches(owner_of(finding.subject, cluster.owners.items()), route.owners))
        )


def _matches(text: str | None, globs: Sequence[str]) -> bool:
    return text is not None and (not globs or any(fnmatchcase(text, glob) for glob in globs))


def gathering(route: Route) -> Schedule:
    """When what is gathered for one message goes out."""
    if route.digest is None:
        return _SUMMARY
    return Schedule(route.digest) if times.span(route.digest) else Schedule(cron=route.digest)


def told_of_trouble(routes: Sequence[Route]) -> list[str]:
    """Those that ask for it, and the general ones. Failing both, all that do not refuse it: someone has to hear."""
    willing = [route for route in routes if route.recorder is not False]
    return [route.label for route in [each for each in willing if each.recorder or _is_general(each)] or willing]


def _is_general(route: Route) -> bool:
    narrowed = route.clusters or route.labels or route.kinds or route.owners
    return not (narrowed or route.digest or route.severity == "critical")
