"""Findings and waivers: their order, their rows, and the values that explain them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from recorder.compare.pools import POOL
from recorder.present.text import brief_text, value_text
from schemas import times
from schemas.findings import KINDS, SEVERITIES, Episode, Finding
from schemas.records import COMPONENTS, Json, component_of
from schemas.waivers import VALUES, Acceptance, Waiver
from schemas.wording import counted

FINDING_KEYS = (
    *("id", "cluster", "kind", "severity", "state", "subject", "setting", "value", "previous", "declared"),
    *("declared_at", "default", "trigger", "first_seen", "message", "expected", "from_version", "to_version"),
    *("episode", "last_changed", "note", "waiver", "triage", "owner"),
)
_EXPECTED = {"pending": "on disk", "at-risk": "upgraded", "skew": "peers", "default-moved": "upgraded"}


def ordered(episodes: Iterable[Episode]) -> list[Episode]:
    def key(episode: Episode) -> tuple[Json, ...]:
        finding = episode.finding
        rank = (SEVERITIES.index(finding.severity), KINDS.index(finding.kind))
        return (
            episode.cluster,
            episode.state != "open",
            rank,
            finding.subject,
            finding.setting or "",
            episode.number,
        )

    return sorted(episodes, key=key)


def finding_row(episode: Episode) -> dict[str, Json]:
    was, now = episode.finding.versions or (None, None)
    own = {
        "id": episode.id,
        "cluster": episode.cluster,
        "state": episode.state,
        "first_seen": times.iso(episode.first_seen),
        "from_version": was,
        "to_version": now,
        "episode": episode.number,
        "last_changed": times.iso(episode.changed),
        "note": episode.note,
        "waiver": waiver_row(episode.waiver) if episode.waiver else None,
        **labels(episode),
    }
    return {key: own[key] if key in own else getattr(episode.finding, key) for key in FINDING_KEYS}


def labels(episode: Episode) -> dict[str, str | None]:
    """Only an episode that went through `recorder.forensics.triage` has them."""
    return {key: getattr(episode, key, None) for key in ("triage", "owner")}


def waiver_row(entry: Acceptance) -> dict[str, Json]:
    """The same keys for a waiver and an exclusion."""
    fields = {key: getattr(entry, key, None) for key in Waiver.__struct_fields__}
    fields |= {key: None for key in VALUES if fields[key] is msgspec.UNSET}
    if isinstance(entry, Waiver):
        return {"type": "waiver", **fields, "until": times.iso(entry.last_instant)}
    return {"type": "exclusion", **fields}


def waiver_text(entry: Acceptance) -> str:
    until = times.readable(entry.last_instant) if isinstance(entry, Waiver) else None
    terms = {"owner": entry.owner, "until": until, "ticket": entry.ticket, "approved by": entry.approver}
    given = ", ".join(f"{label} {text}" for label, text in terms.items() if text)
    return f"{entry.reason} ({given})" if given else entry.reason


def tally(episodes: Sequence[Episode]) -> str:
    counts = Counter(episode.finding.severity for episode in episodes if episode.state == "open")
    parts = ", ".join(f"{counts[severity]} {severity}" for severity in SEVERITIES if counts[severity])
    text = f"{counted(counts.total(), 'open finding')} ({parts})" if counts else "no open findings"
    waived = sum(episode.state == "waived" for episode in episodes)
    return f"{text}, {waived} waived" if waived else text


def grouped(episodes: Iterable[Episode]) -> list[list[Episode]]:
    """One cause across many nodes is listed once, with a count."""
    groups: dict[tuple[object, ...], list[Episode]] = {}
    for episode in ordered(episodes):
        ended = 0 if episode.state in ("open", "waived") else episode.changed
        groups.setdefault((episode.cause, ended, *labels(episode).values()), []).append(episode)
    return list(groups.values())


def values(finding: Finding) -> Iterator[tuple[str, str]]:
    """The values that explain a finding, each with its label. Those of objects are cut short; JSON has them whole."""
    if finding.kind == "blind":
        return
    if finding.kind == "out-of-band":
        yield "by", value_text(finding.value)
        return
    of_component = component_of(finding.subject) in COMPONENTS or finding.subject.startswith(POOL)

    def text(value: Json) -> str:
        if value is None and finding.setting is None:
            return "(absent)"
        return value_text(value) if of_component else brief_text(value)

    if finding.previous is not None or (finding.trigger and finding.snapshot):
        yield "previous", text(finding.previous)
    yield "running", text(finding.value)
    if finding.subject == "Cluster":
        return
    if finding.kind in _EXPECTED and (finding.expected is not None or not finding.trigger):
        yield _EXPECTED[finding.kind], text(finding.expected)
    elif finding.kind == "conflict" and finding.expected is not None:
        yield "elsewhere", text(finding.expected)
    if finding.declared is not None:
        yield "declared", text(finding.declared) + (f" ({finding.declared_at})" if finding.declared_at else "")
    elif finding.declared_at:
        yield "declared", f"not set ({finding.declared_at})" if finding.setting else f"at {finding.declared_at}"
    if of_component or finding.default is not None:
        yield "default", text(finding.default)
