"""What a reader of the coverage should know about a state, beyond how each read went."""

from collections.abc import Iterator, Sequence

from recorder.compare.implied import MOVED
from recorder.compare.pools import members_by_pool
from recorder.compare.views import Views
from schemas.clouds.subjects import PROVIDERS, RESOURCE
from schemas.objects.kinds import DISCOVERY
from schemas.records import COMPONENTS, FILE, FLAGS, OBJECT, component_of, node_of
from schemas.state import Coverage

_NAMED = 3


def coverage_notes(views: Views, patch_folders: Sequence[str]) -> Iterator[Coverage]:
    notes = {
        "catalogue": _assumed(views),
        "files": _unread_files(views),
        "mirror-pods": _stray_mirrors(views),
        "no-opinion": _left_open(views),
        "patches": _unreached_patches(views, patch_folders),
    }
    yield from (Coverage(f"note:{name}", "ok", text) for name, text in notes.items() if text)
    if all(coverage.complete for coverage in views.state.coverage.values()) and (unseen := _never_compared(views)):
        detail = f"the code declares settings of {some(unseen)}, which no source reads, so they are not compared."
        yield Coverage("declared", "partial", detail)


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def _never_compared(views: Views) -> list[str]:
    state = views.state
    unsure = state.of_kinds(COMPONENTS) if DISCOVERY in state.coverage else state.entries.items()
    declared = {
        component_of(slot.subject) for slot, entry in unsure if slot.view == "declared" and entry.document.settings
    }
    read = {component_of(subject) for subjects in members_by_pool(views).values() for subject in subjects}
    return sorted(declared - read - set(PROVIDERS))


def _assumed(views: Views) -> str:
    guesses = sorted(
        {
            f"{component_of(subject)} {views.topology.version(subject) or 'of unknown version'} "
            f"(from {baseline.defaults.version})"
            for subject in views.topology.components
            if (baseline := views.baseline(subject)) and baseline.defaults.assumed
        }
    )
    fix = "`cprec defaults learn` reads the real ones from the binaries."
    return f"defaults are assumed for {', '.join(guesses)}. {fix}" if guesses else ""


def _left_open(views: Views) -> str:
    subjects = {
        slot.subject
        for slot, entry in views.state.entries.items()
        if slot.view == "declared" and slot.part.startswith((OBJECT, RESOURCE))
        if entry.document.unknown or not (entry.document.complete or slot.part.startswith(RESOURCE))
    }
    told = "are unknown in the code, and not compared with it. `cprec declared` lists them."
    return f"some values of {some(sorted(subjects))} {told}" if subjects else ""


def _unread_files(views: Views) -> str:
    unread = sorted(
        {
            f"--{move.pointer} of {subject}"
            for subject in views.topology.components
            for move in MOVED.get(component_of(subject), {}).values()
            if (path := views.of(subject).get(move.pointer)) and path.value
            if FILE + move.pointer not in views.of(subject).parts
        }
    )
    return f"what {some(unread)} sets is unknown: only SSH with sudo can read the file." if unread else ""


def _stray_mirrors(views: Views) -> str:
    stray = []
    for subject in views.topology.components:
        running = views.of(subject)
        if len(running.parts.get(FLAGS, ())) < 2:
            continue
        for setting in sorted(running.notable()):
            said = [value.value for value in running.opinions(setting).values() if not value.stale]
            if any(not running.same(setting, said[0], value) for value in said):
                stray.append(f"{setting} of {subject}")
    return f"the mirror pod differs from the process, which counts, on {some(stray)}." if stray else ""


def _unreached_patches(views: Views, folders: Sequence[str]) -> str:
    nodes = {node for subject in views.topology.components if (node := node_of(subject))}
    unreached = sorted(nodes - views.patched_nodes)
    if not folders or not unreached:
        return ""
    return (
        f"patches in {', '.join(folders)} were not read on {some(unreached)}, "
        "so what they set can show as at-risk or drift. SSH with sudo reads them."
    )
