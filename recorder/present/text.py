"""Values as text. Cluster text is untrusted, and stays text wherever it is shown."""

import json
from itertools import accumulate

from schemas.records import Json

_BRIEF = 240
Span = str | tuple[str, str]  # text, or text and its style


def safe(text: str) -> str:
    """Text in which escape sequences, line breaks and direction marks are spelled out rather than obeyed."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def value_text(value: Json) -> str:
    if value is None:
        return "(unset)"
    if value in ("", [], {}):
        return "(empty)"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def brief_text(value: Json) -> str:
    """A value of any size in a few lines, with mappings as `key: value` and without JSON's quotes."""
    if not value or not isinstance(value, dict | list):
        return _cut(value_text(value), _BRIEF)
    if isinstance(value, dict):
        # Labels and annotations sort early, and matter least.
        keys = sorted(value, key=lambda key: key.startswith("metadata."))
        items = [_cut(f"{key}: {_inline(value[key])}", _BRIEF // min(len(keys), 2)) for key in keys]
    else:
        items = [_cut(_inline(item), _BRIEF) for item in value]
    fitting = max(sum(total <= _BRIEF for total in accumulate(map(len, items))), 1)
    more = [f"and {len(items) - fitting} more"] if fitting < len(items) else []
    return ("; " if isinstance(value, dict) else ", ").join(items[:fitting] + more)


def _inline(value: Json) -> str:
    if isinstance(value, dict):
        # The kind of an RBAC subject settles its group, which would take up the room of the next subject.
        told = {key: item for key, item in value.items() if (key, item) != ("apiGroup", "rbac.authorization.k8s.io")}
        return "{" + ", ".join(f"{key}: {_inline(item)}" for key, item in told.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return value if isinstance(value, str) and value else json.dumps(value)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def cell(value: Json) -> str:
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value)
    # A spreadsheet would run these as formulas.
    return "'" + safe(value) if value.lstrip()[:1] in ("=", "+", "-", "@") else safe(value)
