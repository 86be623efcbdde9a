"""Which of the sources behind an answer were stale, redacted or never read."""

from collections.abc import Iterator

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.rbac.access import BINDINGS, ROLES
from recorder.forensics.access.iam import Iam
from recorder.forensics.access.remarks import Remark
from recorder.store import erased
from schemas.clouds.subjects import PROVIDERS
from schemas.objects.awsauth import AWS_AUTH
from schemas.objects.kinds import DISCOVERY
from schemas.state import Coverage

_RBAC = sorted(ROLES + BINDINGS)
_OF_EKS = {"eks:access-entries": "access entries", "eks:access-policies": "access policies"}


def gaps(inventory: Inventory, iam: Iam) -> Iterator[Remark]:
    coverage = inventory.state.coverage
    needed = {inventory.kinds[label].source: f"{label}s" for label in _RBAC if label in inventory.kinds}
    unrecorded = [f"{label}s" for label in _RBAC if label not in inventory.kinds]
    if iam.mode != "API" and (iam.is_eks or inventory.get(AWS_AUTH)):
        if (slot := inventory.slot(AWS_AUTH)) is None:
            unrecorded.append("aws-auth")
        elif not inventory.knows(AWS_AUTH) or (AWS_AUTH, "running") in erased.subjects(inventory.state):
            needed[slot.source] = "aws-auth"
    needed |= {f"{name}:cluster": "the cluster's settings" for name in PROVIDERS if f"{name}:cluster" in coverage}
    needed |= _OF_EKS if iam.mode not in (None, "CONFIG_MAP") else {}
    if unrecorded:
        found = coverage.get(DISCOVERY)
        why = found.detail if found and found.detail else "That takes the Kubernetes API, with `objects` left on."
        yield Remark("incomplete", f"{', '.join(unrecorded)}: not recorded, so what they allow is unknown. {why}")
    alike: dict[str, list[str]] = {}
    for source, what in needed.items():
        found = coverage.get(source, Coverage(source, "off"))
        if found.outcome != "ok":
            alike.setdefault(_problem(found), []).append(what)
    for problem, several in alike.items():
        yield Remark("incomplete", f"{', '.join(several)}: {problem}")


def _problem(coverage: Coverage) -> str:
    read = coverage.last_read or min((part.last_read for part in coverage.stale), default=None)
    if coverage.outcome == "partial":
        return f"only partly known: {coverage.detail}"
    state = f"stale, as last read at @{read}" if read else "not read, so what they allow is unknown"
    return f"{state} ({coverage.outcome}). {coverage.detail}".strip()
