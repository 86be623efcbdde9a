"""Making a template readable as YAML, line for line, without evaluating any of it."""

import re
from bisect import bisect
from dataclasses import dataclass

from collectors.kubeadm.fields import PLACEHOLDER, Field
from schemas import yamltext
from schemas.yamltext import YamlDocument

_TAG = re.compile(
    r"\{\{(?![{\s]*\"[^\"\n]*\"\s*:)[^\n]{0,500}?\}\}"  # Jinja, Go and Helm
    r"|\{%[^\n]{0,500}?%\}|<%[^\n]{0,500}?%>|%\{[^}\n]{0,500}\}"  # Jinja, ERB and Terraform statements
    r"|\$\{\{[^\n]{0,500}?\}\}|\$\{(?:[^{}\n]|\{[^{}\n]{0,200}\}){0,500}\}"  # CI systems, shells, Terraform
    r"|(?<![$\w])\$[A-Z_][A-Z0-9_]+\b|@[A-Z][A-Z0-9_]+@|\b__[A-Z][A-Z0-9_]*__\b|<[A-Za-z][\w-]+>(?![(\[.\\])"
)
_COMMENT = re.compile(r"\{#.{0,5000}?#\}|\{\{-? */\*.{0,5000}?\*/ *-?\}\}", re.DOTALL)
_STATEMENT = re.compile(r"(?:\{%|%\{|<%|\{\{)[-+~]?\s*(\w+)")
_DEPTH = dict.fromkeys(("if", "for", "range", "with", "unless", "macro", "define"), 1)
_DEPTH |= dict.fromkeys(("end", "endif", "endfor", "endwith", "endmacro"), -1)
_ONLY_TAGS = re.compile(rf"\s*(?:{PLACEHOLDER}\s*)+(?:#.*)?")
_INDEPENDENT_ENTRIES = ("extraArgs", "extraEnvs", "kubeletExtraArgs")
_FROM_FIRST_TO_LAST = re.compile(rf"{PLACEHOLDER}.*{PLACEHOLDER}")


@dataclass(frozen=True)
class Masked:
    text: str
    gaps: tuple[int, ...]  # the lines where the template may add any number of lines of its own

    def notes(self, file: str) -> list[str]:
        told = "a template decides what is here, so what is not listed may be set too."
        return [f"{file}:{line}: {told}" for line in self.gaps]


def mask(text: str) -> Masked:
    """The text with a plain word for each placeholder, and with conditional and repeated lines blank."""
    text = _COMMENT.sub(lambda match: "\n" * match[0].count("\n"), text)
    lines, gaps, depth = [], [], 0
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        tags = [] if line.lstrip().startswith("#") else _TAG.findall(line)
        steps = [_DEPTH.get(match[1], 0) for tag in tags if (match := _STATEMENT.match(tag))]
        plain = _TAG.sub(PLACEHOLDER, line) if tags else line
        if any(steps):
            plain = _FROM_FIRST_TO_LAST.sub(PLACEHOLDER, plain)
        structural = sum(steps) > 0 or bool(tags and _ONLY_TAGS.fullmatch(plain))
        if structural and not depth:
            gaps.append(number)
        lines.append("" if structural or depth else plain)
        depth = max(depth + sum(steps), 0)
    return Masked("\n".join(lines), tuple(gaps))


def template_documents(masked: Masked, file: str) -> list[Field]:
    """The top of each document. Raises FileError."""
    lines = masked.text.split("\n")
    borders = [number for number, line in enumerate(lines, 1) if re.match(r"---(\s|$)", line)]
    found = []
    for document in yamltext.load_all(masked.text, file):
        section = bisect(borders, document.line())
        gaps = [gap for gap in masked.gaps if bisect(borders, gap) == section]
        for gap in gaps:
            _doubt(document, gap)
        found.append(Field(file, document, document.value, gaps=bool(gaps)))
    return found


def _doubt(document: YamlDocument, gap: int) -> None:
    """Put a placeholder in place of the list or the empty value that the lines of a gap may continue."""
    before = [(line, len(keys), keys) for keys, line in document.lines.items() if line < gap]
    holder = document.value
    for key in max(before, key=lambda place: place[:2])[2] if before else ():
        if not isinstance(holder, dict) or key not in holder:
            return
        if holder[key] is None or (isinstance(holder[key], list) and key not in _INDEPENDENT_ENTRIES):
            holder[key] = PLACEHOLDER
        holder = holder[key]
