"""Calls of modules: those on disk, and those that are known by their inputs."""

from dataclasses import replace

from collectors.terraform.hcl import providers, sources, values
from collectors.terraform.hcl.names import code_files
from collectors.terraform.hcl.scope import Instance, Scope
from collectors.terraform.hcl.syntax import Block, fault
from collectors.terraform.hcl.values import NOT_KNOWN, Partial, Uncertain, Value
from collectors.terraform.modules import eks
from collectors.terraform.modules.call import Call, Expansion

MAX_DEPTH = 20
_NOT_INPUTS = ("source", "version", "count", "for_each", "providers", "depends_on")


def key_of(scope: Scope, call: Block) -> str:
    """As `terraform init` names a call: `platform.eks`."""
    return f"{key_of(scope.call.scope, scope.call.block)}.{call.labels[0]}" if scope.call else call.labels[0]


def source_of(scope: Scope, call: Block) -> str:
    """Empty if it is not known. OpenTofu allows variables there."""
    return _word(scope, call, "source") or ""


def _word(scope: Scope, call: Block, name: str) -> str | None:
    word = scope.value(call.attributes[name]).data if name in call.attributes else None
    return word if isinstance(word, str) else None


def is_known_by_inputs(scope: Scope, call: Block) -> bool:
    return not sources.is_local(source := source_of(scope, call)) and eks.recognises(source)


def scope_of(call: Instance) -> Scope | None:
    """None if the module is not installed."""
    return call.scope.run.once(("scope", call.address), lambda: _scope(call), None)


def _scope(call: Instance) -> Scope | None:
    caller, run, at = call.scope, call.scope.run, call.block.at
    key, source = key_of(caller, call.block), source_of(caller, call.block)
    if key.count(".") >= MAX_DEPTH:
        raise fault(at, f"modules call each other more than {MAX_DEPTH} deep. Remove the circle.")
    if sources.is_local(source):
        folder = sources.local_folder(caller.module.folder, source, run.disk)
        if not run.disk.allows(folder):
            raise fault(at, "this module lies outside the repository. Move it into the repository.")
        if not code_files(run.disk.contents(folder).files):
            raise fault(at, f"no module is in {folder.name}. Correct `source`, or check the code out.")
        return Scope(run, run.module(folder), outputs_of, call, caller.installed)
    installed = run.downloads.find(key, source, _word(caller, call.block, "version"))
    if not installed or not code_files(run.disk.contents(installed.folder).files):
        return None
    return Scope(run, run.module(installed.folder), outputs_of, call, caller.installed or key)


def outputs_of(call: Instance) -> Value:
    if is_known_by_inputs(call.scope, call.block):
        return Value(Partial(lambda name: _output(expansion_of(call), name)))
    return Value(Partial(scope.output)) if (scope := scope_of(call)) else NOT_KNOWN


def expansion_of(call: Instance) -> Expansion:
    return call.scope.run.once(("expansion", call.address), lambda: _expansion(call), Expansion())


def _expansion(call: Instance) -> Expansion:
    scope, block = call.scope, call.block
    given = {name: call.argument(name) or NOT_KNOWN for name in block.attributes if name not in _NOT_INPUTS}
    inside = (pair for name in given for pair in values.descendants(given[name], (name,)))
    found = {scope.run.budget.path(keys, block.at): each for keys, each in inside}
    scope.run.budget.spend(100 + len(found), block.at)
    source, constraint = source_of(scope, block), _word(scope, block, "version")
    installed = scope.run.downloads.find(key_of(scope, block), source, constraint)
    provider = providers.passed_as(block, "aws")
    expansion = eks.expand(
        Call(
            address=call.address,
            source=source,
            version=(installed.version if installed else None) or constraint,
            at=block.at,
            inputs={name: values.plain(value) for name, value in given.items()},
            places={path: value.at for path, value in found.items() if value.at},
            references={path: value.reference for path, value in found.items() if value.reference},
            provider=providers.settings(scope, provider),
        )
    )
    major = providers.major(scope, provider)
    resources = [
        replace(
            each,
            provider_major=each.provider_major or major,
            elsewhere={each.at, *each.places.values()} - block.places,
            call=block.at,
        )
        for each in expansion.resources
    ]
    return replace(expansion, resources=resources)


def _output(expansion: Expansion, name: str) -> Value:
    if name not in expansion.outputs:
        raise Uncertain
    address, path = expansion.outputs[name]
    resource = next((each for each in expansion.resources if each.address == address), None)
    word = resource.text(path) if resource else None
    return Value(word, resource.place(path), reference=address) if resource and word else Value(..., reference=address)
