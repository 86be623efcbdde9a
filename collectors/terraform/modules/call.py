"""A call of a module, as far as its inputs could be worked out."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from collectors.terraform.resource import Resource
from schemas.records import Json


@dataclass(frozen=True, kw_only=True)
class Call:
    address: str  # such as `module.eks` or `module.platform.module.eks["blue"]`
    source: str
    version: str | None  # the installed one, else the constraint
    at: str  # path:line
    inputs: dict[str, Json]  # those that are given, with UNKNOWN for any value or item that cannot be known
    # By an input's path, as `schemas.paths.join` spells it: where its value is written, and which resource it names.
    places: Mapping[str, str] = field(default_factory=dict)
    references: Mapping[str, str] = field(default_factory=dict)
    provider: Mapping[str, Json] = field(default_factory=dict)


@dataclass
class Expansion:
    """What the module would make."""

    resources: list[Resource] = field(default_factory=list)
    outputs: dict[str, tuple[str, str]] = field(default_factory=dict)  # each is a resource's address and attribute
    notes: list[str] = field(default_factory=list)
