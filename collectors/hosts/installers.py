"""Which installer a host's components are from, and what that changes in how they are read."""

import re
from collections.abc import Sequence
from dataclasses import replace

from collectors.hosts.naming import Member
from collectors.hosts.ondisk import Definition
from collectors.hosts.reply import File, Reply
from schemas.records import CONTROL_PLANE, component_of

_RKE2_GENERATES = re.compile(r"/rke2/(server/(cred|etc|tls|db/etcd)/|rke2-pss\.yaml$)")
_RKE2_START_UP = 120  # seconds


def installer_of(subject: str, member: Member, definitions: Sequence[Definition], reply: Reply) -> str | None:
    """None where the host does not tell: a worker's kubelet, or an etcd, in a unit may be any installer's."""
    component = component_of(subject)
    if named := reply.facts.get("installer"):
        own_etcd = component == "etcd" and named != "microk8s" and _runs_as(member, "unit")
        return None if own_etcd else named
    marks = {definition.installer for definition in definitions}
    if "kubespray" in marks:  # which runs kubeadm, and leaves its own mark on the kubelet alone
        return "kubespray"
    evidence = member.definitions
    if component in CONTROL_PLANE and _runs_as(member, "static-pod"):
        # Of the three, kubeadm annotates only the API server's manifest.
        evidence = [definition for definition in definitions if definition.component in CONTROL_PLANE]
    if marked := next((definition.installer for definition in evidence if definition.installer), None):
        return marked
    plain = any(process.component in CONTROL_PLANE and process.runs_as == "unit" for process in reply.processes)
    return "none" if plain and _runs_as(member, "unit") and not any(marks) else None


def _runs_as(member: Member, way: str) -> bool:
    return any(process.runs_as == way for process in member.processes)


def overlook_rewriting(reply: Reply) -> None:
    """RKE2 writes its files anew as it starts, and restarts only those pods whose files then say something else."""
    if "rke2-started" not in reply.facts:
        return
    latest = int(reply.facts["rke2-started"]) + _RKE2_START_UP

    def as_loaded(file: File) -> File:
        rewritten = _RKE2_GENERATES.search(file.path) and file.changed <= latest
        return replace(file, changed=0, modified=0) if rewritten else file

    for process in reply.processes:
        if process.static:
            process.files = [(kind, as_loaded(file)) for kind, file in process.files]
