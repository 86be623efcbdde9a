"""Putting together the resource that a module call or an eksctl file stands for."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from collectors.terraform.resource import Form, Resource
from schemas.records import Json


@dataclass(frozen=True)
class Given:
    """A value, and the input or key behind it."""

    value: Json
    name: str | None = None
    place: str | None = None  # None for a default
    reference: str | None = None


@dataclass
class Draft:
    type: str
    address: str
    at: str
    given: dict[str, Given] = field(default_factory=dict)  # by the attribute's path

    def resource(self, form: Form, provider: Mapping[str, Json]) -> Resource:
        attributes: dict[str, Json] = {}
        for path, given in self.given.items():
            if given.value is not None:
                *blocks, last = path.split(".0.")
                holder = attributes
                for block in blocks:
                    holder = holder.setdefault(block, [{}])[0]
                holder[last] = given.value
        return Resource(
            type=self.type,
            address=self.address,
            form=form,
            at=self.at,
            attributes=attributes,
            places={path: given.place for path, given in self.given.items() if given.place},
            references={path: given.reference for path, given in self.given.items() if given.reference},
            inputs={path: given.name for path, given in self.given.items() if given.name},
            defaulted=frozenset(path for path, given in self.given.items() if not given.place),
            provider=provider,
        )
