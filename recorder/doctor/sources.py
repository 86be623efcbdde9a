"""Trying each of a cluster's sources, and naming the shipped file that grants what is denied."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from collectors.cluster import Pass
from collectors.context import Parsing
from collectors.kubernetes.sources.metrics import METRICS
from collectors.outside import Live
from recorder.attribution.auditing import read_logs
from recorder.compare.advance import advance
from recorder.compare.notes import coverage_notes
from recorder.compare.views import Views
from recorder.doctor.checks import Check, Result
from recorder.setup import Setup
from recorder.store import clusters, database, keyfile, snapshots, states
from recorder.store.clusters import ClusterRow
from schemas import times
from schemas.config import Cluster
from schemas.errors import CprecError
from schemas.objects.kinds import STANDARD
from schemas.rules.model import shipped
from schemas.state import Coverage, State

_ROLE = "Apply clusterrole.yaml, and use its ServiceAccount or add your user to its bindings."
_AZURE_ROLE = "Make the role in aks-role.json, and assign it on the cluster."
_OWN = ("identity", "version", "nodes", "pods", "kubeadm", "configmaps", "metrics", "discovery")
# By source, for one that is denied. The first match counts.
_GRANTS = {
    "api:configz": "Set `kubelet_config: ssh`, or apply clusterrole-nodes-configz.yaml (read-only, but it needs a "
    "route to each kubelet) or clusterrole-nodes-proxy.yaml (not read-only).",
    **{f"api:{name}": _ROLE for name in (*_OWN, *(kind.plural for kind in STANDARD.values()))},
    "api:*": "Apply clusterrole.yaml, with a `list` rule for this kind if it has none.",
    "ssh:*": "Put this user's public key in authorized_keys of the login on the host.",
    "audit:ssh:*": "Install cprec-audit and cprec-audit.sudoers on the host.",
    "audit:cloud[wt]*": "Attach eks-audit-policy.json to the IAM identity.",
    "audit:cloud_logging": "Make the role in gke-audit-role.yaml, and grant it on the project.",
    "eks:*": "Attach eks-policy.json to the IAM identity.",
    "gke:*": "Make the role in gke-role.yaml, and grant it on the project.",
    "audit:activity_log": _AZURE_ROLE,
    "aks:*": _AZURE_ROLE,
}


def check_sources(setup: Setup, cluster: Cluster, now: int, progress: Callable[[str], None]) -> list[Check]:
    row, before = _recorded(setup, cluster.name)
    if row and row.retired:
        return [Check("cluster", "note", "it is retired, and was not tried.", cluster=cluster.name)]
    # With an empty cache and no earlier feature gates, all is really read.
    forgotten = State(
        before.snapshot, {s: e for s, e in before.entries.items() if s.source != METRICS}, before.coverage
    )
    with tempfile.TemporaryDirectory(prefix="cprec-doctor-") as cache:
        parsing = Parsing(setup.catalogue(), keyfile.fingerprinter(Path(cache) / "key", create=False))
        collected = Pass(
            cluster=cluster,
            base=setup.base,
            cache=Path(cache),
            pinned=row.identity if row else None,
            before=forgotten,
            now=times.moment(now),
            outside=Live(),
            parsing=parsing,
            progress=progress,
        ).collect()
    state = advance(before, collected.readings, configz_optional=cluster.kubelet_config == "auto")
    views = Views(state, parsing.catalogue, shipped())
    notes = list(coverage_notes(views, collected.patch_folders))
    progress("reading the audit logs")
    with database.readable(setup.database) if row else database.scratch() as db:
        logs = read_logs(db, row, cluster, setup, Live(), views, now, parsing.secrets).coverage
    return [_check(cluster.name, item) for item in (*(state.coverage | logs).values(), *notes)]


def _recorded(setup: Setup, name: str) -> tuple[ClusterRow | None, State]:
    """The identity that it is pinned to, and what used to work. A database that cannot say has a check of its own."""
    with suppress(CprecError, OSError), database.readable(setup.database) as db:
        row = clusters.find(db, name)
        last = snapshots.latest(db, row.id) if row else None
        return row, states.load(db, row.id, last.number) if row and last and last.number >= row.epoch else State()
    return None, State()


def _check(cluster: str, item: Coverage) -> Check:
    result: Result = "incomplete" if not item.complete else "note" if item.detail or item.outcome != "ok" else "ok"
    denied = item.outcome == "denied" or (item.outcome == "partial" and "403 Forbidden" in item.detail)
    grants = (text for pattern, text in _GRANTS.items() if denied and fnmatchcase(item.source, pattern))
    return Check(item.source, result, item.detail or None, next(grants, None), cluster, item.outcome)
