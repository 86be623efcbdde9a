"""Waiting out a provider's update, for a bounded time. What it changes meanwhile is recorded, and judged afterwards."""

from recorder.compare.clouds import resources
from recorder.compare.clouds.changes import resource_changes
from recorder.compare.past import Timeline
from recorder.compare.views import Views
from schemas.records import Json
from schemas.state import Coverage, Slot, Stale, State
from schemas.wording import some

UPDATING = "updating"


def waited_for(state: State) -> dict[str, int]:
    """Each subject whose findings wait, and the snapshot at which it was last judged."""
    note = state.coverage.get(UPDATING)
    return {item.subject: item.last_read for item in note.stale} if note else {}


def earliest_known(subject: str, snapshot: int, last: Views, timeline: Timeline) -> Views:
    """The first state from that snapshot on in which a subject that has been there all along was not redacted."""
    states = map(timeline.at, range(snapshot, last.state.snapshot))
    return next((views for views in states if views.resource(subject).parts), last)


def waiting(now: Views, last: Views, timeline: Timeline, seconds: float) -> Coverage | None:
    """It is `partial` while a change goes unjudged, so that waiting is never an all-clear."""
    before, already = resources.running(last.state), waited_for(last.state)
    held: list[Stale] = []
    changed = False
    for subject, slot in sorted(resources.running(now.state).items()):
        if subject not in before or not _busy(now.state, slot):
            continue
        if subject in already:
            settled = already[subject]
            if now.state.fresh(slot) and timeline.now - timeline.time(settled + 1) >= seconds * 1000:
                continue
        elif _busy(last.state, before[subject]):  # the time is up, or it was never seen at rest
            continue
        else:
            settled = last.state.last_read(before[subject])
        held.append(Stale(subject, slot.view, slot.part, settled))
        then = earliest_known(subject, settled, last, timeline)
        changed = changed or any(resource_changes(then, now, subject)) or _code(then, subject) != _code(now, subject)
    if not held:
        return None
    detail = f"the provider is updating {some([item.subject for item in held])}, so new findings there wait for that."
    return Coverage(UPDATING, "partial" if changed else "ok", detail, stale=tuple(held))


def _code(views: Views, subject: str) -> list[dict[str, Json]]:
    return [layer.document.settings for layer in views.resource(subject, "declared").layers("")]


def _busy(state: State, slot: Slot) -> bool:
    return bool(state.entries[slot].document.facts.get("busy"))
