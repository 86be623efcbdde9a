"""Functions that encode, decode and hash."""

import base64
import hashlib
import json
import re
from collections.abc import Callable
from typing import Any

import yaml

from collectors.terraform.hcl.values import Uncertain, Value, known, number, pairs, text

_TAG = "tag:yaml.org,2002:"


def _json(value: Value) -> str:
    data = known(value)
    if isinstance(data, dict):
        return "{" + ",".join(f"{_json(key)}:{_json(item)}" for key, item in pairs(value)) + "}"
    if isinstance(data, list):
        return "[" + ",".join(map(_json, data)) + "]"
    if isinstance(data, str):
        return re.sub("[<>&\u2028\u2029]", lambda sign: f"\\u{ord(sign[0]):04x}", json.dumps(data, ensure_ascii=False))
    return "null" if data is None else text(value)


def _from_json(value: Value) -> Any:
    def exact(word: str) -> Any:
        return number(Value(word))

    word = text(value)
    if re.search(r"\\u[dD][89a-fA-F]|NaN|Infinity", word):  # which Python reads in a way of its own
        raise Uncertain
    return json.loads(word, parse_float=exact, parse_int=exact)


def _yaml_node(value: Value) -> yaml.Node:
    data = known(value)
    if isinstance(data, dict):
        return yaml.MappingNode(f"{_TAG}map", [(_yaml_node(key), _yaml_node(item)) for key, item in pairs(value)])
    if isinstance(data, list):
        return yaml.SequenceNode(f"{_TAG}seq", list(map(_yaml_node, data)))
    if isinstance(data, str):
        return yaml.ScalarNode(f"{_TAG}str", data, style="|" if "\n" in data else '"')
    tag = {type(None): "null", bool: "bool", int: "int"}.get(type(data), "float")
    return yaml.ScalarNode(_TAG + tag, _json(value))


def _yaml(value: Value) -> str:
    if not isinstance(value.data, dict | list):
        raise Uncertain  # whether an end marker follows depends on the emitter's version
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return str(yaml.serialize(_yaml_node(value), Dumper=dumper, allow_unicode=True)).removesuffix("...\n")


def _digest(algorithm: str) -> Callable[[Value], str]:
    return lambda value: hashlib.new(algorithm, text(value).encode(), usedforsecurity=False).hexdigest()


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "base64decode": lambda value: base64.b64decode(text(value), validate=True).decode(),
    "base64encode": lambda value: base64.b64encode(text(value).encode()).decode(),
    "jsondecode": _from_json,
    "jsonencode": _json,
    "yamlencode": _yaml,
    **{algorithm: _digest(algorithm) for algorithm in ("md5", "sha1", "sha256")},
}
