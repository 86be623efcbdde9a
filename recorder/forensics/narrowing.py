"""Which of a component's hundreds of settings can differ between two reads, so that only those are worked out."""

from collections.abc import Set
from dataclasses import dataclass

from recorder.compare import implied
from recorder.compare.effective import ADMISSION_PLUGINS, Settings
from schemas.records import Json

# Their values follow from other settings, besides the file that a setting is read from.
_DERIVED = (ADMISSION_PLUGINS, "anonymous-auth", "authorization-mode")
_ABSENT = object()


@dataclass(frozen=True, kw_only=True)
class _Narrowed(Settings):
    only: Set[str]

    def names(self) -> set[str]:
        return super().names() & self.only

    def notable(self) -> set[str]:
        return super().notable() & self.only


def narrowed(before: Settings, after: Settings) -> tuple[Settings, Settings]:
    """They compare as the given ones do. Where that is not plain, they are the given ones."""
    if before.baseline is None or after.baseline is None or _shape(before) != _shape(after):
        return before, after
    pairs = [pair for part in before.parts for pair in zip(before.parts[part], after.parts[part], strict=True)]
    if any(old.stale or new.stale for old, new in pairs):  # which source counts then depends on when each was read
        return before, after
    every_gate = (f"{after.baseline.defaults.gates_setting}.All{stage}" for stage in ("Alpha", "Beta"))
    if any(name in layer.prepared.settings for name in every_gate for pair in pairs for layer in pair):
        return before, after
    only = {name for old, new in pairs for name in _unequal(old.prepared.settings, new.prepared.settings)}
    if before.baseline is not after.baseline:
        # A setting that only one of the versions has is no change, unless a document sets it.
        was, now = before.baseline.component_defaults, after.baseline.component_defaults
        only.update(name for name in was.keys() & now.keys() if was[name] != now[name])
        for defaults in (before.baseline.defaults, after.baseline.defaults):
            only.update(*defaults.renames.items())
    for part in before.parts:
        if part.partition(":")[2] in only:  # the setting that points to this file
            only.update(*(layer.prepared.settings for side in (before, after) for layer in side.parts[part]))
    only.update(_DERIVED, implied.MOVED.get(after.component, ()))
    old, new = (_Narrowed(s.subject, s.view, s.rules, s.baseline, s.parts, only=only) for s in (before, after))
    return old, new


def _shape(settings: Settings) -> dict[str, list[object]]:
    return {
        part: [
            (layer.source, item.origin, item.complete, item.unknown, item.facts.get("path"))
            for layer in layers
            if (item := layer.document)
        ]
        for part, layers in settings.parts.items()
    }


def _unequal(old: dict[str, Json], new: dict[str, Json]) -> set[str]:
    if old is new:
        return set()
    return {name for name, value in new.items() if old.get(name, _ABSENT) != value} | (old.keys() - new.keys())
