"""Recognising Talos machine configs and patches, and reading all of a cluster's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from collectors.context import Parsing
from collectors.iac.model import CodeFile, Declaration, Format, Results
from collectors.installers.opinions import Opinions
from collectors.installers.scopes import SERVER, WORKER, Scope, Whole, declare, fail_together, role_in
from collectors.installers.talos import keys
from collectors.installers.talos.flags import add_flags
from collectors.installers.talos.patches import Patch, applied, path_of
from collectors.installers.texts import SUFFIXES, template_notes, tops_of, unmapped_note
from collectors.kubeadm.fields import Field, unresolved
from schemas.errors import FileError

_SECTION = re.compile(r"""^(?:\{\s*|(?: +|\{.*)(?="))?["']?(?:machine|cluster)["']? *:""", re.MULTILINE)
_POINTER = re.compile(r"""path["']? *: *["']?/(?:machine|cluster)/""")
_KIND = re.compile(rf"""^["']?kind["']? *: *["']?(?:{"|".join(keys.KINDS)})\b""", re.MULTILINE)
_TELLING = re.compile(
    r"\b(?:apiServer|controllerManager|kubelet|extraArgs|certSANs)\b|^version: v1alpha1", re.MULTILINE
)
_TOP = {"version", "debug", "persist", "machine", "cluster"}
_COMMON = {"id", "type", "token", "secret", "network", "env", "time", "proxy", "files", "logging", "clusterName"}
_WHO = (keys.TYPE, keys.HOSTNAME, keys.FULL_NAME)
_ROLES = {"init": SERVER, "controlplane": SERVER, "worker": WORKER, "join": WORKER}


@dataclass(frozen=True)
class _File:
    tops: list[Field]
    patch: Patch
    scope: Scope
    is_config: bool  # a whole machine config, to which patches are applied


def _recognises(file: CodeFile) -> bool:
    if not any(mark.search(file.text) for mark in (_SECTION, _POINTER, _KIND)):
        return False
    try:
        return any(map(_is_talos, tops_of(file)))
    except FileError:
        return any(mark.search(file.text) for mark in (_TELLING, _POINTER, _KIND))


def _is_talos(top: Field) -> bool:
    value = top.value
    if isinstance(value, list):
        paths = (str(item.get("path")) for item in value if isinstance(item, dict) and "op" in item)
        return any(path.startswith(("/machine/", "/cluster/")) for path in paths)
    if not isinstance(value, dict) or "kind" in value:
        return isinstance(value, dict) and str(value["kind"]) in keys.KINDS
    inner = [(key, name) for name in keys.TOP_KEYS if isinstance(value.get(name), dict) for key in value[name]]
    known = [key for key, name in inner if key in keys.TOP_KEYS[name].split()]
    telling = set(known) - _COMMON or (known and ("machine" in value or len(known) == len(inner) == 1))
    return value.keys() - {"sops"} <= _TOP and bool(telling) and 2 * len(known) >= len(inner)


def _read(files: Sequence[CodeFile], parsing: Parsing) -> Results:
    results: Results = {}
    try:
        read = [_file(file, results) for file in sorted(files, key=lambda file: file.path)]
        declare(list(_wholes(read, parsing)), results)
    except FileError as error:
        fail_together([file.path for file in files], error, results)
    return results


def _file(file: CodeFile, results: Results) -> _File:
    tops, patch = tops_of(file), Patch()
    for top in tops:
        patch.add(top)
    notes = template_notes(tops) + unmapped_note(patch.unmapped)
    notes += [f"{top.where}: no mapping for this document's kind." for top in tops if _is_unmapped(top)]
    notes += [
        f"{change.field.where}: a placeholder or another field decides this, so what is not listed may be set too."
        for change in patch.changes
        if unresolved(change.path)
    ]
    results[file.path] = Declaration(notes=notes)
    leaves = applied([patch])
    kind, host, full = (leaves[at].text() if at in leaves else "" for at in map(path_of, _WHO))
    main = next((top for top in tops if isinstance(top.value, dict) and "version" in top.value), None)
    is_config = main is not None and main.value.keys() >= {"machine", "cluster"}
    role = _ROLES.get(kind) or role_in(file.path)
    if is_config and main and not role:
        role = SERVER if {"apiServer", "etcd", "aggregatorCA"} & main.at("cluster").mapping().keys() else None
    name = None if unresolved(host) else (host if full == "true" else host.partition(".")[0]).lower()
    return _File([main, *tops] if main else tops, patch, Scope(role, name=name or None), is_config)


def _is_unmapped(top: Field) -> bool:
    kind = top.value.get("kind") if isinstance(top.value, dict) else None
    return kind is not None and str(kind) not in keys.KINDS


def _wholes(files: Sequence[_File], parsing: Parsing) -> Iterator[Whole]:
    """Patches are applied from the widest to the most specific, and then in the order of their paths."""
    files = sorted((file for file in files if file.tops), key=lambda file: file.scope.rank)
    for scope in dict.fromkeys(file.scope for file in files):
        bearing = [file for file in files if file.scope.covers(scope)]
        configs, patches = ([file for file in bearing if file.is_config is wanted] for wanted in (True, False))
        own = [file for file in configs if file.scope == scope]
        for chain in [[config, *patches] for config in own] or [[*configs[-1:], *patches]]:
            main = next(file for file in chain if file.scope == scope)
            opinions = Opinions("talos", parsing)
            add_flags(applied(file.patch for file in chain), opinions)
            for component, flags in keys.OPEN.items() if main.is_config else ():
                opinions.leave_open(component, flags.split())
            opinions.homes = {component: _home(main, section) for component, section in keys.SECTIONS.items()}
            tops = [top for file in chain for top in file.tops]
            newer = any(isinstance(top.value, dict) and str(top.value.get("kind")).startswith("Kube") for top in tops)
            plain = not newer and not any(top.gaps for top in tops)
            yield Whole(scope, opinions, main.tops[0], complete=main.is_config and plain)


def _home(file: _File, section: str) -> Field:
    """The component's own document, if it has one."""
    for top in (top for top in file.tops if isinstance(top.value, dict)):
        if keys.KINDS.get(str(top.value.get("kind")), {}).get("extraArgs") == f"{section}.extraArgs":
            return top
    return replace(file.tops[0], keys=path_of(section))


FORMAT = Format("Talos machine config or patch", SUFFIXES, _recognises, _read)
