"""Which of the resources that code declares are this cluster's. One state or folder often holds several clusters."""

from collections.abc import Mapping, Sequence

from msgspec.structs import asdict, replace

from schemas.clouds.subjects import RESOURCE, provider_of, subject
from schemas.config import Place
from schemas.records import Observation, Reading
from schemas.state import State

_PART = RESOURCE + "@"


def for_cluster(
    declared: Sequence[Reading], place: Place | None, from_provider: Sequence[Reading], before: State
) -> list[Reading]:
    """The readings without the resources of other clusters. Code that should match and does not is a gap."""
    resources = [item for reading in declared for item in reading.observations if item.part.startswith(_PART)]
    if not resources:
        return list(declared)
    mine = _mine(resources, place, _known(place, from_provider, before)) if place else []
    others = {id(item) for item in resources} - {id(item) for item in mine}
    return [_without(reading, others, place, matched=bool(mine)) for reading in declared]


def _known(place: Place, from_provider: Sequence[Reading], before: State) -> dict[str, str]:
    """The config block, and what only the provider says, such as the account."""
    name = subject(place.provider, "cluster")
    read = (item.document for reading in from_provider for item in reading.observations if item.subject == name)
    document = next(read, None) or before.running(f"{place.provider}:cluster", name, RESOURCE)
    return {**asdict(place), **(document.facts.get("place", {}) if document else {})}


def _mine(resources: Sequence[Observation], place: Place, known: Mapping[str, str]) -> list[Observation]:
    def may_be(item: Observation) -> bool:
        fold = str.lower if place.provider == "aks" else str
        return all(fold(value) == fold(known.get(key) or value) for key, value in _said(item).items())

    of_provider = [item for item in resources if provider_of(item.subject) == place.provider]
    possible = list(filter(may_be, of_provider))
    named = [item for item in possible if "name" in _said(item)]
    # Where code leaves the name open, a state ties its address to a name. Else it must be the only candidate.
    ours = set(map(_address, named))
    theirs = {_address(item) for item in of_provider if "name" in _said(item)} - ours
    nameless = [item for item in possible if "name" not in _said(item) and _address(item) not in theirs]
    whole = subject(place.provider, "cluster")
    candidates = {(_address(item), _folder(item)) for item in nameless if item.subject == whole}
    if len(candidates) == 1 and not any(item.subject == whole for item in named):
        ours |= {address for address, _ in candidates}
    tied = [item for item in nameless if _address(item) in ours - {None}]
    ambiguous = len({_folder(item) for item in tied if item.subject == whole}) > 1
    return named if ambiguous else named + tied


def _without(reading: Reading, others: set[int], place: Place | None, matched: bool) -> Reading:
    dropped = [item for item in reading.observations if id(item) in others]
    if not dropped:
        return reading
    kept = tuple(item for item in reading.observations if id(item) not in others)
    reading = replace(reading, observations=kept)
    if matched:
        return reading
    names = ", ".join(sorted({_told(item) for item in dropped})[:3])
    if place is None:
        detail = f"it declares {names}, which is not compared: this cluster has no `eks`, `gke` or `aks` in the config."
        return replace(reading, detail=f"{reading.detail} {detail}".strip())
    detail = f"it declares {names}, and none is known to be this cluster. Declare its state too, or correct the names."
    gap = not kept or any(provider_of(item.subject) == place.provider for item in dropped)
    return replace(reading, outcome="partial" if gap else reading.outcome, detail=f"{reading.detail} {detail}".strip())


def _said(item: Observation) -> dict[str, str]:
    said: dict[str, str] = item.document.facts.get("cluster", {})
    return said


def _address(item: Observation) -> str | None:
    address: str | None = item.document.facts.get("cluster_address")
    return address


def _folder(item: Observation) -> str:
    return item.part.removeprefix(_PART).rpartition("/")[0]


def _told(item: Observation) -> str:
    said = dict(_said(item))
    name = said.pop("name", None) or f"{_address(item) or 'a cluster'} of unknown name"
    where = f" in {' '.join(said.values())}" if said else ""
    return f"{(provider_of(item.subject) or '').upper()} {name}{where}"
