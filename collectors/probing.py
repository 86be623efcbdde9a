"""Probing a cluster's hosts side by side, while other sources are read."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from collectors.context import Parsing
from collectors.deadline import Deadline
from collectors.kubernetes.survey import failure
from collectors.outside import Outside
from collectors.ssh.target import SshTarget
from schemas.config import Ssh, located
from schemas.errors import CprecError
from schemas.records import Node, Reading
from schemas.state import State

_HOSTS_AT_ONCE = 16


@dataclass
class Probes:
    """A cluster without `ssh` starts none, and does not pay for importing their parsers."""

    base: Path
    patch_folders: Sequence[str]
    seconds: float
    outside: Outside
    progress: Callable[[str], None]
    _threads: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(_HOSTS_AT_ONCE))
    _started: dict[str, Future[tuple[int, bytes, bytes]]] = field(default_factory=dict)

    @property
    def sources(self) -> set[str]:
        return {f"ssh:{host}" for host in self._started}

    def start(self, ssh: Ssh, nodes: Sequence[Node]) -> None:
        from collectors.hosts.collect import probe_command

        config = located(self.base, ssh.config) if ssh.config else None

        def run(node: Node) -> tuple[int, bytes, bytes]:
            self.progress(f"probing {node.name}")
            target = SshTarget(host=node.name, config=config, address=node.address, user=ssh.user)
            return self.outside.run(target, *probe_command(ssh.sudo, self.patch_folders), Deadline(self.seconds))

        self._started |= {node.name: self._threads.submit(run, node) for node in nodes}

    def readings(self, nodes: Sequence[Node], before: State, parsing: Parsing) -> Iterator[Reading]:
        for host, probe in self._started.items():
            from collectors.hosts.collect import parse

            if error := probe.exception():
                yield failure(f"ssh:{host}", error if isinstance(error, Exception) else CprecError("interrupted."))
            else:
                yield parse(host, *probe.result(), nodes, before.running, parsing)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
