"""From letters to a message, with the values as the record has them at the moment of sending."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, zip_longest

from recorder.alerts import causes, lookup
from recorder.alerts.messages import Message, at_most
from recorder.alerts.outbox import Letter, Notice
from recorder.alerts.tickets import Ref
from recorder.present.findings import finding_row, ordered, values, waiver_text
from recorder.setup import Setup
from recorder.store import clusters, database
from schemas import times
from schemas.config import owner_of
from schemas.findings import SEVERITIES, Episode, Finding, weight
from schemas.wording import counted, some

_BLOCKS = 12
_ROWS = 100
_DIGEST_LINES = 25
_STATES = ("open", "waived", "resolved", "superseded")
_OUTCOMES = {"waived": "Waived", "resolved": "Resolved", "superseded": "No longer watched"}


def rendered(letters: Sequence[Letter], setup: Setup) -> Message:
    parts: list[Message] = []
    for _, run in groupby((letter.notice for letter in letters), lambda notice: (notice.cluster, notice.seq)):
        notices = list(run)
        name, known = _read(notices, setup)
        for notice in notices:
            parts.append(_message(notice, name, [known[ref] for ref in notice.episodes if ref in known], setup))
    return _digest(parts, letters[0].due) if letters[0].gathered else parts[0]


def _read(notices: Sequence[Notice], setup: Setup) -> tuple[str, dict[Ref, Episode]]:
    """A lock will pass, so that is an error. Damage will not, so the message goes without its details."""
    first = notices[0]
    if setup.database.exists():
        with suppress(database.DamagedError), database.readable(setup.database) as db:
            for row in clusters.every(db):
                if row.uid == first.cluster:
                    wanted = [ref for notice in notices for ref in notice.episodes]
                    return row.name, lookup.as_of(db, row, first.seq, wanted)
    return first.name, {}


def _message(notice: Notice, name: str, episodes: Sequence[Episode], setup: Setup) -> Message:
    cluster = next((each for each in setup.config.clusters if each.name == name), None)
    owners = list(cluster.owners.items()) if cluster else []
    groups = _grouped(episodes)
    ids = [finding_id for finding_id, _ in notice.episodes]
    lines = [line for group in groups[:_BLOCKS] for line in (*_block(group), "")]
    if len(groups) > _BLOCKS:
        lines += [f"And {len(groups) - _BLOCKS} more, which `cprec findings {name} --all` lists.", ""]
    if notice.state == "superseded":
        lines += ["Nothing showed that this was put right.", ""]
    if not episodes:
        lines += [f"The record no longer has the details of {some(ids)}.", ""]
    # Each group's first, then each one's second, so that the limit costs only repeats.
    listed = [episode for rank in zip_longest(*groups) for episode in rank if episode][:_ROWS]
    owner = {episode.id: owner_of(episode.finding.subject, owners) for episode in episodes}
    return Message(
        delivery=notice.delivery,
        event=notice.event,
        source="cluster",
        key=notice.key,
        state=notice.state,
        at=notice.at,
        severity=notice.severity,
        cluster=name,
        labels=cluster.labels if cluster else {},
        owners=sorted(set(filter(None, owner.values()))),
        headline=f"{_lead(notice, episodes)} {name}: {_about([e for e in episodes if e.state == notice.state], ids)}",
        lines=lines[:-1],
        ids=ids,
        findings=[finding_row(episode) | {"owner": owner[episode.id]} for episode in listed],
    )


def _grouped(episodes: Sequence[Episode]) -> list[list[Episode]]:
    groups: dict[tuple[str, str], list[Episode]] = {}
    for episode in sorted(ordered(episodes), key=lambda episode: _STATES.index(episode.state)):
        groups.setdefault((episode.state, causes.gist(episode.finding)), []).append(episode)
    return list(groups.values())


def _lead(notice: Notice, episodes: Sequence[Episode]) -> str:
    if notice.state == "open":
        return f"[{notice.severity}{', updated' if notice.event == 'updated' else ''}]"
    acknowledged = any((episode.note or "").startswith("acknowledged") for episode in episodes)
    return f"[{'Acknowledged' if acknowledged and notice.state == 'resolved' else _OUTCOMES[notice.state]}]"


def _about(episodes: Sequence[Episode], ids: Sequence[str]) -> str:
    matters = list({causes.matter(episode.finding): episode.finding for episode in episodes}.values())
    if len(matters) < 2:
        return _what(episodes) if episodes else counted(len(ids), "finding")
    if matters[0].kind == "blind":
        return f"{len(matters)} sources cannot be read in full"
    if versions := next((finding.versions for finding in matters if finding.versions), None):
        brought = [finding for finding in matters if finding.versions == versions]
        return f"{_count(brought)} from the upgrade of {versions[0]} to {versions[1]}"
    return f"{_count(matters)} on {some(sorted(set(map(causes.peers, matters))))}"


def _count(findings: Sequence[Finding]) -> str:
    kinds = {finding.kind for finding in findings}
    return counted(len(findings), f"{kinds.pop()} finding" if len(kinds) == 1 else "finding")


def _what(group: Sequence[Episode]) -> str:
    finding = group[0].finding
    subject = finding.subject if len(group) == 1 else f"{len(group)} of {causes.peers(finding)}"
    return " ".join(filter(None, (finding.kind, subject, finding.setting)))


def _block(group: Sequence[Episode]) -> Iterator[str]:
    episode, finding = group[0], group[0].finding
    yield f"{finding.severity.upper() if episode.state == 'open' else episode.state.capitalize()}: {_what(group)}"
    if episode.state == "superseded":  # its values say nothing of the present
        yield f"  id: {episode.id}" + (f" ({episode.note})" if episode.note else "")
        return
    yield f"It was: {finding.message}" if episode.state == "resolved" else finding.message
    yield from (f"  {label}: {text}" for label, text in values(finding))
    if finding.trigger not in (None, "none"):
        yield f"  trigger: {finding.trigger}" + (f" ({' to '.join(finding.versions)})" if finding.versions else "")
    if len(group) > 1:
        yield f"  subjects: {some([each.finding.subject for each in group])}"
    if episode.waiver:
        yield f"  waiver: {waiver_text(episode.waiver)}"
    elif episode.note:
        yield f"  note: {episode.note}"
    alike = f" and {len(group) - 1} alike" if len(group) > 1 else ""
    yield f"  id: {episode.id}{alike}, since {times.readable(episode.first_seen)}"


def _digest(parts: Sequence[Message], at: int) -> Message:
    events = Counter(part.event for part in parts)
    latest = sorted(
        {part.key: part for part in parts}.values(), key=lambda part: (part.state != "open", -weight(part.severity))
    )
    still = Counter(part.severity for part in latest if part.state == "open")
    tally = ", ".join(f"{still[severity]} {severity}" for severity in SEVERITIES if still[severity])
    return Message(
        delivery=causes.mark(*(part.delivery for part in parts)),
        event="digest",
        source="cluster",
        at=at,
        severity=latest[0].severity,
        headline=f"[Digest] {counted(len({part.cluster for part in parts}), 'cluster')}: "
        + ", ".join(f"{events[event]} {event}" for event in ("opened", "updated", "resolved") if events[event]),
        lines=[
            f"Of these, still open: {tally or 'none'}. `cprec findings` lists all that is open.",
            *at_most(_DIGEST_LINES, (f"{part.headline} (id {part.ids[0]})" for part in latest)),
        ],
        parts=parts,
    )
