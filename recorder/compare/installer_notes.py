"""What the coverage says of a cluster's installer: what it keeps from view, and what is not known of it."""

from recorder.compare.pools import read_components
from recorder.compare.views import Views
from schemas.catalogue.stock import TITLES, WITH_OWN_FILE, Stock
from schemas.records import component_of

_PARTIAL = "are not known in full: where they are not, only what the code declares can be a reset or drift."
_ASSUMED = "are assumed from other versions, so a customisation that the code lacks is no drift."
_IN_ONE_PROCESS = "the control plane's flags are not read, so nothing here vouches for them. Add `ssh` for its nodes."
# By installer: the component whose being read makes it untrue, if any, and the note.
_NOT_COLLECTED = {
    "k3s": ("kube-apiserver", _IN_ONE_PROCESS),
    "microk8s": ("kube-apiserver", _IN_ONE_PROCESS),
    "kops": ("etcd", "etcd's settings are not collected: etcd-manager's pods do not show them."),
    "talos": (
        None,
        "Talos has no SSH, so these are not collected: etcd, the kubelets' flags, what a restart would load, "
        "and the files that flags point to, such as the audit policy and the authorizers.",
    ),
    "bottlerocket": (None, "on Bottlerocket the kubelets' flags and what a restart would load are not collected."),
}


def not_collected(views: Views) -> str:
    used = {views.topology.installer(subject) for subject in views.topology.components}
    if used.isdisjoint(_NOT_COLLECTED):
        return ""
    read = set(map(component_of, read_components(views)))
    return " ".join(note for name, (unless, note) in _NOT_COLLECTED.items() if name in used and unless not in read)


def unknown_stock(views: Views) -> str:
    doubts: dict[tuple[str, str], set[str]] = {}
    for subject in read_components(views):
        stock = baseline.installer if (baseline := views.baseline(subject)) else Stock()
        if stock.installer in WITH_OWN_FILE and (stock.assumed or not stock.complete):
            doubt = TITLES[stock.installer], _ASSUMED if stock.complete else _PARTIAL
            doubts.setdefault(doubt, set()).add(component_of(subject))
    return " ".join(
        f"{title}'s stock values for {', '.join(sorted(components))} {told}"
        for (title, told), components in sorted(doubts.items())
    )
