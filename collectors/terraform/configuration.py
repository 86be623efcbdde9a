"""What a plan's `configuration` adds to its values: which of them the code writes, and what they refer to.

It gives an expression as its constant value, or else as the names that it uses, without saying what it does with them.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import msgspec
from msgspec import Raw, Struct

from collectors.terraform.constraints import only_major
from collectors.terraform.files import Top
from collectors.terraform.resource import Resource
from schemas.objects.documents import UNKNOWN, holds_unknown
from schemas.records import Json

_INDEX = r'\[(?:"(?:[^"\\]|\\.)*"|\d+)\]'
_CALL = re.compile(rf"module\.([^.\[]+)(?:{_INDEX})?\.")
_NAME = re.compile(rf"([^.\[]+)\.([^.\[]+)({_INDEX})?(?:\.([^.\[]+))?")
_OWN_INDEX = {"each.key", "count.index"}
# "acme-${var.env}" looks just like `var.env`, so a variable counts only where its shape shows it to be the whole value.
_PROVIDER_KEYS = {
    "region": r"[a-z]+(-[a-z]+)+-?\d+",
    "zone": r"[a-z]+-[a-z]+\d+-[a-z]",
    "subscription_id": r"[0-9a-fA-F-]{36}",
    "project": None,
}
_MOST_NAMES = 200  # that are followed from one expression, since each can lead to several more


class _Resource(Struct):
    address: str = ""
    provider_config_key: str = ""
    expressions: Raw = Raw(b"{}")


class _Module(Struct):
    resources: list[_Resource] = []
    module_calls: dict[str, "_Call"] = {}
    variables: dict[str, dict[str, Json]] = {}
    outputs: dict[str, dict[str, Json]] = {}


class _Call(Struct):
    expressions: dict[str, Json] = {}
    module: _Module = msgspec.field(default_factory=_Module)


class _Provider(Struct):
    version_constraint: str = ""
    module_address: str = ""
    expressions: dict[str, Json] = {}


class _Configuration(Struct):
    provider_config: dict[str, _Provider] = {}
    root_module: _Module = msgspec.field(default_factory=_Module)


@dataclass(frozen=True)
class _Scope:
    """An instance of a module."""

    prefix: str
    module: _Module
    inputs: dict[str, Json]  # expressions, in the terms of its caller
    caller: "_Scope | None" = None
    _variables: dict[tuple[str, str], list[Json]] = field(default_factory=dict)

    def called(self, name: str, prefix: str) -> "_Scope":
        call = self.module.module_calls.get(name) or _Call()
        return _Scope(self.prefix + prefix, call.module, call.expressions, self)

    def values(self, expression: Json) -> Iterator[Json]:
        """The constants that it is made of, through variables."""
        if isinstance(expression, dict) and "constant_value" in expression:
            yield expression["constant_value"]
        for kind, name, _, key in _names(expression):
            if kind == "var":
                yield from self._variable(name, key)

    def _variable(self, name: str, key: str) -> list[Json]:
        """Each constant once, however many ways lead to it."""
        if (name, key) not in self._variables:
            variable = self.module.variables.get(name, {})
            given = self.inputs.get(name, {"constant_value": variable.get("default")})
            wholes = () if variable.get("sensitive") else (self.caller or self).values(given)
            found = (value.get(key) if key and isinstance(value, dict) else value for value in wholes)
            self._variables[name, key] = list({id(value): value for value in found}.values())
        return self._variables[name, key]

    def resources(self, expression: Json) -> set[str]:
        """The addresses that it uses, through variables and outputs. None of them if there is too much to follow."""
        found: set[str] = set()
        seen: set[tuple[str, ...]] = set()
        waiting = [(self, expression)]
        while waiting and len(seen) <= _MOST_NAMES:
            scope, expression = waiting.pop()
            for kind, name, index, key in _names(expression):
                if (step := (scope.prefix, kind, name, index, key)) in seen:
                    continue
                seen.add(step)
                if kind == "module":
                    inner = scope.called(name, f"module.{name}{index}.")
                    waiting.append((inner, inner.module.outputs.get(key, {}).get("expression")))
                elif kind != "var":
                    found.add(f"{scope.prefix}{kind}.{name}{index}")
                elif scope.caller:
                    waiting.append((scope.caller, scope.inputs.get(name)))
        return set() if waiting else found


class Configuration:
    def __init__(self, top: Top, addresses: Collection[str]) -> None:
        """`addresses` are those worth referring to. Raises msgspec.ValidationError."""
        whole = msgspec.json.decode(top.get("configuration", b"{}"), type=_Configuration)
        given = msgspec.json.decode(top.get("variables", b"null"), type=dict[str, dict[str, Json]] | None) or {}
        inputs = {name: {"constant_value": each.get("value")} for name, each in given.items()}
        self._root, self._providers = _Scope("", whole.root_module, inputs), whole.provider_config
        self._instances: dict[str, set[str]] = {}
        for address in addresses:
            for name in (address, re.sub(_INDEX + "$", "", address)):
                self._instances.setdefault(name, set()).add(address)

    def explained(self, resource: Resource) -> Resource:
        scope, rest = self._scope(resource.address)
        name, bracket, index = rest.partition("[")
        block = next((each for each in scope.module.resources if each.address == name), None)
        if block is None:
            return resource
        written, references = set[str](), {}
        for path, expression in _expressions(msgspec.json.decode(block.expressions, type=dict[str, Json])):
            if _decides(scope, expression, value := resource.get(path)):
                written.update(_inside(path, value))
            if target := self._target(scope, expression, bracket + index):
                references[path] = target
        # Before Terraform 1.2, the key is `module:aws` also where the module inherits its provider.
        key = block.provider_config_key
        provider = self._providers.get(key) or self._providers.get(key.rpartition(":")[2]) or _Provider()
        return replace(
            resource,
            written=written,
            references=references,
            provider=dict(self._provider(provider)),
            provider_major=only_major(provider.version_constraint),
        )

    def _scope(self, address: str) -> tuple[_Scope, str]:
        scope = self._root
        while call := _CALL.match(address):
            scope, address = scope.called(call[1], call[0]), address[call.end() :]
        return scope, address

    def _target(self, scope: _Scope, expression: Json, index: str) -> str | None:
        names = scope.resources(expression)
        if _OWN_INDEX.intersection(_references(expression)):
            names = {name + index if name + index in self._instances else name for name in names}
        found = {address for name in names for address in self._instances.get(name, ())}
        return found.pop() if len(found) == 1 else None

    def _provider(self, provider: _Provider) -> Iterator[tuple[str, str]]:
        scope, _ = self._scope(provider.module_address + ".")
        for key, shape in _PROVIDER_KEYS.items():
            expression = provider.expressions.get(key) or {}
            values = list(scope.values(expression))
            if len(values) == 1 and isinstance(value := values[0], str):
                alone = shape and len(_names(expression)) == 1 and re.fullmatch(shape, value)
                if alone or "constant_value" in expression:
                    yield key, value


def _references(expression: Json) -> list[str]:
    listed = expression.get("references") if isinstance(expression, dict) else None
    return [text for text in listed if isinstance(text, str)] if isinstance(listed, list) else []


def _names(expression: Json) -> list[tuple[str, str, str, str]]:
    """Terraform lists each reference followed by its shorter forms, which are left out here."""
    texts = _references(expression)
    ordered = sorted(texts, key=lambda text: text.replace("[", "\0").replace(".", "\0"))  # each before its longer forms
    shorter = {text for text, other in pairwise(ordered) if other.startswith((f"{text}.", f"{text}["))}
    longest = [text for text in texts if text not in shorter]
    matches = filter(None, map(_NAME.match, dict.fromkeys(longest)))
    return [(match[1], match[2], match[3] or "", match[4] or "") for match in matches]


def _expressions(body: dict[str, Json], above: str = "") -> Iterator[tuple[str, dict[str, Json]]]:
    for name, item in body.items():
        if isinstance(item, list):
            for index, block in enumerate(item):
                if isinstance(block, dict):
                    yield from _expressions(block, f"{above}{name}.{index}.")
                    yield f"{above}{name}.{index}", {"block": True}
        elif isinstance(item, dict):
            yield above + name, item


def _decides(scope: _Scope, expression: dict[str, Json], planned: Json) -> bool:
    """A null leaves the value to the provider. So does `ignore_changes`, which shows only in the values differing."""
    values = list(scope.values(expression))
    if None in values:
        return False
    constant = expression.get("constant_value")
    if constant is None or holds_unknown(planned) or _nested(constant):
        return True
    return _loosely(constant) == _loosely(planned)


def _loosely(value: Json) -> set[str]:
    """Terraform converts types, and sorts sets."""
    return {str(item).lower() for item in (value if isinstance(value, list) else [value])}


def _nested(value: Json) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(isinstance(item, dict) for item in value))


def _inside(path: str, value: Json) -> Iterator[str]:
    """An attribute that is written whole covers what it holds. A block, whose path ends in its index, does not."""
    yield path
    if value != UNKNOWN and _nested(value) and not path.rpartition(".")[2].isdigit():
        yield from _leaves(path, value)


def _leaves(path: str, value: Json) -> Iterator[str]:
    if value and _nested(value):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(f"{path}.{key}", item)
    else:
        yield path
