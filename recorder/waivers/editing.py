"""Adding waivers to the text of the file, so that all else in it stays as its authors wrote it."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
import yaml

from recorder.compare.equality import equal
from recorder.waivers.deviation import lookup_key, shortened
from recorder.waivers.reading import parse
from schemas import yamltext
from schemas.errors import FileError
from schemas.records import Json
from schemas.waivers import PATTERNS, VALUES, Waiver

_HEADING = "# Deviations that were accepted. `cprec waive` adds to this file; edit it freely and keep it in Git.\n"
_KEYS = (*PATTERNS, *VALUES, "severity", "reason", "owner", "until", "ticket", "approver")
_PLAIN = re.compile(r"[A-Za-z/][\w ./*@'-]*(?<! )|[0-9]{4}-[0-9]{2}-[0-9]{2}", re.ASCII)


class Edited(NamedTuple):
    text: str
    added: list[Waiver]
    renewed: list[Waiver]


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


@dataclass
class _Node:
    """Where a YAML node is in the text. It ends with its last character, before any comment."""

    start: int
    end: int
    column: int
    flow: bool = False
    text: str | None = None
    children: list["_Node"] = field(default_factory=list)

    def pairs(self) -> dict[str | None, tuple["_Node", "_Node"]]:
        return {key.text: (key, value) for key, value in zip(self.children[::2], self.children[1::2], strict=True)}


def with_waivers(text: str, name: str, waivers: Sequence[Waiver]) -> Edited:
    """A waiver of the same findings and values is renewed where it stands. The others go at the end of the list."""
    entries = [written.entry for written in parse(text, name)]
    old = [entry for entry in entries if isinstance(entry, Waiver)]
    alike: dict[tuple[str | None, ...], list[int]] = {}
    for index, entry in enumerate(old):
        alike.setdefault(_key(entry, entry.declared), []).append(index)
    added: list[Waiver] = []
    renewed: dict[int, Waiver] = {}
    for waiver in waivers:
        keys = {_key(waiver, waiver.declared), _key(waiver, msgspec.UNSET)}
        same = [index for key in keys for index in alike.get(key, ()) if _same_values(old[index], waiver)]
        # The ticket is still about this deviation, but nobody's approval carries over to new terms.
        renewed |= {index: msgspec.structs.replace(waiver, ticket=waiver.ticket or old[index].ticket) for index in same}
        added += [] if same else [waiver]
    wanted = [*(renewed.get(index, entry) for index, entry in enumerate(old)), *added, *entries[len(old) :]]
    try:
        edited = _edited(text, old, renewed, added)
        if [written.entry for written in parse(edited, name)] == wanted:
            return Edited(edited, added, list(renewed.values()))
    except (FileError, yaml.YAMLError, KeyError, IndexError):
        pass
    problem = "the waiver cannot be written without changing another entry, so nothing was changed."
    raise FileError(name, None, f"{problem} Write out the anchors and aliases, or edit the file by hand.")


def _key(waiver: Waiver, declared: Json) -> tuple[str | None, ...]:
    """A filter's waivers have one scope, and those of missing objects also have one value."""
    scope = (getattr(waiver, key) for key in PATTERNS)
    return (*scope, lookup_key(waiver.value), None if declared is msgspec.UNSET else lookup_key(declared))


def _same_values(old: Waiver, new: Waiver) -> bool:
    pairs = ((getattr(old, key), getattr(new, key)) for key in VALUES)
    return all(equal(*map(shortened, pair)) for pair in pairs if msgspec.UNSET not in pair)


def _edited(text: str, old: Sequence[Waiver], renewed: dict[int, Waiver], added: Sequence[Waiver]) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    text = (text if text.endswith("\n") else text + newline) if text else _HEADING
    top = _outline(text)
    edits: list[_Edit] = []
    for index, waiver in renewed.items():
        assert top is not None
        edits += _renewal(text, top.pairs()["waivers"][1].children[index], _fields(old[index]), _fields(waiver))
    edits += _addition(text, top, [_fields(waiver) for waiver in added]) if added else ()
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        pieces += [text[done : edit.start], edit.text.replace("\n", newline)]
        done = max(done, edit.end)
    return "".join(pieces) + text[done:]


