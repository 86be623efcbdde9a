"""How two clusters differ. Their nodes have other names, so components are compared by their role."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from recorder.compare.changes import VERSION, Change, changes
from recorder.compare.effective import Settings
from recorder.compare.objects.meaning import owned
from recorder.compare.views import Views
from recorder.forensics.focus import Focused, is_node
from recorder.forensics.judging import change_kind
from schemas.records import COMPONENTS, Json, View, component_of
from schemas.state import canonical

_OWN_SOURCES = ("ssh", "declared", "note")  # named after a cluster's own hosts and files


class Contrast(NamedTuple):
    differences: list[Change]  # `before` is the one cluster, and `after` the other
    uncompared: list[str]  # what is known of only one of them


def contrast(one: Views, other: Views, view: View) -> Contrast:
    found, uncompared = list(_of_objects(one, other, view)), []
    for component in COMPONENTS:
        sides = [_members(views, component, view) for views in (one, other)]
        if not all(sides):
            uncompared += [component] if any(sides) else []
            continue
        # A pool's peer is the one of its name. The pools that have none are taken together.
        shared = sides[0].keys() & sides[1].keys()
        groups = {f"{component}/*" + (f"/{name}" if name else ""): (sides[0][name], sides[1][name]) for name in shared}
        rest, other_rest = ([item for name in side.keys() - shared for item in side[name]] for side in sides)
        if rest and other_rest:
            groups[f"{component}/*"] = (rest, other_rest)
        else:
            uncompared += (f"{component}s of the pool {name}" for name in sorted(sides[0].keys() ^ sides[1].keys()))
        for name, (ours, theirs) in groups.items():
            found += _of_group(name, (one, ours), (other, theirs), view)
    read = ({name for name, item in views.state.coverage.items() if item.outcome == "ok"} for views in (one, other))
    uncompared += sorted(name for name in next(read) ^ next(read) if name.partition(":")[0] not in _OWN_SOURCES)
    return Contrast(sorted(found, key=lambda change: change.subject), uncompared)


def _of_objects(one: Views, other: Views, view: View) -> Iterator[Change]:
    names = {*one.subjects(view), *other.subjects(view)}
    focus = {name for name in names if component_of(name) not in COMPONENTS and not is_node(name)}
    before, after = (Focused(views.state, views.catalogue, views.rules, {}, focus) for views in (one, other))
    for change in changes(before, after, view):
        setting = change.setting or ""
        if not owned.is_bookkeeping(setting) and not owned.is_ca_bundle(component_of(change.subject), setting):
            yield change


def _members(views: Views, component: str, view: View) -> dict[str, list[str]]:
    """Those whose settings are known. Kubelets go by their pool."""
    members: dict[str, list[str]] = {}
    for subject in views.subjects(view, [component]):
        if component_of(subject) == component and views.of(subject, view).parts:
            members.setdefault(views.topology.pool(subject) if component == "kubelet" else "", []).append(subject)
    return members


def _of_group(name: str, one: tuple[Views, list[str]], other: tuple[Views, list[str]], view: View) -> Iterator[Change]:
    between = (one[0].state.snapshot, other[0].state.snapshot)
    was, now = (
        sorted(set(filter(None, map(views.topology.version, members))) if view == "running" else ())
        for views, members in (one, other)
    )
    if was and now and was != now:
        yield Change(name, VERSION, "changed", _together(was), _together(now), between)
    ours, theirs = (
        list({(settings := views.of(subject, view)).basis(): settings for subject in members}.values())
        for views, members in (one, other)
    )
    judge = theirs[0]
    for setting in sorted({setting for settings in (*ours, *theirs) for setting in settings.names()}):
        if {"per-node", "history"} & judge.traits(setting) or any(
            item.is_credential(setting) for item in ours + theirs
        ):
            continue
        before, after = _values(ours, setting, judge), _values(theirs, setting, judge)
        if not before or not after or before.keys() == after.keys():
            continue
        old, new = _together(list(before.values())), _together(list(after.values()))
        unset = not any(_is_customised(settings, setting) for settings in (*ours, *theirs))
        if not judge.same(setting, old, new) and not (unset and None in (old, new)):  # a flag of one version only
            yield Change(name, setting, change_kind(old, new), old, new, between, unset)


def _is_customised(settings: Settings, setting: str) -> bool:
    value = settings.get(setting)
    return value is not None and value.explicit and settings.customised(setting, value.value)


def _values(members: Sequence[Settings], setting: str, judge: Settings) -> dict[bytes, Json]:
    """The distinct ones that are known, by what they mean."""
    known = (value.value for settings in members if (value := settings.get(setting)))
    return {canonical(judge.comparable(setting, value)): value for value in known}


def _together(values: Sequence[Json]) -> Json:
    return values[0] if len(values) == 1 else {"varies": sorted(values, key=canonical)}
