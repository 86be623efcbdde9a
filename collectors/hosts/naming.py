"""Which node a host is, and which subject each of its processes and definitions belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from collectors.context import Parsing
from collectors.flags import tokenise
from collectors.hosts.ondisk import Definition
from collectors.hosts.reply import Owner, Process, Reply
from collectors.hosts.running import command_of, reported_version
from collectors.staticpods import subjects
from schemas.records import FLAGS, Document, Node


@dataclass
class Member:
    """All that a host has of one subject."""

    processes: list[Process] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)


def node_name(reply: Reply, nodes: Sequence[Node], earlier: str | None, parsing: Parsing) -> str:
    running = [process for process in reply.processes if process.component == "kubelet" and not process.unlogged]
    units = [unit for unit in reply.units if unit.component == "kubelet" and unit.arguments]
    kubelets: Sequence[Owner] = running or units
    options = [dict(tokenise(kubelet.arguments, parsing.catalogue.get("kubelet", None))) for kubelet in kubelets]
    for flags in options:
        if override := flags.get("hostname-override", "").strip().lower():
            return override
    if earlier and not (running and nodes):  # with less to go on than last time, the name must not move
        return earlier
    hostname = reply.hostname.lower()
    # Hosts cloned from one image share a machine id. An etcd's, whose kubelet is stopped or standalone, is no node.
    joined = running and any(flags.get("kubeconfig") for flags in options)
    for matches in (
        [node for node in nodes if node.name == hostname],
        [node for node in nodes if (node.hostname or "").lower() == hostname],
        [node for node in nodes if joined and node.machine_id and node.machine_id == reply.machine_id],
    ):
        if len(matches) == 1:
            return matches[0].name
    return earlier or hostname


def members(
    node: str, processes: Sequence[Process], definitions: Sequence[Definition], parsing: Parsing
) -> dict[str, Member]:
    """By subject. Stopped components are named too, so that a second etcd keeps its name."""
    # etcd-manager first starts its etcd on a port that no client knows, with settings that will not last.
    quarantines = {definition.owner.facts.get("quarantine") for definition in definitions} - {None, ""}
    processes = [
        process
        for process in processes
        if process.environment.get("ETCD_LISTEN_CLIENT_URLS", "").rpartition(":")[2] not in quarantines
    ]
    running = [(process.component, _flags(process, parsing)) for process in processes]
    defined = []
    for definition in definitions:
        own = definition.command.documents[FLAGS] if definition.command else Document()
        if port := definition.owner.facts.get("port"):
            own = Document(settings={"listen-client-urls": f":{port}"})
        started = _started_by(definition, processes, definitions)
        defined.append((definition.component, own if started is None else running[started][1]))
    found: dict[str, Member] = {}
    for subject, item in zip(subjects(node, running + defined), [*processes, *definitions], strict=True):
        member = found.setdefault(subject, Member())
        if isinstance(item, Process):
            member.processes.append(item)
        elif isinstance(item, Definition):
            member.definitions.append(item)
    return dict(sorted(found.items()))


def _flags(process: Process, parsing: Parsing) -> Document:
    if process.component != "etcd":
        return Document()
    return command_of(process, reported_version(process), parsing).documents[FLAGS]


def _started_by(definition: Definition, processes: Sequence[Process], definitions: Sequence[Definition]) -> int | None:
    """The index of the process that a definition is for, when that is plain whatever its port."""
    place = (definition.component, definition.unit)
    own = [index for index, process in enumerate(processes) if (process.component, process.unit) == place]
    rivals = [other for other in definitions if (other.component, other.unit) == place]
    return own[0] if len(own) == len(rivals) == 1 else None
