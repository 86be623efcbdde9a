"""What a step changed, and how much each change matters by the rules of its time."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from recorder.compare.changes import Change, changes
from recorder.compare.clouds.direction import Weakness, weakness
from recorder.compare.direction import weakened_by
from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.compare import differences
from recorder.compare.objects.meaning.effect import effects
from recorder.compare.views import Views
from recorder.forensics.focus import Focused, is_gate, is_node
from recorder.forensics.narrowing import narrowed
from recorder.forensics.replay import Replay, Step
from recorder.forensics.surroundings import Around
from schemas.clouds.subjects import kind_of, provider_of
from schemas.findings import Severity, weight
from schemas.records import COMPONENTS, Document, Json, View, component_of
from schemas.state import State

REDACTED = "A version of it was redacted, so what changed here is unknown."


class Judged(NamedTuple):
    change: Change
    severity: Severity | None = None  # None: it was not judged, or cannot be


def judged(replay: Replay, step: Step, view: View, explain: bool) -> list[Judged]:
    """The changes of `diff`, in its order. To `explain` those of objects, the replay must hold the whole cluster."""
    then, now = step.then, step.now

    def inventory(subject: str) -> Inventory:
        return Around(replay.state(), replay.objects, subject, _object(then, subject))

    objects = {name for name in now.focus if view == "running" and _is_object(replay, name)}
    edited = {name for name in objects if then.state.slots(name, view) and now.state.slots(name, view)}
    found = [item for name in edited for item in _of_edit(replay, step, name, explain)]
    if rest := set(now.focus) - edited:
        for change in changes_of(then, now, rest, view):
            if not explain:
                found.append(Judged(change))
            elif change.subject in objects:
                found.append(_of_existence(step, change, inventory(change.subject)))
            else:
                found.append(_of_setting(step, change, view, inventory))
    between = (then.state.snapshot, now.state.snapshot)
    for subject, its_view in step.redacted:
        if its_view == view and subject in now.focus:
            found.append(Judged(Change(subject, None, "changed", None, None, between, effect=REDACTED)))
    return sorted(found, key=lambda item: item.change.subject)


def change_kind(before: Json, after: Json) -> Literal["added", "removed", "changed"]:
    return "added" if before is None else "removed" if after is None else "changed"


def changes_of(then: Focused, now: Focused, subjects: set[str], view: View) -> Iterator[Change]:
    earlier, later = then.on(subjects), now.on(subjects)
    for subject in subjects:
        if component_of(subject) in COMPONENTS and all(side.state.slots(subject, "running") for side in (then, now)):
            before, after = narrowed(then.of(subject, view), now.of(subject, view))
            earlier.replace(before)
            later.replace(after)
    return changes(earlier, later, view)


def _is_object(replay: Replay, subject: str) -> bool:
    kind = replay.objects.kinds.get(component_of(subject))
    return kind is not None and (not kind.only or subject in kind.only)


def _object(views: Views, subject: str) -> Document | None:
    return next((views.state.entries[slot].document for slot in views.state.slots(subject, "running")), None)


def _read(state: State, subject: str) -> tuple[int, Document]:
    slot = state.slots(subject, "running")[0]
    return state.last_read(slot), state.entries[slot].document


def bare_edits(then: State, now: State, subject: str, inventory: Inventory) -> Iterator[Change]:
    """The changes to an object that both states have, without their effects."""
    (was, before), (read, after) = _read(then, subject), _read(now, subject)
    for setting, old, new in differences(subject, before, after, inventory, mode="observed"):
        yield Change(subject, setting, change_kind(old, new), old, new, (was, read))


def _of_edit(replay: Replay, step: Step, subject: str, explain: bool) -> Iterator[Judged]:
    (was, before), (now, after) = _read(step.then.state, subject), _read(step.now.state, subject)
    inventory = Around(replay.state(), replay.objects, subject, before)
    if not explain:
        yield from map(Judged, bare_edits(step.then.state, step.now.state, subject, inventory))
        return
    for name, old, new, severity, _, text in effects(subject, before, after, inventory, mode="observed"):
        yield Judged(Change(subject, name, change_kind(old, new), old, new, (was, now), effect=text), severity)


def _of_existence(step: Step, change: Change, inventory: Inventory) -> Judged:
    subject = change.subject
    (effect,) = effects(subject, _object(step.then, subject), _object(step.now, subject), inventory, mode="observed")
    return Judged(change._replace(effect=effect.text), effect.severity)


def _of_setting(step: Step, change: Change, view: View, inventory: Callable[[str], Inventory]) -> Judged:
    subject, setting = change.subject, change.setting
    if provider_of(subject) and view == "running":
        found = max(_weaknesses(step, change, inventory(subject)), key=lambda item: weight(item.severity), default=None)
    elif setting:
        rule = weakened_by(step.now.of(subject, view), setting, change.before, change.after)
        found = Weakness(rule.severity, rule.why) if rule else None
    else:
        return Judged(change, "info" if is_node(subject) else "low")
    if found:
        return Judged(change._replace(effect=found.why), found.severity)
    routine = component_of(subject) in ("Node", "FeatureGates") or (change.by_default and is_gate(subject, setting))
    return Judged(change, "info" if routine or "history" in step.now.of(subject, view).traits(setting or "") else "low")


def _weaknesses(step: Step, change: Change, inventory: Inventory) -> Iterator[Weakness]:
    settings = step.now.resource(change.subject)
    if change.setting:
        yield from filter(None, [weakness(settings, inventory, change.setting, change.before, change.after)])
    elif change.change == "added":
        for name in sorted(settings.names()):
            if settings.in_effect(name) and (value := settings.get(name)):
                yield from filter(None, [weakness(settings, inventory, name, settings.default(name), value.value)])
    elif (kind := settings.table.subjects.get(kind_of(change.subject))) and kind.removed:
        yield Weakness(kind.removed.severity, kind.removed.why)
