"""The managed resource instances of a state or a plan, alike whichever they came from.

Values stay undecoded until they are asked for, so other providers' resources and their secrets are never parsed.
"""

import json
from collections.abc import Iterator

import msgspec
from msgspec import Raw, Struct

from collectors.terraform import marks
from collectors.terraform.files import Layout, Top
from collectors.terraform.jsonlines import lines_by_path
from schemas.records import Json

_NULL = Raw(b"null")
_DYNAMIC = ("manifest", "object")
_decode = msgspec.json.Decoder().decode
_paths = msgspec.json.Decoder(list[Json] | None).decode


class Undecodable(Exception):
    """A resource is not as its provider writes it. The message names an attribute, and never a value."""


class Instance(Struct, frozen=True):
    address: str
    type: str
    line: int
    text: Raw  # all of it, which starts on that line
    values: Raw
    sensitive_paths: Raw = _NULL  # as a state lists them
    masks: tuple[Raw, ...] = ()  # as `show -json` marks what is unknown or sensitive
    wrapped: bool = False  # whether dynamic values come as {value, type}
    unplanned: bool = False  # in a plan that leaves it out

    def attributes(self) -> dict[str, Json]:
        """With UNKNOWN in place of all that is sensitive or not yet known."""
        values = _decode(self.values)
        if not isinstance(values, dict):
            raise Undecodable("it has no attributes")
        for name in _DYNAMIC if self.wrapped else ():
            if isinstance(value := values.get(name), dict) and value.keys() == {"value", "type"}:
                values[name] = value["value"]
        for steps in _paths(self.sensitive_paths) or ():
            values = marks.hidden_at(values, steps)
        for mask in self.masks:
            values = marks.hidden_by(values, _decode(mask))
        if not isinstance(values, dict):
            raise Undecodable("all of it is sensitive")
        return values

    def lines(self) -> dict[str, int]:
        """By the path of each attribute. Empty where the instance is all on one line."""
        text, values = bytes(self.text), bytes(self.values)
        return lines_by_path(values, self.line + text.count(b"\n", 0, text.find(values))) if b"\n" in text else {}


class _Stored(Struct):
    mode: str = "managed"
    type: str = ""
    name: str = ""
    module: str = ""
    instances: list[Raw] | None = None


class _StoredInstance(Struct):
    index_key: Json = None
    deposed: Json = None
    attributes: Raw = _NULL
    sensitive_attributes: Raw = _NULL


class _Shown(Struct):
    address: str = ""
    mode: str = "managed"
    type: str = ""
    deposed_key: Json = None
    values: Raw = _NULL
    sensitive_values: Raw = _NULL


class _Module(Struct):
    resources: list[Raw] = []
    child_modules: list["_Module"] = []


class _Values(Struct):
    root_module: _Module = msgspec.field(default_factory=_Module)


class _Prior(Struct):
    values: _Values = msgspec.field(default_factory=_Values)


class _Change(Struct):
    after_unknown: Raw = _NULL
    after_sensitive: Raw = _NULL


class _ResourceChange(Struct):
    address: str
    change: _Change
    deposed: Json = None


_stored_instance = msgspec.json.Decoder(_StoredInstance).decode
_shown = msgspec.json.Decoder(_Shown).decode


class _Lines:
    """The lines of pieces of a file. They are asked for mostly in order, so the file is scanned about once."""

    def __init__(self, data: bytes) -> None:
        self._data, self._offset, self._line = data, 0, 1
        self._single = b"\n" not in data.rstrip()

    def of(self, piece: Raw) -> int:
        if self._single:
            return 1
        found = self._data.find(piece, self._offset + 1)
        if found < 0:
            found, self._offset, self._line = self._data.find(piece), 0, 1
        self._line += self._data.count(b"\n", self._offset, found)
        self._offset = found
        return self._line


def instances(layout: Layout, top: Top, data: bytes) -> Iterator[Instance]:
    """Raises msgspec.ValidationError if what surrounds the resources has the wrong shape."""
    lines = _Lines(data)
    if layout == "state":
        return _of_state(top, lines)
    if layout == "shown state":
        return _of_module(msgspec.json.decode(top["values"], type=_Values).root_module, {}, lines)
    return _of_plan(top, lines)


def _of_state(top: Top, lines: _Lines) -> Iterator[Instance]:
    for resource in msgspec.json.decode(top.get("resources", _NULL), type=list[_Stored] | None) or ():
        if resource.mode != "managed":
            continue
        name = ".".join(filter(None, (resource.module, resource.type, resource.name)))
        for raw in resource.instances or ():
            each = _stored_instance(raw)
            if not each.deposed:
                index = "" if each.index_key is None else f"[{json.dumps(each.index_key, ensure_ascii=False)}]"
                line, paths = lines.of(raw), each.sensitive_attributes
                yield Instance(name + index, resource.type, line, raw, each.attributes, paths, wrapped=True)


def _of_plan(top: Top, lines: _Lines) -> Iterator[Instance]:
    listed = msgspec.json.decode(top.get("resource_changes", _NULL), type=list[_ResourceChange] | None) or ()
    changes = {each.address: each.change for each in listed if not each.deposed}
    decided = set(changes)  # so also what is destroyed or forgotten, which the planned values lack
    for each in _of_module(msgspec.json.decode(top["planned_values"], type=_Values).root_module, changes, lines):
        decided.add(each.address)
        yield each
    # A plan with -target or -refresh-only says nothing of the other resources, which stay as the state has them.
    if "prior_state" in top:
        prior = msgspec.json.decode(top["prior_state"], type=_Prior).values.root_module
        for each in _of_module(prior, {}, lines, frozenset(decided)):
            yield msgspec.structs.replace(each, unplanned=True)


def _of_module(
    module: _Module, changes: dict[str, _Change], lines: _Lines, without: frozenset[str] = frozenset()
) -> Iterator[Instance]:
    for raw in module.resources:
        each = _shown(raw)
        if each.mode == "managed" and not each.deposed_key and each.address not in without:
            change = changes.get(each.address)
            masks = (change.after_unknown, change.after_sensitive) if change else ()
            line = lines.of(raw)
            yield Instance(each.address, each.type, line, raw, each.values, masks=(*masks, each.sensitive_values))
    for child in module.child_modules:
        yield from _of_module(child, changes, lines, without)
