"""The managed clusters that no config entry records, and an entry for each."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from itertools import chain, count
from pathlib import Path

import msgspec

from collectors.clouds.discovery import Listed, Scope
from collectors.deadline import Deadline
from collectors.kubernetes.survey import failure
from recorder.configchecks import place_mistakes
from schemas.clouds.subjects import Provider
from schemas.config import Aks, Cluster, Eks, Gke, Place
from schemas.errors import SourceError

_THREADS = 16
_SCOPES = {"eks": "AWS region", "gke": "Google Cloud project", "aks": "Azure subscription"}


@dataclass
class Unrecorded:
    places: dict[str, Place] = field(default_factory=dict)  # by a name that the config does not have yet
    recorded: int = 0
    gaps: list[str] = field(default_factory=list)


def unrecorded(
    scopes: Sequence[tuple[Provider, Scope]], configured: Sequence[Cluster], base: Path, timeout: float
) -> Unrecorded:
    found = Unrecorded()
    accounts = _Accounts(base, timeout, found.gaps)
    known = [cluster.place for cluster in configured if cluster.place]
    distinct: list[Place] = []
    for place in _listed(scopes, base, timeout, found.gaps):
        if not accounts.among(place, distinct):
            distinct.append(place)
    new = [place for place in distinct if not accounts.among(place, known)]
    found.places, found.recorded = _named(new, {cluster.name for cluster in configured}), len(distinct) - len(new)
    return found


def _listed(scopes: Sequence[tuple[Provider, Scope]], base: Path, timeout: float, gaps: list[str]) -> Iterator[Place]:
    listers: dict[Provider, Callable[[Scope, Path, float], Listed]] = {
        provider: import_module(f"collectors.clouds.{provider}.discovery").clusters for provider, _ in scopes
    }
    with ThreadPoolExecutor(_THREADS) as threads:
        futures = [threads.submit(listers[provider], scope, base, timeout) for provider, scope in scopes]
    for (provider, scope), future in zip(scopes, futures, strict=True):
        who = scope.role_arn or scope.profile
        label = f"{_SCOPES[provider]} {scope.name}" + (f" as {who}" if who else "")
        try:
            listed = future.result()
        except Exception as error:
            listed = Listed(gaps=[failure(label, error).detail])
        gaps += [f"{label}: {gap}" for gap in listed.gaps]
        for place in sorted(listed.places, key=_site):
            if mistake := next(place_mistakes(msgspec.to_builtins(place)), None):
                gaps.append(f"{label}: {place.name!r} cannot be written in a config: {mistake[1]}")
            else:
                yield place


def _site(place: Place) -> tuple[str, ...]:
    """The name, and what sets it apart from others of that name. An EKS block does not say its account."""
    if isinstance(place, Aks):
        return place.name.lower(), place.resource_group.lower(), place.subscription.lower()
    return (place.name, place.project, place.location) if isinstance(place, Gke) else (place.name, place.region)


@dataclass
class _Accounts:
    """Other credentials may lead to the same AWS account or to another. It is asked only where that matters."""

    base: Path
    timeout: float
    gaps: list[str]
    known: dict[tuple[str | None, ...], str] = field(default_factory=dict)

    def among(self, place: Place, others: Sequence[Place]) -> bool:
        alike = [other for other in others if other.provider == place.provider and _site(other) == _site(place)]
        if not isinstance(place, Eks):
            return bool(alike)
        rivals = [other for other in alike if isinstance(other, Eks)]
        return _login(place) in map(_login, rivals) or any(map(partial(self._shared, place), rivals))

    def _shared(self, one: Eks, other: Eks) -> bool:
        try:
            return self._of(one) == self._of(other)
        except SourceError as error:
            gap = f"EKS {one.name} in {one.region} may be listed twice, or recorded already: {error}"
            self.gaps += [gap] if gap not in self.gaps else []
            return False

    def _of(self, place: Eks) -> str:
        from collectors.clouds.eks.client import connect

        if (login := _login(place)) not in self.known:
            arn = place.role_arn
            if arn is None:
                arn = str(connect(place, self.base).call("DescribeCluster", Deadline(self.timeout))["arn"])
            self.known[login] = ":".join(arn.split(":")[4:5])
        return self.known[login]


def _login(place: Eks) -> tuple[str | None, ...]:
    return place.profile, place.role_arn


def _named(places: Sequence[Place], taken: set[str]) -> dict[str, Place]:
    """Each gets the shortest name that no other could claim."""
    claims = Counter(name for place in places for name in set(_names(place)))
    named: dict[str, Place] = {}
    for place in places:
        own = (name for name in _names(place) if claims[name] == 1)
        numbered = (f"{place.name}-{number}" for number in count(1))
        named[next(name for name in chain(own, numbered) if name not in taken and name not in named)] = place
    return named


def _names(place: Place) -> list[str]:
    marks = list(_site(place)[1:])
    if isinstance(place, Eks) and (who := place.role_arn.split(":")[4] if place.role_arn else place.profile):
        marks.append(who)
    return [place.name, *(f"{place.name}-{mark}" for mark in marks), "-".join((place.name, *marks))]
