"""One component's typed settings under one host's variables."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from collectors.flags import tokenise
from collectors.installers.kubespray.doubts import REASONS
from collectors.installers.kubespray.rows import BOOLEANS, Written
from collectors.installers.texts import written
from collectors.kubeadm.arguments import known_flag_values
from collectors.kubeadm.fields import PLACEHOLDER, Field, unresolved
from collectors.kubelet import config_settings
from schemas import paths
from schemas.catalogue.model import Defaults
from schemas.errors import FileError
from schemas.records import Json
from schemas.values import normalise


class Cell(NamedTuple):
    value: Json  # a key of REASONS if it is not known
    file: str
    line: int
    key: str  # the variable, and the key in it


class _Use(NamedTuple):
    flag: str
    text: str
    field: Field
    key: str


def settings_of(rows: list[Written], defaults: Defaults) -> dict[str, Cell]:
    """Raises FileError."""
    uses = [use for each in rows if _is_flags(each, defaults) for use in _uses(each, defaults)]
    if defaults.component != "kubelet":
        # A switch that is off says nothing where extra arguments give its flag, or may.
        given = {use.flag for use in uses if use.text}
        return _flag_cells([use for use in uses if use.text or not _may_be_given(use, given)], defaults)
    cells: dict[str, Cell] = {}
    for each in (each for each in rows if not _is_flags(each, defaults)):
        fields = written(each.field) if each.row.form == "pairs" else {each.row.setting: each.field}
        for name, field in fields.items():
            key = f"{each.variable}.{name}" if each.row.form == "pairs" else each.variable
            # The file then has this key twice, and the later one counts whole.
            cells = _without(cells, [name]) | _field_cells(name, field, key, defaults)
    flags = _flag_cells(uses, defaults)
    return _without(cells, {paths.split(name)[0] for name in flags} & _replaced_maps(defaults)) | flags


def _may_be_given(use: _Use, given: set[str]) -> bool:
    return "." not in use.key and (use.flag in given or any(map(unresolved, given)))


def _is_flags(each: Written, defaults: Defaults) -> bool:
    return defaults.component != "kubelet" or each.row.form == "words"


def _replaced_maps(defaults: Defaults) -> set[str]:
    """A map given as a flag takes the place of the file's, except that feature gates merge."""
    return {name for name, spec in defaults.config.items() if spec.type == "map"} - {defaults.gates_setting}


def _without(cells: dict[str, Cell], parents: Iterable[str]) -> dict[str, Cell]:
    return {name: cell for name, cell in cells.items() if not any(paths.within(name, each) for each in parents)}


def _uses(each: Written, defaults: Defaults) -> Iterator[_Use]:
    field, variable = each.field, each.variable
    if each.row.form == "pairs":
        if field.opaque:
            yield _Use(PLACEHOLDER, PLACEHOLDER, field, variable)
        for name, item in written(field).items():
            flag = name.removeprefix("ETCD_").lower() if defaults.component == "etcd" else name
            if not name.isupper() or name.startswith("ETCD_"):  # else a variable of the environment, such as GOGC
                yield _Use(flag.replace("_", "-"), item.text(), item, f"{variable}.{name}")
        return
    items = field.entries() if isinstance(field.value, list) else [field]
    if each.row.form == "words":
        yield from _flags_in(items, variable, defaults)
    elif each.row.setting == "feature-gates":  # each with a line of its own
        yield from (_Use(each.row.setting, item.text(), item, variable) for item in items)
    else:
        spec = defaults.flags.get(each.row.setting)
        if spec and spec.type not in ("list", "array", "map", "string"):
            field.text()  # which refuses a list
        yield _Use(each.row.setting, ",".join(item.text() for item in items), field, variable)


def _flags_in(items: list[Field], variable: str, defaults: Defaults) -> Iterator[_Use]:
    try:
        words = [(word, item) for item in items for word in shlex.split(item.text())]
    except ValueError as error:
        raise FileError(items[0].file, items[0].line, f"{variable} has a quote that is not closed.") from error
    for flag, text in tokenise([word for word, _ in words], defaults):
        naming = [item for word, item in words if word.lstrip("-").partition("=")[0].replace("_", "-") == flag]
        yield _Use(flag, text, (naming or items)[-1], variable)


def _flag_cells(uses: list[_Use], defaults: Defaults) -> dict[str, Cell]:
    by_flag: dict[str, list[_Use]] = {}
    for use in (use for use in uses if not unresolved(use.flag)):
        by_flag.setdefault(use.flag, []).append(use)
    cells = {}
    for flag, group in by_flag.items():
        for setting, value in known_flag_values(flag, (use.text for use in group), defaults).items():
            last = paths.split(setting)[-1]
            use = ([use for use in group if last != flag and last in use.text] or group)[-1]
            cells[setting] = _cell(setting, value, use.field, use.key, defaults)
    return cells


def _field_cells(name: str, field: Field, key: str, defaults: Defaults) -> dict[str, Cell]:
    if unresolved(name):
        return {}
    if name == defaults.gates_setting and isinstance(field.value, list):
        gates = [_Use("feature-gates", item.text(), item, key) for item in field.entries()]
        return _flag_cells(gates, defaults)
    if not isinstance(field.value, dict):
        if defaults.type_of(name) not in ("list", "array", "json", None):
            field.text()  # which refuses a list
        return {} if field.value is None else {name: _cell(name, field.value, field, key, defaults)}
    if unresolved(list(paths.flatten(field.value))):
        return {name: _cell(name, PLACEHOLDER, field, key, defaults)}
    cells = {}
    for setting, value in config_settings({name: field.value}, defaults).items():
        inner = paths.split(setting)[1:]
        place = replace(field, keys=(*field.keys, *inner))
        cells[setting] = _cell(setting, value, place, ".".join([key, paths.join(inner)]).rstrip("."), defaults)
    return cells


def _cell(setting: str, value: Json, field: Field, key: str, defaults: Defaults) -> Cell:
    kind = defaults.type_of(setting)
    if kind == "bool" and isinstance(value, str):
        value = BOOLEANS.get(value.lower(), value)
    if unresolved(value):
        value = next((doubt for doubt in REASONS if doubt == field.value), PLACEHOLDER)
        return Cell(value, field.file, field.line, key)
    return Cell(normalise(kind, value), field.file, field.line, key)
