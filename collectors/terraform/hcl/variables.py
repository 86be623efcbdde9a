"""The values that a root module's variables are given."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from collectors.iac.entries import Listed
from collectors.terraform.hcl.budget import Budget
from collectors.terraform.hcl.disk import Disk
from collectors.terraform.hcl.expressions import constant
from collectors.terraform.hcl.names import VALUES, code_files, loaded_by_itself
from collectors.terraform.hcl.syntax import broken
from collectors.terraform.hcl.values import NOT_KNOWN, Uncertain, Value, made, parsed_number
from schemas.errors import FileError

DEPTH = 2  # of the folders in which a module's files of variables are looked for, as in envs/prod/
_TERRAGRUNT = "terragrunt.hcl"


@dataclass(frozen=True)
class Given:
    """What the user says that Terraform is run with."""

    files: tuple[Listed, ...] = ()
    variables: Mapping[str, Any] = field(default_factory=dict)
    strays: tuple[Listed, ...] = ()  # files of variables in the entry that lie in no module


@dataclass
class Inputs:
    values: dict[str, Value]
    # By variable: what it is in the files that Terraform is perhaps given.
    rivals: dict[str, list[Value]]
    wrapper: str | None  # a file whose tool may set any variable


def inputs_of(root: Listed, given: Given, disk: Disk, budget: Budget) -> Inputs:
    """Raises FileError."""
    names = disk.contents(root).files
    loaded = [disk.find(root, name) for name in loaded_by_itself(names)]
    values = dict(_assignments([*loaded, *given.files], disk, budget))
    rivals: dict[str, list[Value]] = {}
    others = [] if given.files else [file for file in (*_near(root, disk, DEPTH), *given.strays) if file not in loaded]
    for name, value in _assignments(others, disk, budget):
        if name not in given.variables:
            rivals.setdefault(name, []).append(value)
    values |= {name: _from_config(value) for name, value in given.variables.items()}
    wrapped = _TERRAGRUNT in names and not given.files and not given.variables
    return Inputs(values, rivals, disk.find(root, _TERRAGRUNT).name if wrapped else None)


def _assignments(files: Sequence[Listed], disk: Disk, budget: Budget) -> Iterator[tuple[str, Value]]:
    for file in files:
        parsed = disk.parsed(file)
        for block in parsed.blocks:
            raise broken(block.at, "a file of variables cannot hold a block")
        yield from ((name, constant(node, budget)) for name, node in parsed.attributes.items())


def _near(folder: Listed, disk: Disk, depth: int) -> Iterator[Listed]:
    contents = disk.contents(folder)
    if depth == DEPTH or not code_files(contents.files):
        yield from (disk.find(folder, name) for name in contents.files if name.endswith(VALUES) and name[0] != ".")
        for name in contents.folders if depth else ():
            if not name.startswith("."):
                with suppress(FileError):  # such as lost+found
                    yield from _near(disk.find(folder, name), disk, depth - 1)


def _from_config(data: Any) -> Value:
    try:
        if isinstance(data, dict):
            return made({str(key): _from_config(item) for key, item in data.items()})
        if isinstance(data, list | tuple):
            return made(list(map(_from_config, data)))
        if isinstance(data, float):
            return NOT_KNOWN if (number := parsed_number(repr(data))) is None else made(number)
        return made(data if data is None or isinstance(data, int) else str(data))
    except Uncertain:
        return NOT_KNOWN
