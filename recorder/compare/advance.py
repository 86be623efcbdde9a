"""From the last state and this snapshot's readings to the next state. Unknown is never absent."""

from collections.abc import Sequence

from msgspec.structs import replace

from schemas.records import CONFIG, PROCESS, Reading, Unread, component_of, node_of
from schemas.state import Coverage, Entry, Slot, Stale, State, canonical, digest

NODES = "api:nodes"
CONFIGZ = "api:configz"


def advance(before: State, readings: Sequence[Reading], configz_optional: bool = False) -> State:
    """`configz_optional`: the user left it open how kubelets are read, so SSH may stand in for /configz."""
    snapshot = before.snapshot + 1
    # Of a source that was read in full nothing old stands, and most of a state is from such sources.
    held: dict[str, dict[Slot, Entry]] = {item.source: {} for item in readings if item.outcome != "ok" or item.unread}
    for slot, entry in before.entries.items():
        if slot.source in held:
            held[slot.source][slot] = entry
    nodes = listed_nodes(readings)
    entries: dict[Slot, Entry] = {}
    coverage: dict[str, Coverage] = {}
    for reading in readings:
        old = held.get(reading.source, {})
        if reading.outcome == "hidden" and _used_to_work(before.coverage.get(reading.source)):
            reading = Reading(reading.source, "failed", f"it used to be shown, and now is not: {reading.detail}")
        if nodes is not None:
            reading, old = _less_departed_nodes(before, reading, old, nodes)
        kept, coverage[reading.source] = _apply(before, reading, old)
        entries |= kept
    state = State(snapshot, entries, coverage, before.upgrades)
    settled = {reading.source: _settled(state, reading) for reading in readings}
    if configz_optional and _ssh_stands_in(before, state):
        settled[CONFIGZ] = Coverage(CONFIGZ, "off", "not permitted; the kubelets' files are read over SSH instead.")
    state.coverage = dict(sorted(settled.items()))
    return state


def _used_to_work(coverage: Coverage | None) -> bool:
    return coverage is not None and (coverage.outcome in ("ok", "partial") or coverage.last_read is not None)


def listed_nodes(readings: Sequence[Reading]) -> set[str] | None:
    """The cluster's nodes, when the whole list was read."""
    for reading in readings:
        if reading.source == NODES and reading.outcome == "ok":
            return {node for item in reading.observations if (node := node_of(item.subject))}
    return None


def _less_departed_nodes(
    before: State, reading: Reading, old: dict[Slot, Entry], nodes: set[str]
) -> tuple[Reading, dict[Slot, Entry]]:
    """What a source saw of a node need not stand once the node is confirmed gone."""
    if reading.source.startswith("api:"):
        present = {None, *nodes}
        return reading, {slot: entry for slot, entry in old.items() if node_of(slot.subject) in present}
    hosts = {slot: entry for slot, entry in old.items() if component_of(slot.subject) == "Host"}
    node = next((entry.document.facts["node"] for entry in hosts.values() if "node" in entry.document.facts), None)
    if reading.outcome not in ("failed", "denied") or node is None or node in nodes:
        return reading, old
    # An external etcd's host was never a node, so the list says nothing about it.
    if any(component_of(slot.subject) == "kubelet" for slot in old) or before.coverage[reading.source].outcome == "off":
        detail = f"node {node} has left the cluster. Remove the host from `ssh.hosts`."
        return Reading(reading.source, "off", detail, unread=(Unread(),)), hosts
    return reading, old


def _apply(before: State, reading: Reading, old: dict[Slot, Entry]) -> tuple[dict[Slot, Entry], Coverage]:
    coverage = Coverage(reading.source, reading.outcome, reading.detail, reading.cause)
    if reading.outcome in ("failed", "denied"):
        earlier = before.coverage.get(reading.source)
        if earlier is None or earlier.outcome in ("hidden", "off"):
            return old, replace(coverage, stale=_stale(before, list(old)))
        last_read = earlier.last_read if earlier.outcome in ("failed", "denied") else before.snapshot
        older = [slot for slot in old if before.last_read(slot) != last_read]
        return old, replace(coverage, last_read=last_read, stale=_stale(before, older))
    entries: dict[Slot, Entry] = {}
    for item in reading.observations:
        slot = Slot(reading.source, item.subject, item.view, item.part)
        content_hash = digest(canonical(item.document))
        was = before.entries.get(slot)
        since = was.since if was and was.hash == content_hash else before.snapshot + 1
        entries[slot] = Entry(item.document, content_hash, since)
    by_subject: dict[str | None, list[Unread]] = {}
    for gap in reading.unread:
        by_subject.setdefault(gap.subject, []).append(gap)
    stale = []
    for slot in old.keys() - entries.keys():
        candidates = by_subject.get(slot.subject, []) + by_subject.get(None, [])
        if gaps := [gap for gap in candidates if gap.covers(slot.subject, slot.view, slot.part)]:
            if not (any(gap.held for gap in gaps) and _same_process(before, entries, slot)):
                stale.append(slot)
            entries[slot] = old[slot]
    return entries, replace(coverage, stale=_stale(before, stale))


def _stale(before: State, slots: list[Slot]) -> tuple[Stale, ...]:
    return tuple(sorted(Stale(slot.subject, slot.view, slot.part, before.last_read(slot)) for slot in slots))


def _same_process(before: State, entries: dict[Slot, Entry], slot: Slot) -> bool:
    """Whether the process that runs now is the one from which this slot was last read."""
    key = slot._replace(part=PROCESS)
    was, now = before.entries.get(key), entries.get(key)
    if was is None or now is None or not now.document.facts.get("instance"):
        return False
    same = was.document.facts.get("instance") == now.document.facts["instance"]
    return same and (before.fresh(slot) or before.last_read(slot) >= was.since)


def _settled(state: State, reading: Reading) -> Coverage:
    """A source's coverage, now that it is known what the other sources made up for."""
    coverage = state.coverage[reading.source]
    unseen = sorted(
        {gap.subject for gap in reading.unread if gap.held and gap.subject and not _seen(state, gap.subject, gap.part)}
    )
    if unseen and coverage.outcome in ("ok", "partial"):
        detail = (
            f"a file of {', '.join(unseen)} changed after the process loaded it, "
            "so what is in force is unknown until it restarts."
        )
        return replace(coverage, outcome="partial", detail=f"{coverage.detail} {detail}".strip())
    return coverage


def _seen(state: State, subject: str, part: str | None) -> bool:
    return any(
        part in (None, slot.part) and state.fresh(slot) and state.entries[slot].document.complete
        for slot in state.slots(subject, "running")
    )


def _ssh_stands_in(before: State, state: State) -> bool:
    denied = CONFIGZ in state.coverage and state.coverage[CONFIGZ].outcome == "denied"
    if not denied or any(slot.source == CONFIGZ for slot in before.entries):  # one that used to work is missed
        return False
    kubelets = state.subjects("running", ["kubelet"])
    return bool(kubelets) and all(_seen(state, subject, CONFIG) for subject in kubelets)
