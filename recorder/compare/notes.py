"""What a reader of the coverage should know about a state, beyond how each read went."""

from collections.abc import Iterator, Sequence

from recorder.compare.expectations import Expectations
from recorder.compare.implied import MOVED
from recorder.compare.installer_notes import not_collected, unknown_stock
from recorder.compare.pools import read_components
from recorder.compare.statements import applies, is_expectation
from recorder.compare.uncompared import etcd_is_hidden, misaddressed, unseen_settings
from recorder.compare.views import Views
from schemas.catalogue.stock import WITHOUT_SSH
from schemas.clouds.subjects import PROVIDERS, RESOURCE
from schemas.objects.kinds import DISCOVERY
from schemas.records import COMPONENTS, CONFIG, FILE, FLAGS, OBJECT, component_of, node_of
from schemas.state import Coverage
from schemas.wording import some


def coverage_notes(views: Views, patch_folders: Sequence[str]) -> Iterator[Coverage]:
    unread, hidden = unseen_settings(views)
    notes = {
        "catalogue": _assumed(views),
        "files": _unread_files(views),
        "mirror-pods": _stray_mirrors(views),
        "no-opinion": _left_open(views),
        "patches": _unreached_patches(views, patch_folders),
        "not-collected": not_collected(views),
        "stock": unknown_stock(views),
        "uncompared": f"the code declares {some(hidden)}, which no source shows." if hidden else "",
        "unmatched": _for_no_node(views),
    }
    yield from (Coverage(f"note:{name}", "ok", text) for name, text in notes.items() if text)
    if not all(coverage.complete for coverage in views.state.coverage.values()):
        return  # the source that failed is the matter
    if gaps := " ".join(_unchecked_expectations(Expectations(views))):
        yield Coverage("expected", "partial", gaps)
    if gaps := " ".join(_unchecked_code(views, unread)):
        yield Coverage("declared", "partial", gaps)


def _unchecked_code(views: Views, unread: Sequence[str]) -> Iterator[str]:
    if unseen := _never_compared(views):
        yield f"the code declares settings of {some(unseen)}, which no source reads, so they are not compared."
    if unread:
        yield f"the code declares {some(unread)}, which only SSH with sudo can read. Add `ssh` for these nodes."
    if idle := misaddressed(views):
        yield (
            f"all the code for {some(idle)} is for other nodes than those that are read, so none of it is compared. "
            "`cprec declared` shows which nodes it is for."
        )


def _never_compared(views: Views) -> list[str]:
    state = views.state
    unsure = state.of_kinds(COMPONENTS) if DISCOVERY in state.coverage else state.entries.items()
    stated = ((slot, entry) for slot, entry in unsure if slot.view == "declared" and not is_expectation(slot))
    declared = {component_of(slot.subject) for slot, entry in stated if entry.document.settings}
    read = set(map(component_of, read_components(views)))
    return sorted(declared - read - set(PROVIDERS) - ({"etcd"} if etcd_is_hidden(views) else set()))


def _unchecked_expectations(expected: Expectations) -> Iterator[str]:
    if patterns := expected.unmatched():
        yield f"nothing that is read matches {some(patterns)}, so what is expected of it is not checked."
    if settings := expected.unread():
        yield f"no source shows {some(settings)}, so what is expected of it is not checked."


def _for_no_node(views: Views) -> str:
    topology, idle = views.topology, set()
    for slot, entry in views.state.of_kinds(COMPONENTS):
        if slot.view != "declared" or slot.part.partition("@")[0] not in (FLAGS, CONFIG):
            continue
        nodes, component = entry.document.facts.get("nodes") or {}, component_of(slot.subject)
        peers = [subject for subject in topology.components if component_of(subject) == component]
        if node_of(slot.subject) and peers and slot.subject not in peers:
            idle.add(slot.subject)
        elif (name := nodes.get("name") or nodes.get("pool")) and peers:
            idle |= set() if any(applies(topology, slot, peer) for peer in peers) else {f"{component} of {name}"}
    return f"the code has settings for {some(sorted(idle))}, and no such node is read." if idle else ""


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
        if slot.view == "declared" and ((document := entry.document).unknown or not document.complete)
        if slot.part.startswith((OBJECT, RESOURCE) if document.unknown else OBJECT)
    }
    told = "are unknown in the code, and not compared with it. `cprec declared` lists them."
    return f"some values of {some(sorted(subjects))} {told}" if subjects else ""


def _unread_files(views: Views) -> str:
    unread = sorted(
        {
            f"--{move.pointer} of {subject}"
            for subject in views.topology.components
            if views.topology.installer(subject) not in WITHOUT_SSH  # of which another note tells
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
    unreached = sorted(nodes - views.intended.patched_nodes)
    if not folders or not unreached:
        return ""
    return (
        f"patches in {', '.join(folders)} were not read on {some(unreached)}, "
        "so what they set can show as at-risk or drift. SSH with sudo reads them."
    )
