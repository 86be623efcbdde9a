"""A reply less its noise, spelled so that two reads of an untouched resource are equal."""

from msgspec.structs import replace

from collectors.clouds.visit import Visit
from schemas.clouds.values import meaning
from schemas.config import Aks
from schemas.errors import SourceError
from schemas.loose import at
from schemas.records import Json, Observation
from schemas.state import canonical

_NOISE = {"id", "name", "eTag", "etag", "systemData", "status", "provisioningState", "powerState"}
_ORDERED = {"ipFamilies", "podCidrs", "serviceCidrs"}
# The last one changes nothing but a count. Every other state that is not listed is an operation under way.
_SETTLED = {"", "succeeded", "failed", "canceled", "cancelled", "stopped", "scaling"}


def unwrapped(resource: dict[str, Json]) -> dict[str, Json]:
    """What is under `properties`, with what is beside it."""
    if not isinstance(resource.get("name"), str) or not isinstance(resource.get("properties"), dict):
        raise SourceError("Azure's reply holds a resource without a name or properties. Try again later.")
    beside = {key: value for key, value in resource.items() if key not in ("type", "properties")}
    tree: dict[str, Json] = steady(resource["properties"] | beside)
    return tree


def steady(value: Json, key: str = "") -> Json:
    """Without nulls, with resource IDs in lower case, and with keys and lists sorted: Azure promises no order."""
    if isinstance(value, dict):
        return {steady(name): steady(item, name) for name, item in sorted(value.items()) if item is not None}
    if isinstance(value, list):
        items = list(map(steady, value))
        return items if key in _ORDERED else sorted(items, key=canonical)
    return value.lower() if isinstance(value, str) and value.lower().startswith("/subscriptions/") else value


def is_stopped(tree: dict[str, Json]) -> bool:
    return str(at(tree, "powerState", "code")).lower() == "stopped"


def is_busy(tree: dict[str, Json]) -> bool:
    return str(tree.get("provisioningState", "")).lower() not in _SETTLED


def observed(
    visit: Visit[Aks], source: str, kind: str, name: str | None, tree: dict[str, Json], **facts: Json
) -> Observation:
    """A word whose letter case has strayed keeps the spelling in which it was first seen."""
    status = "Stopped" if is_stopped(tree) and not is_busy(tree) else tree.get("provisioningState")
    kept = {key: value for key, value in tree.items() if key not in _NOISE}
    found = visit.observed(kind, name, kept, status=status, busy=is_busy(tree), **facts)
    earlier = visit.previous(source, found.subject, found.part)
    settings = dict(found.document.settings)
    for setting, before in earlier.settings.items() if earlier else ():
        if setting in settings and settings[setting] != before:
            spec = visit.table.spec(kind, setting)
            if spec and spec.type in ("word", "words") and meaning(spec, before) == meaning(spec, settings[setting]):
                settings[setting] = before
    return replace(found, document=replace(found.document, settings=settings))
