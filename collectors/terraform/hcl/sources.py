"""Where the code of a called module is."""

import re
from functools import cached_property
from typing import NamedTuple

import msgspec

from collectors.iac.entries import Listed
from collectors.terraform.constraints import bounds
from collectors.terraform.hcl.disk import Disk
from schemas.errors import FileError

_HOST = re.compile(r"^[\w-]+(?:\.[\w-]+)+/(?=[\w-]+/[\w-]+/\w+(?://|$))")
_EXACT = re.compile(r"v?[0-9]+\.[0-9]+\.[0-9]+")


class _Record(msgspec.Struct, rename="pascal"):
    key: str = ""
    source: str = ""
    version: str = ""
    dir: str = ""


class _Manifest(msgspec.Struct, rename="pascal"):
    modules: list[_Record]


class Installed(NamedTuple):
    folder: Listed
    version: str | None


def is_local(source: str) -> bool:
    return source.startswith(("./", "../", ".\\", "..\\"))


def local_folder(caller: Listed, source: str, disk: Disk) -> Listed:
    return disk.find(caller, source.replace("\\", "/").replace("\0", ""))


class Downloads:
    """What `terraform init` has installed for a root module."""

    def __init__(self, root: Listed, disk: Disk) -> None:
        self._root, self._disk = root, disk

    def find(self, key: str, source: str, constraint: str | None) -> Installed | None:
        """Not a copy that was installed for another source or version than the code asks for now."""
        for each in self._records:
            if each.key == key and _plain(each.source) == _plain(source):
                low, high = bounds(constraint or "")
                if not _EXACT.fullmatch(each.version) or low <= bounds(each.version)[0] < high:
                    return Installed(local_folder(self._root, each.dir, self._disk), each.version or None)
        return None

    @cached_property
    def _records(self) -> list[_Record]:
        folder = self._disk.find(self._root, ".terraform/modules")
        if "modules.json" not in self._disk.contents(folder).files:
            return []
        file = self._disk.find(folder, "modules.json")
        try:
            return msgspec.json.decode(self._disk.text(file), type=_Manifest).modules
        except msgspec.DecodeError:
            raise FileError(file.name, 1, "not a list of modules. Run `terraform init` again.") from None


def _plain(source: str) -> str:
    """Terraform records a source in full: with the registry's host, or as the Git URL that it stands for."""
    source = re.sub(r"^(?:git::)?(?:\w+://)?(?:git@)?|\.git(?=$|//|\?)", "", source.lower())
    return _HOST.sub("", source.replace(":", "/"))
