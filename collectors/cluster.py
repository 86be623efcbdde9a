"""One pass over all of a cluster's sources. A source that fails costs nothing but itself."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from collectors.context import Parsing
from collectors.deadline import Deadline
from collectors.earlier import Earlier
from collectors.kubernetes import collect as kubernetes
from collectors.kubernetes.api import Api, ApiOptions
from collectors.kubernetes.survey import failure
from collectors.outside import Outside
from collectors.probing import Probes
from schemas import identity
from schemas.catalogue.stock import WITHOUT_SSH
from schemas.config import Cluster, located
from schemas.errors import CprecError, SourceError
from schemas.records import PROCESS, Document, Node, Observation, Reading
from schemas.state import State

if TYPE_CHECKING:
    from collectors.clouds.collect import Managed

IDENTITY = "api:identity"


@dataclass(frozen=True)
class Collected:
    readings: list[Reading]
    identity: str | None  # of the cluster that answered, whether or not it is the pinned one
    refused: bool  # it is another cluster than the one that has been recorded
    patch_folders: tuple[str, ...]


class _Contact(NamedTuple):
    """What came of asking the API server who it is."""

    readings: list[Reading]
    uid: str | None = None  # of kube-system
    refused: bool = False
    api: Api | None = None  # None unless the rest of it is to be read
    listed: kubernetes.NodeList | None = None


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
            sources = [IDENTITY, *self._api_sources()] if self.cluster.reads_api else []
            contact = _Contact(_not_tried([*sources, *sorted(self._host_sources())], managed.source))
        else:
            contact = self._from_inside(managed, folders)
        from_provider = managed.readings() if managed else []
        seen = identity.merged(contact.uid, managed.identity if managed else None)
        configured = [_configured(self.cluster.installer)] if self.cluster.installer else []
        readings = [*self._own(declared, from_provider), *from_provider, *contact.readings, *configured]
        return Collected(readings, seen, contact.refused or bool(identity.rival(self.pinned, seen)), folders)

    @cached_property
    def _earlier(self) -> Earlier:
        return Earlier(self.before)

    def _declared(self) -> tuple[list[Reading], tuple[str, ...]]:
        """With the folders on the nodes that hold patches."""
        folders = set(self.cluster.ssh.patches if self.cluster.ssh else ())
        if not self.cluster.declared:
            return [], tuple(sorted(folders))
        from collectors.iac.collect import read_declared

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
            folders |= self._earlier.patch_folders
        return declared.readings, tuple(sorted(folders.union(declared.patch_folders)))

    def _own(self, declared: Sequence[Reading], from_provider: Sequence[Reading]) -> Iterable[Reading]:
        """What the code says of this cluster."""
        if not declared:
            return ()
        from collectors.clouds.matching import for_cluster
        from collectors.iac.patterns import patterns_apart

        return map(patterns_apart, for_cluster(declared, self.cluster.place, from_provider, self.before))

    def _managed(self) -> "Managed | None":
        if (place := self.cluster.place) is None:
            return None
        from collectors.clouds.collect import visit

        self.progress(f"reading {place.provider.upper()}")
        return visit(
            self.cluster,
            place,
            base=self.base,
            pinned=self.pinned,
            previous=self.before.running,
            now=self.now,
            outside=self.outside,
            parsing=self.parsing,
        )

    def _from_inside(self, managed: "Managed | None", folders: Sequence[str]) -> _Contact:
        """With all that the Kubernetes API and the hosts say."""
        ssh = self.cluster.ssh
        with ExitStack() as stack:
            probes = Probes(self.base, folders, self.cluster.seconds, self.outside, self.progress)
            stack.enter_context(closing(probes))
            if ssh and ssh.hosts:  # they are probed while the API is read, and need not wait for one that hangs
                probes.start(ssh, [Node(name) for name in ssh.hosts])
            contact = self._connect(stack, managed) if self.cluster.reads_api else _Contact([])
            readings, api, listed = list(contact.readings), contact.api, contact.listed
            known = listed.nodes if listed else None
            nodes = self._earlier.nodes if known is None else known
            if ssh and not ssh.hosts and not contact.refused:
                probes.start(ssh, self._with_ssh(nodes, listed))
            if api and listed:
                options = self._options(api)
                others = kubernetes.collect(api, listed, options, self.before.running, self.parsing, self.progress)
                readings += [listed.reading, *others]
            elif self.cluster.reads_api:
                readings += _not_tried(self._api_sources())
            if contact.refused:
                readings += _not_tried(sorted(probes.sources | self._host_sources()))
            elif ssh and not probes.sources and known is None:
                readings.append(Reading("ssh", "failed", "the cluster's nodes are not known yet.", cause=IDENTITY))
            else:
                readings += probes.readings(nodes, self.before, self.parsing)
            return contact._replace(readings=readings)

    def _connect(self, stack: ExitStack, managed: "Managed | None") -> _Contact:
        self.progress("reaching the API server")
        if managed and managed.cloud is None and not self.cluster.has_kubeconfig:
            return _Contact(_not_tried([IDENTITY], managed.source))
        api = None
        try:
            api = stack.enter_context(self._api(managed))
            uid, reading = kubernetes.read_identity(api, self._deadline()), Reading(IDENTITY, "ok")
        except Exception as error:
            uid, reading = None, failure(IDENTITY, error)
        if api is None or reading.outcome == "failed":
            return _Contact([reading])
        if rival := identity.rival(self.pinned, uid):
            return self._refusal(uid, f"kube-system is {uid}, not {rival}")
        listed = kubernetes.read_nodes(api, self._deadline())
        if self._is_recognised(uid, listed):
            return _Contact([reading], uid, api=api, listed=listed)
        if uid is None:
            strangers = " None of the recorded nodes is left to vouch for the cluster, so its API is not read."
            return _Contact([reading if listed.nodes is None else replace(reading, detail=reading.detail + strangers)])
        if listed.nodes is not None:
            return self._refusal(uid, "it has none of the nodes that were recorded while kube-system was denied")
        detail = f"kube-system is read for the first time, and only the nodes can show whose: {listed.reading.detail}"
        return _Contact([Reading(IDENTITY, listed.reading.outcome, detail)])

    def _is_recognised(self, uid: str | None, listed: kubernetes.NodeList) -> bool:
        """Unless the UID is both pinned and read, a node that was there before vouches for the cluster."""
        if not self.cluster.has_kubeconfig:  # the provider gave the address
            return True
        vouched_for = uid is not None if identity.of_api(self.pinned) else not self._earlier.node_uids
        return vouched_for or self._earlier.had_one_of(listed.reading)

    def _refusal(self, uid: str | None, why: str) -> _Contact:
        detail = (
            f"another cluster answers under this name ({why}), and was refused. "
            f"Correct the kubeconfig or, if it was recreated, run `cprec cluster confirm {self.cluster.name}`."
        )
        return _Contact([Reading(IDENTITY, "failed", detail)], uid, refused=True)

    def _api(self, managed: "Managed | None") -> AbstractContextManager[Api]:
        if managed and managed.cloud and not self.cluster.has_kubeconfig:
            if managed.endpoint is None:
                raise SourceError("the provider names no endpoint for the cluster. Give it a `kubeconfig`.")
            return self.outside.managed_api(managed.cloud, managed.endpoint)
        files = [located(self.base, name) for name in (self.cluster.kubeconfig or "").split(os.pathsep) if name]
        try:
            return self.outside.api(files or None, self.cluster.context)
        except CprecError as error:
            # This is recorded, and goes into the cluster's evidence, which must tell of no other.
            raise SourceError(error.without_names(" `kubectl config view` has the names.")) from None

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

    def _with_ssh(self, nodes: Sequence[Node], listed: kubernetes.NodeList | None) -> list[Node]:
        installers = {name: facts.get("installer") for name, facts in self._earlier.node_facts.items()}
        installers |= {state.name: state.installer for state in (listed and listed.states) or ()}
        return [node for node in nodes if (self.cluster.installer or installers.get(node.name)) not in WITHOUT_SSH]

    def _api_sources(self) -> list[str]:
        """Which kinds have a source is known only from discovery, so those are the ones there were."""
        return sorted(self._earlier.sources("api:") - {IDENTITY} or kubernetes.SOURCES)

    def _host_sources(self) -> set[str]:
        return self._earlier.sources("ssh:") if self.cluster.ssh else set()

    def _deadline(self) -> Deadline:
        return Deadline(self.cluster.seconds)


def _configured(installer: str) -> Reading:
    """It is part of the state, so that the past reads back under the installer that was named then."""
    named = Observation("Cluster", "running", PROCESS, Document(facts={"installer": installer}))
    return Reading("note:installer", "ok", observations=(named,))


def _not_tried(sources: Sequence[str], cause: str = IDENTITY) -> list[Reading]:
    return [Reading(source, "failed", f"not tried, because {cause} failed.", cause=cause) for source in sources]
