"""Parsing the JSON forms: `.tf.json` and `.tfvars.json`."""

import json
import re
from collections.abc import Iterator

from collectors.terraform.hcl.native import parse_template
from collectors.terraform.hcl.syntax import Block, Node, Source, broken
from collectors.terraform.hcl.values import parsed_number

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\[\]{}]|[^\s,:\[\]{}"]+')
_LABELS = {
    "resource": 2,
    "data": 2,
    "module": 1,
    "variable": 1,
    "output": 1,
    "provider": 1,
    "locals": 0,
    "terraform": 0,
}
# Only a provider's schema tells a block from a map. These are the maps of the resources that are mapped.
_MAP = re.compile(r"(?!network_)(?:\w+_)?(?:tags|labels)|metadata|sysctls|required_claims|configuration_\w*settings")


def parse_values(name: str, text: str) -> Block:
    top = _parsed(name, text)
    return Block("", (), top.at, dict(_members(top)))


def parse_file(name: str, text: str) -> Block:
    top = _parsed(name, text)
    blocks = [each for kind, node in _members(top) if kind in _LABELS for each in _blocks(kind, _LABELS[kind], node)]
    return Block("", (), top.at, blocks=blocks)


def _parsed(name: str, text: str) -> Node:
    source = Source(name, text)
    try:
        json.loads(text, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise source.broken(error.pos, "not valid JSON") from None
    tokens = _TOKEN.finditer(text)

    def value(token: re.Match[str]) -> Node:
        at, word = source.at(token.start()), token[0]
        if word in "[{":
            items = []
            while (inner := next(tokens))[0] not in "]}":
                items.append(value(inner))
            pairs = zip(items[::2], items[1::2], strict=False)
            return Node("tuple", at, tuple(items)) if word == "[" else Node("object", at, tuple(pairs))
        if word[0] in '"tfn':
            data = json.loads(word)
            return Node("literal", at, (data.encode(errors="replace").decode() if word[0] == '"' else data,))
        return Node("unknown", at, ()) if (number := parsed_number(word)) is None else Node("literal", at, (number,))

    return value(next(tokens))


def _members(node: Node) -> list[tuple[str, Node]]:
    if node.kind != "object":
        raise broken(node.at, "a JSON object is expected here")
    return [(key.parts[0], value) for key, value in node.parts if key.parts[0] != "//"]


def _blocks(kind: str, missing: int, node: Node, labels: tuple[str, ...] = (), nested: bool = False) -> Iterator[Block]:
    """`missing` is the number of labels still to come."""
    if node.kind == "tuple":
        for each in node.parts:
            yield from _blocks(kind, missing, each, labels, nested)
    elif missing:
        for label, inner in _members(node):
            yield from _blocks(kind, missing - 1, inner, (*labels, label), nested)
    elif node.parts != (None,):
        yield _block(Block(kind, labels, node.at), node, nested or kind in ("resource", "data", "terraform"))


def _block(block: Block, node: Node, has_blocks: bool) -> Block:
    for name, value in _members(node):
        items = value.parts if value.kind == "tuple" else (value,)
        is_block = has_blocks and items and all(item.kind == "object" for item in items)
        if is_block and name != "for_each" and block.type != "required_providers" and not _MAP.fullmatch(name):
            block.blocks.extend(_blocks(name, name == "dynamic", value, nested=True))
        elif block.type != "variable":
            block.attributes[name] = _expression(value)
        elif name == "type" and value.kind == "literal":
            block.attributes[name] = parse_template(f"${{{value.parts[0]}}}", value.at)
        else:
            block.attributes[name] = value
    return block


def _expression(node: Node) -> Node:
    if node.kind == "tuple":
        return node._replace(parts=tuple(map(_expression, node.parts)))
    if node.kind == "object":
        return node._replace(parts=tuple((_expression(key), _expression(value)) for key, value in node.parts))
    is_text = node.kind == "literal" and isinstance(node.parts[0], str)
    return parse_template(node.parts[0], node.at) if is_text and "{" in node.parts[0] else node
