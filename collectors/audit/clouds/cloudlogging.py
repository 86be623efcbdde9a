"""A GKE cluster's Admin Activity audit log, which has both the calls of GKE's API and the writes to Kubernetes."""

import json
from collections.abc import Iterator, Mapping
from functools import partial

from collectors.audit.clouds import gkeentries
from collectors.audit.clouds.spans import OPEN, Span
from collectors.audit.clouds.sweep import Log, follow
from collectors.audit.events import VERBS, Recorded, recorded_kinds
from collectors.audit.model import Asked, LogRead
from collectors.instants import instant
from schemas import times
from schemas.audit import Write
from schemas.config import Gke
from schemas.loose import mapping, text
from schemas.records import Json


def read(asked: Asked) -> LogRead:
    place = asked.cluster.gke
    assert place
    cloud, recorded = asked.outside.cloud(place, asked.base), recorded_kinds(asked.state)
    wanted = _filter(place, recorded)

    def page(span: Span, token: str | None) -> Json:
        period = f'timestamp>="{times.iso(span.start)}"'
        period += f' AND timestamp<"{times.iso(span.end)}"' if span.end != OPEN else ""
        more = {"pageToken": token} if token else {}
        return cloud.call(
            "list_entries", asked.deadline, project=place.project, filter=f"{period} AND {wanted}", **more
        )

    log = Log(
        name="Cloud Logging",
        page=page,
        time_of=lambda entry: instant(entry, "timestamp"),
        parse=partial(_writes, place, recorded),
        first="oldest",
    )
    return follow(log, asked)


def _filter(place: Gke, recorded: Mapping[tuple[str, str], Recorded]) -> str:
    """Leases, and the ConfigMaps that serve as locks, are written every few seconds."""
    whole = "|".join(sorted({plural for (_, plural), kind in recorded.items() if not kind.only}))
    kinds = [
        'resource.type="gke_cluster"',
        'resource.type="gke_nodepool"',
        f'protoPayload.methodName=~"[.]({whole})([.]scale|[.]finalize)?[.]({"|".join(VERBS)})$"',
    ]
    for (_, plural), kind in recorded.items():
        if names := "|".join(sorted({name.rpartition("/")[2] for name in kind.only})):
            kinds.append(f'protoPayload.resourceName=~"/{plural}(/({names}))?$"')
    return (
        f'log_id("cloudaudit.googleapis.com/activity") AND resource.labels.cluster_name={json.dumps(place.name)} '
        f"AND resource.labels.location={json.dumps(place.location)} AND ({' OR '.join(kinds)})"
    )


def _writes(place: Gke, recorded: Mapping[tuple[str, str], Recorded], entry: Json) -> Iterator[Write]:
    labels, when = mapping(entry, "resource", "labels"), instant(entry, "timestamp")
    if not labels or when is None or not text(entry, "protoPayload", "methodName"):
        raise ValueError("it is not an entry of an audit log")
    if (labels.get("cluster_name"), labels.get("location")) != (place.name, place.location):
        return
    in_kubernetes = text(entry, "resource", "type") == "k8s_cluster"
    if write := gkeentries.of_kubernetes(entry, when, recorded) if in_kubernetes else gkeentries.of_gke(entry, when):
        yield write
