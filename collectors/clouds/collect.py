"""Reading all the sources of a cluster's provider."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from collectors.clouds.api import Cloud, Endpoint, Gone
from collectors.clouds.visit import Described, Source, Sources, Visit, not_tried
from collectors.context import Parsing
from collectors.deadline import Deadline
from collectors.kubernetes.survey import Previous, failure
from collectors.outside import Outside
from schemas import identity
from schemas.clouds.subjects import source_of
from schemas.config import Cluster, Place
from schemas.records import Reading

T = TypeVar("T")
_GRACE = 1.0  # seconds in which a read that is out of time can still say why


@dataclass
class Managed:
    """The cluster has been described, or has failed to be. Its other sources are read in the background."""

    source: str
    identity: str | None = None
    refused: bool = False
    cloud: Cloud | None = None
    endpoint: Endpoint | None = None
    done: list[Reading] = field(default_factory=list)
    pending: dict[str, Future[Reading]] = field(default_factory=dict)

    def readings(self) -> list[Reading]:
        return [*self.done, *(future.result() for future in self.pending.values())]


def visit(
    cluster: Cluster,
    place: Place,
    *,
    base: Path,
    pinned: str | None,
    previous: Previous,
    now: datetime,
    outside: Outside,
    parsing: Parsing,
) -> Managed:
    provider = place.provider
    sources: Sources[Any] = import_module(f"collectors.clouds.{provider}.sources").SOURCES
    hidden = (
        f"{provider.upper()} hides the flags of the API server, the controllers and the scheduler, and all of etcd."
    )
    managed = Managed(f"{provider}:cluster", done=[Reading(f"{provider}:control-plane", "hidden", hidden)])

    def unread(reading: Reading) -> Managed:
        managed.done += [reading, *(not_tried(source.name, reading.source) for source in sources.others)]
        return managed

    def describe(deadline: Deadline) -> tuple[Visit[Any], Described]:
        first = Visit(
            place=place,
            cloud=outside.cloud(place, base),
            table=parsing.catalogue.provider(provider),
            secrets=parsing.secrets,
            now=now,
            previous=previous,
            reading=lambda name: managed.pending[name].result(),
        )
        return first, sources.describe(first, deadline)

    try:
        first, described = _in_time(describe, cluster.seconds, managed.source)
    except Gone as error:
        fix = f"Correct the config or, if it was deleted, run `cprec cluster retire {cluster.name}`."
        return unread(Reading(managed.source, "failed", f"{error} {fix}"))
    except Exception as error:
        return unread(failure(managed.source, error))
    managed.identity = f"{provider}:{described.identity}"
    if rival := identity.rival(pinned, managed.identity):
        managed.refused = True
        detail = (
            f"another cluster answers under this name ({managed.identity}, not {rival}), and was refused. "
            f"Correct the config or, if it was recreated, run `cprec cluster confirm {cluster.name}`."
        )
        return unread(Reading(managed.source, "failed", detail))
    managed.cloud, managed.endpoint = first.cloud, described.endpoint
    managed.done.append(Reading(managed.source, "ok", observations=described.observations))
    threads = ThreadPoolExecutor(len(sources.others))
    for source in sources.others:
        managed.pending[source.name] = threads.submit(
            _read, source, replace(first, cluster=described.body), cluster.seconds
        )
    threads.shutdown(wait=False)
    return managed


def _read(source: Source[Any], visit: Visit[Any], seconds: float) -> Reading:
    for name in source.after:
        visit.reading(name)
    try:
        reading = _in_time(lambda deadline: source.read(visit, deadline), seconds, source.name)
        # The comparison asks this source whether a subject that is missing was looked for.
        assert all(source_of(item.subject) == source.name for item in reading.observations)
        return reading
    except Exception as error:
        return failure(source.name, error)


def _in_time(read: Callable[[Deadline], T], seconds: float, source: str) -> T:
    """An SDK's timeouts are for each packet, and some of its credential helpers have none."""
    deadline, thread = Deadline(seconds), ThreadPoolExecutor(1)
    future = thread.submit(read, deadline)
    thread.shutdown(wait=False)
    try:
        return future.result(seconds + _GRACE)
    except TimeoutError:
        raise deadline.missed(f"reading {source}") from None
