"""API servers that leave writes out of their audit log, which then reads as well as that of a quiet cluster."""

from recorder.compare.auditpolicy import unlogged_writes
from recorder.compare.effective import Settings
from recorder.compare.objects.inventory import Inventory
from recorder.compare.views import Views
from schemas.audit import LOST
from schemas.objects.kinds import KindInfo
from schemas.wording import some

# An API server needs one flag of each.
_NEEDS = (("audit-policy-file",), ("audit-log-path", "audit-webhook-config-file"))


def silence(now: Views) -> str | None:
    """For the coverage of each log of Kubernetes audit events. What cannot be seen is no reason to doubt."""
    servers = {subject: now.of(subject) for subject in now.subjects("running", ["kube-apiserver"])}
    for flags in _NEEDS:
        if lacking := [name for name, settings in servers.items() if all(_unset(settings, flag) for flag in flags)]:
            return f"{LOST}: {some(lacking)} writes no event without --{flags[0]}. Set it, or remove `audit`."
    kinds = {label: kind for label, kind in sorted(Inventory(now.state).kinds.items()) if not kind.only}
    return next(filter(None, (_left_out(settings, kinds) for settings in servers.values())), None)


def _unset(settings: Settings, flag: str) -> bool:
    known = settings.get(flag)
    return known is not None and not known.value


def _left_out(server: Settings, kinds: dict[str, KindInfo]) -> str | None:
    rules, stages = (server.get(f"audit-policy-file.{field}") for field in ("rules", "omitStages"))
    if rules is None:
        return None
    verbs = {
        label: unlogged_writes(rules.value, stages and stages.value, kind.group, kind.plural, kind.namespaced)
        for label, kind in kinds.items()
    }
    if not (labels := [label for label in verbs if verbs[label]]):
        return None
    lacking = ", ".join(sorted({verb for each in verbs.values() for verb in each}))
    return (
        f"{LOST}: the audit policy of {server.subject}{', as last seen,' if rules.stale else ''} leaves out writes to "
        f"{some(labels)}. Log {lacking} at Metadata or above, with the stage ResponseComplete, and restart it."
    )
