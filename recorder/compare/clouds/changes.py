"""What differs between two reads of a managed cluster's subject."""

from collections.abc import Iterator

from recorder.compare.clouds.settings import ResourceSettings
from recorder.compare.effective import Value
from recorder.compare.views import Views
from schemas.records import Json


def resource_changes(then: Views, now: Views, subject: str) -> Iterator[tuple[str, Value, Value]]:
    before, after = then.resource(subject), now.resource(subject)
    for setting in sorted(before.names() | after.names()):
        old, new = before.get(setting), after.get(setting)
        if old is None or new is None or after.same(setting, old.value, new.value):
            continue
        if not _read_differently(before, after, setting, old, new):
            yield setting, old, new
    was, is_now = before.fact("platform_version"), after.fact("platform_version")
    if was and is_now and was != is_now:
        yield "platformVersion", Value(was, "api", before.layers("")[0]), Value(is_now, "api", after.layers("")[0])


def _read_differently(before: ResourceSettings, after: ResourceSettings, setting: str, old: Value, new: Value) -> bool:
    """Another SDK shows other fields, and names where the last one had numbers. All know those of the catalogue."""
    if before.fact("reader") == after.fact("reader") or after.listed(setting):
        return False
    return not old.explicit or not new.explicit or _shape(old.value) != _shape(new.value)


def _shape(value: Json) -> object:
    if isinstance(value, dict):
        return frozenset((key, _shape(item)) for key, item in value.items())
    return frozenset(map(_shape, value)) if isinstance(value, list) else type(value)
