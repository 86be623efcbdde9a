"""Which of the statements in code and in an installer's configuration speak of one component."""

from fnmatch import fnmatchcase

from recorder.compare.topology import Topology
from schemas.records import COMPONENTS, CONFIG, EXPECTATIONS, EXPECTED, FLAGS, View, component_of, node_of
from schemas.state import Slot, State

_NARROWINGS = ("role", "pool", "name")  # from the widest to the most specific


def statements(topology: Topology, subject: str, view: View) -> list[Slot]:
    """In the order in which they are laid over each other: the most specific last, and then by part."""
    state, component = topology.state, component_of(subject)
    parts = (FLAGS, CONFIG) if component == "kubelet" else (FLAGS,)
    slots = {*state.slots(f"{component}/*", view), *(state.slots(subject, view) if view == "declared" else ())}
    found = [slot for slot in slots if slot.part.partition("@")[0] in parts and applies(topology, slot, subject)]
    return sorted(found, key=lambda slot: (_specificity(state, slot), slot.part, slot.source))


def applies(topology: Topology, slot: Slot, subject: str) -> bool:
    facts = topology.state.entries[slot].document.facts
    if facts.get("installer") == "kubeadm" and not topology.follows_kubeadm(subject, slot.view):
        return False
    nodes, node = facts.get("nodes") or {}, node_of(subject)
    if node is None:  # the pattern itself, which is shown where no such component is read
        return not nodes or component_of(subject) != "kubelet"
    return (
        ("role" not in nodes or nodes["role"] == topology.role(subject))
        and ("pool" not in nodes or nodes["pool"] == topology.pool(subject))
        and ("name" not in nodes or fnmatchcase(node, nodes["name"]))
    )


def _specificity(state: State, slot: Slot) -> int:
    if not slot.subject.endswith("/*"):
        return len(_NARROWINGS) + 1
    nodes = state.entries[slot].document.facts.get("nodes") or {}
    return max((place for place, key in enumerate(_NARROWINGS, 1) if key in nodes), default=0)


def expectations(state: State) -> list[tuple[str, Slot]]:
    """Each with its pattern. Where several speak of one setting, the first counts: the most specific."""
    found = [
        (slot.subject.removeprefix(f"{EXPECTATIONS}/"), slot)
        for slot, _ in state.of_kinds((*COMPONENTS, EXPECTATIONS))
        if is_expectation(slot)
    ]
    return sorted(found, key=lambda pair: (_exactness(pair[0]), pair[1].part), reverse=True)


def is_expectation(slot: Slot) -> bool:
    return slot.view == "declared" and slot.part.partition("@")[0] == EXPECTED


def _exactness(pattern: str) -> tuple[bool, int]:
    wild = sum(map(pattern.count, "*?["))
    return not wild, len(pattern) - wild


def matches(subject: str, pattern: str) -> bool:
    """A bare kind, such as `kubelet`, stands for all of its subjects."""
    return pattern in (subject, component_of(subject)) or fnmatchcase(subject, pattern)
