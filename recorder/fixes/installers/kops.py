"""kOps: a field of the spec, an update and a rolling update."""

from collections.abc import Sequence

from collectors.installers.kops import fields
from recorder.fixes.components.spelling import etcd_variable, flag_of, is_key, plain_texts, scalar
from recorder.fixes.components.target import Target
from recorder.fixes.installers.place import Place, merge_into, taken_out
from recorder.fixes.model import Edit, Rollout
from recorder.fixes.shell import word
from recorder.fixes.snippets import snippet
from schemas import paths
from schemas.objects.documents import tree_of
from schemas.records import Json

_KUBELET_SECTIONS = ("kubelet", "masterKubelet", "controlPlaneKubelet")
_APPENDED = "appendAdmissionPlugins"


def config_of(target: Target) -> str:
    return "the cluster's spec (`kops get cluster -o yaml`)"


def edit(target: Target, place: Place) -> Edit:
    flag, texts = flag_of(target), plain_texts(target, place.view)
    if target.value is None or not texts:
        return taken_out(target, place, config_of(target))
    if target.component == "etcd":
        variable = {"name": etcd_variable(target.keys[0]), "value": ",".join(texts)}
        advice = f"Give each of the etcdClusters this, in {place.path or config_of(target)}."
        return Edit(advice, snippet({"manager": {"env": [variable]}}), place.path, declares=True)
    names = (name for name, its in fields.flags_of(target.component).items() if its == flag)
    name = target.setting if target.setting in fields.IN_KUBELET_FILE else next(names, None)
    if name is None or (flag in fields.ZERO_IS_UNSET and texts[0] in ("0", "0s")):
        return Edit(f"No field of a kOps spec is known to say this of {target.component}.", path=place.path)
    value = _value(target, flag, texts)
    if place.key[-1:] == [_APPENDED]:
        own = {*target.baseline.stock.get(target.setting, ()), *target.baseline.defaults.admission_plugins}
        name, value = _APPENDED, [plugin for plugin in value if plugin not in own]
    in_section = place.key[2:3] and place.key[2] in (fields.SECTIONS[target.component], *_KUBELET_SECTIONS)
    kind, _, section = place.key[:3] if in_section else ("Cluster", "spec", fields.SECTIONS[target.component])
    path = place.path if in_section else place.home_path
    tree = {"kind": kind} | tree_of({paths.join(["spec", section, *name.split(".")]): value})
    group = place.written.facts.get("nodes", {}).get("pool") if place.written and in_section else None
    advice = merge_into(path, config_of(target)) + (f" It belongs to the group {word(group)}." if group else "")
    return Edit(advice, snippet(tree), path, declares=True)


def _value(target: Target, flag: str | None, texts: list[str]) -> Json:
    if flag in fields.AS_TEXT:
        return ",".join(texts)
    if flag in fields.REPEATED:
        return texts
    if is_key(target):
        return {target.keys[-1]: scalar(target.value)}
    return texts[-1] if flag == "service-account-issuer" else target.value


def rollout(target: Target, subjects: Sequence[str]) -> Rollout:
    groups = dict.fromkeys(target.views.topology.pool(subject) for subject in subjects)
    chosen = " ".join(f"--instance-group {word(group)}" for group in groups)
    return Rollout(
        "Apply it with `kops replace -f FILE`, `kops update cluster NAME --yes` and "
        f"`kops rolling-update cluster NAME {chosen} --yes`, which replaces those nodes.",
        notes=("kOps does not notice an edit on a node. To undo one, add --force to the rolling update.",),
    )
