"""Parsing HCL: from python-hcl2's tree to blocks and expressions."""

from typing import Any

import hcl2
from lark import Token, Tree, UnexpectedInput

from collectors.terraform.hcl import templates
from collectors.terraform.hcl.scanner import Scanned, scan
from collectors.terraform.hcl.syntax import Block, Node, Source, broken
from collectors.terraform.hcl.values import parsed_number

_WORDS = {"true": True, "false": False, "null": None}
_ASSIGNMENT = "_="  # the grammar has no entry for an expression alone


def parse_file(name: str, text: str) -> Block:
    source = Source(name, text)
    reader = _Reader(source, scan(source, 0, _template, interpolation=False), "")
    return reader.block(Block("", (), source.at(0)), reader.body())


def parse_template(text: str, at: str) -> Node:
    return _template(Source("", text, at), 0, len(text), False)[0]


def _template(source: Source, start: int, end: int | None, flush: bool) -> tuple[Node, int]:
    return templates.parse(source, start, end, flush, _interpolation)


def _interpolation(source: Source, start: int) -> tuple[Node, int]:
    scanned = scan(source, start, _template, interpolation=True)
    reader = _Reader(source, scanned, _ASSIGNMENT)
    attribute, *more = _branches(reader.body())
    if more:
        raise source.broken(start, "not a valid expression")
    return reader.expression(_branches(attribute)[1]), scanned.end


def _branches(tree: Any) -> list[Any]:
    return [child for child in tree.children if isinstance(child, Tree) and child.data != "new_line_or_comment"]


def _has(tree: Any, token: str) -> bool:
    return any(isinstance(child, Token) and child == token for child in tree.children)


def _splat(collection: Node, each_item: Node, full: bool) -> Node:
    """The grammar ends a `[*]` at the next splat, which HCL applies to each item."""
    if collection.kind == "splat" and collection.parts[2]:
        outer, inner, _ = collection.parts
        return collection._replace(parts=(outer, _splat(inner, each_item, full), True))
    return Node("splat", collection.at, (collection, each_item, full))


class _Reader:
    def __init__(self, source: Source, scanned: Scanned, prefix: str) -> None:
        self._source, self._templates = source, scanned.templates
        self._text, self._offset = prefix + scanned.text, scanned.start - len(prefix)

    def body(self) -> Any:
        try:
            return hcl2.parses_to_tree(self._text).children[0]
        except UnexpectedInput as error:
            raise self._source.broken(self._offset + (error.pos_in_stream or 0), "not valid HCL") from None

    def block(self, block: Block, body: Any) -> Block:
        for item in _branches(body):
            first, *labels, last = _branches(item)
            name, at = self._word(first), self._at(item)
            if item.data == "block":
                block.blocks.append(self.block(Block(name, tuple(map(self._label, labels)), at), last))
            elif name in block.attributes:
                raise broken(at, f"`{name}` is set twice")
            else:
                block.attributes[name] = self.expression(last)
        return block

    def expression(self, tree: Any) -> Node:
        at, branches = self._at(tree), _branches(tree)
        match tree.data:
            case "expr_term" if _has(tree, "("):
                return Node("group", at, (self.expression(branches[0]),))
            case "expr_term":
                return self.expression(branches[0])
            case "string":
                return self._templates[self._offset + tree.meta.start_pos]
            case "int_lit" | "float_lit":
                number = parsed_number(self._word(tree))
                return Node("unknown", at, ()) if number is None else Node("literal", at, (number,))
            case "literal_value":
                return Node("literal", at, (_WORDS[self._word(tree)],))
            case "identifier" | "keyword":
                return Node("name", at, (self._word(tree),))
            case "tuple" | "conditional":
                return Node(str(tree.data), at, tuple(map(self.expression, branches)))
            case "object":
                return Node("object", at, tuple(self._item(*_branches(each)) for each in branches))
            case "unary_op":
                return Node("call", at, (f"unary {tree.children[0]}", (self.expression(branches[0]),), False))
            case "binary_op":
                operator, right = _branches(branches[1])
                operands = self.expression(branches[0]), self.expression(right)
                return Node("call", at, (operator.children[0].strip(), operands, False))
            case "function_call":
                name = "::".join(self._word(each) for each in branches if each.data == "identifier")
                given = branches[-1] if branches[-1].data == "arguments" else Tree("arguments", [])
                return Node("call", at, (name, tuple(map(self.expression, _branches(given))), _has(given, "...")))
            case "for_tuple_expr" | "for_object_expr":
                return self._loop(at, branches, _has(tree, "..."))
            case "index_expr_term" | "get_attr_expr_term" | "attr_splat_expr_term" | "full_splat_expr_term":
                return self._steps(self.expression(branches[0]), branches[1:])
        return Node("unknown", at, ())

    def _item(self, key: Any, value: Any) -> tuple[Node, Node]:
        node = self.expression(inner := _branches(key)[0])
        bare = node.kind == "name" or self._word(inner) in _WORDS
        return Node("literal", node.at, (self._word(inner),)) if bare else node, self.expression(value)

    def _loop(self, at: str, branches: list[Any], grouped: bool) -> Node:
        intro, *results = branches
        condition = self.expression(_branches(results.pop())[0]) if results[-1].data == "for_cond" else None
        *names, collection = _branches(intro)
        *_, key_name, name = None, *map(self._word, names)
        *_, key, value = None, *map(self.expression, results)
        return Node("loop", at, (key_name, name, self.expression(collection), key, value, condition, grouped))

    def _steps(self, node: Node, steps: list[Any]) -> Node:
        for step in steps:
            inner = _branches(step)
            if step.data in ("attr_splat", "full_splat"):
                # After `.*`, an index in brackets picks from the result. After `[*]`, it picks from each item.
                ends = [n for n, each in enumerate(inner) if step.data == "attr_splat" and each.data == "braces_index"]
                end = min(ends, default=len(inner))
                each_item = self._steps(Node("name", node.at, ("*",)), inner[:end])
                node = self._steps(_splat(node, each_item, step.data == "full_splat"), inner[end:])
            elif step.data == "braces_index":
                node = Node("index", node.at, (node, self.expression(inner[0])))
            else:
                key = self._word(inner[0]) if inner else str(step.children[-1])
                node = Node("index", node.at, (node, Node("literal", node.at, (key,))))
        return node

    def _label(self, tree: Any) -> str:
        if tree.data != "string":
            return self._word(tree)
        if (node := self.expression(tree)).kind != "literal":
            raise broken(node.at, "a block's label cannot be a template")
        return str(node.parts[0])

    def _word(self, tree: Any) -> str:
        return self._source.text[self._offset + tree.meta.start_pos : self._offset + tree.meta.end_pos]

    def _at(self, tree: Any) -> str:
        return self._source.at(self._offset + tree.meta.start_pos)
