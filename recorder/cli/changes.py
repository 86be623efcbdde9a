"""Changes, as rows for programs and as text for people."""

from recorder.attribution.actors import UNKNOWN, Attribution
from recorder.cli.terminal import value_text
from recorder.compare.changes import Change
from recorder.forensics.focus import is_gate
from recorder.forensics.register import Entry
from schemas import times
from schemas.records import Json

KEYS = (
    *("subject", "setting", "change", "before", "after", "between", "actor", "confidence", "evidence"),
    *("by_default", "effect", "severity", "id", "location", "recreated"),
)
_SHORT_LIST = 3


def row(entry: Entry) -> dict[str, Json]:
    return entry._asdict() | actor_row(entry.attribution) | {"between": [times.iso(at) for at in entry.between]}


def actor_row(attribution: Attribution | None) -> dict[str, Json]:
    return {key: getattr(attribution, key, None) for key in ("actor", "confidence", "evidence")}


def by_whom(attribution: Attribution) -> str:
    if attribution.actor == UNKNOWN:
        return f"by {UNKNOWN}"
    return f"by {attribution.actor} ({attribution.confidence})"


def is_routine(change: Change | Entry) -> bool:
    """A feature gate that only followed its version, of which an upgrade moves dozens."""
    unset = change.by_default or change.subject.startswith("FeatureGates/")
    return unset and change.setting is not None and is_gate(change.subject, change.setting)


def in_brief(change: Change | Entry) -> str:
    before, after = change.before, change.after
    if change.effect and isinstance(after or before, list | dict) and not _are_words(after or before):
        return change.change  # the effect says more than two long structures would
    if isinstance(before, list) and isinstance(after, list) and len(before) > _SHORT_LIST:
        moves = {
            "lost": [item for item in before if item not in after],
            "gained": [item for item in after if item not in before],
        }
        if told := [f"{word} {value_text(items)}" for word, items in moves.items() if items]:
            return "; ".join(told)
    return f"{value_text(before)} -> {value_text(after)}"


def _are_words(value: Json) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
