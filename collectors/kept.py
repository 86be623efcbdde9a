"""Connections and credentials that outlive a snapshot. Each cluster has its own, and they share a bound."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from collectors import descriptors
from collectors.clouds.api import Cloud, Endpoint
from collectors.deadline import Deadline
from collectors.kubernetes.access import Access
from collectors.kubernetes.api import Api
from collectors.kubernetes.client import Client
from collectors.kubernetes.kubeconfig import resolve
from collectors.outside import Live, Outside, managed_access
from collectors.ssh.target import SshTarget
from schemas.config import Cluster

if TYPE_CHECKING:
    from collectors.ssh.idle import IdleHosts

_IDLE_PER_API, _IDLE_TO_APIS = 8, 600
_IDLE_TO_HOSTS = 128  # each has a thread, and perhaps a ProxyCommand


class Kept:
    """A cluster is read by one pass at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._clusters: dict[str, _OfCluster] = {}
        self._wanted: dict[str, Cluster] | None = None

    def of(self, cluster: Cluster) -> Outside:
        with self._lock:
            if self._wanted is not None and self._wanted.get(cluster.name) != cluster:
                return Live()  # it fell due before a reload
            own = self._clusters.get(cluster.name)
            if own is None or own.cluster != cluster:
                if own:
                    own.close()
                own = self._clusters[cluster.name] = _OfCluster(cluster)
                self._share_out()
            return own

    def keep_only(self, clusters: Iterable[Cluster]) -> None:
        """A pass that is under way finishes, and its connections are closed then."""
        with self._lock:
            self._wanted = {cluster.name: cluster for cluster in clusters}
            for name, own in list(self._clusters.items()):
                if self._wanted.get(name) != own.cluster:
                    self._clusters.pop(name).close()
            self._share_out()

    def _share_out(self) -> None:
        """Clusters come round in turn, so keeping the latest connections would drop each just before its use."""
        every = self._wanted or {name: own.cluster for name, own in self._clusters.items()}
        limit = descriptors.limit()
        to_apis = _shares([name for name, item in every.items() if item.reads_api], min(_IDLE_TO_APIS, limit // 4))
        to_hosts = _shares([name for name, item in every.items() if item.ssh], min(_IDLE_TO_HOSTS, limit // 16))
        for name, own in self._clusters.items():
            own.allow(min(to_apis.get(name, 0), _IDLE_PER_API), to_hosts.get(name, 0))


def _shares(names: Sequence[str], total: int) -> dict[str, int]:
    return {name: total // len(names) + (place < total % len(names)) for place, name in enumerate(names)}


class _OfCluster(Live):
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._lock = threading.Lock()
        self._resting: tuple[object, Client] | None = None  # with what it was made from
        self._hosts: IdleHosts | None = None
        self._to_api = self._to_hosts = 0

    def api(self, kubeconfig: Sequence[Path] | None, context: str | None) -> AbstractContextManager[Api]:
        access = resolve(kubeconfig, context)
        return self._lent(access, access)

    def managed_api(self, cloud: Cloud, endpoint: Endpoint) -> AbstractContextManager[Api]:
        return self._lent(endpoint, managed_access(cloud, endpoint))

    def run(self, target: SshTarget, command: str, stdin: bytes, deadline: Deadline) -> tuple[int, bytes, bytes]:
        from collectors.ssh.idle import IdleHosts

        with self._lock:
            hosts = self._hosts = self._hosts or IdleHosts(self._to_hosts)
        return hosts.run(target, command, stdin, deadline)

    def allow(self, to_api: int, to_hosts: int) -> None:
        with self._lock:
            self._to_api, self._to_hosts = to_api, to_hosts
            if self._resting:
                self._resting[1].rest(to_api)
            if self._hosts:
                self._hosts.allow(to_hosts)

    def close(self) -> None:
        self.allow(0, 0)

    @contextmanager
    def _lent(self, made_from: object, access: Access) -> Iterator[Api]:
        with self._lock:
            resting, self._resting = self._resting, None
        if resting and resting[0] != made_from:
            resting[1].close()
        client = resting[1] if resting and resting[0] == made_from else Client(access)
        try:
            yield client
        except BaseException:
            client.close()
            raise
        with self._lock:
            client.rest(self._to_api)
            self._resting = made_from, client
