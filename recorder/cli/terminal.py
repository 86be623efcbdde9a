"""Writing to the terminal. Data goes to stdout and the rest to stderr, and cluster text stays text."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from recorder.present.text import Span, safe

if TYPE_CHECKING:
    from rich.console import Console

_LABEL_WIDTH = 11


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
