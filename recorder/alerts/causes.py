"""Which findings belong together. The marks are digests, so that the outbox holds no text from a cluster."""

from recorder.compare.pools import is_pool
from schemas.clouds.subjects import provider_of
from schemas.findings import Finding
from schemas.records import COMPONENTS, component_of
from schemas.state import canonical, digest


def mark(*parts: object) -> str:
    return digest(canonical(parts)).hex()[:16]


def peers(finding: Finding) -> str:
    """The subject, less the node: one node is as good as another."""
    component = "kubelet" if is_pool(finding.subject) else component_of(finding.subject)
    return component if component in COMPONENTS else finding.subject


def on_object(finding: Finding) -> bool:
    return finding.kind != "blind" and peers(finding) not in COMPONENTS and not provider_of(finding.subject)


def place(finding: Finding) -> str:
    """Where it is, and so where a finding that supersedes it will be."""
    return mark(peers(finding), None if on_object(finding) else finding.setting)


def matter(finding: Finding) -> str:
    """What is wrong, on however many nodes."""
    return mark(finding.kind, peers(finding), finding.setting)


def gist(finding: Finding) -> str:
    """What a reader must be told again when it changes."""
    return mark(matter(finding), finding.value, finding.expected, finding.declared)


def cause(finding: Finding) -> str:
    if finding.kind == "blind":
        return mark("blind", finding.value == "partial")
    if finding.kind == "at-risk":  # together, since one upgrade turns them all into resets
        return mark("next upgrade")
    if finding.versions:
        return mark("upgrade", finding.versions)
    if finding.kind == "reset" and finding.trigger not in (None, "none"):
        return mark(finding.trigger, finding.snapshot)
    return place(finding)
