"""The ways out to one cluster. The live one is here; a replay stands behind the same protocol."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path
from typing import Protocol

from collectors.clouds.api import Cloud, Endpoint
from collectors.deadline import Deadline
from collectors.kubernetes.access import Access, Server, User
from collectors.kubernetes.api import Api, Kubelets
from collectors.ssh.target import SshTarget
from schemas.config import Place


class Outside(Protocol):
    def api(self, kubeconfig: Sequence[Path] | None, context: str | None) -> AbstractContextManager[Api]: ...

    def cloud(self, place: Place, base: Path) -> Cloud: ...

    def managed_api(self, cloud: Cloud, endpoint: Endpoint) -> AbstractContextManager[Api]: ...

    def kubelets(self, api: Api) -> Kubelets | None: ...

    def run(self, target: SshTarget, command: str, stdin: bytes, deadline: Deadline) -> tuple[int, bytes, bytes]:
        """The exit status, stdout and stderr."""


def managed_access(cloud: Cloud, endpoint: Endpoint) -> Access:
    return Access(context="", server=Server(url=endpoint.url, ca=endpoint.ca), user=User(issuer=cloud.token))


class Live:
    """Imports each library when it is first needed, so that no run pays for one it does not use."""

    def api(self, kubeconfig: Sequence[Path] | None, context: str | None) -> AbstractContextManager[Api]:
        from collectors.kubernetes.client import Client
        from collectors.kubernetes.kubeconfig import resolve

        return Client(resolve(kubeconfig, context))

    def cloud(self, place: Place, base: Path) -> Cloud:
        cloud: Cloud = import_module(f"collectors.clouds.{place.provider}.client").connect(place, base)
        return cloud

    def managed_api(self, cloud: Cloud, endpoint: Endpoint) -> AbstractContextManager[Api]:
        from collectors.kubernetes.client import Client

        return Client(managed_access(cloud, endpoint))

    def kubelets(self, api: Api) -> Kubelets | None:
        from collectors.kubernetes.client import Client

        return api if isinstance(api, Client) else None

    def run(self, target: SshTarget, command: str, stdin: bytes, deadline: Deadline) -> tuple[int, bytes, bytes]:
        from collectors.ssh.session import run

        return run(target, command, stdin, deadline)
