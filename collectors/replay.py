"""Reads that were recorded from a real cluster, played back behind the same protocol as live ones."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from pathlib import Path
from typing import Literal

from msgspec import Struct

from collectors.clouds.api import Cloud, Endpoint
from collectors.deadline import Deadline
from collectors.kubernetes.api import JSON, Api, NotFound
from collectors.ssh.target import SshTarget
from schemas.config import Place
from schemas.errors import SourceError
from schemas.records import Json


class Reply(Struct, frozen=True, omit_defaults=True):
    text: str  # the body, or the error's message
    error: Literal["failed", "denied", "not-found"] | None = None

    def body(self) -> bytes:
        if self.error == "not-found":
            raise NotFound(self.text)
        if self.error:
            raise SourceError(self.text, self.error)
        return self.text.encode()


class Take(Struct, frozen=True):
    """All the reads of one snapshot."""

    tag: str
    at: int
    by_path: dict[str, Reply] = {}
    by_host: dict[str, Reply] = {}
    by_call: dict[str, Json] = {}  # a provider's replies, by the operation and the values of its parameters

    @property
    def reader(self) -> str:
        return "replay"

    def cloud(self, place: Place, base: Path) -> Cloud:
        return self

    def call(self, operation: str, deadline: Deadline, /, **parameters: str) -> Json:
        if (key := " ".join([operation, *parameters.values()])) not in self.by_call:
            raise SourceError(f"the recording has no reply to {key}.")
        return deepcopy(self.by_call[key])

    def token(self, deadline: Deadline) -> tuple[str, None]:
        raise SourceError("a recording has no credentials.")

    def managed_api(self, cloud: Cloud, endpoint: Endpoint) -> AbstractContextManager[Api]:
        return nullcontext(self)

    def api(self, kubeconfig: Sequence[Path] | None, context: str | None) -> AbstractContextManager[Api]:
        return nullcontext(self)

    def kubelets(self, api: Api) -> None:
        return None

    def get(self, path: str, deadline: Deadline, *, accept: str = JSON) -> bytes:
        return self.by_path.get(path, Reply(f"the recording has no read of {path}.", "failed")).body()

    def run(self, target: SshTarget, command: str, stdin: bytes, deadline: Deadline) -> tuple[int, bytes, bytes]:
        missing = Reply(f"the recording has no probe of {target.host}.", "failed")
        return 0, self.by_host.get(target.host, missing).body(), b""
