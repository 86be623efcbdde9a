"""A first config from the shipped one, and writing files without losing anybody's work."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import indent

from recorder.fixes.snippets import snippet
from recorder.install.shipped import File, folder
from recorder.store.files import draft, publish
from schemas.errors import CprecError
from schemas.records import Json


def config_text(entries: Sequence[dict[str, Json]], for_service: bool) -> str:
    text = (folder() / "cprec.yaml").read_text()
    if not for_service:  # without a daemon, an interval would report each pause as a gap
        text = re.sub(r"(?m)^(?=database:|waivers:|interval:)", "#", text)
    listed = indent(snippet({"clusters": list(entries)}).partition("\n")[2], "  ")
    return re.sub(r"(?m)^  - name: .*\n    kubeconfig: .*\n", lambda _: listed, text)


def write(files: Mapping[Path, File], force: bool) -> None:
    """Nothing is written if that would replace a file with other content, short of `force`."""
    differing = [
        path
        for path, file in files.items()
        if os.path.lexists(path) and not (path.is_file() and path.read_bytes() == file.text.encode())
    ]
    if odd := [path for path in differing if path.exists() and not path.is_file()]:
        raise CprecError(f"{odd[0]} is not a file, and nothing was written. Name another place.")
    if differing and not force:
        more = f" and {len(differing) - 1} more" if differing[1:] else ""
        raise CprecError(f"{differing[0]}{more}: already there, and nothing was written. --force overwrites.")
    for path, file in files.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft(path) as made:
                made.write_text(file.text)
                made.chmod(file.mode)
                publish(made, path, replace=True)
        except OSError as error:
            raise CprecError(f"{path}: cannot write it: {error.strerror}. Check its folder's owner.") from error
