"""`check --format markdown`: a comment for a pull request.

All text that is not our own stands in code spans, where GitHub makes no markup, link, emoji or mention of it.
"""

import re
from collections.abc import Iterator, Sequence

from recorder.cli.outcome import Outcome
from recorder.present.findings import grouped, tally, values
from recorder.present.text import safe
from schemas.findings import Episode, weight
from schemas.wording import counted, some

MOST_BYTES = 60_000  # GitHub takes 65,536 characters, and a workflow may add some of its own
_MOST_GAPS = 10
_LONGEST_SPAN = 500


def markdown(outcome: Outcome) -> str:
    parts = [*_verdict(outcome), *_gaps(outcome)]
    room = MOST_BYTES - sum(len(part.encode()) + 2 for part in parts) - 200
    groups = grouped(outcome.open)
    groups.sort(key=lambda group: -weight(group[0].finding.severity))
    severity = None
    for index, group in enumerate(groups):
        heading = "" if group[0].finding.severity == severity else f"### {group[0].finding.severity.title()}\n\n"
        severity, part = group[0].finding.severity, heading + _item(group)
        room -= len(part.encode()) + 2
        if room < 0:
            left_out = counted(sum(map(len, groups[index:])), "more finding")
            parts.append(f"**Left out for length: {left_out}**, {severity} or less. `--format json` has them all.")
            break
        parts.append(part)
    return "\n\n".join(parts)


def _verdict(outcome: Outcome) -> Iterator[str]:
    gate = outcome.gate if outcome.gate == "critical" else f"{outcome.gate} or above"
    if outcome.gating:
        also = ", and coverage is incomplete" if outcome.gaps or outcome.errors else ""
        yield f"## cprec: failed, with {counted(len(outcome.gating), 'finding')} at {gate}{also}"
    elif outcome.gaps or outcome.errors:
        yield "## cprec: incomplete, so this is not an all-clear"
    else:
        yield f"## cprec: passed, with no open finding at {gate}"
    if outcome.coverage:
        yield f"Checked {_code(some(list(outcome.coverage)))}: {tally(outcome.findings)}."


def _gaps(outcome: Outcome) -> Iterator[str]:
    alike: dict[tuple[str, str, str], list[str]] = {}
    for cluster, gap in sorted(outcome.gaps, key=lambda item: item[1].cause is not None):
        alike.setdefault((cluster, gap.outcome, gap.detail), []).append(gap.source)
    lines = [f"- Not checked at all: {_code(error)}" for error in outcome.errors]
    for (cluster, how, detail), sources in alike.items():
        lines.append(f"- {_code(cluster)} {_code(some(sources))} {how}: {_code(detail or how)}")
    if lines:
        yield "### Coverage is incomplete"
        yield "These could not be read in full, so there may be findings that are not listed here."
        more = [f"- and {len(lines) - _MOST_GAPS} more"] if len(lines) > _MOST_GAPS else []
        yield "\n".join(lines[:_MOST_GAPS] + more)


def _item(group: Sequence[Episode]) -> str:
    episode, finding = group[0], group[0].finding
    subjects = some([item.finding.subject for item in group])
    setting = f" {_code(finding.setting)}" if finding.setting else ""
    rows = [*values(finding), *([("note", episode.note)] if episode.note else [])]
    alike = f" and {len(group) - 1} alike" if len(group) > 1 else ""
    lines = [
        f"- **{finding.kind}** in {_code(episode.cluster)}: {_code(subjects)}{setting}",
        f"  - {_code(finding.message)}",
        *(f"  - {label}: {_code(text)}" for label, text in rows),
        f"  - id: {_code(episode.id)}{alike}",
    ]
    return "\n".join(lines)


def _code(text: str) -> str:
    """A code span on one line, with a fence that is longer than any run of backticks inside it."""
    text = safe(text)
    if len(text) > _LONGEST_SPAN:
        text = text[: _LONGEST_SPAN - 1] + "…"
    text = re.sub(r"`{8}(?=`)", r"\g<0> ", text)  # GitHub's parser gives up on very long fences
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}{text}{fence}" if text and "`" not in text else f"{fence} {text} {fence}"
