"""A place in a YAML document, which knows its line and says so when it has the wrong shape."""

from dataclasses import dataclass, replace

from schemas import paths
from schemas.errors import FileError
from schemas.records import Json
from schemas.yamltext import Keys, YamlDocument

# Stands for text that only a template engine or the kubelet can fill in. YAML takes it for a plain word.
PLACEHOLDER = "cprecplaceholder"


def unresolved(value: Json) -> bool:
    return PLACEHOLDER in str(value).lower()


def known_part(setting: str) -> str:
    """The name up to its first key that holds a placeholder."""
    keys = paths.split(setting)
    return paths.join(keys[: next((at for at, key in enumerate(keys) if unresolved(key)), len(keys))])


@dataclass(frozen=True)
class Field:
    file: str
    document: YamlDocument
    value: Json
    keys: Keys = ()
    gaps: bool = False  # a template adds lines to the document, so any key that is missing may be set

    @classmethod
    def top(cls, file: str, document: YamlDocument) -> "Field":
        return cls(file, document, document.value)

    @property
    def line(self) -> int:
        return self.document.line(*self.keys)

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}" if self.document.lines else self.file

    @property
    def name(self) -> str:
        steps = (f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys)
        return "".join(steps).removeprefix(".") or "the document"

    @property
    def opaque(self) -> bool:
        """Whether a template fills in the whole of this value, or some of its keys."""
        parts = self.value if isinstance(self.value, dict) else [self.value]
        return any(isinstance(part, str) and unresolved(part) for part in parts)

    def at(self, *keys: str) -> "Field":
        """The field beneath this one. Beneath a placeholder, everything is a placeholder."""
        found = self
        for key in keys:
            inner = found.mapping()
            value = PLACEHOLDER if key not in inner and (found.gaps or found.opaque) else inner.get(key)
            found = replace(found, value=value, keys=(*found.keys, key))
        return found

    def mapping(self) -> dict[str, Json]:
        if isinstance(self.value, dict):
            return self.value
        if self.value is None or self.opaque:
            return {}
        raise self.error("must hold `key: value` pairs.")

    def entries(self) -> list["Field"]:
        if isinstance(self.value, list):
            return [replace(self, value=item, keys=(*self.keys, at)) for at, item in enumerate(self.value)]
        if self.value is None:
            return []
        if self.opaque:
            return [replace(self, value=PLACEHOLDER)]
        raise self.error("must be a list.")

    def text(self) -> str:
        if isinstance(self.value, dict | list):
            raise self.error("must be one value, not a list or a mapping.")
        if isinstance(self.value, bool):
            return str(self.value).lower()
        return "" if self.value is None else str(self.value)

    def error(self, problem: str) -> FileError:
        return FileError(self.file, self.line if self.document.lines else None, f"{self.name} {problem}")
