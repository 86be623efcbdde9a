"""Reading a ClusterConfig's keys by their types, and telling afterwards which ones were not read."""

import difflib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from collectors.kubeadm.fields import PLACEHOLDER, Field, unresolved
from collectors.terraform.clouds.eks_draft import Given
from schemas import yamltext
from schemas.errors import suggestion
from schemas.objects.documents import UNKNOWN
from schemas.records import Json


@dataclass(frozen=True)
class Keys:
    """A mapping in the file. Each reader takes a dotted path, and raises FileError for a value of the wrong type."""

    field: Field
    templated: bool  # a template adds lines somewhere, perhaps within a text
    asked: dict[yamltext.Keys, bool]  # True for a value that was read whole
    notes: list[str]

    @classmethod
    def of(cls, top: Field) -> "Keys":
        return cls(replace(top, gaps=False), top.gaps, {}, [])

    def at(self, path: str, *, whole: bool = True) -> Field:
        found = self.field.at(*path.split("."))
        self.asked.update({found.keys[:depth]: False for depth in range(1, len(found.keys))} | {found.keys: whole})
        return found

    def read(self, path: str, convert: Callable[[Field], Json]) -> Given:
        found = self.at(path)
        if found.keys not in found.document.lines and unresolved(found.value):
            return Given(None, found.name)  # beside a key that is a placeholder
        value = UNKNOWN if unresolved(found.value) else None if found.value is None else convert(found)
        return Given(value, found.name, None if value is None else found.where)

    def text(self, path: str) -> Given:
        return self.read(path, lambda found: found.text() or None)

    def required(self, path: str) -> Given:
        given = self.text(path)
        if given.value is None and not (self.templated or unresolved(self.at(path).value)):
            raise self.at(path).error("is missing. Add it.")
        return replace(given, value=given.value or UNKNOWN)

    def word(self, path: str, *known: str) -> Given:
        return self.read(path, lambda found: word(found, *known) if found.text() else None)

    def switch(self, path: str) -> Given:
        return self.read(path, lambda found: _typed(found, bool, "true or false"))

    def number(self, path: str) -> Given:
        return self.read(path, lambda found: _typed(found, int, "a whole number"))

    def texts(self, path: str) -> Given:
        return self.read(path, texts)

    def strings(self, path: str) -> Given:
        return self.read(path, strings)

    def each(self, path: str) -> list["Keys"]:
        entries = self.at(path, whole=False).entries()
        known = [entry for entry in entries if not (isinstance(entry.value, str) and entry.opaque)]
        if len(known) < len(entries) and (found := self.at(path, whole=False)).keys in found.document.lines:
            self.notes.append(f"{found.where}: a placeholder decides entries of {found.name}, which are not compared.")
        self.asked.update({entry.keys: False for entry in known})
        return [replace(self, field=entry) for entry in known]

    def unread(self) -> list[str]:
        """One note for each key that was not read, however many entries of a list have it."""
        notes: dict[str, str] = {}
        beside: dict[yamltext.Keys, list[str]] = {}
        for *above, last in self.asked:
            beside.setdefault(tuple(above), []).append(str(last))
        for found in self._unread(self.field):
            name = re.sub(r"\[\d+\]", "[]", found.name).replace(PLACEHOLDER, "…")
            key = str(found.keys[-1])
            hint = suggestion(key, difflib.get_close_matches(key, beside.get(found.keys[:-1], ()), cutoff=0.88))
            notes.setdefault(name, f"{found.where}: {name} is not compared.{hint}")
        return list(notes.values())

    def _unread(self, above: Field) -> Iterator[Field]:
        if isinstance(above.value, dict):
            for found in map(above.at, above.value):
                if found.keys not in self.asked:
                    yield found
                elif not self.asked[found.keys]:
                    yield from self._unread(found)
        elif isinstance(above.value, list):
            for entry in above.entries():
                yield from self._unread(entry)


def word(found: Field, *known: str) -> str:
    """The one of `known` that it is, whatever its case."""
    for each in known:
        if each.lower() == found.text().lower():
            return each
    raise found.error(f"must be one of {', '.join(known)}.{suggestion(found.text(), known)}")


def texts(found: Field) -> list[str]:
    return [entry.text() for entry in found.entries()]


def strings(found: Field) -> dict[str, str]:
    return {key: found.at(key).text() for key in found.mapping()}


def _typed(found: Field, kind: type, wanted: str) -> Json:
    if type(found.value) is not kind:
        raise found.error(f"must be {wanted}, without quotes.")
    return found.value
