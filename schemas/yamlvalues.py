"""Values, typed as Kubernetes types them and with their lines, from the events of PyYAML's parser.

PyYAML's own constructor turns `1:10` into 70, refuses `=`, and recurses without limit.
"""

import json
import math
import re
from dataclasses import dataclass, field

import yaml

from schemas.errors import FileError
from schemas.records import Json

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 1_000_000
_CHARACTERS_A_VALUE = 50  # a long text counts as many values, since whoever prints it pays for each repeat

Keys = tuple[str | int, ...]
_WORDS: dict[str, Json] = {
    spelling: value
    for words, value in (("y yes true on", True), ("n no false off", False), ("null ~", None))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_INT = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|0[oO]?[0-7]{1,22}|[1-9][0-9]{0,19}|0)")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_MERGE = object()
_NO_KEY = object()


@dataclass
class YamlDocument:
    value: Json = None
    lines: dict[Keys, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def line(self, *keys: str | int) -> int:
        """The line of the value at these keys, or of the nearest one above it."""
        while keys and keys not in self.lines:
            keys = keys[:-1]
        return self.lines.get(keys, 1)


@dataclass(slots=True)
class _Open:
    """A mapping or list whose end has not come yet."""

    value: Json
    keys: Keys
    anchor: str | None
    size: int = 1
    depth: int = 1
    key: Json = _NO_KEY


def _scalar(event: yaml.ScalarEvent) -> Json:
    text = event.value
    typed = event.tag is not None and event.tag.rpartition(":")[2] in ("int", "float", "bool", "null")
    return unquoted(text) if typed or not (event.style or event.tag) else text


def unquoted(text: str) -> Json:
    """What a word with no quotes around it stands for."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] in "+-.0123456789":
        digits = text.replace("_", "")
        if _INT.fullmatch(digits):
            return int(digits, 8) if re.fullmatch(r"[-+]?0[0-7]+", digits) else int(digits, 0)
        if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
            return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


def _size(event: yaml.ScalarEvent) -> int:
    return 1 + len(event.value) // _CHARACTERS_A_VALUE


class Builder:
    """Of one file, whose aliases share one limit."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.document = YamlDocument()
        self.stack: list[_Open] = []
        self.anchors: dict[str, tuple[Json, int, int]] = {}
        self.aliased = 0

    def read(self, text: str, first_line: int = 1) -> list[YamlDocument]:
        documents = []
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            line = event.start_mark.line + first_line if event.start_mark else 1
            if isinstance(event, yaml.NodeEvent):
                self._start(event, line)
            elif isinstance(event, yaml.CollectionEndEvent):
                done = self.stack.pop()
                self._add(done.value, done.anchor, done.size, done.depth, line)
            elif isinstance(event, yaml.DocumentEndEvent):
                if self.document.value is not None:
                    documents.append(self.document)
                self.document, self.anchors = YamlDocument(), {}
        return documents

    def _start(self, event: yaml.NodeEvent, line: int) -> None:
        parent = self.stack[-1] if self.stack else None
        keys: Keys = ()
        if parent and isinstance(parent.value, list):
            keys = (*parent.keys, len(parent.value))
        elif parent and parent.key is _NO_KEY:
            self._key(parent, event, line)
            return
        elif parent:
            keys = parent.keys if parent.key is _MERGE else (*parent.keys, parent.key)
        self.document.lines.setdefault(keys, line)
        if isinstance(event, yaml.ScalarEvent):
            self._add(_scalar(event), event.anchor, _size(event), 0, line)
        elif isinstance(event, yaml.AliasEvent):
            value, size, depth = self._alias(event, line)
            self._check_depth(depth, line)
            self._add(value, None, size, depth, line)
        else:
            self._check_depth(1, line)
            self.stack.append(_Open({} if isinstance(event, yaml.MappingStartEvent) else [], keys, event.anchor))

    def _check_depth(self, more: int, line: int) -> None:
        if len(self.stack) + more > MAX_DEPTH:
            raise FileError(self.name, line, f"nested more than {MAX_DEPTH} levels deep.")

    def _alias(self, event: yaml.AliasEvent, line: int) -> tuple[Json, int, int]:
        if event.anchor not in self.anchors:
            raise FileError(self.name, line, "an alias (*) has no anchor (&) before it. Quote it if it is text.")
        self.aliased += self.anchors[event.anchor][1]
        if self.aliased > MAX_ALIASED_VALUES:
            raise FileError(self.name, line, f"aliases expand to more than {MAX_ALIASED_VALUES:,} values.")
        return self.anchors[event.anchor]

    def _key(self, parent: _Open, event: yaml.NodeEvent, line: int) -> None:
        key: Json = {}
        if isinstance(event, yaml.ScalarEvent):
            if event.value == "<<" and not event.style:
                parent.key = _MERGE
                return
            key = _scalar(event)
            parent.size += _size(event) - 1
            if event.anchor:
                self.anchors[event.anchor] = (key, _size(event), 0)
        elif isinstance(event, yaml.AliasEvent):
            key, size, _ = self._alias(event, line)
            parent.size += size - 1
        if isinstance(key, dict | list):
            raise FileError(self.name, line, "a key must be plain text. Render templates such as {{ … }} first.")
        parent.key = key if isinstance(key, str) else json.dumps(key)
        keys = (*parent.keys, parent.key)
        if parent.key in parent.value and keys in self.document.lines:
            self.document.warnings.append(f"{self.name}:{line}: duplicate key {parent.key!r}; the last counts")
        self.document.lines[keys] = line

    def _add(self, value: Json, anchor: str | None, size: int, depth: int, line: int) -> None:
        if anchor:
            self.anchors[anchor] = (value, size, depth)
        if not self.stack:
            self.document.value = value
            return
        parent = self.stack[-1]
        parent.size += size
        parent.depth = max(parent.depth, depth + 1)
        if isinstance(parent.value, list):
            parent.value.append(value)
        elif parent.key is _MERGE:
            self._merge(parent, value if isinstance(value, list) else [value], line)
        else:
            parent.value[parent.key] = value
        parent.key = _NO_KEY

    def _merge(self, parent: _Open, mappings: list[Json], line: int) -> None:
        """Against the YAML specification, Kubernetes lets `<<` override the keys that come before it."""
        merged: dict[str, Json] = {}
        for mapping in mappings:
            if not isinstance(mapping, dict):
                raise FileError(self.name, line, "`<<` can only merge mappings.")
            merged = mapping | merged
        for key in parent.value:
            if key in merged and (*parent.keys, key) in self.document.lines:
                self.document.warnings.append(f"{self.name}:{line}: duplicate key {key!r}; the one from `<<` counts")
                self.document.lines[(*parent.keys, key)] = line
        parent.value = parent.value | merged
