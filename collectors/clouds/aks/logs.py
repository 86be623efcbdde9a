"""What the log categories of diagnostic settings come to, whether Azure or code lists them."""

from collections.abc import Iterable

AUDIT = ("kube-audit", "kube-audit-admin")
GROUPS = {
    "allLogs": (
        *AUDIT,
        *("kube-apiserver", "kube-controller-manager", "kube-scheduler", "cloud-controller-manager", "guard"),
        *("cluster-autoscaler", "karpenter-events"),
        *("csi-azuredisk-controller", "csi-azurefile-controller", "csi-snapshot-controller"),
    ),
    "audit": AUDIT,
}
# The full audit log holds all that the smaller one does, so going from that to this loses nothing.
_HOLDS = {name.lower(): members for name, members in GROUPS.items()} | {"kube-audit": AUDIT}


def expanded(names: Iterable[str]) -> list[str]:
    return sorted({category for name in names for category in _HOLDS.get(name.lower(), [name.lower()])})
