"""Changes, as rows for programs and as text for people."""

from recorder.attribution.actors import UNKNOWN, Attribution
from recorder.compare.changes import Change
from recorder.forensics.focus import is_gate
from recorder.forensics.history import Held
from recorder.forensics.register import Entry
from recorder.forensics.timeline import Event
from recorder.present.text import value_text
from schemas import times
from schemas.records import Json

KEYS = (
    *("subject", "setting", "change", "before", "after", "between", "actor", "confidence", "evidence"),
    *("by_default", "effect", "severity", "id", "location", "recreated"),
)
_SHORT_LIST = 3
DIFF_KEYS = tuple(key for key in KEYS if key != "severity")
HISTORY_KEYS = (*KEYS, "since", "until", "first_seen")
TIMELINE_KEYS = ("cluster", "type", "at", "snapshot", *KEYS)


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


def history_row(held: Held) -> dict[str, Json]:
    since, until = (times.iso(item.at) if item else None for item in (held.since, held.until))
    period = {"since": since, "until": until, "first_seen": held.entry is None}
    if held.entry:
        return row(held.entry) | period
    known = {"subject": held.subject, "setting": held.setting, "after": held.value, "location": held.location}
    unknown = {"change": "added", "between": [None, since]} | actor_row(Attribution())
    return dict.fromkeys(HISTORY_KEYS) | known | unknown | period


def timeline_row(event: Event) -> dict[str, Json]:
    when = {"at": times.iso(event.at), "between": [times.iso(at) if at is not None else None for at in event.between]}
    of_entry = event.entry._asdict() if event.entry else {}
    return dict.fromkeys(TIMELINE_KEYS) | of_entry | event._asdict() | actor_row(event.attribution) | when
