"""The code's format decides the snippet, and the cluster's installer how it is applied."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from recorder.fixes.components.code import kubeadm_edit
from recorder.fixes.components.target import Target
from recorder.fixes.installers import files, k3s, kops, kubespray, microk8s, talos
from recorder.fixes.installers.place import Place, place_of
from recorder.fixes.model import Edit, Rollout
from schemas.records import View

MOST_NODES = 10
_FORMATS = {"k3s": k3s, "rke2": k3s, "kops": kops, "talos": talos, "kubespray": kubespray}
_BOTTLEROCKET = Rollout(
    "Set it under settings.kubernetes in the nodes' user data, if Bottlerocket has a setting for it, and replace them."
)
_ROLLOUTS: dict[str, Callable[[Target, Sequence[str]], Rollout]] = {
    **{name: module.rollout for name, module in _FORMATS.items()},
    "microk8s": microk8s.rollout,
    "bottlerocket": lambda target, subjects: _BOTTLEROCKET,
}
WRITE_NODES = frozenset(_FORMATS)


def code_edit(target: Target) -> Edit:
    place = place_of(target)
    if place.pattern:
        return files.expectation(place.pattern, place.name, target.value, place.location)
    if _is_kubeadms(target, place):
        return kubeadm_edit(target)
    named = place.document.facts.get("installer") if place.document else target.installer
    edit: Callable[[Target, Place], Edit] = _FORMATS[named].edit if named in _FORMATS else files.edit
    return edit(target, place)


def installer_edit(target: Target) -> Edit | None:
    """Where no code needs to change, but the installer, which alone can change the node, is not known to say it."""
    place, form = place_of(target), _FORMATS.get(target.installer or "")
    if form is None or not target.differs("running") or (place.written and not place.pattern):
        return None
    if target.at_baseline:
        return Edit(f"Take it out of {form.config_of(target)}, if it is there.")
    edit: Edit = form.edit(target, Place(place.documents, home=place.home))
    return edit


def _is_kubeadms(target: Target, place: Place) -> bool:
    if place.document is None:
        return target.by_kubeadm
    facts = place.document.facts
    return facts["installer"] == "kubeadm" if "installer" in facts else target.by_kubeadm and "form" not in facts


def rollout(target: Target, subjects: Sequence[str]) -> Rollout | None:
    """None where the ConfigMap and the node's own files are changed directly."""
    if (installer := target.installer or "") not in _ROLLOUTS:
        return None
    views: tuple[View, ...] = ("running", "on-disk", "regenerated")
    behind = [subject for subject in subjects if any(map(replace(target, subject=subject).differs, views))]
    if not behind:
        return Rollout("")
    advice, steps, notes = _ROLLOUTS[installer](target, behind)
    return Rollout(advice, steps[:MOST_NODES], (*notes, *restart_notes(len(steps))))


def restart_notes(nodes: int) -> Iterator[str]:
    if nodes:
        yield "A component restarts when its flags change. Take one node at a time."
    if nodes > MOST_NODES:
        yield f"Only {MOST_NODES} of {nodes} nodes are listed. Do the same on the others."
