"""The template environment. Whatever a template prints is escaped, since cluster text is untrusted."""

import base64
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from recorder.look.wording import duration, share
from recorder.present.text import brief_text, safe
from schemas.state import digest
from schemas.wording import counted, some

_HERE = Path(__file__).parent


def environment(*folders: Path, more_style: str = "", forms: bool = False) -> Environment:
    """For the templates in these folders, which can extend `page.html` and import `marks.html`."""
    made = Environment(
        loader=FileSystemLoader([*folders, _HERE / "templates"]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printed,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style = (_HERE / "style.css").read_text(encoding="utf-8") + more_style
    made.globals |= {"style": Markup(style), "policy": _policy(style, forms), "share": share}
    made.filters |= {"duration": duration, "brief": brief_text, "counted": counted, "time": _time}
    made.filters |= {"number": "{:,}".format, "some": some, "ticked": _ticked}
    made.tests |= {"list": lambda value: isinstance(value, list)}
    return made


def _policy(style: str, forms: bool) -> str:
    """Nothing runs and nothing is fetched, and no style counts but ours."""
    mark = base64.b64encode(digest(style.encode())).decode()
    target = "self" if forms else "none"
    return f"default-src 'none'; style-src 'sha256-{mark}'; base-uri 'none'; form-action '{target}'"


def _printed(value: object) -> object:
    """Escaping leaves control characters and direction marks, which could make one name look like another."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return safe(value)
    return "" if value is None else value


def _time(iso: str) -> Markup:
    return Markup("<time>{}</time> <time>{}</time>").format(iso[:10], iso[11:19])


def _ticked(text: str) -> Markup:
    """What stands between backticks becomes code."""
    parts = safe(text).split("`")
    if len(parts) % 2 == 0:
        return Markup.escape(safe(text))
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts))
