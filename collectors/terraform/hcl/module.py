"""A folder's files as one module, with its override files merged in."""

from collections import defaultdict
from dataclasses import dataclass, replace

from collectors.iac.entries import Listed
from collectors.terraform.hcl.disk import Disk
from collectors.terraform.hcl.names import code_files, is_override
from collectors.terraform.hcl.syntax import Block, Node, broken, fault

_LABELS = {"resource": 2, "data": 2, "module": 1, "variable": 1, "output": 1, "provider": 1}


@dataclass(frozen=True)
class Module:
    folder: Listed
    blocks: dict[str, dict[str, Block]]  # by type, then by name: `aws_eks_cluster.main`, or a provider's `aws.alias`
    locals: dict[str, Node]
    requirements: dict[str, Node]  # by provider


def load(folder: Listed, disk: Disk) -> Module:
    """Raises FileError."""
    module = Module(folder, defaultdict(dict), {}, {})
    for name in sorted(code_files(disk.contents(folder).files), key=is_override):
        file = disk.parsed(disk.find(folder, name))
        for node in file.attributes.values():
            raise broken(node.at, "an attribute cannot stand outside a block")
        for block in file.blocks:
            _add(module, block, is_override(name))
    return module


def _add(module: Module, block: Block, overrides: bool) -> None:
    if block.type == "locals":
        for name in () if overrides else sorted(block.attributes.keys() & module.locals.keys()):
            raise broken(block.attributes[name].at, f"local.{name} is also at {module.locals[name].at}")
        module.locals.update(block.attributes)
    elif block.type == "terraform":
        for inner in block.inner("required_providers"):
            module.requirements.update(inner.attributes)
    elif block.type in _LABELS:
        if len(block.labels) != _LABELS[block.type]:
            raise broken(block.at, f"this `{block.type}` block has the wrong number of labels")
        alias = block.literal("alias") if block.type == "provider" else None
        name = ".".join((*block.labels, str(alias)) if alias else block.labels)
        if (earlier := module.blocks[block.type].get(name)) and not overrides:
            raise fault(block.at, f"{block.type} {name} is also at {earlier.at}. Remove one of them.")
        module.blocks[block.type][name] = _overridden(earlier, block) if earlier else block


def _overridden(block: Block, override: Block) -> Block:
    replaced = set(map(kind_of, override.blocks))
    blocks = [each for each in block.blocks if kind_of(each) not in replaced]
    for each in override.blocks:
        earlier = block.inner("lifecycle") if each.type == "lifecycle" else []
        blocks.append(_overridden(earlier[0], each) if earlier else each)
    return replace(block, attributes=block.attributes | override.attributes, blocks=blocks)


def kind_of(block: Block) -> str:
    return block.labels[0] if block.type == "dynamic" and block.labels else block.type
