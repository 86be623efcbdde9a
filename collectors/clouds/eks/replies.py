"""What all of EKS's replies have in common."""

from collections.abc import Callable, Iterable

from collectors.clouds.api import Gone
from collectors.clouds.noise import certificate_digest
from collectors.clouds.visit import Visit, each
from schemas.clouds.subjects import subject
from schemas.config import Eks
from schemas.records import Json, Observation, Reading

Tree = dict[str, Json]
_NOISE = {"createdAt", "modifiedAt", "associatedAt", "clientRequestToken", "health", "status"}
_BUSY = ("CREATING", "UPDATING", "DELETING", "PENDING")


def observed(visit: Visit[Eks], kind: str, name: str | None, body: Tree, **facts: Json) -> Observation:
    status = body.get("status")
    return visit.observed(kind, name, quiet(body), **({"status": status, "busy": status in _BUSY} | facts))


def quiet(body: Tree) -> Tree:
    return without(body, *_NOISE)


def without(tree: Tree, *keys: str) -> Tree:
    return {key: value for key, value in tree.items() if key not in keys}


def hashed(holder: Tree) -> Tree:
    data = holder.get("data")
    return holder | {"data": certificate_digest(data)} if data else holder


def existing(read: Callable[[Json], Json], items: Iterable[Json]) -> list[Json]:
    """What `read` gives for each item that has not been deleted since it was listed."""

    def unless_gone(item: Json) -> Json:
        try:
            return read(item)
        except Gone:
            return None

    return [found for found in each(unless_gone, items) if found is not None]


def by_name(reading: Reading, kind: str) -> dict[str, Observation]:
    return {item.subject.removeprefix(subject("eks", kind) + "/"): item for item in reading.observations}
