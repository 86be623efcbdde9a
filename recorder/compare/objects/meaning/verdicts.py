"""What a judge is given, and what it answers."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning import forms
from schemas.findings import Severity, weight
from schemas.objects import kinds
from schemas.objects.documents import tree_of
from schemas.records import Document, Json


class Verdict(NamedTuple):
    text: str
    severity: Severity | None = None  # None: it changes behaviour, and the mode decides how much that matters
    weakens: bool = False


def weaker(severity: Severity, text: str) -> Verdict:
    return Verdict(text, severity, True)


def worst(verdicts: Iterable[Verdict | None]) -> Verdict | None:
    """The first of the gravest."""
    return max(
        (verdict for verdict in verdicts if verdict),
        key=lambda verdict: (verdict.weakens, weight(verdict.severity or "medium")),
        default=None,
    )


class Change(NamedTuple):
    """One setting of an object that changed, or with no setting, an object that was created or deleted."""

    subject: str
    before: Document | None
    after: Document | None
    inventory: Inventory
    setting: str = ""
    old: Json = None
    new: Json = None

    @property
    def label(self) -> str:
        return self.subject.partition("/")[0]

    @property
    def namespace(self) -> str | None:
        return kinds.parts(self.subject)[1]

    def sides(self, setting: str) -> tuple[Json, Json]:
        """A setting before and after, with all that is within it."""
        return value_at(self.label, self.before, setting), value_at(self.label, self.after, setting)


def value_at(label: str, document: Document | None, setting: str) -> Json:
    settings = forms.settings_of(label, document) if document else {}
    if setting in settings:
        return settings[setting]
    prefix = f"{setting}."
    inner = {name.removeprefix(prefix): value for name, value in settings.items() if name.startswith(prefix)}
    return tree_of(inner) or None


def clipped(text: object, most: int = 80) -> str:
    """Text from the cluster, on one line and of a bounded length."""
    line = " ".join(str(text).split())
    return line if len(line) <= most else line[: most - 1] + "…"


def listed(items: Sequence[object], most: int = 3) -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    if len(items) == 1:
        return clipped(items[0])
    words = [clipped(item) for item in items[:most]] + ([f"{len(items) - most} more"] if len(items) > most else [])
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
