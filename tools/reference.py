"""Writes the generated pages of the manual: `make docs`."""

from pathlib import Path

from tools import reference_commands, reference_config

_FOLDER = Path(__file__).parents[1] / "docs/reference"
_PAGES = {"commands.md": reference_commands.page, "config.md": reference_config.page}
_NOTICE = "<!-- Written by `make docs`. Change the docstrings in the code, not this page. -->"


def pages() -> dict[Path, str]:
    return {_FOLDER / name: "\n\n".join((_NOTICE, *page())) + "\n" for name, page in _PAGES.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
