"""Which of the resources that code declares are this cluster's. One state or folder often holds several clusters."""

import re
from collections.abc import Mapping, Sequence

from msgspec.structs import asdict, replace

from collectors.iac.model import CloudCode
from schemas.clouds.subjects import RESOURCE, kind_of, provider_of, subject
from schemas.config import Place
from schemas.records import Observation, Reading
from schemas.state import State
from schemas.wording import counted

_PART = RESOURCE + "@"
_WORKSPACE = re.compile(r"(?:^|/)terraform\.tfstate\.d/[^/]+$")
_SHOWN = 2


def for_cluster(
    declared: Sequence[Reading], place: Place | None, from_provider: Sequence[Reading], before: State
) -> list[Reading]:
    """The readings without the resources of other clusters. Code that should match and does not is a gap."""
    resources = [item for reading in declared for item in reading.observations if item.part.startswith(_PART)]
    if place is None:
        return [_unmanaged(reading) for reading in declared] if resources else list(declared)
    mine = _mine(resources, place, _known(place, from_provider, before))
    return [_own_part(reading, mine, place) for reading in declared]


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
    possible = _in_our_folders(list(filter(may_be, of_provider)), of_provider)
    named = [item for item in possible if "name" in _said(item)]
    # Where code leaves the name open, a state ties its address to a name. Else it must be the only candidate.
    ours = set(map(_address, named))
    theirs = {_address(item) for item in of_provider if "name" in _said(item)} - ours
    taken = {_address(item) for item in named if _is_cluster(item) and _is_code(item)}  # in another root module
    nameless = [
        item
        for item in possible
        if "name" not in _said(item) and _address(item) not in (theirs | taken if _is_code(item) else theirs)
    ]
    candidates = {(_address(item), _folder(item)) for item in nameless if _is_cluster(item)}
    if len(candidates) == 1 and not any(map(_is_cluster, named)):
        ours |= {address for address, _ in candidates}
    tied = [item for item in nameless if _address(item) in ours - {None}]
    ambiguous = len({_folder(item) for item in tied if _is_cluster(item)}) > 1
    return named if ambiguous else named + tied


def _in_our_folders(possible: list[Observation], everything: Sequence[Observation]) -> list[Observation]:
    """Root modules are often copies of each other. The state that lies in each tells whose it is."""

    def with_state(items: Sequence[Observation]) -> set[str]:
        return {_folder(item) for item in items if _is_cluster(item) and not _is_code(item) and "name" in _said(item)}

    ours = with_state(possible)
    code = [item for item in possible if _is_cluster(item) and _is_code(item)]
    if not any(_folder(item) in ours for item in code):
        return possible
    theirs = with_state(everything) - ours
    others = {_folder(item) for item in code if _folder(item) in theirs or "name" not in _said(item)} - ours
    return [item for item in possible if not (_is_code(item) and _folder(item) in others and _address(item))]


def _unmanaged(reading: Reading) -> Reading:
    reading, dropped = _keeping(reading, ())
    fix = "this cluster has no `eks`, `gke` or `aks` in the config."
    return _noted(reading, f"it declares {_counted(dropped)}, which is not compared: {fix}") if dropped else reading


def _own_part(reading: Reading, mine: Sequence[Observation], place: Place) -> Reading:
    gaps = reading.gaps if isinstance(reading, CloudCode) else None
    reading, dropped = _keeping(reading, mine)
    rivals = [item for item in dropped if provider_of(item.subject) == place.provider]
    code = [item for item in rivals if _is_cluster(item) and _is_code(item)]
    if dropped and not mine:
        fix = "Declare its state too, or correct the names."
        detail = f"it declares {_counted(dropped)}, and none is known to be this cluster. {fix}"
        reading = _noted(reading, detail, gap=bool(rivals) or not reading.observations)
    elif code and not any(_is_cluster(item) and _is_code(item) for item in mine):
        # At the address that this cluster has in its state, it is this cluster's code without its variables.
        likely = not set(map(_address, mine)).isdisjoint(map(_address, code))
        likely |= not any(map(_is_cluster, mine)) and any("name" not in _said(item) for item in code)
        fix = "If one is, give the code the variables that name it."
        detail = f"its code declares {_counted(code)}, and none is known to be this cluster. {fix}"
        reading = _noted(reading, detail, gap=likely)
    elif gaps is not None and reading.outcome == "ok" and not dropped:
        in_vain = not reading.observations and not any(map(_is_cluster, mine))
        if in_vain or (gaps and not mine):
            fix = "" if gaps else " Check the entry and its workspace; `cprec declared` shows what it holds."
            reading = replace(reading, outcome="partial", detail=f"it declares nothing of this cluster.{fix}")
    more = f" And {len(gaps) - _SHOWN} more, which `cprec declared` lists." if gaps and len(gaps) > _SHOWN else ""
    return _noted(reading, " ".join(gaps[:_SHOWN]) + more) if gaps else reading


def _keeping(reading: Reading, mine: Sequence[Observation]) -> tuple[Reading, list[Observation]]:
    """With the resources that it loses."""
    own = set(map(id, mine))
    dropped = {id(item): item for item in reading.observations if item.part.startswith(_PART) and id(item) not in own}
    kept = tuple(item for item in reading.observations if id(item) not in dropped)
    return replace(reading, observations=kept), list(dropped.values())


def _noted(reading: Reading, detail: str, gap: bool = False) -> Reading:
    return replace(reading, outcome="partial" if gap else reading.outcome, detail=f"{reading.detail} {detail}".strip())


def _is_cluster(item: Observation) -> bool:
    return kind_of(item.subject) == "cluster"


def _is_code(item: Observation) -> bool:
    return item.document.facts.get("form") in ("terraform-code", "eksctl")


def _said(item: Observation) -> dict[str, str]:
    said: dict[str, str] = item.document.facts.get("cluster", {})
    return said


def _address(item: Observation) -> str | None:
    address: str | None = item.document.facts.get("cluster_address")
    return address


def _folder(item: Observation) -> str:
    """That of its root module, if it lies in one."""
    return _WORKSPACE.sub("", item.part.removeprefix(_PART).rpartition("/")[0])


def _counted(items: Sequence[Observation]) -> str:
    """Without their names: what is recorded for this cluster goes into its evidence, which must tell of no other."""
    clusters = {(provider_of(item.subject), _said(item).get("name") or _address(item)) for item in items}
    return f"{counted(len(clusters), 'managed cluster')} (`cprec declared` names them)"
