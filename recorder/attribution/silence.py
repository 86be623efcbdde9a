"""API servers that write no audit event, whose log reads as well as that of a quiet cluster."""

from recorder.compare.effective import Settings
from recorder.compare.views import Views
from schemas.audit import LOST
from schemas.wording import some

# An API server needs one flag of each.
_NEEDS = (("audit-policy-file",), ("audit-log-path", "audit-webhook-config-file"))


def silence(now: Views) -> str | None:
    """For the coverage of each log of Kubernetes audit events. Flags that cannot be seen are no reason to doubt."""
    servers = {subject: now.of(subject) for subject in now.subjects("running", ["kube-apiserver"])}
    for flags in _NEEDS:
        if lacking := [name for name, settings in servers.items() if all(_unset(settings, flag) for flag in flags)]:
            return f"{LOST}: {some(lacking)} writes no event without --{flags[0]}. Set it, or remove `audit`."
    return None


def _unset(settings: Settings, flag: str) -> bool:
    known = settings.get(flag)
    return known is not None and not known.value
