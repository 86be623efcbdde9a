"""What a Kubernetes component prints about its flags: `--help`, and the `FLAG:` lines of its log."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import msgspec

from schemas.catalogue.model import Spec
from schemas.records import Json
from schemas.values import ValueType, normalise

# One space separates a flag from its type, and two or more from its description.
_ENTRY = re.compile(
    r"^ {2,6}(?:-\w, )?--(?P<name>[\w.-]+)(?: (?P<type>\S+?))?(?:\[=\"?(?P<bare>[^]\"]*)\"?\])?(?= {2}|$)",
    re.MULTILINE,
)
_LOGGED = re.compile(r'\] FLAG: --([\w.-]+)=(".*")$', re.MULTILINE)
_DURATION = re.compile(r"-?([0-9.]+(ns|µs|ms|s|m|h))+")
_TYPES: dict[ValueType, tuple[str, ...]] = {
    "bool": ("",),
    "int": ("int", "int32", "int64", "uint", "uint32", "uint64", "Level"),
    "float": ("float", "float32", "float64"),
    "duration": ("duration",),
    "quantity": ("quantity",),
    "string": ("string", "ip", "ipNet", "portRange", "version"),
    "list": ("strings", "ints", "int32Slice", "[]v1.Taint"),
    "array": ("stringArray", "namedCertKey", "reserved-memory"),
    "map": ("mapStringString", "mapStringBool", "stringToString", "colonSeparatedMultimapStringString"),
}
_TYPE_OF = {word: kind for kind, words in _TYPES.items() for word in words}
_ITEMS: dict[str, ValueType] = {"feature-gates": "bool"}


@dataclass(frozen=True)
class HelpEntry:
    type: str  # as printed; empty for a boolean
    bare: str | None
    text: str

    @property
    def default(self) -> str:
        match = re.search(r'\(default "?([^()]*?)"?\)(?: \(DEPRECATED: .*\))?$', self.text, re.MULTILINE)
        return match[1] if match else ""

    @property
    def deprecated(self) -> bool:
        return bool(re.search(r"^\[?DEPRECATED|\(DEPRECATED: ", self.text))


def help_entries(text: str) -> dict[str, HelpEntry]:
    found = list(_ENTRY.finditer(text))
    ends = [match.start() for match in found[1:]] + [len(text)]
    return {
        match["name"]: HelpEntry(match["type"] or "", match["bare"], text[match.end() : end].strip())
        for match, end in zip(found, ends, strict=False)
    }


def logged_flags(log: str) -> dict[str, str]:
    """Every flag's value, hidden flags included."""
    return {name: _unquoted(quoted) for name, quoted in _LOGGED.findall(log)}


def _unquoted(quoted: str) -> str:
    try:
        return msgspec.json.decode(quoted, type=str)
    except ValueError:
        return quoted[1:-1]


def apparent_type(printed: str) -> ValueType:
    """The type that a printed value looks like, for a setting whose type is stated nowhere."""
    if printed in ("true", "false"):
        return "bool"
    if re.fullmatch(r"-?[0-9]+", printed):
        return "int"
    if _DURATION.fullmatch(printed):
        return "duration"
    return "list" if printed.startswith("[") and printed.endswith("]") else "string"


def default_value(kind: ValueType, item: ValueType, printed: str) -> Json:
    if kind not in ("list", "array", "map"):
        return normalise(kind, "" if printed == "<nil>" else printed)
    items = normalise("list", printed.removeprefix("[").removesuffix("]"))
    if kind != "map":
        return items
    pairs = (re.split(r"[=<]", pair, maxsplit=1) for pair in items)
    return {pair[0]: normalise(item, pair[-1]) for pair in pairs}


def flag_spec(name: str, printed: str, entry: HelpEntry | None, deprecated: bool = False) -> Spec:
    # A word in backquotes in the description is printed in the type's place, so an unknown one is no type.
    kind = (_TYPE_OF.get(entry.type) if entry else None) or apparent_type(printed)
    item = _ITEMS.get(name, "string")
    return Spec(
        type=kind,
        default=default_value(kind, item, printed),
        item=item,
        bare=entry.bare if entry and kind != "bool" else None,
        deprecated=deprecated or bool(entry and entry.deprecated),
    )


def admission_plugins(entries: Mapping[str, HelpEntry]) -> tuple[str, ...]:
    """Those that are on by default. Their printed order differs from run to run."""
    entry = entries.get("enable-admission-plugins")
    match = re.search(r"default enabled ones \(([\w, ]+)\)", entry.text) if entry else None
    return tuple(sorted(match[1].split(", "))) if match else ()
