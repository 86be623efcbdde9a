"""Where the code of a called module is."""

import json
import re
from functools import cached_property
from typing import Any, NamedTuple

from collectors.iac.entries import Listed
from collectors.terraform.hcl.disk import Disk
from schemas.errors import FileError

_HOST = re.compile(r"^[\w-]+(?:\.[\w-]+)+/(?=[\w-]+/[\w-]+/\w+(?://|$))")
_EXACT = re.compile(r"\s*=?\s*v?([0-9]+\.[0-9]+\.[0-9]+)\s*")
_COMPARISON = re.compile(r"\s*(=|!=|>=|<=|>|<|~>)?\s*v?([0-9]{1,9}(?:\.[0-9]{1,9}){0,2})\s*")
Version = tuple[int, int, int]


class Installed(NamedTuple):
    folder: Listed
    version: str | None


def is_local(source: str) -> bool:
    return source.startswith(("./", "../", ".\\", "..\\"))


def local_folder(caller: Listed, source: str, disk: Disk) -> Listed:
    return disk.find(caller, source.replace("\\", "/").replace("\0", ""))


def ref_of(source: str) -> str | None:
    return match[1] if (match := re.search(r"[?&]ref=([^&]+)", source)) else None


def bounds(constraint: str) -> tuple[Version, Version]:
    """The lowest version that it allows, and the first above that it does not."""
    low, high = (0, 0, 0), (10**9, 0, 0)
    for match in filter(None, map(_COMPARISON.fullmatch, constraint.split(","))):
        sign, given = match[1] or "=", [int(number) for number in match[2].split(".")]
        major, minor, patch = (*given, 0, 0)[:3]
        this, after = (major, minor, patch), (major, minor, patch + 1)
        low = max(low, {"=": this, ">=": this, "~>": this, ">": after}.get(sign, low))
        rounded = (major, minor + 1, 0) if len(given) == 3 else (major + 1, 0, 0)
        high = min(high, {"=": after, "<=": after, "<": this, "~>": rounded}.get(sign, high))
    return low, high


class Downloads:
    """What `terraform init` has installed for a root module."""

    def __init__(self, root: Listed, disk: Disk) -> None:
        self._root, self._disk = root, disk

    def find(self, key: str, source: str, constraint: str | None) -> Installed | None:
        """Not a copy that was installed for another source or version than the code asks for now."""
        for each in self._records:
            if each.get("Key") == key and _plain(str(each.get("Source"))) == _plain(source):
                version = str(each["Version"]) if each.get("Version") else None
                low, high = bounds(constraint or "")
                if not (version and _EXACT.fullmatch(version)) or low <= bounds(version)[0] < high:
                    return Installed(local_folder(self._root, str(each.get("Dir")), self._disk), version)
        return None

    @cached_property
    def _records(self) -> list[dict[str, Any]]:
        folder = self._disk.find(self._root, ".terraform/modules")
        if "modules.json" not in self._disk.contents(folder).files:
            return []
        file = self._disk.find(folder, "modules.json")
        try:
            return [dict(each) for each in json.loads(self._disk.text(file))["Modules"]]
        except (ValueError, TypeError, KeyError):
            raise FileError(file.name, 1, "not a list of modules. Run `terraform init` again.") from None


def _plain(source: str) -> str:
    """Terraform records a source in full: with the registry's host, or as the Git URL that it stands for."""
    source = re.sub(r"^(?:git::)?(?:\w+://)?(?:git@)?|\.git(?=$|//|\?)", "", source.lower())
    return _HOST.sub("", source.replace(":", "/"))
