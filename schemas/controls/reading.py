"""Reading a file of controls. Any mistake refuses all of it: a control that is half understood could pass wrongly."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import NamedTuple, cast

from schemas import yamltext
from schemas.clouds import model as clouds
from schemas.clouds.subjects import PROVIDERS, kind_of, provider_of
from schemas.controls.frameworks import FRAMEWORKS
from schemas.controls.model import (
    FILE_ROLES,
    OF_NODE,
    PLATFORMS,
    QUERIES,
    RELATIVES,
    Condition,
    Control,
    Group,
    Platform,
    Test,
)
from schemas.controls.operands import OPERANDS
from schemas.errors import FileError, suggestion
from schemas.records import COMPONENTS, Json, component_of
from schemas.yamltext import Keys, YamlDocument

_SHIPPED = ("cis-kubernetes", "cis-eks", "cis-gke", "cis-aks")
_WAYS = ("require", "files", "query", "manual")
_KEYS = ("id", "number", "title", "why", "mappings", "platforms", "subjects", "must_exist", "when", *_WAYS)
_ID = re.compile(r"[A-Za-z][A-Za-z0-9._-]{0,99}")
_KIND = re.compile(r"[A-Z][A-Za-z0-9.-]*")


class Written(NamedTuple):
    control: Control
    line: int


@cache
def shipped() -> tuple[Control, ...]:
    folder = Path(__file__).with_name("data")
    return tuple(item.control for name in _SHIPPED for item in read_controls(folder / f"{name}.yaml"))


def read_controls(path: Path) -> list[Written]:
    try:
        with path.open("rb") as file:
            documents = yamltext.load_all(file.read(yamltext.MAX_BYTES + 1), str(path))
    except OSError as error:
        raise FileError(str(path), None, f"cannot read it: {error.strerror}. Check its path and mode.") from error
    if not documents:
        raise FileError(str(path), None, "it is empty. Give it a list under `controls`.")
    return [item for document in documents for item in _Reader(str(path), document).controls()]


class _Reader:
    def __init__(self, name: str, document: YamlDocument) -> None:
        self.name, self.document = name, document

    def controls(self) -> list[Written]:
        for warning in self.document.warnings:  # only duplicate keys, as when an entry's dash is lost
            line, _, problem = warning.removeprefix(f"{self.name}:").partition(": ")
            raise FileError(self.name, int(line), f"{problem.partition(';')[0]}. Keep one, or start a new entry.")
        top = self._mapping((), ("benchmark", "platforms", "mappings", "controls"), ("controls",))
        if "benchmark" in top:
            self._mapping(("benchmark",), ("name", "version", "prefix"), ("name", "version"))
        return [Written(self._control(keys), self.document.line(*keys)) for keys in self._list(("controls",))]

    def _control(self, keys: Keys) -> Control:
        item = self._mapping(keys, _KEYS, ("title",))
        ways = [way for way in _WAYS if way in item]
        if len(ways) != 1:
            raise self._error(keys, f"a control needs exactly one of {', '.join(_WAYS)}; this has {len(ways)}.")
        has_rule = ways[0] in ("require", "files")
        for key in () if has_rule else item.keys() & {"subjects", "when", "must_exist"}:
            raise self._error((*keys, key), f"`{key}` does not go with `{ways[0]}`. Remove it.")
        if has_rule and "subjects" not in item:
            raise self._error(keys, "this control has no `subjects`. Name a kind, such as kubelet, or a glob.")
        if not isinstance(item.get("must_exist", False), bool):
            raise self._error((*keys, "must_exist"), "`must_exist` must be true or false.")
        query = self._choice((*keys, "query"), QUERIES) if "query" in item else None
        subjects = tuple(map(self._subject, self._each((*keys, "subjects")))) if has_rule else ()
        when, require = (
            self._condition((*keys, key), subjects) if key in item else None for key in ("when", "require")
        )
        if "files" in item:
            present, require = self._files((*keys, "files"), subjects)
            when = Group("all", (when, present)) if when else present
        return Control(
            id=self._id(keys),
            title=self._text((*keys, "title")),
            why=self._optional((*keys, "why")) or "",
            benchmark=self._optional(("benchmark", "name")),
            version=self._optional(("benchmark", "version")),
            number=self._optional((*keys, "number")),
            mappings=self._mappings((*keys, "mappings") if "mappings" in item else ("mappings",)),
            platforms=self._platforms((*keys, "platforms") if "platforms" in item else ("platforms",), subjects),
            subjects=QUERIES[query] if query else subjects,
            must_exist=item.get("must_exist", False),
            when=when,
            require=require,
            query=query,
            manual=self._text((*keys, "manual")) if "manual" in item else None,
        )

    def _id(self, keys: Keys) -> str:
        prefix, number = self._optional(("benchmark", "prefix")), self._optional((*keys, "number"))
        name = self._optional((*keys, "id")) or (prefix and number and f"{prefix}-{number}")
        if not name or not _ID.fullmatch(name):
            raise self._error((*keys, "id"), "a control needs an `id`: a letter, then letters, digits, dots or dashes.")
        return name

    def _subject(self, keys: Keys) -> str:
        pattern = self._text(keys)
        kind = component_of(pattern)
        if provider := provider_of(pattern):
            known = [f"{provider}/{name}" for name in clouds.shipped(provider).subjects]
            kind = f"{provider}/{kind_of(pattern)}"
        elif kind in ("Permissions", "Host"):
            raise self._error(keys, f"`{kind}` is not there for every node. Name a component, and give `files`.")
        else:
            known = [*COMPONENTS, *PROVIDERS]
            known += [kind] if _KIND.fullmatch(kind) and kind.lower() not in known else []
        if kind not in known:
            hint = (
                suggestion(kind.lower(), known)
                or f" Start with one of {', '.join(known)}, or a kind such as Namespace."
            )
            raise self._error(keys, f"no kind of subject is called {kind!r}.{hint}")
        return pattern

    def _condition(self, keys: Keys, subjects: tuple[str, ...]) -> Condition:
        item = self._at(keys)
        if isinstance(item, list):
            return Group("all", tuple(self._condition(each, subjects) for each in self._list(keys)))
        if isinstance(item, dict) and item.keys() in ({"all"}, {"any"}):
            inner = (self._condition(each, subjects) for each in self._list((*keys, *item)))
            return Group("all" if "all" in item else "any", tuple(inner))
        self._mapping(keys, ("setting", "of", *OPERANDS), ("setting",))
        setting = self._text((*keys, "setting")).removeprefix("--")
        of = self._choice((*keys, "of"), RELATIVES) if "of" in item else None
        if of in OF_NODE:
            self._require_nodes((*keys, "of"), subjects)
        tests = [Test(setting, name, self._operand((*keys, name), name), of) for name in item if name in OPERANDS]
        if not tests:
            raise self._error(keys, f"this says nothing about `{setting}`. Add one of {', '.join(OPERANDS)}.")
        return Group("all", tuple(tests)) if tests[1:] else tests[0]

    def _files(self, keys: Keys, subjects: tuple[str, ...]) -> tuple[Condition, Condition]:
        """That the node has such files, and what they must be like."""
        item = self._mapping(keys, ("role", "mode", "owner"), ("role",))
        self._require_nodes(keys, subjects)
        role = self._choice((*keys, "role"), FILE_ROLES)
        tests = [
            Test(f"{role}.{key}", operator, self._operand((*keys, key), operator), "Permissions")
            for key, operator in (("mode", "mode"), ("owner", "only"))
            if key in item
        ]
        if not tests:
            raise self._error(keys, "this says nothing about the files. Add `mode` or `owner`.")
        return Test(tests[0].setting, "set", True, "Permissions"), Group("all", tuple(tests))

    def _require_nodes(self, keys: Keys, subjects: tuple[str, ...]) -> None:
        if any(component_of(pattern) not in COMPONENTS for pattern in subjects):
            raise self._error(keys, f"this needs subjects that run on a node: {', '.join(COMPONENTS)}.")

    def _operand(self, keys: Keys, operator: str) -> Json:
        if not OPERANDS[operator].fits(value := self._at(keys)):
            raise self._error(keys, f"`{keys[-1]}` takes {OPERANDS[operator].expected}.")
        return value

    def _mappings(self, keys: Keys) -> dict[str, tuple[str, ...]]:
        names = () if self._at(keys) is None else self._mapping(keys, FRAMEWORKS)
        return {name: tuple(map(self._text, self._each((*keys, name)))) for name in names}

    def _platforms(self, keys: Keys, subjects: tuple[str, ...]) -> tuple[Platform, ...]:
        if self._at(keys) is not None:
            return tuple(cast(Platform, self._choice(each, PLATFORMS)) for each in self._each(keys))
        providers = set(map(provider_of, subjects)) or {None}
        return tuple(name for name in PLATFORMS if name in providers or None in providers)

    def _at(self, keys: Keys) -> Json:
        value = self.document.value
        for key in keys:
            value = value[key] if isinstance(key, int) else (value or {}).get(key)
        return value

    def _mapping(self, keys: Keys, known: Collection[str], required: Collection[str] = ()) -> dict[str, Json]:
        if not isinstance(item := self._at(keys), dict):
            raise self._error(keys, f"expected `key: value` pairs here. The keys are {', '.join(known)}.")
        for key in item:
            if key not in known:
                hint = suggestion(key.lower(), known) or f" The keys here are {', '.join(known)}."
                raise self._error((*keys, key), f"unknown key {key!r}.{hint}")
        for key in required:
            if key not in item:
                raise self._error(keys, f"`{key}` is missing here. Add it.")
        return item

    def _list(self, keys: Keys) -> list[Keys]:
        if not isinstance(items := self._at(keys), list) or not items:
            raise self._error(keys, "expected a list of at least one entry. Start each with `- `.")
        return [(*keys, index) for index in range(len(items))]

    def _each(self, keys: Keys) -> list[Keys]:
        """One item stands for a list of it."""
        return self._list(keys) if isinstance(self._at(keys), list) else [keys]

    def _text(self, keys: Keys) -> str:
        if not isinstance(value := self._at(keys), str) or not value.strip():  # as a number, 2.10 would be 2.1
            name = next(key for key in reversed(keys) if isinstance(key, str))
            raise self._error(keys, f"`{name}` must be text. Fill it in, in quotes if it looks like a number.")
        return " ".join(value.split())

    def _optional(self, keys: Keys) -> str | None:
        return None if self._at(keys) is None else self._text(keys)

    def _choice(self, keys: Keys, known: Collection[str]) -> str:
        if (text := self._text(keys)) not in known:
            raise self._error(keys, f"{text!r} is not known.{suggestion(text, known) or f' Use {_listed(known)}.'}")
        return text

    def _error(self, keys: Keys, problem: str) -> FileError:
        return FileError(self.name, self.document.line(*keys), problem)


def _listed(names: Collection[str]) -> str:
    return "one of " + ", ".join(names)
