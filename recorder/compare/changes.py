"""What differs between two states: history, whether or not it is a finding."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from recorder.compare.case import earlier_name, left_value
from recorder.compare.clouds.changes import resource_changes
from recorder.compare.effective import Settings, Value
from recorder.compare.objects.meaning.effect import effects
from recorder.compare.views import Views
from schemas.clouds.subjects import PROVIDERS, provider_of
from schemas.records import COMPONENTS, Document, Json, View, component_of
from schemas.values import is_empty

VERSION = "version"


class Change(NamedTuple):
    subject: str
    setting: str | None  # None: the subject itself came or went
    change: Literal["added", "removed", "changed"]
    before: Json
    after: Json
    between: tuple[int, int]  # the snapshots that last read the old value and that read the new one
    by_default: bool = False  # nobody set it on either side
    effect: str | None = None  # of a change to an object: what it does, such as the access gained and lost


def changes(then: Views, now: Views, view: View) -> Iterator[Change]:
    """In the order of subjects."""
    subjects = _worth_comparing(then, now, view)
    kinds = set(map(component_of, subjects))
    old, new = set(then.subjects(view, kinds)), set(now.subjects(view, kinds))
    alike: dict[object, list[Change]] = {}  # a pool's kubelets all change in the same way
    for subject in sorted((old | new) & subjects):
        is_object = view == "running" and now.inventory.slot(subject) is not None
        if subject not in old or subject not in new:
            change = _came_or_went(then, now, subject, view, subject in new)
            if change and is_object:
                told = effects(subject, _object(then, subject), _object(now, subject), now.inventory, mode="observed")
                change = change._replace(effect=told[0].text if told else None)
            yield from filter(None, [change])
        elif is_object:
            yield from _of_object(then, now, subject)
        elif view == "running" and provider_of(subject):
            for setting, old_value, value in resource_changes(then, now, subject):
                yield _change(subject, setting, old_value, value, not old_value.explicit and not value.explicit)
        else:
            yield from _version(then, now, subject) if view == "running" else ()
            before, after = then.of(subject, view), now.of(subject, view)
            if (key := (before.basis(), after.basis())) not in alike:
                alike[key] = list(_settings(before, after))
            yield from (change._replace(subject=subject) for change in alike[key])


def _worth_comparing(then: Views, now: Views, view: View) -> set[str]:
    """Components, whose values also follow defaults and other documents, and whatever has another document."""
    old, new = then.state.entries, now.state.entries
    moved = [slot for slot, entry in new.items() if (was := old.get(slot)) is None or was.hash != entry.hash]
    moved += old.keys() - new.keys() if moved or len(old) != len(new) else ()
    components = (*then.subjects(view, COMPONENTS), *now.subjects(view, COMPONENTS))
    components += tuple(name for provider in PROVIDERS if now.state.slots(name := f"{provider}/cluster", view))
    return {*components, *(slot.subject for slot in moved if slot.view == view)}


def _came_or_went(then: Views, now: Views, subject: str, view: View, came: bool) -> Change | None:
    if came and (read := _last_looked(now, subject, view, then)):
        return Change(subject, None, "added", None, None, (read, now.state.snapshot))
    if not came and _last_looked(then, subject, view, now, must_be_fresh=True):
        return Change(subject, None, "removed", None, None, (then.state.snapshot, now.state.snapshot))
    return None


def _object(views: Views, subject: str) -> Document | None:
    return next((views.state.entries[slot].document for slot in views.state.slots(subject, "running")), None)


def _of_object(then: Views, now: Views, subject: str) -> Iterator[Change]:
    was, is_now = (views.state.last_read(views.state.slots(subject, "running")[0]) for views in (then, now))
    for effect in effects(subject, _object(then, subject), _object(now, subject), now.inventory, mode="observed"):
        kind = _kind(effect.before, effect.after)
        yield Change(subject, effect.setting, kind, effect.before, effect.after, (was, is_now), effect=effect.text)


def _kind(before: Json, after: Json) -> Literal["added", "removed", "changed"]:
    return "added" if before is None else "removed" if after is None else "changed"


def _last_looked(having: Views, subject: str, view: View, lacking: Views, must_be_fresh: bool = False) -> int | None:
    """When the state that lacks a subject had last looked where it would be. Unknown is not absent."""
    slots = having.state.slots(subject, view) or having.state.slots(subject, "running")
    documents = (having.state.entries[slot].document for slot in slots)
    if not any(document.settings or "apiVersion" in document.facts for document in documents):
        return None  # only the recorder's own bookkeeping
    looked = []
    for slot in slots:
        coverage = lacking.state.coverage.get(slot.source)
        if coverage and coverage.outcome == "ok":
            looked.append(lacking.state.snapshot)
        elif coverage and coverage.last_read and not must_be_fresh:
            looked.append(coverage.last_read)
    return max(looked, default=None)


def _version(then: Views, now: Views, subject: str) -> Iterator[Change]:
    if not now.has_version(subject):
        return
    was, new = then.topology.version(subject), now.topology.version(subject)
    if was and new and was != new:
        read = max(map(then.state.last_read, then.state.slots(subject, "running")))
        yield Change(subject, VERSION, "changed", was, new, (read, now.state.snapshot))


def _settings(before: Settings, after: Settings) -> Iterator[Change]:
    names = before.notable() | after.notable()
    if before.baseline and after.baseline:
        moved = before.baseline.values != after.baseline.values
        names = before.names() | after.names() if moved else names
        names = set(map(after.baseline.name, names))
    for setting in sorted(names):
        old, new = left_value(before, after, setting), after.get(setting)
        if old is None or new is None or _only_in_one_version(before, after, setting, old, new):
            continue
        by_default = _unset(before, earlier_name(before, after, setting), old) and _unset(after, setting, new)
        yield _change(after.subject, setting, old, new, by_default)


def _change(subject: str, setting: str, old: Value, new: Value, by_default: bool) -> Change:
    between = (old.layer.read, new.layer.read)
    return Change(subject, setting, _kind(old.value, new.value), old.value, new.value, between, by_default)


def _unset(settings: Settings, setting: str, value: Value) -> bool:
    from_configz = value.origin == "api" and settings.baseline is not None
    return not value.explicit or (from_configz and not settings.customised(setting, value.value))


def _only_in_one_version(before: Settings, after: Settings, setting: str, old: Value, new: Value) -> bool:
    """A flag that a version brings or drops, and that nobody used, is no change to the cluster."""
    if before.baseline is None or (old.value is not None and new.value is not None):
        return False
    return (_unset(before, setting, old) or is_empty(old.value)) and _unset(after, setting, new)
