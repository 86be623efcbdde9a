"""The evidence of audit logs: which of the logged writes made a change."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from recorder.attribution.model import UNKNOWN, Attribution, Case, Interval
from recorder.attribution.providers import updates_behind
from recorder.attribution.wording import did
from recorder.store import writes
from recorder.store.documents import REDACTED
from schemas.audit import Write
from schemas.objects import kinds
from schemas.records import component_of
from schemas.wording import some

_FARTHEST = 900_000  # milliseconds outside an interval in which a write that was logged inside it is still found
_CALL_TO_START = 5_000  # from a call of a provider to the update that it starts
_GONE = ("delete", "deletecollection")
# `inside`: between the reads. `during`: while one was made. `near`: outside, unless a clock is wrong.
Timing = Literal["inside", "during", "near"]


class Suspect(NamedTuple):
    write: Write
    source: str
    timing: Timing


def from_logs(case: Case) -> Attribution | None:
    if case.view != "running" or not case.moves or not case.record.has_writes:
        return None
    subject = case.change.subject
    suspects = [item for item in _suspects(case, subject) if _can_touch(item.write, case)]
    suspects = [item for item in suspects if item.timing != "near"] or suspects
    named = [item for item in suspects if item.write.subject == subject]
    if able := [item for item in named if _explains(item.write, case)] or _first_put(named, case):
        rivals = named + [item for item in suspects if item.write.verb == "deletecollection" and _went(case)]
        return _verdict(case, _foremost(able, case), rivals, exact=True)
    # Without a name, only a sole actor is worth naming.
    able = [item for item in suspects if case.change.setting is None and _explains(item.write, case)]
    if not able and _went(case) and (namespace := kinds.parts(subject)[1]):
        able = [item for item in _suspects(case, f"Namespace/{namespace}") if item.write.verb == "delete"]
    if len({item.write.actor for item in able}) == 1:
        return _verdict(case, able[-1], [*able, *named], exact=False)
    return None


def _went(case: Case) -> bool:
    return case.change.setting is None and case.change.change == "removed"


def _explains(write: Write, case: Case) -> bool:
    """Whoever edited an object did not thereby make it or delete it."""
    if case.change.setting is not None:
        return write.verb not in _GONE or write.operation is not None  # a provider can delete a part
    return write.verb in _GONE if _went(case) else write.verb == "create"


def _first_put(named: list[Suspect], case: Case) -> list[Suspect]:
    """Azure has one operation to create and to update, and its log does not always say which it was."""
    puts = [item for item in named if (item.write.operation or "").lower().endswith("/write")]
    return [] if _went(case) else puts[:1]


def _can_touch(write: Write, case: Case) -> bool:
    """A provider's call for tags changes nothing else."""
    about_tags = any(word in (write.operation or "").lower() for word in ("tagresource", "setlabels", "/tags/"))
    return not about_tags or any(word in (case.change.setting or "").lower() for word in ("tags", "labels"))


def _suspects(case: Case, subject: str) -> Iterator[Suspect]:
    """Oldest first."""
    record = case.record
    # A provider's update can take many snapshots to show, long after the call that started it.
    starts = [update.started for update in updates_behind(case) if not update.automatic]
    for interval in case.intervals:
        start, end = min([interval.old.started, *starts]) - _FARTHEST, interval.new.at + _FARTHEST
        for write, source, logged in writes.touching(record.db, record.cluster, subject, start, end):
            timing = _timing(case, interval, write, source, logged)
            if write.operation and write.at < interval.old.started and any(_starts(write, at) for at in starts):
                timing = "during"
            if timing:
                yield Suspect(write, source, timing)


def _starts(call: Write, started: int) -> bool:
    return abs(call.at - started) <= _CALL_TO_START


def _timing(case: Case, interval: Interval, write: Write, source: str, logged: int) -> Timing | None:
    """`logged` is the snapshot that found it. Logs are read after the cluster, which orders events without a clock."""
    record, (old, new) = case.record, interval

    def has_own_change(number: int) -> bool:
        return bool(record.moves(case.change.subject, (number - 1, number)))

    if logged < old.number:
        return None
    if logged == old.number:  # so it was made before the old read, or within moments of it
        return None if write.at < old.started or has_own_change(old.number) else "during"
    after_old = record.prompt(source, old.number) or write.at > old.at
    if record.prompt(source, new.number):
        if logged > new.number:  # so after the new read, unless the API server held the line back
            return "near" if old.at < write.at <= new.at and not has_own_change(logged) else None
        before_new = True
    else:
        before_new = write.at <= new.at
    if after_old and before_new:
        return "inside" if write.at <= new.at else "during"
    if not interval.near(write.at) or has_own_change(new.number + 1 if after_old else old.number):
        return None
    return "during" if old.started <= write.at <= new.at else "near"


def _foremost(able: list[Suspect], case: Case) -> Suspect:
    """The last, but a write that changed nothing leaves no trace in managedFields, and so yields to one that did."""
    facts = after.facts if (after := case.moves[-1].after) else {}
    managers = facts.get("wrote_last") or facts.get("managers") or ()

    def rank(item: Suspect) -> tuple[bool, bool, int]:
        tool = (item.write.agent or "").partition("/")[0]
        return item.timing == "inside", bool(tool) and any(name.startswith(tool) for name in managers), item.write.at

    return max(able, key=rank)


def _verdict(case: Case, chosen: Suspect, rivals: list[Suspect], exact: bool) -> Attribution:
    write = chosen.write
    if write.actor == REDACTED:
        return Attribution(UNKNOWN, "none", f"The write that {chosen.source} showed was redacted.", write.at)
    doubts = []
    if others := sorted({item.write.actor for item in rivals} - {write.actor}):
        doubts.append(f"{some(others)} also wrote to it between the two reads.")
    if not exact:
        doubts.append("The log does not name this object.")
    if chosen.timing == "near":
        doubts.append("That is just outside the two reads, if the clocks agree.")
    if any(update.automatic for update in updates_behind(case)):
        doubts.append("The provider also updated it then.")
    if case.change.setting and component_of(case.change.subject) == "Node":
        doubts.append("The writes of kubelets and controllers to nodes are not kept.")
    if gaps := case.record.gaps(case.change.subject, case.intervals[0].old, case.intervals[-1].new):
        doubts.append(f"Another write may be missing from {some(gaps)}.")
    deed = did(write) if write.may_be(case.change.subject) else did(write, write.subject)
    how = "".join(f" {word} {text}" for word, text in (("from", write.address), ("with", write.agent)) if text)
    evidence = " ".join([f"{deed}{how} ({chosen.source}).", *doubts])
    return Attribution(write.actor, "likely" if doubts else "certain", evidence, write.at)
