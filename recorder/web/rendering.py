"""The pages' templates, in the look of the evidence report."""

from collections.abc import Mapping
from pathlib import Path

from recorder.look.pages import environment
from recorder.present import changes, coverage, estate, findings
from recorder.present.text import safe, value_text
from recorder.web.asking import CHOICES
from recorder.web.links import link
from schemas import times
from schemas.records import Json
from schemas.state import canonical

_HERE = Path(__file__).parent
_SHORT_LISTS = 120  # bytes, of both together


def render(template: str, values: Mapping[str, object]) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values)


def _lines(text: str) -> list[str]:
    return [safe(line) for line in text.removesuffix("\n").split("\n")]


def _lost_and_gained(before: Json, after: Json) -> dict[str, Json]:
    """Of two lists that are too long to show whole. Cut short, they would look the same."""
    if not (isinstance(before, list) and isinstance(after, list)) or len(canonical([before, after])) < _SHORT_LISTS:
        return {}
    old, new = ({canonical(item): item for item in side} for side in (before, after))
    sides = {"lost": (old, new), "gained": (new, old)}
    moved = {word: [item for key, item in own.items() if key not in other] for word, (own, other) in sides.items()}
    return {word: items for word, items in moved.items() if items}


_TEMPLATES = environment(_HERE / "templates", more_style=(_HERE / "web.css").read_text(encoding="utf-8"), forms=True)
_TEMPLATES.globals |= {"link": link, "choices": CHOICES, "changes": changes, "estate": estate}
_TEMPLATES.globals |= {"finding_words": findings, "coverage_words": coverage}
_TEMPLATES.globals["lost_and_gained"] = _lost_and_gained
_TEMPLATES.filters |= {"iso": times.iso, "age": times.age, "value": value_text, "lines": _lines}
POLICY = str(_TEMPLATES.globals["policy"])
