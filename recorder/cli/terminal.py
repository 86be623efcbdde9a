"""Writing to the terminal. Data goes to stdout and the rest to stderr, and cluster text stays text."""

import json
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING

from schemas.records import Json

if TYPE_CHECKING:
    from rich.console import Console

Span = str | tuple[str, str]  # text, or text and its style
_LABEL_WIDTH = 11
_BRIEF = 240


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


@cache
def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def line(*spans: Span, indent: int = 0, label: str = "") -> None:
    """One line of stdout, wrapped to the terminal under its own indent, in which a label may stand."""
    plain = label.ljust(indent) + "".join(safe(span if isinstance(span, str) else span[0]) for span in spans)
    if console().color_system is None and plain.isascii() and len(plain) <= width():  # many times as fast
        print(plain.rstrip())
        return
    from rich.text import Text

    text = Text.assemble(*(safe(span) if isinstance(span, str) else (safe(span[0]), span[1]) for span in spans))
    for piece in text.wrap(console(), max(width() - indent, 20), overflow="fold"):
        piece.rstrip()
        console().print(Text.assemble((label.ljust(indent), "dim"), piece), soft_wrap=True)
        label = ""


def labelled(label: str, value: Span, indent: int) -> None:
    line(value, indent=indent + _LABEL_WIDTH, label=" " * indent + label)


def width() -> int:
    return min(console().width, 120)


def table(headers: Sequence[str], rows: Sequence[Sequence[Span]], indent: int = 0) -> None:
    """Columns without borders. Long cells fold, so that nothing is ever cut off."""
    from rich.padding import Padding
    from rich.segment import Segment, Segments
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False, padding=(0, 2, 0, 0), show_header=any(headers), header_style="dim")
    for header in headers:
        grid.add_column(header, overflow="fold")
    for row in rows:
        grid.add_row(*(Text(safe(cell)) if isinstance(cell, str) else Text(safe(cell[0]), cell[1]) for cell in row))
    for segments in console().render_lines(Padding(grid, (0, 0, 0, indent), expand=False), pad=False):
        while segments and not segments[-1].text.strip():
            segments.pop()
        tail = [Segment(segments[-1].text.rstrip(), segments[-1].style)] if segments else []
        console().print(Segments([*segments[:-1], *tail, Segment.line()]), end="")


def tell(text: str) -> None:
    print(safe(text), file=sys.stderr)


def warn(text: str) -> None:
    tell(f"warning: {text}")


@contextmanager
def progress(title: str) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal. In a log, a line now and then, once the work turns out to be long."""
    if sys.stderr.isatty():
        from rich.text import Text

        with console(stderr=True).status(Text(safe(title))) as status:
            yield lambda step: status.update(Text(safe(f"{title}: {step}")))
        return
    steps, done = [""], threading.Event()

    def report() -> None:
        pause = 3
        while not done.wait(pause):
            tell(f"{title}: {steps[0] or 'working'}")
            pause = 10

    threading.Thread(target=report, daemon=True).start()
    try:
        yield lambda step: steps.__setitem__(0, step)
    finally:
        done.set()
