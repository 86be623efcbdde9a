"""What `verify` says of a database and of a bundle."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

from recorder.present.text import Span
from recorder.store.verify import Verdict
from schemas import times
from schemas.records import Json
from schemas.wording import counted

if TYPE_CHECKING:
    from recorder.evidence.bundle import checking
    from recorder.evidence.bundle.excerpt_check import Checked


@dataclass
class Outcome:
    promise: str  # what a file that fails is not
    problems: list[str]
    data: dict[str, Json]
    word: Span = ("Verified", "bold green")
    summary: str = ""
    lines: list[tuple[str, int]] = field(default_factory=list)  # each with its indent
    cautions: list[str] = field(default_factory=list)  # what could not be checked


def of_database(verdict: Verdict) -> Outcome:
    outcome = Outcome("as it was recorded", list(verdict.problems), {"kind": "database", **asdict(verdict)})
    outcome.summary = f"{counted(len(verdict.heads), 'chain')}, {counted(verdict.documents, 'document')}"
    for head in verdict.heads:
        kept = counted(head.snapshots - head.first_snapshot + 1, "snapshot")
        pruned = f" (pruned before @{head.first_snapshot})" if head.first_snapshot > 1 else ""
        outcome.lines += [(f"{head.cluster}: {kept}{pruned}, with the head", 0), (head.hash, 4)]
    if verdict.redacted:
        outcome.lines.append((f"{counted(verdict.redacted, 'document')} redacted, as the chains record.", 0))
    return outcome


def of_bundle(verdict: "checking.Verdict") -> Outcome:
    from recorder.evidence.trust import key_id

    index = verdict.index
    data: dict[str, Json] = {
        "kind": "bundle",
        "key": key_id(index.signer.key) if index else None,
        "trusted_key": key_id(verdict.voucher) if verdict.voucher else None,
        "from": times.iso(index.start) if index else None,
        "to": times.iso(index.end) if index else None,
        "members": verdict.members,
        "clusters": list(map(_row, verdict.excerpts)),
    }
    outcome = Outcome("a bundle as its signer made it", list(verdict.problems), data)
    if index is None:
        return outcome
    outcome.summary = f"{counted(verdict.members, 'member')}, signed by the key {data['key']}"
    if verdict.voucher is None:
        outcome.word = ("Consistent, but its signer is unproven", "bold yellow")
    elif verdict.voucher != index.signer.key:
        outcome.summary += f", for which the given key {data['trusted_key']} vouches"
    outcome.lines.append((f"From {times.readable(index.start)} to {times.readable(index.end)}", 0))
    for item in verdict.excerpts:
        name, count = item.held.name, item.last_snapshot - item.first_snapshot + 1
        numbers = f" (@{item.first_snapshot} to @{item.last_snapshot})" * (count > 1)
        redacted = f" ({item.redacted} redacted)" * bool(item.redacted)
        held = f"{counted(count, 'snapshot')}{numbers}, {counted(item.documents, 'document')}{redacted}"
        outcome.lines.append((f"{name}: {held}", 0))
        if item.pruned:
            outcome.cautions.append(f"{name}: the period before @{item.first_snapshot}, which was pruned")
        if item.redacted_outside:
            erased = counted(item.redacted_outside, "document")
            outcome.cautions.append(f"{name}: the redaction of {erased}, whose entry lies outside the period")
    return outcome


def _row(item: "Checked") -> Json:
    counts = ("first_snapshot", "last_snapshot", "head", "pruned", "documents", "redacted")
    own = {
        "cluster": item.held.name,
        "uid": item.held.uid,
        "first_entry": item.held.first,
        "last_entry": item.held.last,
    }
    return own | {name: getattr(item, name) for name in counts}