def _renewal(text: str, entry: _Node, old: dict[str, Json], new: dict[str, Json]) -> Iterator[_Edit]:
    pairs = entry.pairs()
    for key in _KEYS:
        if old.get(key, msgspec.UNSET) == new.get(key, msgspec.UNSET):
            continue
        value = _yaml(new.get(key))
        if key in pairs and (key in new or key not in VALUES):
            yield _replacement(text, *pairs[key], value)
        elif key in pairs:  # null would be a value
            yield _Edit(pairs[key][0].start, pairs[key][1].end, "")
        elif entry.flow:
            yield _Edit(entry.children[-1].end, entry.children[-1].end, f", {key}: {value}")
        else:
            end = _next_line(text, entry.end)
            yield _Edit(end, end, f"{' ' * entry.children[0].column}{key}: {value}\n")


def _addition(text: str, top: _Node | None, added: Sequence[dict[str, Json]]) -> Iterator[_Edit]:
    if top is None:
        yield _Edit(len(text), len(text), f"waivers:\n{_block(added, 2)}")
        return
    key, items = top.pairs().get("waivers", (None, None))
    in_flow = ", ".join(map(_yaml, added))
    if key is None or items is None:
        end = top.start + 1 if top.flow else _next_line(text, top.end)
        in_block = f"{' ' * top.column}waivers:\n{_block(added, top.column + 2)}"
        yield _Edit(end, end, f'"waivers": [{in_flow}]{", " * bool(top.children)}' if top.flow else in_block)
    elif items.children and items.flow:
        yield _Edit(items.children[-1].end, items.children[-1].end, f", {in_flow}")
    elif items.children:
        end = _next_line(text, items.end)
        # Comments that are indented under the last entry belong to it.
        while comment := re.compile(rf" {{{items.column + 1},}}#.*\n").match(text, end):
            end = comment.end()
        yield _Edit(end, end, _block(added, items.column))
    elif items.flow and "#" in text[items.start : items.end]:
        yield _Edit(items.end - 1, items.end - 1, in_flow)
    elif top.flow:
        yield _replacement(text, key, items, f"[{in_flow}]")
    else:
        end = _next_line(text, items.end)
        yield _replacement(text, key, items, "")
        yield _Edit(end, end, _block(added, key.column + 2))


def _replacement(text: str, key: _Node, value: _Node, new: str) -> _Edit:
    if "#" in text[key.end : value.start]:  # a comment, which stays
        return _Edit(value.start, value.end, new)
    return _Edit(key.end, value.end, f": {new}".rstrip())


def _outline(text: str) -> _Node | None:
    stack = [_Node(0, 0, 0)]
    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        assert event.start_mark is not None
        assert event.end_mark is not None
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.CollectionEndEvent):
            node = stack.pop()
            node.end = end if node.flow else node.children[-1].end
        elif isinstance(event, yaml.NodeEvent):
            node = _Node(start, start + len(text[start:end].rstrip()), event.start_mark.column)
            node.text = event.value if isinstance(event, yaml.ScalarEvent) else None
            stack[-1].children.append(node)
            if isinstance(event, yaml.CollectionStartEvent):
                node.flow = bool(event.flow_style)
                stack.append(node)
    return next((node for node in stack[0].children if node.text is None), None)


def _next_line(text: str, index: int) -> int:
    return text.index("\n", index) + 1


def _fields(waiver: Waiver) -> dict[str, Json]:
    given = msgspec.to_builtins(waiver)
    return {key: given[key] for key in _KEYS if key in given}


def _block(entries: Sequence[dict[str, Json]], column: int) -> str:
    return "".join(
        f"{' ' * column}{'  ' if index else '- '}{key}: {_yaml(value)}\n"
        for entry in entries
        for index, (key, value) in enumerate(entry.items())
    )


def _yaml(value: Json) -> str:
    """On one line, and quoted unless it reads back as it is."""
    if isinstance(value, str) and _PLAIN.fullmatch(value) and yamltext.load_all(f"- {value}", "")[0].value == [value]:
        return value
    text = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in text)
