from collections.abc import Iterator, Sequence

from collectors.context import Parsing
from collectors.iac.model import Statement
from collectors.terraform.clouds.rows import Mapped
from collectors.terraform.resource import Resource

MAPPED: tuple[Mapped, ...] = ()


def statements(resources: Sequence[Resource], parsing: Parsing, notes: list[str]) -> Iterator[Statement]:
    yield from ()
