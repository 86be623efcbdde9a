"""The programs and paths that a config names."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from collectors.kubernetes.kubeconfig import resolve
from recorder.doctor.checks import Check
from recorder.install.shipped import STATE, hidden_from_service
from recorder.setup import Setup
from schemas.config import Cluster, Code, command_words, located
from schemas.errors import CprecError
from schemas.wording import some

_PROGRAMS = {"git": ("git",), "helm": ("helm",), "kustomize": ("kustomize", "kubectl")}  # any one of them will do


def check_programs(setup: Setup, chosen: Sequence[Cluster]) -> Iterator[Check]:
    users: dict[tuple[str, ...], dict[str, None]] = {}
    for cluster in chosen:
        for choices in _programs(cluster, setup.base):
            users.setdefault(choices, {})[cluster.name] = None
    found = {choices: next(filter(None, map(shutil.which, choices)), None) for choices in users}
    if present := sorted({path for path in found.values() if path}):
        yield Check("programs", "ok", ", ".join(present))
    for choices in (choices for choices, path in found.items() if path is None):
        told = f"{' or '.join(choices)}, for {some(list(users[choices]))}, is not on the PATH."
        if choices == ("ssh",):
            yield Check("programs", "warning", f"{told} Only simple SSH configs work without it.", "Install it.")
        else:
            yield Check("programs", "incomplete", told, "Install it, such as in /usr/local/bin.")


def check_sandbox(setup: Setup, chosen: Sequence[Cluster]) -> Iterator[Check]:
    """What works here, and would not under the shipped unit."""
    if not setup.database.is_relative_to(STATE):
        fix = f"Move it there, or add ReadWritePaths={setup.database.parent} with `systemctl edit cprec`."
        yield Check("sandbox", "warning", f"the unit lets the service write only in {STATE}, not its database.", fix)
    for path in sorted({path for cluster in chosen for path in _paths(cluster, setup.base)}):
        if top := hidden_from_service(path):
            fix = "Move it, such as to /etc/cprec or /srv."
            yield Check("sandbox", "warning", f"{path} is in {top}, which the unit hides from the service.", fix)


def _programs(cluster: Cluster, base: Path) -> Iterator[tuple[str, ...]]:
    if cluster.ssh:
        yield ("ssh",)
    for code in (entry for entry in cluster.declared if isinstance(entry, Code)):
        for each in (code, *code.paths):
            yield from (choices for key, choices in _PROGRAMS.items() if getattr(each, key, None))
        for word in command_words(code)[:1]:
            yield (str(base / word) if os.sep in word else word,)
    if cluster.has_kubeconfig:
        with suppress(CprecError):  # its sources say what is wrong with it
            if plugin := resolve(_kubeconfigs(cluster, base) or None, cluster.context).user.plugin:
                yield (plugin.command,)


def _kubeconfigs(cluster: Cluster, base: Path) -> list[Path]:
    return [located(base, name) for name in (cluster.kubeconfig or "").split(os.pathsep) if name]


def _paths(cluster: Cluster, base: Path) -> list[Path]:
    named = [
        cluster.kubelet_ca,
        cluster.ssh.config if cluster.ssh else None,
        getattr(cluster.place, "token_file", None),
    ]
    for entry in cluster.declared:
        named += [entry] if isinstance(entry, str) else [entry.path, entry.kustomize, entry.helm, *entry.values]
    return [*_kubeconfigs(cluster, base), *(located(base, name) for name in named if name)]
