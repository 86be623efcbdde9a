"""What the last snapshot knew of a cluster's nodes and sources, for when this one cannot find out."""

from functools import cached_property

from schemas.records import OBJECT, Node, Reading
from schemas.state import State


class Earlier:
    def __init__(self, state: State) -> None:
        self._state = state

    @cached_property
    def node_facts(self) -> dict[str, dict[str, str]]:
        return {
            slot.subject.removeprefix("Node/"): entry.document.facts
            for slot, entry in self._state.of_kinds(["Node"])
            if slot.part == OBJECT
        }

    @property
    def nodes(self) -> list[Node]:
        return [
            Node(name, facts.get("address"), facts.get("hostname"), facts.get("machine_id"))
            for name, facts in sorted(self.node_facts.items())
        ]

    @property
    def node_uids(self) -> set[str]:
        return {facts["uid"] for facts in self.node_facts.values() if "uid" in facts}

    def had_one_of(self, nodes: Reading) -> bool:
        return not self.node_uids.isdisjoint(item.document.facts.get("uid") for item in nodes.observations)

    def sources(self, prefix: str) -> set[str]:
        return {source for source in self._state.coverage if source.startswith(prefix)}

    @property
    def patch_folders(self) -> set[str]:
        hosts = (entry for slot, entry in self._state.of_kinds(["Host"]) if slot.view == "regenerated")
        return {folder for entry in hosts for folder in entry.document.facts.get("patches", ())}
