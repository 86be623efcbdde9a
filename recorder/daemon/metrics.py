"""Health as Prometheus metrics. No label holds a subject, a setting or a source, so the series are bounded."""

from collections.abc import Iterator
from importlib.metadata import version

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from recorder.daemon.health import Health
from schemas.findings import SEVERITIES

_OUTCOMES = ("ok", "partial", "failed", "denied", "hidden", "off")
_RESULTS = ("complete", "incomplete", "error")
# By name: the labels beside `cluster`, and the help.
_OF_CLUSTERS = {
    "last_snapshot_timestamp_seconds": ((), "When the last snapshot was stored; 0 if none was."),
    "last_complete_snapshot_timestamp_seconds": ((), "When every source was last read in full; 0 if never."),
    "snapshot_overdue_timestamp_seconds": ((), "From when the next snapshot counts as missed."),
    "snapshot_duration_seconds": ((), "How long the last snapshot took."),
    "sources": (("outcome",), "The sources of the last snapshot."),
    "open_findings": (("severity",), "Open findings that are not waived."),
    "findings": (("kind", "severity"), "Open findings that are not waived, by kind. A count of 0 is left out."),
    "oldest_finding_timestamp_seconds": (("kind", "severity"), "When the oldest open finding was first seen."),
    "waived_findings": ((), "Findings that a waiver or an exclusion covers."),
}


def registry(health: Health) -> CollectorRegistry:
    made = CollectorRegistry(auto_describe=False)
    made.register(_OfHealth(health))
    ProcessCollector(registry=made)
    return made


class _OfHealth(Collector):
    def __init__(self, health: Health) -> None:
        self._health, self._version = health, version("control-plane-recorder")

    def collect(self) -> Iterator[Metric]:
        health = self._health
        build = GaugeMetricFamily("cprec_build_info", "The recorder's version.", labels=["version"])
        build.add_metric([self._version], 1)
        yield build
        for name, value, text in (
            ("healthy", not health.problems(), "1 while /healthz answers 200."),
            ("config_valid", health.config_error is None, "0 while the last reload was refused."),
            ("alerts_waiting", health.alerts_waiting, "Notifications in the outbox that are not yet delivered."),
            ("alerts_refused", health.alerts_refused, "Notifications that were given up on within the last day."),
            (
                "oldest_alert_timestamp_seconds",
                _seconds(health.oldest_alert),
                "When the oldest alert was due, or 0.",
            ),
        ):
            yield GaugeMetricFamily(f"cprec_{name}", text, value=float(value))
        yield from self._of_clusters()

    def _of_clusters(self) -> Iterator[Metric]:
        gauges = {
            name: GaugeMetricFamily(f"cprec_{name}", text, labels=["cluster", *labels])
            for name, (labels, text) in _OF_CLUSTERS.items()
        }
        taken = CounterMetricFamily("cprec_snapshots", "Snapshots since the start.", labels=["cluster", "result"])
        for name, cluster in self._health.clusters().items():
            gauges["last_snapshot_timestamp_seconds"].add_metric([name], _seconds(cluster.last_snapshot))
            gauges["last_complete_snapshot_timestamp_seconds"].add_metric([name], _seconds(cluster.last_complete))
            gauges["snapshot_overdue_timestamp_seconds"].add_metric([name], _seconds(cluster.overdue_from))
            for result in _RESULTS:
                taken.add_metric([name, result], cluster.results[result])
            if cluster.seconds is not None:
                gauges["snapshot_duration_seconds"].add_metric([name], cluster.seconds)
                for outcome in _OUTCOMES:
                    gauges["sources"].add_metric([name, outcome], cluster.sources[outcome])
            if cluster.last_snapshot is None:
                continue  # no count at all, since a zero would be an all-clear
            gauges["waived_findings"].add_metric([name], cluster.waived)
            for severity in SEVERITIES:
                count = sum(number for (_, its), number in cluster.open.items() if its == severity)
                gauges["open_findings"].add_metric([name, severity], count)
            for key, number in cluster.open.items():
                gauges["findings"].add_metric([name, *key], number)
                gauges["oldest_finding_timestamp_seconds"].add_metric([name, *key], _seconds(cluster.oldest[key]))
        yield from (*gauges.values(), taken)


def _seconds(at: int | None) -> float:
    return (at or 0) / 1000
