"""YAML that reads back the same under YAML 1.1 and 1.2, and holds nothing that a terminal would obey."""

import json
import re
import sys

import yaml

from schemas import secrets
from schemas.records import Json

FILL_IN = "<FILL IN>"
_PLAIN = re.compile(r"[A-Za-z/][\w./:@=,+ -]*", re.ASCII)
_NOT_TEXT = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
_SHOWN = 80


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    """Parsers disagree on `y`, `1e3` and `0o17`, so only what is clearly a word goes without quotes."""
    plain = _PLAIN.fullmatch(text) and text.lower() not in _NOT_TEXT
    block = "\n" in text and text.replace("\n", "").isprintable()
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if plain else "|" if block else '"')


_Dumper.add_representer(str, _text)


def snippet(tree: dict[str, Json] | list[Json]) -> str:
    text = yaml.dump(tree, Dumper=_Dumper, sort_keys=False, width=sys.maxsize)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text


def quoted(text: str) -> str:
    """A scalar on one line. JSON will not do, since YAML refuses its surrogate pairs."""
    return yaml.dump(text, default_style='"', width=sys.maxsize).rstrip("\n")


def holds_secret(value: Json) -> bool:
    return bool(secrets.key_ids(value if isinstance(value, str) else json.dumps(value)))


def blanked(text: str) -> str:
    """The text with a mark in place of each fingerprint."""
    for key in secrets.key_ids(text):
        text = re.sub(f"hmac:{key}:[0-9a-f]{{32}}", FILL_IN, text)
    return text


def spoken(value: Json) -> str:
    """A value inside a sentence."""
    if value is None or value in ("", [], {}):
        return "unset"
    words = isinstance(value, list) and all(isinstance(item, str) for item in value)
    text = blanked(",".join(value) if words else value if isinstance(value, str) else json.dumps(value))
    return text if len(text) <= _SHOWN else text[:_SHOWN] + "..."
