"""The page on config keys, from the model's types, defaults and docstrings."""

import ast
import json
from collections.abc import Iterator
from inspect import getsource
from itertools import pairwise

import msgspec
from msgspec import inspect

from schemas.config import Config
from tools.tables import table

_WORDS = {inspect.StrType: "text", inspect.BoolType: "boolean", inspect.IntType: "number", inspect.AnyType: "any value"}
_TITLES = {"Config": "Top level", "Code": "Declared", "Override": "Severity", "Elsewhere": "Secret"}
_DEFAULTS = (
    "`defaults`",
    "[cluster](#cluster)",
    "",
    "Any key of a cluster but its name, for all of them; `{name}` stands for each one's name. A cluster's own value "
    "replaces it, except that mappings merge. A provider's block goes to each cluster that has one of that provider "
    "or, if it is the only one, to each that has none.",
)


def page() -> Iterator[str]:
    yield "# Config keys"
    yield (
        "[Setting up](../setup.md) says where the file goes, and has examples. Relative paths start from the config's "
        "folder. An unknown or repeated key is an error. Lengths of time are written like `30s`, `5m` or `400d`, and "
        "one item can stand for a list."
    )
    for block in blocks():
        described = meanings(block.cls)
        rows = [(f"`{f.name}`", _type(f.type), _default(f), described.get(f.name, "")) for f in block.fields]
        yield f"## {title(block)}"
        if block.cls is Config:
            rows.append(_DEFAULTS)
        else:
            yield " ".join((block.cls.__doc__ or "").split())
        yield table(("Key", "Type", "Default", "Means"), rows)


def blocks() -> list[inspect.StructType]:
    """Each block of keys once, in the order in which a reader meets them."""
    found: dict[type, inspect.StructType] = {}

    def visit(shape: inspect.Type) -> None:
        inner = [*getattr(shape, "types", ()), getattr(shape, "item_type", None), getattr(shape, "value_type", None)]
        if isinstance(shape, inspect.StructType) and shape.cls not in found:
            found[shape.cls] = shape
            inner = [field.type for field in shape.fields]
        for each in filter(None, inner):
            visit(each)

    visit(inspect.type_info(Config))
    return list(found.values())


def meanings(block: type) -> dict[str, str]:
    """The docstring under each field."""
    statements = ast.parse(getsource(block)).body[0].body  # type: ignore[attr-defined]
    return {
        ast.unparse(field.target): " ".join(ast.literal_eval(below.value).split())
        for field, below in pairwise(statements)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def title(block: inspect.StructType) -> str:
    name = block.cls.__name__
    return name.upper() if len(name) == 3 else _TITLES.get(name, name)


def _type(shape: inspect.Type) -> str:
    match shape:
        case inspect.UnionType():
            return " or ".join(_type(each) for each in shape.types if not isinstance(each, inspect.NoneType))
        case inspect.StructType():
            return f"[{title(shape).lower()}](#{title(shape).lower()})"
        case inspect.VarTupleType():
            return f"list of {_type(shape.item_type)}"
        case inspect.DictType():
            return f"mapping to {_type(shape.value_type)}"
        case inspect.LiteralType():
            return ", ".join(f"`{value}`" for value in shape.values)
    return _WORDS[type(shape)]


def _default(field: inspect.Field) -> str:
    if field.required:
        return "required"
    if field.default is msgspec.NODEFAULT or field.default in (None, ()):
        return ""
    return f"`{json.dumps(field.default).strip(chr(34))}`"
