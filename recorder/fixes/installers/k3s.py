"""k3s and RKE2: a key of config.yaml, and a restart of the service."""

from collections.abc import Sequence

from collectors.installers.k3s import keys
from collectors.installers.k3s.config import plain_key
from recorder.fixes.components.spelling import KUBELET_HEAD, field_tree, flag_of, plain_texts, written
from recorder.fixes.components.target import Target
from recorder.fixes.installers.place import Place, merge_into, taken_out
from recorder.fixes.model import Edit, Rollout, Step
from recorder.fixes.snippets import snippet
from schemas import paths
from schemas.objects.documents import tree_of
from schemas.records import node_of

_UNITS = {"k3s": ("k3s", "k3s-agent"), "rke2": ("rke2-server", "rke2-agent")}
# Keys that set one flag and nothing else, so that they can be suggested where the code has neither.
_PREFERRED = {
    "k3s": ("service-node-port-range",),
    "rke2": ("service-node-port-range", "pod-security-admission-config-file"),
}


def _program(target: Target, place: Place | None = None) -> str:
    named = place.document.facts.get("installer") if place and place.document else None
    return next((name for name in (target.installer, named) if name in _UNITS), None) or "k3s"


def config_of(target: Target) -> str:
    return f"/etc/rancher/{_program(target)}/config.yaml"


def edit(target: Target, place: Place) -> Edit:
    program, flag = _program(target, place), flag_of(target)
    if flag is None:
        return _drop_in(target, program)
    if not (texts := plain_texts(target, place.view)):
        return taken_out(target, place, config_of(target))
    source = plain_key(place.key[-1]) if place.key else None
    in_list = source == keys.ARGUMENTS[target.component]
    own = [key for key, flags in keys.FLAGS.items() if (target.component, flag) in flags]
    if source in own or (not in_list and not set(own).isdisjoint(_PREFERRED[program])):
        key, path = (place.key, place.path) if source in own else ([*place.home_key[:-1], own[0]], place.home_path)
        value = target.value if isinstance(target.value, bool) else ",".join(texts)
        text = snippet(tree_of({paths.join([*key[:-1], plain_key(key[-1])]): value}))
        return Edit(merge_into(path, config_of(target)), text, path, declares=True)
    key, path = (place.key, place.path) if in_list else (place.home_key, place.home_path)
    entries = {paths.join(key or [keys.ARGUMENTS[target.component]]): [f"{flag}={text}" for text in texts]}
    advice = f"{merge_into(path, config_of(target), f'entry for {flag}')} Keep the list's other entries."
    return Edit(advice, snippet(tree_of(entries)), path, declares=True)


def _drop_in(target: Target, program: str) -> Edit:
    folder = f"/var/lib/rancher/{program}/agent/etc/kubelet.conf.d"
    if not (tree := written(field_tree(target))):
        return Edit(f"Take {target.setting} out of the kubelet's drop-ins in {folder}.")
    advice = f"config.yaml cannot say this. Save it as a .conf file in {folder} (from 1.32), and declare that."
    return Edit(advice, snippet(KUBELET_HEAD | tree), declares=True)


def rollout(target: Target, subjects: Sequence[str]) -> Rollout:
    program, topology = _program(target), target.views.topology
    steps = [
        Step(f"systemctl restart {_UNITS[program][topology.role(subject) == 'worker']}", node_of(subject))
        for subject in subjects
    ]
    note = "Options on the service's command line can override config.yaml. Check `systemctl cat` too."
    return Rollout(f"Once /etc/rancher/{program} on the node says so, restart the service.", tuple(steps), (note,))
