"""A cloud resource as any kind of code describes it, in the shape that a Terraform state has."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal

from schemas.objects.documents import UNKNOWN
from schemas.records import Json

Form = Literal["terraform-state", "terraform-plan", "terraform-code", "eksctl"]


class Missing(Enum):
    ATTRIBUTE = "its block is there, but it is left out or null"
    BLOCK = "a block on the way to it is left out or empty"
    SCHEMA = "a state or plan from a provider version that does not have it"


@dataclass(frozen=True, kw_only=True)
class Resource:
    """A path is dotted, with the index of each block: `vpc_config.0.public_access_cidrs`."""

    type: str
    address: str  # with its modules and its index, as in a state
    form: Form
    at: str  # path:line
    # A block is a list of mappings. UNKNOWN stands for any value, item or list of blocks that cannot be known.
    attributes: dict[str, Json]
    places: Mapping[str, str] = field(default_factory=dict)  # by path: the `path:line` at which its value is written
    references: Mapping[str, str] = field(default_factory=dict)  # by path: the address of the resource that it names
    inputs: Mapping[str, str] = field(default_factory=dict)  # by path: the module input or eksctl key behind it
    defaulted: Collection[str] = ()  # the paths whose values are a module's defaults
    # The places outside the resource's block or its module call, such as a local's or a line of a tfvars file.
    elsewhere: Collection[str] = ()
    call: str | None = None  # the path:line of the module call that takes its inputs
    # Of a plan: the paths that its configuration sets. What else it shows may be an echo of the provider's last answer.
    written: Collection[str] = ()
    provider: Mapping[str, Json] = field(default_factory=dict)  # what is known of its provider block, such as `region`
    provider_major: int | None = None

    def get(self, path: str) -> Json:
        """The value, UNKNOWN, or a member of Missing."""
        value: Json = self.attributes
        keys = path.split(".")
        for depth, key in enumerate(keys, 1):
            if value == UNKNOWN:
                return UNKNOWN
            is_index = key.isascii() and key.isdigit() and len(key) < 10
            if isinstance(value, list) and is_index:
                value = value[int(key)] if int(key) < len(value) else None
            elif isinstance(value, dict) and not is_index:
                if key not in value and self.form in ("terraform-state", "terraform-plan"):
                    return Missing.SCHEMA
                value = value.get(key)
            else:  # not of the shape that the path expects, which is not the same as left out
                return UNKNOWN
            if value is None:
                return Missing.ATTRIBUTE if depth == len(keys) else Missing.BLOCK
        return value

    def text(self, path: str) -> str | None:
        """A value that is known and not empty."""
        value = self.get(path)
        return value if isinstance(value, str) and value and value != UNKNOWN else None

    def place(self, path: str) -> str:
        """Where a value is written, or else the nearest block that would hold it."""
        return nearest(self.places, path) or self.at


def nearest(by_path: Mapping[str, str], path: str) -> str | None:
    while path and path not in by_path:
        path = path.rpartition(".")[0]
    return by_path.get(path)
