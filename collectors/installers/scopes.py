"""Which nodes a file is for, and the statements of files that are for different or for the same nodes."""

import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from collectors.iac.model import Declaration, Results, Statement
from collectors.installers.opinions import KUBELET, Opinion, Opinions
from collectors.kubeadm.fields import Field, unresolved
from collectors.kubeadm.remarks import remarks
from schemas import paths
from schemas.errors import FileError
from schemas.records import COMPONENTS, CONFIG, FLAGS, Document, Json

SERVER, WORKER = "control-plane", "worker"
JSON_PATCH = "JSONPatch"
_ROLE_WORDS = {
    SERVER: re.compile(r"(?<![a-z])(?<!api-)(?<!api_)(?:servers?|masters?|control[-_]?planes?|cp)(?![a-z])"),
    WORKER: re.compile(r"(?<![a-z])(?:agents?|workers?)(?![a-z])"),
}
_DEEPEST_FOLDERS = 6


@dataclass(frozen=True)
class Scope:
    role: str | None = None
    pool: str | None = None
    name: str | None = None

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        return bool(self.name), bool(self.pool), bool(self.role)

    def covers(self, other: "Scope") -> bool:
        return all(own in (None, its) for own, its in zip(vars(self).values(), vars(other).values(), strict=True))

    def fact(self) -> dict[str, Json]:
        if self.name:
            return {"nodes": {"name": glob.escape(self.name)}}
        return {"nodes": {"pool": self.pool} if self.pool else {"role": self.role}} if any(self.rank) else {}


@dataclass(frozen=True)
class Whole:
    """All that the files say of some nodes, with what they say of wider groups."""

    scope: Scope
    opinions: Opinions
    anchor: Field  # the top of the main document
    complete: bool = False
    components: tuple[str, ...] = COMPONENTS

    def says_all(self, component: str) -> bool:
        return self.complete and component not in self.opinions.partial


def role_in(path: str) -> str | None:
    """By the last part of the path that names one."""
    for part in reversed(path.lower().split("/")[-_DEEPEST_FOLDERS:]):
        if len(roles := [role for role, words in _ROLE_WORDS.items() if words.search(part)]) == 1:
            return roles[0]
    return None


def fail_together(paths: Sequence[str], error: FileError, results: Results) -> None:
    """Without the broken file the others would say something else, so each keeps what it declared before."""
    for path in paths:
        along = FileError(path, None, f"not read, since it is merged with {error.path}, which is broken.")
        if not isinstance(results.get(path), FileError):
            results[path] = error if path == error.path else along


def declare(wholes: Sequence[Whole], results: Results) -> None:
    """Adds to each file's declaration the settings on which it has the last word."""
    for whole in sorted(wholes, key=lambda whole: whole.scope.rank):
        for component in whole.components if whole.scope.role != WORKER else (KUBELET,):
            for file, opinions in _by_file(whole, component, _own(whole, component, wholes)).items():
                if isinstance(declaration := results[file], Declaration):
                    _state(whole, component, file, opinions, declaration)


def _own(whole: Whole, component: str, wholes: Sequence[Whole]) -> dict[str, Opinion]:
    said = dict(whole.opinions.of[component])
    wider: dict[str, Opinion] = {}
    for other in sorted(wholes, key=lambda other: other.scope.rank):
        if other.scope != whole.scope and other.scope.covers(whole.scope):
            wider |= other.opinions.of[component]
        elif other is not whole and other.scope == whole.scope:
            said |= _disputed(whole, other, component)
    overruled = wider.keys() - said.keys()
    own = {name: opinion for name, opinion in said.items() if not _same(opinion, wider.get(name))}
    gone = (name for name in overruled if not any(paths.within(key, name) for key in said))
    return own | {name: Opinion(None, None, "it is taken out") for name in gone}


def _same(one: Opinion, other: Opinion | None) -> bool:
    return other is not None and one.field is not None and other.field is not None and _key(one) == _key(other)


def _key(opinion: Opinion) -> tuple[Json, ...]:
    return opinion.value, opinion.doubt, opinion.field and opinion.field.where


def _disputed(whole: Whole, rival: Whole, component: str) -> dict[str, Opinion]:
    why = f"{rival.anchor.file} says otherwise, and nothing tells which nodes each is for"
    theirs, both_whole = rival.opinions.of[component], whole.says_all(component) and rival.says_all(component)
    return {
        name: replace(opinion, value=None, doubt=why)
        for name, opinion in whole.opinions.of[component].items()
        if not opinion.doubt
        if (_key(theirs[name])[:2] != _key(opinion)[:2] if name in theirs else both_whole)
    }


def _by_file(whole: Whole, component: str, opinions: dict[str, Opinion]) -> dict[str, dict[str, Opinion]]:
    files: dict[str, dict[str, Opinion]] = {whole.anchor.file: {}} if whole.says_all(component) else {}
    if home := whole.opinions.homes.get(component):
        files[home.file] = {}
    for name, opinion in opinions.items():
        files.setdefault((opinion.field or whole.anchor).file, {})[name] = opinion
    return files


def _state(whole: Whole, component: str, file: str, opinions: dict[str, Opinion], declaration: Declaration) -> None:
    parsing, is_main = whole.opinions.parsing, file == whole.anchor.file
    fields = {name: opinion.field for name, opinion in opinions.items() if opinion.field}
    facts = whole.scope.fact() | {
        "installer": whole.opinions.installer,
        "at": whole.anchor.where if is_main else f"{file}:1",
        "keys": {name: _path(field) for name, field in fields.items()},
    }
    if (home := whole.opinions.homes.get(component)) and home.file == file:
        facts["home"] = _path(home)
    document = Document(
        settings=parsing.secrets.redact({name: each.value for name, each in opinions.items() if not each.doubt}),
        origin="file",
        complete=is_main and whole.says_all(component),
        unknown=tuple(sorted(name for name, opinion in opinions.items() if opinion.doubt)),
        locations={name: field.where for name, field in fields.items()},
        facts=facts,
    )
    subject = f"{component}/*"
    earlier = sum(statement.subject == subject for statement in declaration.statements)
    part = CONFIG if component == KUBELET else FLAGS
    declaration.statements.append(Statement(subject, part, document, earlier + 1 if earlier else None))
    declaration.notes += remarks(document, whole.opinions.defaults(component), parsing.catalogue)
    declaration.notes += _doubts(component, opinions)


def _path(field: Field) -> str:
    """The installer's key, less the place in a list. A document's kind comes first."""
    top = field.document.value
    kind = top.get("kind") if isinstance(top, dict) else JSON_PATCH
    return paths.join(
        [
            *([kind] if isinstance(kind, str) else []),
            *(k for k in field.keys if isinstance(k, str) and not unresolved(k)),
        ]
    )


def _doubts(component: str, opinions: dict[str, Opinion]) -> Iterator[str]:
    places: dict[tuple[str, str], list[str]] = {}
    for name, opinion in opinions.items():
        if opinion.doubt and opinion.field:
            places.setdefault((opinion.field.where, opinion.doubt), []).append(name)
    for (where, why), names in places.items():
        yield f"{where}: no opinion on {', '.join(names)} of {component}: {why}."
