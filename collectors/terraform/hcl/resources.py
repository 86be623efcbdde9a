"""A `resource` block as the mappings take it."""

from collectors.terraform.hcl import providers, values
from collectors.terraform.hcl.expressions import Names
from collectors.terraform.hcl.ignored import forget_ignored
from collectors.terraform.hcl.module import kind_of
from collectors.terraform.hcl.scope import Instance, Scope
from collectors.terraform.hcl.syntax import Block, traversal
from collectors.terraform.hcl.values import Invalid, Uncertain, Value, made
from collectors.terraform.resource import Resource
from schemas import paths

_NOT_THE_PROVIDERS = ("count", "for_each", "provider", "depends_on", "lifecycle", "provisioner", "connection")


def resource_of(instance: Instance) -> Resource:
    block, scope = instance.block, instance.scope
    body = _body(block, scope, instance.names, _NOT_THE_PROVIDERS)
    scope.run.budget.spend(body.size, block.at)
    attributes = values.plain(body)
    forget_ignored(block, attributes)
    found = {scope.run.budget.path(keys, block.at): value for keys, value in values.descendants(body) if keys}
    provider = providers.provider_of(block)
    return Resource(
        type=block.labels[0],
        address=instance.address,
        form="terraform-code",
        at=block.at,
        attributes=attributes,
        places={path: value.at for path, value in found.items() if value.at},
        references={path: value.reference for path, value in found.items() if value.reference},
        inputs={path: value.input for path, value in found.items() if value.input},
        defaulted={path for path, value in found.items() if value.defaulted},
        elsewhere={value.at for value in found.values() if value.at and not _is_at_hand(value, instance)},
        call=scope.call.block.at if scope.call else None,
        provider=providers.settings(scope, provider),
        provider_major=providers.major(scope, provider),
    )


def _is_at_hand(value: Value, instance: Instance) -> bool:
    """Whether it is changed in the resource itself or, if it came through an input, in the nearest module call."""
    if not value.input or (call := instance.scope.call) is None:
        return value.at in instance.block.places
    left_out = value.defaulted and paths.split(value.input)[0] not in call.block.attributes
    return left_out or value.at in call.block.places


def _body(block: Block, scope: Scope, names: Names, left_out: tuple[str, ...] = ()) -> Value:
    found = {name: scope.value(node, names) for name, node in block.attributes.items() if name not in left_out}
    for kind in dict.fromkeys(map(kind_of, block.blocks)):
        if kind not in left_out:
            blocks = [each for each in block.blocks if kind_of(each) == kind]
            try:
                found[kind] = made([one for each in blocks for one in _expanded(each, scope, names)], blocks[0].at)
            except (Invalid, Uncertain):
                found[kind] = Value(..., blocks[0].at)
    return Value(found, block.at, size=1 + sum(value.size for value in found.values()))


def _expanded(block: Block, scope: Scope, names: Names) -> list[Value]:
    scope.run.budget.spend(1, block.at)
    if block.type != "dynamic":
        return [_body(block, scope, names)]
    if "for_each" not in block.attributes or len(contents := block.inner("content")) != 1:
        raise Invalid
    named = traversal(block.attributes["iterator"]) if "iterator" in block.attributes else None
    iterator = named[0] if named else kind_of(block)
    each = values.pairs(scope.value(block.attributes["for_each"], names))
    scope.run.budget.spend(len(each), block.at)
    return [_body(contents[0], scope, {**names, iterator: made({"key": key, "value": item})}) for key, item in each]
