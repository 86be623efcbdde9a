"""What a provider's sources are given, and what they register."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

import msgspec

from collectors.clouds.api import Cloud, Endpoint
from collectors.deadline import Deadline
from collectors.kubernetes.survey import Previous
from schemas.clouds import subjects
from schemas.clouds.model import ProviderDefaults
from schemas.clouds.subjects import RESOURCE, Update
from schemas.clouds.values import settings_of
from schemas.records import Document, Json, Observation, Reading
from schemas.secrets import Fingerprinter

P = TypeVar("P")  # the provider's config block
T = TypeVar("T")
R = TypeVar("R")
_CALLS_AT_ONCE = 8


@dataclass(frozen=True, kw_only=True)
class Visit(Generic[P]):
    """One pass over a cluster's provider."""

    place: P
    cloud: Cloud
    table: ProviderDefaults
    secrets: Fingerprinter
    now: datetime
    previous: Previous
    reading: Callable[[str], Reading]  # of a source that this one is registered to come after
    cluster: Json = None  # the body that `describe` read

    def observed(self, kind: str, name: str | None, tree: dict[str, Json], **facts: Json) -> Observation:
        """`tree` is the reply less its noise. Facts that are None or False are left out."""
        settings = self.secrets.redact(settings_of(tree, kind, self.table))
        kept = {key: fact for key, fact in facts.items() if fact is not None and fact is not False}
        document = Document(settings=settings, facts=kept | {"reader": self.cloud.reader})
        return Observation(subjects.subject(self.table.provider, kind, name), "running", RESOURCE, document)

    def history(self, updates: Iterable[Update]) -> Observation:
        latest = sorted(updates, key=lambda update: (update.started, update.id))[-subjects.UPDATES_KEPT :]
        return self.observed(subjects.UPDATES, None, {}, updates=msgspec.json.decode(msgspec.json.encode(latest)))

    def earlier_history(self) -> list[Update]:
        provider = self.table.provider
        document = self.previous(f"{provider}:updates", subjects.subject(provider, subjects.UPDATES), RESOURCE)
        return msgspec.convert(document.facts["updates"], list[Update]) if document else []


@dataclass(frozen=True, kw_only=True)
class Described:
    identity: str  # without spaces; it changes when the cluster is recreated under its name
    body: Json
    observations: tuple[Observation, ...]
    endpoint: Endpoint | None = None


@dataclass(frozen=True)
class Source(Generic[P]):
    name: str  # such as `eks:addons`
    read: Callable[[Visit[P], Deadline], Reading]  # may raise SourceError
    after: tuple[str, ...] = ()  # registered earlier; this one's time starts when they are done


@dataclass(frozen=True)
class Sources(Generic[P]):
    describe: Callable[[Visit[P], Deadline], Described]  # the source `PROVIDER:cluster`, which all the others need
    others: tuple[Source[P], ...]


def each(read: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """A call for each item, several at once. The first failure is raised."""
    listed = list(items)
    if len(listed) < 2:
        return list(map(read, listed))
    threads = ThreadPoolExecutor(_CALLS_AT_ONCE)
    try:
        return list(threads.map(read, listed))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def not_tried(source: str, failed: str) -> Reading:
    return Reading(source, "failed", f"not tried, because {failed} failed.", cause=failed)
