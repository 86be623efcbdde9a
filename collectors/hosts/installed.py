"""A reply from the script that is installed on a host, which chooses its patch folders itself."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from collectors.hosts.gathered import Gathered
from collectors.hosts.reply import File, Place, Reply
from collectors.hosts.script import INSTALLED, PATCH_LIST, Stamp, reinstalling


def wanted_folders(stdout: bytes) -> list[str] | None:
    """The folders that the remote command echoed. None when it did not try the installed script."""
    text = stdout.decode(errors="replace").replace("\r\n", "\n")
    echoed = re.search(r"^cprec-installed\n((?:cprec-folder .*\n)*)", text, re.MULTILINE)
    return re.findall(r"cprec-folder (.*)", echoed[1]) if echoed else None


def record_installed(reply: Reply, stamp: Stamp, wanted: Sequence[str] | None, gathered: Gathered) -> None:
    """Leaves in the reply the patch folders that a script sent with the read would have reported."""
    if "exposed" in reply.remarks:
        gathered.notes.append(
            f"Others than root can change {INSTALLED} or a folder above it, and so become root. Correct owner and mode."
        )
    if not stamp.current:
        gathered.notes.append(reinstalling(stamp))
    listing = reply.patch_list or File(PATCH_LIST)
    if listing.state not in ("ok", "missing") and wanted != []:
        reply.patch_folders = [Place(listing)]
        return
    if wanted is None:
        gathered.notes.append(f"The probe ran as a forced command, so patches count only if {PATCH_LIST} lists them.")
        return
    listed = {PurePosixPath(folder.itself.path): folder for folder in reply.patch_folders}
    reply.patch_folders = [_as_wanted(path, listed.get(PurePosixPath(path))) for path in wanted]


def _as_wanted(path: str, listed: Place | None) -> Place:
    if listed is None:
        return Place(File(path, "unlisted" if path.startswith("/") else "relative"))
    files = [
        (kind, replace(file, path=f"{path.rstrip('/')}/{PurePosixPath(file.path).name}")) for kind, file in listed.files
    ]
    return Place(replace(listed.itself, path=path), files=files)
