"""One pass over all of a cluster's sources. A source that fails costs nothing but itself."""

import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from collectors.clouds import collect as clouds
from collectors.clouds.matching import for_cluster
from collectors.context import Parsing
from collectors.deadline import Deadline
from collectors.hosts import collect as hosts
from collectors.iac.collect import read_declared
from collectors.kubernetes import collect as kubernetes
from collectors.kubernetes.api import Api, ApiOptions
from collectors.kubernetes.survey import failure
from collectors.outside import Outside
from collectors.ssh.target import SshTarget
from schemas import identity
from schemas.catalogue.stock import WITHOUT_SSH
from schemas.config import Cluster, Ssh, located
from schemas.errors import CprecError, SourceError
from schemas.records import (
    COMPONENTS,
    EXPECTATIONS,
    EXPECTED,
    OBJECT,
    PROCESS,
    Document,
    Node,
    Observation,
    Reading,
    component_of,
)
from schemas.state import State

IDENTITY = "api:identity"
_OTHER_NAMES = re.compile(r" (?:Did you mean|It has:) .*")
_HOSTS_AT_ONCE = 16
_Probes = dict[str, Future[tuple[int, bytes, bytes]]]


@dataclass(frozen=True)
class Collected:
    readings: list[Reading]
    identity: str | None  # of the cluster that answered, whether or not it is the pinned one
    patch_folders: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Pass:
    cluster: Cluster
    base: Path  # what the config's relative paths start from
    cache: Path
    pinned: str | None
    before: State
    now: datetime
    outside: Outside
    parsing: Parsing
    progress: Callable[[str], None]

    def collect(self) -> Collected:
        declared, folders = self._declared()
        managed = self._managed()
        if managed and managed.refused:
            sources = [*([IDENTITY, *self._api_sources()] if self.cluster.reads_api else []), *self._earlier_hosts()]
            readings, seen = _not_tried(sources, managed.source), None
        else:
            readings, seen = self._from_inside(managed, folders)
        from_provider = managed.readings() if managed else []
        declared = for_cluster(declared, self.cluster.place, from_provider, self.before)
        seen = identity.merged(seen, managed.identity if managed else None)
        configured = [_configured(self.cluster.installer)] if self.cluster.installer else []
        return Collected([*map(_patterns_apart, declared), *from_provider, *readings, *configured], seen, folders)

    def _managed(self) -> clouds.Managed | None:
        if (place := self.cluster.place) is None:
            return None
        self.progress(f"reading {place.provider.upper()}")
        return clouds.visit(
            self.cluster,
            place,
            base=self.base,
            pinned=self.pinned,
            previous=self.before.running,
            now=self.now,
            outside=self.outside,
            parsing=self.parsing,
        )

    def _from_inside(self, managed: clouds.Managed | None, folders: Sequence[str]) -> tuple[list[Reading], str | None]:
        """What the Kubernetes API and the hosts say, and the UID of the kube-system that answered."""
        ssh = self.cluster.ssh
        with ExitStack() as stack:
            threads = ThreadPoolExecutor(_HOSTS_AT_ONCE)
            stack.callback(threads.shutdown, wait=False, cancel_futures=True)
            # Named hosts are probed while the API is read, and need not wait for one that hangs.
            probes = self._probe(threads, ssh, [Node(name) for name in ssh.hosts], folders) if ssh and ssh.hosts else {}
            api, uid, readings = self._connect(stack, managed) if self.cluster.reads_api else (None, None, [])
            if identity.rival(self.pinned, uid):
                sources = {*(f"ssh:{host}" for host in probes), *self._earlier_hosts()}
                return [*readings, *_not_tried(sorted(sources))], uid
            listed = kubernetes.read_nodes(api, self._deadline()) if api else None
            vouched_for = uid is not None or not self.cluster.has_kubeconfig  # the provider gave the address
            if listed and not vouched_for and not self._recognised(listed.reading):
                listed = None
            nodes = listed.nodes if listed and listed.nodes is not None else self._earlier_nodes()
            if ssh and not ssh.hosts:
                probes = self._probe(threads, ssh, self._with_ssh(nodes, listed), folders)
            if api and listed:
                options = self._options(api)
                others = kubernetes.collect(api, listed, options, self.before.running, self.parsing, self.progress)
                readings += [listed.reading, *others]
            elif self.cluster.reads_api:
                readings += _not_tried(self._api_sources())
            if ssh and not probes and not (listed and listed.nodes is not None):
                readings.append(Reading("ssh", "failed", "the cluster's nodes are not known yet.", cause=IDENTITY))
            return [*readings, *(self._parse(host, probe, nodes) for host, probe in probes.items())], uid

    def _declared(self) -> tuple[list[Reading], tuple[str, ...]]:
        folders = set(self.cluster.ssh.patches if self.cluster.ssh else ())
        if not self.cluster.declared:
            return [], tuple(sorted(folders))
        self.progress("reading the declared files")

        def earlier(source: str) -> list[tuple[str, str]]:
            return [(slot.subject, slot.part) for slot in self.before.entries if slot.source == source]

        declared = read_declared(
            self.cluster.declared,
            self.base,
            self.parsing,
            previous=earlier,
            kinds=self.cluster.kinds,
            cache=self.cache,
            timeout=self.cluster.seconds,
        )
        if any(reading.outcome != "ok" for reading in declared.readings):  # a broken file may name a folder
            for slot, entry in self.before.of_kinds(["Host"]):
                folders.update(entry.document.facts.get("patches", ()) if slot.view == "regenerated" else ())
        return declared.readings, tuple(sorted(folders.union(declared.patch_folders)))

    def _connect(
        self, stack: ExitStack, managed: clouds.Managed | None
    ) -> tuple[Api | None, str | None, list[Reading]]:
        """The API, unless it is of no use; and who answered."""
        self.progress("reaching the API server")
        if managed and managed.cloud is None and not self.cluster.has_kubeconfig:
            return None, None, _not_tried([IDENTITY], managed.source)
        api = None
        try:
            api = stack.enter_context(self._api(managed))
            uid = kubernetes.read_identity(api, self._deadline())
        except Exception as error:
            reading = failure(IDENTITY, error)
            return api if reading.outcome == "denied" else None, None, [reading]
        if (rival := identity.rival(self.pinned, uid)) is None:
            return api, uid, [Reading(IDENTITY, "ok")]
        detail = (
            f"another cluster answers under this name (kube-system is {uid}, not {rival}), and was "
            f"refused. Correct the kubeconfig or, if it was recreated, run `cprec cluster confirm {self.cluster.name}`."
        )
        return None, uid, [Reading(IDENTITY, "failed", detail), *_not_tried(self._api_sources())]

    def _api(self, managed: clouds.Managed | None) -> AbstractContextManager[Api]:
        if managed and managed.cloud and not self.cluster.has_kubeconfig:
            if managed.endpoint is None:
                raise SourceError("the provider names no endpoint for the cluster. Give it a `kubeconfig`.")
            return self.outside.managed_api(managed.cloud, managed.endpoint)
        files = [located(self.base, name) for name in (self.cluster.kubeconfig or "").split(os.pathsep) if name]
        try:
            return self.outside.api(files or None, self.cluster.context)
        except CprecError as error:
            # This is recorded, and goes into the cluster's evidence, which must tell of no other.
            raise SourceError(_OTHER_NAMES.sub(" `kubectl config view` has the names.", str(error))) from None

    def _recognised(self, nodes: Reading) -> bool:
        """Where the identity may not be read, a node that was there before vouches for the cluster."""
        earlier = {facts["uid"] for facts in self._earlier_node_facts().values() if "uid" in facts}
        present = {item.document.facts.get("uid") for item in nodes.observations}
        return not earlier.isdisjoint(present) or (not earlier and identity.of_api(self.pinned) is None)

    def _options(self, api: Api) -> ApiOptions:
        mode = self.cluster.kubelet_config
        return ApiOptions(
            timeout=self.cluster.seconds,
            now=self.now,
            kubelet_config="off" if mode == "ssh" else mode,
            kubelet_ca=located(self.base, self.cluster.kubelet_ca) if self.cluster.kubelet_ca else None,
            kubelets=self.outside.kubelets(api),
            objects=self.cluster.objects,
            kinds=self.cluster.kinds,
            installer=self.cluster.installer,
        )

    def _probe(self, threads: ThreadPoolExecutor, ssh: Ssh, nodes: Sequence[Node], folders: Sequence[str]) -> _Probes:
        config = located(self.base, ssh.config) if ssh.config else None

        def run(node: Node) -> tuple[int, bytes, bytes]:
            self.progress(f"probing {node.name}")
            target = SshTarget(host=node.name, config=config, address=node.address, user=ssh.user)
            return self.outside.run(target, *hosts.probe_command(ssh.sudo, folders), self._deadline())

        return {node.name: threads.submit(run, node) for node in nodes}

    def _parse(self, host: str, probe: Future[tuple[int, bytes, bytes]], nodes: Sequence[Node]) -> Reading:
        if error := probe.exception():
            return failure(f"ssh:{host}", error if isinstance(error, Exception) else CprecError("interrupted."))
        return hosts.parse(host, *probe.result(), nodes, self.before.running, self.parsing)

    def _with_ssh(self, nodes: Sequence[Node], listed: kubernetes.NodeList | None) -> list[Node]:
        installers = {name: facts.get("installer") for name, facts in self._earlier_node_facts().items()}
        installers |= {state.name: state.installer for state in (listed and listed.states) or ()}
        return [node for node in nodes if (self.cluster.installer or installers.get(node.name)) not in WITHOUT_SSH]

    def _earlier_node_facts(self) -> dict[str, dict[str, str]]:
        return {
            slot.subject.removeprefix("Node/"): entry.document.facts
            for slot, entry in self.before.of_kinds(["Node"])
            if slot.part == OBJECT
        }

    def _earlier_nodes(self) -> list[Node]:
        return [
            Node(name, facts.get("address"), facts.get("hostname"), facts.get("machine_id"))
            for name, facts in sorted(self._earlier_node_facts().items())
        ]

    def _api_sources(self) -> list[str]:
        """Which kinds have a source is known only from discovery, so those are the ones there were."""
        earlier = {source for source in self.before.coverage if source.startswith("api:") and source != IDENTITY}
        return sorted(earlier or kubernetes.SOURCES)

    def _earlier_hosts(self) -> list[str]:
        return [source for source in self.before.coverage if source.startswith("ssh:")] if self.cluster.ssh else []

    def _deadline(self) -> Deadline:
        return Deadline(self.cluster.seconds)


def _configured(installer: str) -> Reading:
    """It is part of the state, so that the past reads back under the installer that was named then."""
    named = Observation("Cluster", "running", PROCESS, Document(facts={"installer": installer}))
    return Reading("note:installer", "ok", observations=(named,))


def _patterns_apart(reading: Reading) -> Reading:
    """An expectation of `eks/nodegroup/*` must not pass for code that declares such a resource."""

    def is_pattern(item: Observation) -> bool:
        return item.part.startswith(EXPECTED) and component_of(item.subject) not in COMPONENTS

    if not any(map(is_pattern, reading.observations)):
        return reading
    moved = (replace(o, subject=f"{EXPECTATIONS}/{o.subject}") if is_pattern(o) else o for o in reading.observations)
    return replace(reading, observations=tuple(moved))


def _not_tried(sources: Sequence[str], cause: str = IDENTITY) -> list[Reading]:
    return [Reading(source, "failed", f"not tried, because {cause} failed.", cause=cause) for source in sources]
