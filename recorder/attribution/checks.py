"""Mistakes in a cluster's `audit` and `trusted_actors`."""

from collections.abc import Iterator

from schemas.audit import CLOUD_LOGS, GROUP, Audit
from schemas.config import Cluster
from schemas.yamltext import Keys


def audit_mistakes(cluster: Cluster) -> Iterator[tuple[Keys, str]]:
    audit = cluster.audit or Audit()
    if cluster.trusted_actors and audit == Audit():
        yield ("trusted_actors",), "`trusted_actors` does nothing without a log to read. Name one under `audit`."
    for index, pattern in enumerate(cluster.trusted_actors):
        if pattern == GROUP:
            yield ("trusted_actors", index), "`group:` names no group. Write one like group:platform."
    for name, provider in CLOUD_LOGS.items():
        if getattr(audit, name) and getattr(cluster, provider) is None:
            yield ("audit", name), f"`{name}` is a log of {provider.upper()}. Remove it, or add an `{provider}` block."
    if audit.ssh and cluster.ssh is None:
        yield ("audit", "ssh"), "`audit.ssh` needs the cluster's `ssh` block. Add one, or use `audit.files`."
    for key, paths in (("files", audit.files), ("ssh", audit.ssh)):
        for index, path in enumerate(paths):
            if key == "ssh" and not path.startswith("/"):
                yield ("audit", key, index), f"{path!r} is not an absolute path. Write it as it is on the host."
            elif not path.isprintable() or "*" in path or path.endswith("/"):
                yield ("audit", key, index), f"{path!r} is not one file. Name the live log: its rotations are found."
