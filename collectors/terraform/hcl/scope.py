"""One instance of a module: what the names in its expressions stand for."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from collectors.terraform.clouds.registry import TYPES
from collectors.terraform.hcl import values
from collectors.terraform.hcl.conversion import converted
from collectors.terraform.hcl.expressions import Names, constant, evaluate
from collectors.terraform.hcl.ignored import ignored_paths
from collectors.terraform.hcl.module import Module
from collectors.terraform.hcl.run import Run
from collectors.terraform.hcl.syntax import Block, Node
from collectors.terraform.hcl.values import NOT_KNOWN, Invalid, Partial, Uncertain, Value, made, plain

MAX_INSTANCES = 5000
_LONGEST_ADDRESS = 2000  # each is repeated for all that its module holds


@dataclass(frozen=True)
class Instance:
    """One of what a `resource` or `module` block makes."""

    scope: "Scope"
    block: Block
    address: str
    key: str | int | None = None
    names: Names = field(default_factory=dict)

    def argument(self, name: str) -> Value | None:
        if (node := self.block.attributes.get(name)) is None:
            return None
        return self.scope.run.once((self.address, name), lambda: self.scope.value(node, self.names), NOT_KNOWN)


@dataclass(frozen=True)
class Scope:
    run: Run
    module: Module
    outputs_of: Callable[[Instance], Value]  # of a call
    call: Instance | None = None  # None for the root
    installed: str = ""  # the key of the downloaded module that it is, or is part of

    @property
    def prefix(self) -> str:
        return f"{self.call.address}." if self.call else ""

    def value(self, node: Node, names: Names | None = None) -> Value:
        return evaluate(node, self._lookup, names or {}, self.run.budget)

    def instances(self, block: Block) -> list[Instance] | None:
        """None if it is not known which there are."""
        address = self.prefix + ".".join(block.labels if block.type == "resource" else (block.type, *block.labels))
        return self.run.once(("instances", address), lambda: self._instances(block, address), None)

    def output(self, name: str) -> Value:
        if not (block := self.module.blocks["output"].get(name)):
            raise Invalid
        if _is_secret(block) or "value" not in block.attributes:
            return NOT_KNOWN
        return self._once("output", name, lambda: self.value(block.attributes["value"]))

    def _once(self, kind: str, name: str, work: Callable[[], Value]) -> Value:
        return self.run.once((kind, self.prefix, name), work, NOT_KNOWN)

    def _instances(self, block: Block, address: str) -> list[Instance] | None:
        keys: list[tuple[str | int, Names]]
        try:
            if node := block.attributes.get("count"):
                if not 0 <= (count := values.whole(self.value(node))) <= MAX_INSTANCES:
                    return None
                keys = [(n, {"count": made({"index": n}, node.at)}) for n in range(count)]
            elif node := block.attributes.get("for_each"):
                each = values.pairs(collection := self.value(node))
                if each and isinstance(collection.data, list) and not collection.is_set:
                    return None  # an error, or a set by the type of something that is not known
                keys = [(values.text(key), {"each": made({"key": key, "value": item})}) for key, item in each]
            else:
                return [Instance(self, block, address)]
        except (Invalid, Uncertain):
            return None
        self.run.budget.spend(10 * len(keys), node.at)
        if len(keys) > MAX_INSTANCES or any(len(address) + len(str(key)) > _LONGEST_ADDRESS for key, _ in keys):
            return None
        return [Instance(self, block, f"{address}[{_spelled(key)}]", key, names) for key, names in keys]

    def _lookup(self, name: str) -> Value:
        if name == "data":
            return Value(Partial(lambda kind: Value(Partial(lambda label: self._block("data", f"{kind}.{label}")))))
        named: dict[str, Callable[[str], Value]] = {
            "var": lambda label: self._once("var", label, partial(self._variable, label)),
            "local": lambda label: self._once("local", label, partial(self._local, label)),
            "module": partial(self._block, "module"),
        }
        return Value(Partial(named.get(name, lambda label: self._block("resource", f"{name}.{label}"))))

    def _local(self, name: str) -> Value:
        return self.value(self.module.locals[name]) if name in self.module.locals else NOT_KNOWN

    def _block(self, kind: str, name: str) -> Value:
        if not (block := self.module.blocks[kind].get(name)):
            raise Uncertain  # as with `path.module` and `terraform.workspace`
        return self._once(kind, name, partial(self._referred_to, block))

    def _referred_to(self, block: Block) -> Value:
        if (instances := self.instances(block)) is None:
            return NOT_KNOWN
        whole = self.outputs_of if block.type == "module" else _attributes_of
        if "count" in block.attributes:
            return made(list(map(whole, instances)))
        if "for_each" in block.attributes:
            return made({each.key: whole(each) for each in instances})
        return whole(instances[0])

    def _variable(self, name: str) -> Value:
        block = self.module.blocks["variable"].get(name)
        if not block or _is_secret(block):
            return NOT_KNOWN
        if self.call:
            value = self._fitted(block, given := self.call.argument(name))
            defaulted = given is None or (given.data is None and value.data is not None)
            # A downloaded module's default is changed in the call, and not where it is written.
            at = self.call.block.at if defaulted and self.installed and not self.call.scope.installed else ""
            return _through_input(value, (name,), defaulted, at, partial(self.run.budget.path, at=block.at))
        inputs = self.run.inputs
        value = self._fitted(block, inputs.values.get(name))
        if name in inputs.values and not value.at:  # it is in the config
            value = value._replace(at=block.at)
        if inputs.wrapper and name not in inputs.values:
            self.run.notes.append(f"{inputs.wrapper}:1: no opinion on variables that it may set. Give `variables`.")
            return NOT_KNOWN
        for rival in inputs.rivals.get(name, ()):
            if plain(self._fitted(block, rival)) != plain(value):
                fix = "If it is, name the file under `declared` or in `var_files`."
                self.run.notes.append(f"{rival.at}: no opinion on var.{name}, as this file may be in use. {fix}")
                return NOT_KNOWN
        return value

    def _fitted(self, variable: Block, given: Value | None) -> Value:
        fixed = partial(constant, budget=self.run.budget)
        if given is None or (given.data is None and variable.literal("nullable") is False):
            given = fixed(variable.attributes["default"]) if "default" in variable.attributes else NOT_KNOWN
        self.run.budget.spend(given.size, variable.at)
        return converted(given, variable.attributes["type"], fixed) if "type" in variable.attributes else given


def _spelled(key: str | int) -> str:
    return json.dumps(key, ensure_ascii=False).replace("${", "$${").replace("%{", "%%{")


def _is_secret(block: Block) -> bool:
    return any(name in block.attributes and block.literal(name) is not False for name in ("sensitive", "ephemeral"))


def _through_input(
    value: Value, keys: tuple[str, ...], defaulted: bool, at: str, path: Callable[[tuple[str, ...]], str]
) -> Value:
    value = values.with_children(value, lambda key, item: _through_input(item, (*keys, key), defaulted, at, path))
    return value._replace(input=path(keys), defaulted=defaulted or value.defaulted, at=at or value.at)


def _attributes_of(resource: Instance) -> Value:
    """Only what is written can be known. The provider may compute the rest."""

    def attribute(name: str) -> Value:
        value = resource.argument(name)
        ignored = ignored_paths(resource.block)
        if value is None or value.data is None or ignored is None or any(path[0] == name for path in ignored):
            value = NOT_KNOWN
        # A resource that only passes on a cluster's name, as time_sleep does, leaves the reference as it is.
        passes_on = value.reference and resource.block.labels[0] not in TYPES
        return value if passes_on else value._replace(reference=resource.address)

    return Value(Partial(attribute), reference=resource.address)
