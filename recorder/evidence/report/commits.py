"""Which change in the code asked for a change in the cluster. docs/reference/bundles.md gives the rules."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from recorder.evidence.report import moments
from recorder.evidence.report.model import Code
from recorder.evidence.report.moments import Ask, Moment
from recorder.evidence.report.scope import Scope
from recorder.forensics.register import Entry
from recorder.store import documents, snapshots, spans
from recorder.store.chain import SnapshotTaken
from recorder.store.states import coverage_slot
from schemas import times
from schemas.clouds.subjects import provider_of
from schemas.records import COMPONENTS, Document, component_of

GRACE_HOURS = 24
NO_MATCH = Code("none")
_NO_CODE = Code("none", note="No code was declared to the recorder.")
_UNREAD = Code("unknown", note="Some of the code could not be read at the time.")
_REDACTED = Code("unknown", note="What changed was redacted.")
_COMMIT = re.compile(r"@([0-9a-f]{12})\Z")
_CODE = "declared:"


def matches(scope: Scope, changes: Sequence[Entry]) -> dict[str, Code]:
    """By each change's id."""
    sources = [(span, item) for span, item in scope.reads if item.source.startswith(_CODE)]
    by_subject: dict[str, list[Entry]] = defaultdict(list)
    for change in changes:
        by_subject[change.subject].append(change)
    found = {
        change.id: code
        for subject, timeline in (_timelines(scope, list(by_subject)) if sources else ())
        for change in by_subject[subject]
        if (code := _match(scope, change, timeline))
    }

    def unmatched(change: Entry) -> Code:
        number = change.snapshots[1]
        read = [item for span, item in sources if span.since <= number < (span.until or number + 1)]
        if change.setting is None and change.change == "changed":
            return _REDACTED
        return _NO_CODE if not read else NO_MATCH if all(item.complete for item in read) else _UNREAD

    return {change.id: found.get(change.id) or unmatched(change) for change in changes}


def _timelines(scope: Scope, subjects: list[str]) -> Iterator[tuple[str, list[Moment]]]:
    """Of those that any code has ever spoken of."""
    assert scope.period is not None
    last = scope.period.last.number
    declared = {subject for subject, view in spans.subjects(scope.db, scope.cluster.id) if view == "declared"}
    kinds = set(map(component_of, declared))
    valued = {name for name in subjects if provider_of(name) or component_of(name) in COMPONENTS}
    objects = [name for name in subjects if name not in valued and declared.intersection(moments.names_in_code(name))]
    of_settings = moments.of_settings(scope, last, {name for name in valued if component_of(name) in kinds})
    return chain(of_settings.items(), moments.of_objects(scope, last, objects))


def _match(scope: Scope, change: Entry, timeline: list[Moment]) -> Code | None:
    old, new = (max(bisect_right(timeline, n, key=lambda item: item.snapshot) - 1, 0) for n in change.snapshots)
    deadline = change.between[1] + GRACE_HOURS * 3_600_000
    reach = new
    while reach + 1 < len(timeline) and scope.time(timeline[reach + 1].snapshot) <= deadline:
        reach += 1
    asking = next((index for index in range(new, old - 1, -1) if timeline[index].asks(change)), None)
    for index in range(new + 1, reach + 1) if asking is None else ():
        if not timeline[index].has(change):
            break
        if timeline[index].asks(change):
            asking = index
            break
    if asking is None:
        return None
    came = asking
    while came and timeline[came - 1].asks(change):
        came -= 1
    first, before = timeline[came], timeline[came - 1] if came else None
    ask = first.asks(change)
    assert ask is not None
    if any(moment.has(change) for moment in timeline[came : old + 1]):
        note = "It went back to what the code already said."
        return Code("none", location=ask.location, note=note) if ask.written else None
    # Without an edit of the code, only a default has moved.
    if (before is None or not before.code or before.code == first.code) and not ask.written:
        return None
    if before and before.code and not first.code:
        return _deletion(scope, change, before, first)
    return _committed(scope, change, ask, before, timeline[came : reach + 1])


def _committed(scope: Scope, change: Entry, ask: Ask, before: Moment | None, since: list[Moment]) -> Code:
    """The first commit with which it asked. A later one may only have touched the file."""
    # A template keeps its commit when its values change, and a commit that did not ask cannot be the one.
    earlier = {_commit(item.facts.get("at")) for item in before.code.values()} if before else set()
    for moment in since:
        if not (now := moment.asks(change)):
            break
        if (commit := _commit(now.location)) and commit not in earlier:
            return _code(scope, change, moment, now.location, commit)
    return _code(scope, change, since[0], ask.location, None)


def _deletion(scope: Scope, change: Entry, before: Moment, after: Moment) -> Code | None:
    """A declaration that has gone has no location, but what is left of its file has."""
    snapshot = snapshots.numbered(scope.db, scope.cluster.id, after.snapshot)
    assert snapshot is not None
    query = "SELECT payload FROM chain WHERE cluster = ? AND seq = ?"
    taken = documents.decode(scope.db.execute(query, (scope.cluster.id, snapshot.seq)).fetchone()[0], SnapshotTaken)
    slot, was = next(iter(before.code.items()))
    if coverage_slot(slot.source) in taken.drop:  # the config changed, and not the code
        return None
    path = _path(was.facts.get("at"))
    beside = (bytes.fromhex(item[4]) for item in taken.set if (item[0], *item[2:4]) == (slot.source, *slot[2:]))
    for content_hash in beside:
        (body,) = scope.db.execute("SELECT body FROM documents WHERE hash = ?", (content_hash,)).fetchone()
        place = documents.decode(body or "{}", Document).facts.get("at")
        if _path(place) == path and (commit := _commit(place)) and commit != _commit(was.facts.get("at")):
            return _code(scope, change, after, f"{path}@{commit}", commit)
    return _code(scope, change, after, path, None)


def _code(scope: Scope, change: Entry, moment: Moment, location: str | None, commit: str | None) -> Code:
    seen, afterwards = times.iso(scope.time(moment.snapshot)), moment.snapshot > change.snapshots[1]
    return Code("commit" if commit else "uncommitted", commit, location, seen, afterwards)


def _commit(location: str | None) -> str | None:
    """None too for a file that differs from its commit, whose location ends in `+dirty`."""
    return found[1] if (found := _COMMIT.search(location or "")) else None


def _path(location: str | None) -> str | None:
    return location and location.rpartition(":")[0]
