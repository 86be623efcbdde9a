"""Setting names: dotted paths in which a key that holds a dot is quoted."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from schemas.records import Json

_PLAIN = re.compile(r'[^."]+')
_KEY = re.compile(r'"(?:[^"\\]|\\["\\/bfnrt]|\\u(?![dD][89a-fA-F])[0-9a-fA-F]{4})*"|[^."]+')


def join(keys: Iterable[str]) -> str:
    return ".".join(key if _PLAIN.fullmatch(key) else json.dumps(key, ensure_ascii=False) for key in keys)


def split(setting: str) -> list[str]:
    return list(_keys(setting))


@lru_cache(maxsize=8192)
def _keys(setting: str) -> tuple[str, ...]:
    return tuple(json.loads(key, strict=False) if key[0] == '"' else key for key in _KEY.findall(setting))


def leaves(tree: Mapping[str, Json], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Json]]:
    """Each value with its keys. Lists and empty mappings are values."""
    for key, value in tree.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, (*above, key))
        else:
            yield (*above, key), value


def flatten(tree: Mapping[str, Json], prefix: str = "") -> dict[str, Json]:
    """A nested mapping as settings, under `prefix`, which is itself a setting's name."""
    settings: dict[str, Json] = {}
    _flatten(tree, prefix, settings)
    return settings


def _flatten(tree: Mapping[str, Json], prefix: str, settings: dict[str, Json]) -> None:
    for key, value in tree.items():
        if isinstance(value, dict) and value:
            _flatten(value, _below(prefix, key), settings)
        else:
            settings[_below(prefix, key)] = value


@lru_cache(maxsize=8192)  # which also lets thousands of documents share each name
def _below(prefix: str, key: str) -> str:
    return f"{prefix}.{join([key])}" if prefix else join([key])


def within(setting: str, parent: str) -> bool:
    return setting == parent or setting.startswith(parent + ".")
