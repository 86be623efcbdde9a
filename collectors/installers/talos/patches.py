"""A machine config or a patch as changes to the fields that are read."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from collectors.installers.talos import keys
from collectors.installers.texts import written
from collectors.kubeadm.fields import PLACEHOLDER, Field

Path = tuple[str, ...]
Leaves = dict[Path, Field]
_MAPS, _VALUES = ([tuple(path.split(".")) for path in paths] for paths in (keys.MAPS, keys.VALUES))
_OPERATIONS = ("add", "replace", "remove", "move", "copy", "test")


class Change(NamedTuple):
    how: Literal["merge", "remove"]
    path: Path
    field: Field


@dataclass
class Patch:
    changes: list[Change] = field(default_factory=list)
    unmapped: list[Field] = field(default_factory=list)

    def add(self, top: Field) -> None:
        """One document. Raises FileError."""
        if isinstance(top.value, list):
            for operation in top.entries():
                self._operation(operation)
        elif "kind" not in top.mapping():
            self._walk((), top)
        elif places := keys.KINDS.get(top.at("kind").text()):
            removed = top.mapping().get("$patch") == "delete"
            self.changes += [Change("remove", path_of(path), top) for path in places.values() if removed]
            for key, value in written(top).items():
                if key in places:
                    self._walk(path_of(places[key]), value)
                elif key not in ("apiVersion", "kind", "$patch"):
                    self.unmapped.append(value)

    def _operation(self, operation: Field) -> None:
        how = operation.at("op").text()
        if how not in _OPERATIONS or not operation.at("path").text().startswith("/"):
            raise operation.error(f"is no JSON patch. It needs a `path` and an `op`: {', '.join(_OPERATIONS)}.")
        path = _pointer(operation.at("path"))
        if how == "test":
            return
        if how == "move":
            self.changes.append(Change("remove", _pointer(operation.at("from")), operation))
        in_list = next((at for at, key in enumerate(path) if key == "-" or key.isdigit()), None)
        if in_list is not None or how in ("move", "copy"):  # which take what the patched config holds
            path, value = path[:in_list], replace(operation, value=PLACEHOLDER)
        else:
            value = operation.at("value") if how != "remove" else replace(operation, value=None)
        self.changes.append(Change("remove", path, operation))
        self._walk(path, value)

    def _walk(self, path: Path, value: Field) -> None:
        is_above = any(path == known[: len(path)] and path != known for known in (*_MAPS, *_VALUES)) or path in _MAPS
        in_map = next((known for known in _MAPS if path[: len(known)] == known != path), None)
        if not (is_above or in_map or path in _VALUES):
            self.unmapped += [value] if len(path) > 1 else []
        elif isinstance(value.value, dict) and value.value.get("$patch") == "delete":
            self.changes.append(Change("remove", path, value))
        elif is_above and isinstance(value.value, str) and value.opaque:
            self.changes += [Change("remove", path, value), Change("merge", (*path, PLACEHOLDER), value)]
        elif is_above or (in_map == path_of(keys.KUBELET_FILE) and isinstance(value.value, dict) and value.value):
            for key, inner in written(value).items():
                self._walk((*path, key), inner)
        elif value.value is not None:
            self.changes.append(Change("merge", path, value))


def path_of(dotted: str) -> Path:
    return tuple(dotted.split("."))


def _pointer(field: Field) -> Path:
    return tuple(key.replace("~1", "/").replace("~0", "~") for key in field.text().split("/")[1:])


def applied(patches: Iterable[Patch]) -> Leaves:
    leaves: Leaves = {}
    for how, path, value in (change for patch in patches for change in patch.changes):
        if how == "remove":
            leaves = {key: kept for key, kept in leaves.items() if key[: len(path)] != path}
            continue
        old = leaves.get(path)
        appends = ".".join(path) not in keys.OVERWRITTEN and "extraArgs" not in path
        if appends and old and isinstance(value.value, list):
            value = replace(value, value=old.value + value.value if isinstance(old.value, list) else old.value)
        leaves[path] = value
    return leaves
