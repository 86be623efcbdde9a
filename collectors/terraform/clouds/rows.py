"""How an attribute becomes a setting, whichever form of code holds it."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

from collectors.context import Parsing
from collectors.iac.model import Statement
from collectors.terraform.resource import Missing, Resource, nearest
from schemas import paths
from schemas.clouds import subjects
from schemas.clouds.subjects import RESOURCE, Provider
from schemas.clouds.values import spelled
from schemas.objects.documents import UNKNOWN, holds_unknown
from schemas.records import Document, Json, Origin
from schemas.values import normalise


class Silence(Enum):
    NO_OPINION = "the provider keeps whatever the cloud has"
    AS_OMITTED = "leaving the block out is like leaving the attribute out"


NO_OPINION = Silence.NO_OPINION


def filled(value: Json) -> Json:
    """For an attribute that the provider computes: an empty one is never sent, and asks for nothing."""
    return value or NO_OPINION


def is_true(value: Json) -> bool:
    """Code may quote a switch."""
    return normalise("bool", value) is True


def text(value: Json) -> Json:
    """As Terraform converts a number or a boolean where it wants a string."""
    return json.dumps(value) if isinstance(value, int | float) else value


def strings(value: Json) -> Json:
    """A map of strings, in which a null leaves the key out."""
    return {key: text(item) for key, item in (value or {}).items() if item is not None}


def _unchanged(value: Json) -> Json:
    return value


@dataclass(frozen=True)
class Row:
    setting: str
    attribute: str
    older: tuple[str, ...] = ()  # its names in earlier major versions
    # The attribute's value when the code leaves it out. A function is given the resource.
    omitted: Json = NO_OPINION
    without_block: Json = Silence.AS_OMITTED  # the same, when a block on the way to it is left out
    read: Callable[[Json], Json] = _unchanged  # from the attribute to the setting; may return NO_OPINION
    write: Callable[[Json], Json] = _unchanged  # and back, for `fix`; NO_OPINION where that cannot be done
    presence: bool = False  # the attribute is a block, and the setting is whether it is there
    match: str | None = None  # `floor` or `subset`


@dataclass(frozen=True)
class Mapped:
    type: str  # of the resource
    kind: str  # of the subject
    rows: Sequence[Row]


@dataclass(frozen=True)
class Owner:
    """The cluster that a resource is, or belongs to."""

    provider: Provider
    place: Mapping[str, str | None]  # by the keys of the config block, and `account`; None where it is not known
    address: str | None  # of the cluster's resource, if the code has that


def statement(
    resource: Resource, mapped: Mapped, name: str | None, owner: Owner, parsing: Parsing, **facts: Json
) -> Statement:
    table = parsing.catalogue.provider(owner.provider)
    settings: dict[str, Json] = {}
    origins: dict[str, Origin] = {}
    locations, inputs, unknown = {}, {}, []
    for row in mapped.rows:
        path, value, origin = _attribute(resource, row)
        if (value := _setting(row, value)) is UNKNOWN:
            # A plan does not know yet what the provider computes, and nobody has written that anywhere.
            if resource.form != "terraform-plan" or origin == "file":
                unknown.append(row.setting)
                locations[row.setting] = resource.place(path)
        elif value is not NO_OPINION:
            settings[row.setting] = spelled(table.spec(mapped.kind, row.setting), value)
            origins[row.setting], locations[row.setting] = origin, resource.place(path)
        if source := nearest(resource.inputs, path):
            inputs[row.setting] = source
    usual: Origin = "api" if resource.form == "terraform-state" else "file"
    facts |= {
        "form": resource.form,
        "at": resource.at,
        "address": resource.address,
        "cluster": {key: value for key, value in owner.place.items() if value},
        "cluster_address": owner.address,
        "match": {row.setting: row.match for row in mapped.rows if row.match and row.setting in settings},
        "inputs": inputs,
        "call": resource.call,
        "indirect": sorted(setting for setting, place in locations.items() if place in resource.elsewhere),
    }
    document = Document(
        settings=parsing.secrets.redact(settings),
        origin=usual,
        origins={setting: origin for setting, origin in origins.items() if origin != usual},
        complete=False,
        unknown=tuple(unknown),
        locations=locations,
        facts={key: fact for key, fact in facts.items() if fact},
    )
    return Statement(subjects.subject(owner.provider, mapped.kind, name), RESOURCE, document)


def _setting(row: Row, value: Json) -> Json:
    if row.presence and isinstance(value, list):
        value = bool(value)
    if holds_unknown(value):
        return UNKNOWN
    try:
        return value if value is NO_OPINION else row.read(value)
    except (AttributeError, KeyError, TypeError, ValueError):  # a shape that the provider would refuse
        return UNKNOWN


def _attribute(resource: Resource, row: Row) -> tuple[str, Json, Origin]:
    found = [(path, resource.get(path)) for path in (row.attribute, *row.older)]
    known = [pair for pair in found if pair[1] is not Missing.SCHEMA] or found
    path, value = next((pair for pair in known if not isinstance(pair[1], Missing) and pair[1] != []), known[0])
    by_itself = row.omitted(resource) if callable(row.omitted) else row.omitted
    if value is Missing.BLOCK and row.without_block is not Silence.AS_OMITTED:
        by_itself = row.without_block(resource) if callable(row.without_block) else row.without_block
    left_out = isinstance(value, Missing)
    if value is Missing.SCHEMA or (left_out and resource.form == "eksctl"):
        return path, NO_OPINION, "default"
    if left_out:
        value = by_itself
    if resource.form == "terraform-state":
        return path, value, "api"
    if resource.form == "terraform-plan" and not any(paths.within(name, path) for name in resource.written):
        return path, value, "default" if _is_default(value, by_itself) else "api"
    return path, value, "default" if left_out or path in resource.defaulted else "file"


def _is_default(value: Json, by_itself: Json) -> bool:
    return by_itself is not NO_OPINION and (value == by_itself or (not value and not by_itself))
