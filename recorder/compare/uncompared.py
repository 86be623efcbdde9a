"""What the code declares of components that are read, and that is compared with nothing all the same."""

from recorder.compare.pools import read_components
from recorder.compare.statements import is_expectation, statements
from recorder.compare.views import Views
from schemas.catalogue.stock import WITH_OWN_FILE, WITHOUT_SSH
from schemas.records import COMPONENTS, EXPECTED, component_of


def unseen_settings(views: Views) -> tuple[list[str], list[str]]:
    """Those in a part that SSH would read, and those that are hidden otherwise. For installers other than kubeadm."""
    unread, hidden = set[str](), set[str]()
    for subject in read_components(views):
        if (installer := views.topology.installer(subject)) not in WITH_OWN_FILE:
            continue
        code, running = views.of(subject, "declared"), views.of(subject)
        layers = (layer for several in code.parts.values() for layer in several)
        written = {
            name
            for layer in layers
            if EXPECTED not in layer.document.facts
            for name, origin in layer.prepared.origins.items()
            if origin != "default" and name not in layer.document.unknown
        }
        for name in (name for name in written if running.get(name) is None):
            part_is_read = any(layer.document.complete for layer in running.layers(name))
            (hidden if part_is_read or installer in WITHOUT_SSH else unread).add(f"{name} of {subject}")
    if etcd_is_hidden(views):
        stated = (entry for slot, entry in views.state.of_kinds(("etcd",)) if slot.view == "declared")
        hidden |= {f"{name} of etcd" for entry in stated for name in entry.document.settings}
    return sorted(unread), sorted(hidden)


def etcd_is_hidden(views: Views) -> bool:
    """On Talos it is no pod, and there is no SSH, so no change to the config could have it read."""
    read = read_components(views)
    on_talos = any(views.topology.installer(subject) == "talos" for subject in read)
    return on_talos and "etcd" not in map(component_of, read)


def misaddressed(views: Views) -> list[str]:
    """The components whose every statement is for some other node, as when the code has a node's name wrong."""
    stated = {
        slot
        for slot, entry in views.state.of_kinds(COMPONENTS)
        if slot.view == "declared" and entry.document.settings and not is_expectation(slot)
        if entry.document.facts.get("nodes") or ("form" in entry.document.facts and not slot.subject.endswith("/*"))
    }
    idle = {component_of(slot.subject) for slot in stated}
    read = [subject for subject in read_components(views) if component_of(subject) in idle] if idle else []
    governed = {component_of(subject) for subject in read if _is_governed(views, subject)}
    return sorted({component_of(subject) for subject in read} - governed)


def _is_governed(views: Views, subject: str) -> bool:
    documents = (views.state.entries[slot].document for slot in statements(views.topology, subject, "declared"))
    return any(document.settings or document.complete for document in documents)
