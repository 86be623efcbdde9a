"""Evaluating expressions. What is known must be what Terraform gets; all else is unknown."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from collectors.terraform.hcl import values
from collectors.terraform.hcl.budget import Budget
from collectors.terraform.hcl.conversion import unified
from collectors.terraform.hcl.functions import FUNCTIONS
from collectors.terraform.hcl.syntax import Node
from collectors.terraform.hcl.values import NOT_KNOWN, Invalid, Uncertain, Value, gathered, made, text, truth

Names = Mapping[str, Value]  # those of loops, `each` and `count`


def evaluate(node: Node, lookup: Callable[[str], Value], names: Names, budget: Budget) -> Value:
    try:
        return Evaluation(lookup, budget).of(node, names)
    except Invalid:
        return Value(..., node.at)


def constant(node: Node, budget: Budget) -> Value:
    return evaluate(node, lambda name: NOT_KNOWN, {}, budget)


class Evaluation:
    def __init__(self, lookup: Callable[[str], Value], budget: Budget) -> None:
        self._lookup, self._budget = lookup, budget
        self._doubts = 0  # how many steps so far might fail in Terraform

    def of(self, node: Node, names: Names) -> Value:
        try:
            value = made(getattr(self, f"_{node.kind}")(names, *node.parts), node.at)
        except Uncertain:
            self._doubts += 1
            value = NOT_KNOWN
        self._budget.spend(1 if node.kind in ("name", "index") else 1 + value.size // 16, node.at)
        return value if value.at else value._replace(at=node.at)

    def _unknown(self, names: Names) -> Value:
        raise Uncertain

    def _literal(self, names: Names, data: Any) -> Any:
        return data

    def _group(self, names: Names, inner: Node) -> Value:
        return self.of(inner, names)

    def _name(self, names: Names, name: str) -> Value:
        return names[name] if name in names else self._lookup(name)

    def _tuple(self, names: Names, *nodes: Node) -> list[Value]:
        return gathered(self.of(node, names) for node in nodes)

    def _object(self, names: Names, *pairs: tuple[Node, Node]) -> dict[str, Value]:
        return {text(self.of(key, names)): self.of(value, names) for key, value in pairs}

    def _template(self, names: Names, *nodes: Node) -> str:
        return "".join(map(text, self._tuple(names, *nodes)))

    def _index(self, names: Names, collection: Node, key: Node) -> Value:
        value = self.of(collection, names)
        if value.data is ...:
            self._doubts += 1
            return Value(..., value.at, reference=value.reference)
        found = values.picked(value, self.of(key, names))
        self._doubts += not value.known and not found.known and bool(found.reference)  # it may lack the attribute
        return found

    def _splat(self, names: Names, collection: Node, each_item: Node, full: bool) -> list[Value]:
        value = self.of(collection, names)
        if value.data is ...:
            raise Uncertain
        if isinstance(value.data, list):
            return gathered(self.of(each_item, {**names, "*": item}) for item in value.data)
        return [] if value.data is None else [self.of(each_item, {**names, "*": value})]

    def _conditional(self, names: Names, condition: Node, yes: Node, no: Node) -> Value:
        test = self.of(condition, names)
        if not test.known:
            self._doubts += 1
            return _common(*unified([self._or_unknown(yes, names), self._or_unknown(no, names)]))
        chosen, other = (yes, no) if truth(test) else (no, yes)
        value, doubts = self.of(chosen, names), self._doubts
        beside = self._or_unknown(other, names)  # only its type counts
        self._doubts = doubts
        return unified([value, beside])[0]

    def _or_unknown(self, node: Node, names: Names) -> Value:
        try:
            return self.of(node, names)
        except Invalid:
            return NOT_KNOWN

    def _loop(
        self,
        names: Names,
        key_name: str | None,
        name: str,
        collection: Node,
        key: Node | None,
        value: Node,
        condition: Node | None,
        grouped: bool,
    ) -> Any:
        results: list[Value] = []
        groups: dict[str, list[Value]] = {}
        size = 0
        for its_key, item in values.pairs(self.of(collection, names)):
            inner = {**names, key_name or name: its_key, name: item}
            if condition is None or truth(self.of(condition, inner)):
                into = groups.setdefault(text(self.of(key, inner)), []) if key else results
                into.append(self.of(value, inner))
                if (size := size + into[-1].size) > values.MAX_SIZE:
                    raise Uncertain
        if key is None or grouped:
            return groups if grouped else results
        if any(len(group) > 1 for group in groups.values()):
            raise Invalid
        return {word: group[0] for word, group in groups.items()}

    def _call(self, names: Names, name: str, nodes: tuple[Node, ...], spread: bool) -> Any:
        if name in ("try", "can") and not spread:
            return self._attempt(names, nodes, name == "can")
        if name in ("&&", "||"):
            return self._logic(names, nodes, name == "||")
        arguments = self._tuple(names, *nodes)
        if spread:
            arguments += [item for _, item in values.pairs(arguments.pop())]
        if name not in FUNCTIONS:
            raise Uncertain
        if nodes:
            self._budget.spend(sum(each.size for each in arguments) // 16, nodes[0].at)
        try:
            result = FUNCTIONS[name](*arguments)
        except (TypeError, ValueError, ArithmeticError):  # arguments that this version of it does not take
            raise Uncertain from None
        self._doubts += not all(each.known for each in arguments)
        return result

    def _logic(self, names: Names, nodes: tuple[Node, ...], decisive: bool) -> bool:
        """Whether a null, or an error on the side that does not decide, counts depends on Terraform's version."""
        sides = [self._or_unknown(node, names) for node in nodes]
        if any(side.data is None for side in sides):
            raise Uncertain
        answers = [truth(side) for side in sides if side.known]
        if len(answers) < len(sides):
            if decisive not in answers:
                raise Uncertain
            self._doubts += 1
        return decisive if decisive in answers else not decisive

    def _attempt(self, names: Names, nodes: tuple[Node, ...], only_whether: bool) -> Value | bool:
        doubts = self._doubts
        for node in nodes:
            self._doubts = doubts
            with suppress(Invalid):
                value = self.of(node, names)
                if self._doubts > doubts:
                    return Value(..., value.at, reference="" if only_whether else value.reference)
                return True if only_whether else value
        if only_whether:
            return False
        raise Invalid


def _common(one: Value, other: Value) -> Value:
    """What holds whichever of the two it is."""
    theirs = dict(values.children(other))
    if one.known and type(one.data) is type(other.data):
        if not isinstance(one.data, list | dict):
            return one if one.data == other.data else NOT_KNOWN
        if dict(values.children(one)).keys() == theirs.keys():
            return values.with_children(one, lambda key, item: _common(item, theirs[key]))
    return NOT_KNOWN
