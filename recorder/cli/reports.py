"""Findings and coverage, as rows for programs and as text for people."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from recorder.cli import terminal
from recorder.cli.terminal import Span, brief_text, value_text
from recorder.compare.notes import some
from recorder.compare.pools import POOL
from recorder.gaps import Gap
from recorder.schedule import Schedule
from schemas import times
from schemas.findings import KINDS, SEVERITIES, Episode, Finding
from schemas.records import COMPONENTS, Json, component_of
from schemas.state import Coverage
from schemas.waivers import VALUES, Acceptance, Waiver
from schemas.wording import counted

FINDING_KEYS = (
    *("id", "cluster", "kind", "severity", "state", "subject", "setting", "value", "previous", "declared"),
    *("declared_at", "default", "trigger", "first_seen", "message", "expected", "from_version", "to_version"),
    *("episode", "last_changed", "note", "waiver", "triage", "owner"),
)
_STYLES = {
    "critical": "bold red reverse",
    "high": "bold red",
    "medium": "yellow",
    "low": "cyan",
    "info": "dim",
}
_EXPECTED = {"pending": "on disk", "at-risk": "upgraded", "skew": "peers", "default-moved": "upgraded"}
_TRIAGE = {
    "unapplied-merge": "the code moved",
    "out-of-band": "the cluster moved",
    "controller": "another controller wrote it",
    "provider": "the provider changed it",
    "waived-emergency": "a waiver holds it",
}
_INDENT = 4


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
        **_labels(episode),
    }
    return {key: own[key] if key in own else getattr(episode.finding, key) for key in FINDING_KEYS}


def _labels(episode: Episode) -> dict[str, str | None]:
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


def coverage_row(cluster: str, coverage: Coverage) -> dict[str, Json]:
    return {
        "cluster": cluster,
        "source": coverage.source,
        "outcome": coverage.outcome,
        "detail": coverage.detail or None,
    }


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
        groups.setdefault((episode.cause, ended, *_labels(episode).values()), []).append(episode)
    return list(groups.values())


def print_findings(episodes: Iterable[Episode]) -> None:
    for group in grouped(episodes):
        episode, finding = group[0], group[0].finding
        subject = finding.subject if len(group) == 1 else f"{len(group)} of {finding.subject.partition('/')[0]}"
        terminal.line()
        terminal.line(
            (finding.severity.upper(), _STYLES[finding.severity]),
            f" {finding.kind}  {subject}  ",
            (finding.setting or "", "bold"),
        )
        terminal.line(finding.message, indent=_INDENT)
        rows: list[tuple[str, Span]] = [
            (label, (text, "bold") if label == "running" else text) for label, text in values(finding)
        ]
        if len(group) > 1:
            rows.append(("subjects", some([item.finding.subject for item in group])))
        triage, owner = _labels(episode).values()
        if triage:
            rows.append(("triage", f"{triage} ({_TRIAGE[triage]})"))
        if owner:
            rows.append(("owner", owner))
        if episode.waiver:
            rows.append(("waived" if isinstance(episode.waiver, Waiver) else "excluded", waiver_text(episode.waiver)))
        elif episode.state == "open" and episode.note:
            rows.append(("note", episode.note))
        elif episode.state != "open":
            rows.append(
                (
                    episode.state,
                    times.readable(episode.changed) + (f": {episode.note}" if episode.note else ""),
                )
            )
        more = f" and {len(group) - 1} alike" if len(group) > 1 else ""
        rows.append(("id", (f"{episode.id}{more}, since {times.readable(episode.first_seen)}", "dim")))
        for label, value in rows:
            terminal.labelled(label, value, indent=_INDENT)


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


def warn_if_old(cluster: str, gap: Gap | None, schedule: Schedule) -> None:
    if gap and gap.lasting:
        terminal.warn(
            f"{cluster}: the last snapshot is {times.age(gap.end - gap.start)} old, and one is due {schedule}."
        )


def coverage_summary(coverage: Iterable[Coverage]) -> str:
    counts = Counter(item.outcome for item in coverage if not item.source.startswith("note:"))
    return f"{counted(counts.total(), 'source')}: " + ", ".join(
        f"{count} {outcome}" for outcome, count in counts.most_common()
    )


def print_coverage(coverage: Sequence[Coverage]) -> None:
    terminal.line(("Coverage", "bold"), f" of {coverage_summary(coverage)}")
    alike: dict[tuple[str, str], list[str]] = {}
    for item in coverage:
        if item.detail or item.outcome != "ok":
            outcome = "note" if item.outcome == "ok" else item.outcome
            alike.setdefault((outcome, item.detail), []).append(item.source.removeprefix("note:"))
    for (label, detail), sources in alike.items():
        terminal.labelled(label, f"{some(sources)}: {detail}", indent=_INDENT)


def warn_of_gaps(cluster: str, coverage: Iterable[Coverage]) -> None:
    for item in coverage:
        if not item.complete and not item.cause:
            terminal.warn(f"{cluster}: {item.source} {item.outcome}: {item.detail}")
        elif item.source == "note:catalogue":
            terminal.warn(f"{cluster}: {item.detail}")
