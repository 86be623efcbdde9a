"""YAML and JSON read the way Kubernetes reads them, with the line of each value."""

import codecs
import json
import re
from collections.abc import Iterator

import yaml

from schemas.errors import FileError
from schemas.plainyaml import NotPlain, PlainReader
from schemas.records import Json
from schemas.yamlvalues import MAX_DEPTH as MAX_DEPTH
from schemas.yamlvalues import Builder
from schemas.yamlvalues import Keys as Keys
from schemas.yamlvalues import YamlDocument as YamlDocument

MAX_BYTES = 64 * 2**20
_BOMS = ((codecs.BOM_UTF8, "utf-8-sig"), (codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16"))
_HINTS = (
    (r"^(<{7}|={7}|>{7})", "Resolve the merge conflict."),
    (r"^```", "Remove the Markdown fence."),
    (r"^\s*//", "Remove the // comment."),
    (r"^ *\t", "Indent with spaces, not tabs."),
    (r"^ *\xa0|[:-]\xa0", "Replace the no-break space with a plain one."),
)
_ONLY_IN_JSON = re.compile(r"(\\u[dD][89abAB]..\\u[dD][c-fC-F]..|[\x7f-\x9f\ufffe\uffff])|\\.|(\t)")
_SPACE = re.compile(r"[ \t\r\n]*")
_BORDER = re.compile(r"\n---(?: +#[ -~]*| *)(?=\n|\Z)")
# Tabs, control characters, and what else YAML takes for the end of a line or a byte order mark.
_UNUSUAL = re.compile(r"[^\n -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd\U00010000-\U0010ffff]")
_LINE_ENDS = ("\r", "\x85", "\u2028", "\u2029", "\ufeff")
_PLAIN = PlainReader()


def check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise FileError(name, None, f"larger than {MAX_BYTES >> 20} MiB. Split it into smaller files.")


def decode(data: bytes, name: str) -> str:
    check_size(len(data), name)
    encoding = next((encoding for bom, encoding in _BOMS if data.startswith(bom)), "utf-8")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FileError(name, line, "not UTF-8 or UTF-16 text. Save it as UTF-8.") from error


def load_all(data: bytes | str, name: str) -> list[YamlDocument]:
    """Each document that is not empty. Raises FileError, which never quotes the text: it may be secret."""
    return list(each_document(decode(data, name) if isinstance(data, bytes) else data, name))


def each_document(text: str, name: str) -> Iterator[YamlDocument]:
    """As `load_all`, but one at a time, which takes little memory. An error may come after some documents."""
    if "\ufeff" in text:  # as when files saved on Windows are joined
        text = re.sub(r"(?m)^(---[^\n]*\n)\ufeff", r"\1", text)
    unix, done = text.replace("\r\n", "\n"), 0
    if "\n%" not in unix and not any(end in unix for end in _LINE_ENDS):  # a directive belongs to the next document
        try:
            for document in _piece_by_piece(unix, name):
                done += 1
                yield document
            return
        except (yaml.YAMLError, UnicodeError):
            pass
    yield from _whole(text, name)[done:]


def forget() -> None:
    """Drops the lines that are remembered from one file to the next, which may be a Secret's."""
    _PLAIN.forget()


def _piece_by_piece(text: str, name: str) -> Iterator[YamlDocument]:
    builder, line = Builder(name), 0
    pieces = _BORDER.split("\n" + text)  # each starts with the end of its `---` line
    for index, piece in enumerate(pieces, 1):
        try:
            if _UNUSUAL.search(piece):
                raise NotPlain
            value, lines = _PLAIN.read(piece, line)
            if value is not None:
                yield YamlDocument(value, lines)
        except NotPlain:
            yield from builder.read(("---" if line else "") + piece + ("\n" if index < len(pieces) else ""), line)
        line += piece.count("\n") + 1


def _whole(text: str, name: str) -> list[YamlDocument]:
    try:
        return Builder(name).read(text)
    except (yaml.YAMLError, UnicodeError) as error:
        try:  # JSON allows a few things that YAML does not, such as surrogate pairs, or values in a row
            builder = Builder(name)
            return [
                document
                for piece, line in _json_values(text)
                for document in builder.read(_ONLY_IN_JSON.sub(_for_yaml, piece), line)
            ]
        except (ValueError, RecursionError, yaml.YAMLError):
            raise _explained(error, text, name) from error


def load_mapping(data: bytes | str, name: str) -> dict[str, Json]:
    """The first document, which must be a mapping. An empty file is an empty mapping."""
    documents = load_all(data, name)
    if documents and not isinstance(documents[0].value, dict):
        raise FileError(name, documents[0].line(), "expected `key: value` pairs at the top level.")
    return dict(documents[0].value) if documents else {}


def _json_values(text: str) -> list[tuple[str, int]]:
    """The text and first line of each value. Raises ValueError unless it is one value, or objects in a row."""
    pieces: list[tuple[str, int]] = []
    start, line = 0, 1
    while not pieces or _SPACE.fullmatch(text, start) is None:
        blank = _SPACE.match(text, start)
        value, end = json.JSONDecoder().raw_decode(text, blank.end() if blank else start)
        if not isinstance(value, dict) and (pieces or not _SPACE.fullmatch(text, end)):
            raise ValueError("not JSON")
        pieces.append((text[start:end], line))
        start, line = end, line + text.count("\n", start, end)
    return pieces


def _for_yaml(match: re.Match[str]) -> str:
    """A piece of JSON in YAML's spelling, with each line kept where it is."""
    if match[1]:
        character = json.loads(f'"{match[1]}"')
        return f"\\U{ord(character):08x}"
    return " " if match[2] else match[0]


def _explained(error: Exception, text: str, name: str) -> FileError:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        line = min(error.problem_mark.line + 1, max(len(text.splitlines()), 1))
        problem = f"not valid YAML: {error.problem}"
        if error.context_mark and error.context_mark.line + 1 != line:
            problem += f" ({error.context} that starts on line {error.context_mark.line + 1})"
        lines = text.splitlines()
        # A stray character often shows only on the next line.
        for number in (line, line - 1):
            for pattern, hint in _HINTS:
                if re.search(pattern, "".join(lines[number - 1 : number])):
                    return FileError(name, number, f"{problem}. {hint}")
        return FileError(name, line, f"{problem}.")
    line = text.encode(errors="replace").count(b"\n", 0, getattr(error, "position", 0)) + 1
    return FileError(name, line, "not valid YAML: it holds a control character. Remove it.")
