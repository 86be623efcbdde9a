"""The logs that a cluster's config names, each as a source."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from collectors.audit.logfiles import local, remote
from collectors.audit.model import Asked, LogRead, Reader
from collectors.cluster import IDENTITY
from collectors.ssh.target import SshTarget
from schemas.audit import CLOUD_LOGS, FILE_SOURCE, SSH_SOURCE, Audit
from schemas.config import Cluster, Ssh, located
from schemas.errors import SourceError
from schemas.records import OBJECT
from schemas.state import State


class Log(NamedTuple):
    source: str
    read: Reader
    cause: str | None = None  # the source whose failure keeps it from being read


def logs_of(cluster: Cluster, audit: Audit, base: Path, state: State) -> Iterator[Log]:
    """What another cluster's log says must not enter this one's record, so each waits for the identity."""
    provider = _failed(state, f"{cluster.place.provider}:cluster") if cluster.place else None
    # Where the identity may not be read, the nodes are read only once they have vouched for the cluster.
    unidentified = provider or (_failed(state, IDENTITY) if _failed(state, "api:nodes") else None)
    for path in dict.fromkeys(audit.files):
        yield Log(f"{FILE_SOURCE}:{path}", partial(local.read, path), unidentified)
    if audit.ssh and cluster.ssh:
        targets = _control_plane(cluster.ssh, base, state)
        for target in targets:
            for path in dict.fromkeys(audit.ssh):
                read = partial(remote.read, target, cluster.ssh.sudo, path)
                cause = unidentified or _failed(state, f"ssh:{target.host}")
                yield Log(f"{SSH_SOURCE}:{target.host}:{path}", read, cause)
        reached = {_node(state, target.host) for target in targets}
        if not targets or _api_server_nodes(state) - reached:
            hosts = (source for source in state.coverage if source.partition(":")[0] == "ssh")
            cause = unidentified or next(filter(None, (_failed(state, source) for source in hosts)), None)
            yield Log(SSH_SOURCE, partial(_out_of_reach, sorted(_api_server_nodes(state) - reached)), cause)
    for name in CLOUD_LOGS:
        if getattr(audit, name):
            yield Log(f"audit:{name}", partial(_from_cloud, name), provider)


def _failed(state: State, source: str) -> str | None:
    coverage = state.coverage.get(source)
    return source if coverage and coverage.outcome in ("failed", "denied") else None


def _from_cloud(name: str, asked: Asked) -> LogRead:
    from collectors.audit.clouds import READERS

    return READERS[name](asked)


def _out_of_reach(nodes: list[str], asked: Asked) -> LogRead:
    if nodes:
        raise SourceError(f"the logs of the API servers on {', '.join(nodes)} are not read. Add them to `ssh.hosts`.")
    raise SourceError("none of the hosts runs an API server. Add the control plane's to `ssh.hosts`.")


def _api_server_nodes(state: State) -> set[str]:
    seen = (subject for view in ("running", "on-disk") for subject in state.subjects(view, ["kube-apiserver"]))
    return {subject.split("/")[1] for subject in seen}


def _node(state: State, host: str) -> str | None:
    document = state.running(f"ssh:{host}", f"Host/{host}", OBJECT)
    return document.facts.get("node") if document and state.coverage[f"ssh:{host}"].outcome != "off" else None


def _control_plane(ssh: Ssh, base: Path, state: State) -> list[SshTarget]:
    config, nodes = located(base, ssh.config) if ssh.config else None, _api_server_nodes(state)

    def address(host: str) -> str | None:
        node = None if ssh.hosts else state.running("api:nodes", f"Node/{host}", OBJECT)
        return node.facts.get("address") if node else None

    hosts = (source.removeprefix("ssh:") for source in state.coverage if source.startswith("ssh:"))
    return [
        SshTarget(host=host, config=config, address=address(host), user=ssh.user)
        for host in hosts
        if _node(state, host) in nodes
    ]
