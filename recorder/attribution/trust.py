"""`out-of-band`: writes by anyone outside `trusted_actors`."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache

from msgspec.structs import replace

from recorder.attribution.wording import did
from recorder.compare.views import Views
from schemas.audit import GROUP, Write, is_component
from schemas.clouds.subjects import kind_of
from schemas.config import Cluster
from schemas.findings import Finding, Transition
from schemas.objects.stock.providers import PROVIDERS
from schemas.rules.model import Override
from schemas.wording import some

# Anyone can ask for a certificate or a login with another name, such as `kubelet`, and support staff are people.
_RESERVED = ("User/system:", "User/eks:", "User/aksService")
_ON_EVERY_NODE = ("User/system:node-problem-detector",)
_IN_PASSING = ("launch-template", "access-policy", "diagnostics")  # what a call about something else also writes


def is_machinery(write: Write, cluster: Cluster) -> bool:
    """Whether Kubernetes or the provider wrote by itself."""
    own = _providers_own(cluster.place.provider) if cluster.place else ()
    return is_component(write) or any(fnmatchcase(write.actor, pattern) for pattern in own)


@cache
def _providers_own(provider: str) -> tuple[str, ...]:
    """Its own calls, and the users as which it runs its part of the control plane."""
    users = (name for name in PROVIDERS[provider].identities.split() if name not in _ON_EVERY_NODE)
    return provider, *(name.removeprefix("User/") for name in users if name.startswith(_RESERVED))


def untrusted(writes: Iterable[Write], cluster: Cluster) -> list[Write]:
    """Oldest first. Who authenticated counts, and not whom they impersonated."""
    if not cluster.trusted_actors:
        return []
    groups = [pattern.removeprefix(GROUP) for pattern in cluster.trusted_actors if pattern.startswith(GROUP)]
    users = [pattern for pattern in cluster.trusted_actors if not pattern.startswith(GROUP)]

    def trusted(write: Write) -> bool:
        return (
            is_machinery(write, cluster)
            or any(fnmatchcase(write.actor, pattern) for pattern in users)
            or any(fnmatchcase(group, pattern) for pattern in groups for group in write.groups)
        )

    return sorted((write for write in writes if not trusted(write)), key=lambda write: write.at)


def out_of_band(
    writes: Sequence[Write], standing: Sequence[Finding], overrides: Sequence[Override], now: Views
) -> list[Transition]:
    """The findings that open or change. None ends here: that takes an `ack`."""
    earlier = {finding.subject: finding for finding in standing if finding.kind == "out-of-band"}
    usual, current = now.rules.kinds["out-of-band"], dict(earlier)
    by_subject: dict[str, list[Write]] = {}
    calls: dict[object, list[str]] = {}
    for write in sorted(
        writes, key=lambda write: (write.at, bool(write.operation) and kind_of(write.subject) in _IN_PASSING)
    ):
        touched = calls.setdefault(_call(write), [])
        if not touched:
            by_subject.setdefault(write.subject, []).append(write)
        touched.append(write.subject)
    for subject, own in by_subject.items():
        was = earlier.get(subject)
        actors = {write.actor for write in own}.union(was.value if was and isinstance(was.value, list) else ())
        moments = [own[0].at, own[-1].at, *(was.between if was and was.between else ())]
        others = sorted(actors - {own[-1].actor})
        also = f" {some(others)} also wrote to it." if others else ""
        if besides := sorted({name for write in own for name in calls[_call(write)]} - {subject}):
            also = f" That also wrote to {some(besides)}.{also}"
        current[subject] = Finding(
            kind="out-of-band",
            subject=subject,
            severity=usual.severity,
            message=f"{did(own[-1])}, and is not in `trusted_actors`.{also} {usual.why}",
            value=sorted(actors),
            snapshot=now.state.snapshot,
            between=(min(moments), max(moments)),
        )
    rated = (
        replace(finding, severity=next((item.severity for item in overrides if item.matches(finding)), usual.severity))
        for finding in current.values()
    )
    return [Transition(finding, "open") for finding in rated if finding != earlier.get(finding.subject)]


def _call(write: Write) -> object:
    """Equal for the writes that one call of a provider made."""
    return (write.id, write.at, write.actor, write.operation) if write.operation and write.id else write
