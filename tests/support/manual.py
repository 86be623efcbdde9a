"""What the README, the manual and the commands' help tell a user to type."""

import re
import shlex
from pathlib import Path

from markdown_it import MarkdownIt

TOP = Path(__file__).parents[2]
PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/**/*.md"))]


def tokens(page):
    for token in MarkdownIt("commonmark").enable("table").parse(page.read_text()):
        yield token
        yield from token.children or ()


def blocks(*languages):
    """Each fenced block in these languages, by its page and line. The commands' examples are on a generated page."""
    return {
        f"{page.relative_to(TOP)}:{token.map[0] + 1}": token.content
        for page in PAGES
        for token in tokens(page)
        if token.type == "fence" and token.info in languages
    }


def cprec_lines(script):
    """The words after `cprec` in each of a script's commands, redirections included."""
    lines = re.split(r"\n|&&| \| ", script.replace("\\\n", " "))
    found = (re.match(r"\s*(?:\$ )?(?:sudo (?:-u \S+ )?)?(?:\S*/)?cprec( .*)", line) for line in lines)
    return [shlex.split(match[1], comments=True) for match in found if match]
