"""Findings and coverage, as rows for programs and as text for people."""

from collections.abc import Iterable, Sequence

from recorder.cli import terminal
from recorder.gaps import Gap
from recorder.present.coverage import coverage_summary
from recorder.present.findings import grouped, labels, values, waiver_text
from recorder.present.text import Span
from recorder.schedule import Schedule
from schemas import times
from schemas.findings import Episode
from schemas.state import Coverage
from schemas.waivers import Waiver
from schemas.wording import some

_STYLES = {
    "critical": "bold red reverse",
    "high": "bold red",
    "medium": "yellow",
    "low": "cyan",
    "info": "dim",
}
_TRIAGE = {
    "unapplied-merge": "the code moved",
    "out-of-band": "the cluster moved",
    "controller": "another controller wrote it",
    "provider": "the provider changed it",
    "waived-emergency": "a waiver holds it",
}
_INDENT = 4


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
        triage, owner = labels(episode).values()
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


def warn_if_old(cluster: str, gap: Gap | None, schedule: Schedule) -> None:
    if gap and gap.lasting:
        terminal.warn(
            f"{cluster}: the last snapshot is {times.age(gap.end - gap.start)} old, and one is due {schedule}."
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
