"""The pages' templates, in the look of the evidence report."""

from collections.abc import Mapping
from pathlib import Path

from recorder.cli import changes, estate, reports
from recorder.cli.terminal import safe, value_text
from recorder.look.pages import environment
from recorder.web.asking import CHOICES
from recorder.web.links import link
from schemas import times

_HERE = Path(__file__).parent


def render(template: str, values: Mapping[str, object]) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values)


def _lines(text: str) -> list[str]:
    return [safe(line) for line in text.removesuffix("\n").split("\n")]


_TEMPLATES = environment(_HERE / "templates", more_style=(_HERE / "web.css").read_text(encoding="utf-8"), forms=True)
_TEMPLATES.globals |= {"link": link, "choices": CHOICES, "changes": changes, "estate": estate, "reports": reports}
_TEMPLATES.filters |= {"iso": times.iso, "age": times.age, "value": value_text, "lines": _lines}
POLICY = str(_TEMPLATES.globals["policy"])
