"""Which provider block a resource uses, and which major version of the provider."""

from collections.abc import Iterator

from collectors.terraform.constraints import only_major
from collectors.terraform.hcl.names import LOCK
from collectors.terraform.hcl.scope import Scope
from collectors.terraform.hcl.syntax import Block, Node, traversal
from schemas.records import Json

_PLACING = ("region", "zone", "project", "subscription_id")  # and nothing else, since the rest holds credentials


def provider_of(resource: Block) -> str:
    node = resource.attributes.get("provider")
    return _name(node) if node else resource.labels[0].partition("_")[0]


def passed_as(call: Block, name: str) -> str:
    """The caller's name for one of a module's providers."""
    node = call.attributes.get("providers")
    pairs = node.parts if node and node.kind == "object" else ()
    return next((_name(outer) for inner, outer in pairs if _name(inner) == name), name)


def settings(scope: Scope, name: str) -> dict[str, Json]:
    block = scope.module.blocks["provider"].get(name)
    if block and (block.attributes.keys() - {"alias", "version"} or block.blocks):
        found = {key: scope.value(node).data for key, node in block.attributes.items() if key in _PLACING}
        return {key: word for key, word in found.items() if isinstance(word, str) and word}
    return settings(scope.call.scope, passed_as(scope.call.block, name)) if scope.call else {}


def major(scope: Scope, name: str) -> int | None:
    name, run = name.partition(".")[0], scope.run
    if LOCK in run.disk.contents(run.root).files:
        for block in run.disk.parsed(run.disk.find(run.root, LOCK)).inner("provider"):
            if "".join(block.labels).endswith(f"/{name}") and (locked := only_major(str(block.literal("version")))):
                return locked
    return only_major(",".join(_constraints(scope, name)))


def _constraints(scope: Scope, name: str) -> Iterator[str]:
    node = scope.module.requirements.get(name)
    if node and node.kind == "object":
        node = next((value for key, value in node.parts if key.parts == ("version",)), None)
    if node and node.kind == "literal":
        yield str(node.parts[0])
    if block := scope.module.blocks["provider"].get(name):
        yield str(block.literal("version"))
    if scope.call:
        yield from _constraints(scope.call.scope, name)


def _name(node: Node) -> str:
    return ".".join(traversal(node) or ())
