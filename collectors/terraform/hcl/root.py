"""Evaluating a root module, and all that it calls, into resources."""

from dataclasses import dataclass, field

from collectors.iac.entries import Listed
from collectors.terraform.clouds.registry import TYPES
from collectors.terraform.hcl import calls
from collectors.terraform.hcl.disk import Disk
from collectors.terraform.hcl.names import VALUES
from collectors.terraform.hcl.resources import resource_of
from collectors.terraform.hcl.run import Run
from collectors.terraform.hcl.scope import MAX_INSTANCES, Instance, Scope
from collectors.terraform.hcl.syntax import Block
from collectors.terraform.hcl.variables import Given
from collectors.terraform.resource import Resource
from schemas.errors import FileError, suggestion


@dataclass
class Evaluated:
    resources: list[Resource] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on what may bear on a cloud's resources
    asides: list[str] = field(default_factory=list)  # on anything else
    downloaded: dict[str, str] = field(default_factory=dict)  # by address: the key of the download that holds it
    missing: dict[str, str] = field(default_factory=dict)  # by key: where a module that is not installed is called


def evaluate_root(folder: Listed, given: Given, disk: Disk) -> Evaluated:
    """Raises FileError."""
    try:
        run = Run(folder, given, disk)
        result = Evaluated(notes=run.notes)
        root = Scope(run, run.module(folder), calls.outputs_of)
        declared = root.module.blocks["variable"]
        for name in sorted(given.variables.keys() - declared.keys()):
            fix = suggestion(name, declared) or " Remove it from `variables`."
            raise FileError(folder.name, None, f"the module has no variable {name!r}.{fix}")
        _add(root, result)
    except RecursionError:
        fix = "Declare its state or a plan instead."
        raise FileError(folder.name, None, f"the module's values are nested too deeply to work out. {fix}") from None
    empty = (name for name in disk.empty if name.endswith(VALUES))
    result.asides += [f"{name}:1: the file is empty, and sets no variable." for name in empty]
    result.notes = list(dict.fromkeys(run.notes))
    return result


def _add(scope: Scope, result: Evaluated) -> None:
    blocks = scope.module.blocks
    made: list[Resource] = []
    for block in blocks["resource"].values():
        if block.labels[0] in TYPES:
            made += map(resource_of, _instances(scope, block, result))
    if objects := [block for block in blocks["resource"].values() if block.labels[0].startswith("kubernetes_")]:
        fix = "To compare them, declare the state or a plan."
        result.asides.append(f"{objects[0].at}: kubernetes_* resources are not read from .tf files. {fix}")
    for block in blocks["module"].values():
        for call in _instances(scope, block, result):
            if calls.is_known_by_inputs(scope, block):
                made += calls.expansion_of(call).resources
                result.notes += calls.expansion_of(call).notes
            elif inner := calls.scope_of(call):
                scope.run.budget.spend(10 + len(inner.module.blocks["resource"]), block.at)
                _add(inner, result)
            else:
                result.missing[calls.key_of(scope, block)] = block.at
    result.resources += made
    result.downloaded |= {each.address: scope.installed for each in made if scope.installed}


def _instances(scope: Scope, block: Block, result: Evaluated) -> list[Instance]:
    if (instances := scope.instances(block)) is None:
        name = ".".join(block.labels if block.type == "resource" else (block.type, *block.labels))
        cause = f"its `{'count' if 'count' in block.attributes else 'for_each'}` is unknown or above {MAX_INSTANCES:,}"
        result.notes.append(f"{block.at}: no opinion on {name}: {cause}. Declare the state or a plan too.")
    return instances or []
