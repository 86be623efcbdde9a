"""The expectations file: subject patterns with the values that their settings must have, whatever set them."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from collectors.context import Parsing
from collectors.flags import typed
from collectors.iac.model import CodeFile, Declaration, Format, Statement, each_by_itself
from collectors.kubeadm.fields import PLACEHOLDER, Field, unresolved
from collectors.kubeadm.kubeletconfig import settings_document
from collectors.kubeadm.remarks import placeholder_remarks, remarks
from collectors.kubeadm.templates import mask, template_documents
from collectors.kubelet import flag_settings
from schemas import paths
from schemas.catalogue.model import Defaults
from schemas.errors import FileError, suggestion
from schemas.records import COMPONENTS, EXPECTED, Document, Json, component_of
from schemas.values import normalise

_TOP = "expectations"
_KEYS = ("subject", "setting", "value", "settings", "reason")
_AT_TOP = re.compile(rf"""^["']?{_TOP}["']?\s*:|\A\s*\{{\s*"{_TOP}"\s*:""", re.MULTILINE)
_FORM = "Write `setting` and `value`, or `settings` with `name: value` pairs."
_SHOWN_FAULTS = 10
Values = dict[str, tuple[Json, Field]]


def _recognises(file: CodeFile) -> bool:
    # Other tools' files have a key of this name too, but no subjects under it.
    return bool(_AT_TOP.search(file.text)) and bool(re.search("subject|setting", file.text))


def _declaration(file: CodeFile, parsing: Parsing) -> Declaration:
    masked = mask(file.text)
    notes = [f"{file.path}:{line}: a template decides what is here, so it is not compared." for line in masked.gaps]
    patterns: dict[str, Values] = {}
    faults: list[FileError] = []
    for top in template_documents(masked, file.path):
        _check_keys(top, (_TOP,))
        if top.document.warnings:  # the earlier one would go unchecked
            line = int(top.document.warnings[0].removeprefix(f"{file.path}:").partition(":")[0])
            raise FileError(file.path, line, "this key is written twice. Remove one, or start an entry with `-`.")
        for entry in top.at(_TOP).entries():
            try:
                _add(replace(entry, gaps=False), patterns, notes, parsing)
            except FileError as error:
                faults.append(error)
    if faults:
        more = "".join(f" Line {fault.line}: {fault.problem}" for fault in faults[1:_SHOWN_FAULTS])
        raise FileError(file.path, faults[0].line, faults[0].problem + more)
    statements = [Statement(pattern, EXPECTED, _document(own, parsing)) for pattern, own in patterns.items() if own]
    notes += [note for each in statements for note in placeholder_remarks(each.document, each.subject)]
    return Declaration(statements, notes)


def _check_keys(field: Field, known: Sequence[str]) -> None:
    for key in field.mapping():
        if key not in known and not unresolved(key):
            hint = suggestion(key, known) or f" It takes {', '.join(known)}."
            raise _fault(field.at(key), f"unknown key {key!r}.{hint}")


def _add(entry: Field, patterns: dict[str, Values], notes: list[str], parsing: Parsing) -> None:
    _check_keys(entry, _KEYS)
    if entry.opaque or unresolved(entry.at("subject").text()):
        notes.append(f"{entry.where}: a placeholder decides the subject, so this is not compared.")
        return
    pattern = _pattern(entry)
    kinds = [name for name in COMPONENTS if fnmatchcase(name, component_of(pattern))]
    catalogues = [] if component_of(pattern) == "*" else [parsing.catalogue.get(name, None) for name in kinds]
    values = patterns.setdefault(pattern, {})
    for name, field in _written(entry):
        if unresolved(name):
            notes.append(f"{field.where}: a placeholder names the setting, so this is not compared.")
            continue
        for setting, value in _typed(name, field, catalogues, parsing).items():
            if setting in values and values[setting][0] != value:
                raise _fault(field, f"{setting} of {pattern} has another value on line {values[setting][1].line}.")
            values[setting] = value, field


def _pattern(entry: Field) -> str:
    field = entry.at("subject")
    if not (pattern := field.text().strip()):
        raise _fault(entry, "`subject` is missing. Write a pattern such as `kube-apiserver/*`.")
    kind = component_of(pattern)
    if kind == "Secret":
        raise _fault(field, "Secrets are never read. Remove this entry.")
    near = difflib.get_close_matches(kind.lower(), COMPONENTS, n=1, cutoff=0.7)
    if near and kind not in COMPONENTS and not re.search(r"[*?\[.]", kind):
        raise _fault(field, f"no component is called {kind!r}. Did you mean {near[0]!r}?")
    return f"{pattern}/*" if pattern in COMPONENTS else pattern


def _written(entry: Field) -> Iterator[tuple[str, Field]]:
    keys = entry.mapping().keys() & {"setting", "value", "settings"}
    if keys == {"setting", "value"} and (name := entry.at("setting").text().strip()):
        yield name, replace(entry.at("setting"), value=entry.at("value").value)
    elif keys == {"settings"} and (settings := entry.at("settings")).value:
        yield from ((name, settings.at(name)) for name in settings.mapping() or [PLACEHOLDER])
    else:
        raise _fault(entry, f"a setting or its value is missing, or both forms are used. {_FORM}")


def _typed(name: str, field: Field, catalogues: list[Defaults], parsing: Parsing) -> dict[str, Json]:
    """A pattern for several kinds of component needs a setting that they all have."""
    name = name.lstrip("-")
    try:
        spelled = paths.join(paths.split(name)) == name
    except ValueError:
        spelled = False
    if not name or not spelled:
        raise _fault(field, "a setting is a flag or a dotted path, with double quotes only around a key with a dot.")
    found = paths.flatten(field.value, name) if isinstance(field.value, dict) and field.value else {name: field.value}
    if None in found.values():
        raise _fault(field, f'{name} has no value. Write the one that it must have, or "" for none.')
    settings = found
    for defaults in catalogues:
        settings = {key: each for pair in found.items() for key, each in _as_component(*pair, field, defaults).items()}
        checked = {key: value for key, value in settings.items() if not unresolved((key, value))}
        document = Document(settings=checked, locations=dict.fromkeys(checked, ""))
        for remark in remarks(document, defaults, parsing.catalogue):
            raise _fault(field, remark.removeprefix(": "))
    return settings


def _as_component(name: str, value: Json, field: Field, defaults: Defaults) -> dict[str, Json]:
    flag = paths.split(name)[0]
    spec = defaults.flags.get(name) or defaults.config.get(name)
    if (name == "feature-gates" or name in defaults.flags) and spec and spec.type == "map" and value != {}:
        pairs = [(name, str(item)) for item in (value if isinstance(value, list) else [value])]
        return flag_settings(pairs, defaults)[0] or typed(pairs, defaults)
    name = defaults.flag_fields.get(flag, flag) + name.removeprefix(flag)
    kind = defaults.type_of(name)
    if spec and spec.type == "map" and value != {} and not unresolved(value):
        raise _fault(field, f"{name} must hold `key: value` pairs.")
    if isinstance(value, list) and kind not in ("list", "array", "json", None):
        raise _fault(field, f"{name} must be one value, not a list.")
    if kind == "duration" and type(value) is int and value:  # which would count as nanoseconds
        raise _fault(field, f"{name} must be a duration such as 90s.")
    return {name: normalise(kind, value)}


def _document(values: Values, parsing: Parsing) -> Document:
    settings = {name: value for name, (value, _) in values.items()}
    locations = {name: field.where for name, (_, field) in values.items()}
    facts = {"at": next(iter(locations.values()))}
    return settings_document(settings, locations, parsing.secrets, facts, complete=False)


def _fault(field: Field, problem: str) -> FileError:
    return FileError(field.file, field.line, problem)


FORMAT = Format(
    f"expectations (a list under `{_TOP}`)",
    (".yaml", ".yml", ".json", ".j2", ".tpl", ".tmpl"),
    _recognises,
    each_by_itself(_declaration),
)
