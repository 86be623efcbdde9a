"""What to write in kubeadm's configuration, so that it says a value."""

from recorder.fixes.components import kubeadm
from recorder.fixes.components.spelling import KUBELET_HEAD, field_tree, flag_texts, written
from recorder.fixes.components.target import Target
from recorder.fixes.model import Edit, file_of
from recorder.fixes.snippets import snippet
from schemas.records import CONFIG, FLAGS, PATCH, REGISTRATION, Json


def kubeadm_edit(target: Target) -> Edit:
    found = target.views.of(target.subject, "declared").get(target.setting)
    if found and found.location and found.location in _overriding(target):
        return Edit(
            f"Change it at {found.location}, which wins over the rest.", path=file_of(found.location), declares=True
        )
    if "per-node" in target.running.traits(target.setting) and (target.is_field or target.component != "kubelet"):
        return Edit("Each node has its own value, so write it in a kubeadm patch for this node.")
    path = file_of(found.location if found and found.location and found.explicit else _main_file(target))
    if target.is_field and (tree := written(field_tree(target))):
        return Edit(_merge(path), snippet(KUBELET_HEAD | tree), path, declares=target.value is not None)
    if not target.is_field and (texts := flag_texts(target, "declared" if _main_file(target) else "running")):
        return _arguments(target, texts, path)
    return Edit(f"Take {target.setting} out of {path or 'your code'}.", path=path)


def _arguments(target: Target, texts: list[str], path: str | None) -> Edit:
    flag, declared = target.keys[0], kubeadm.declared_api(target)
    api, notes = declared or kubeadm.stored_api(target), []
    if api == kubeadm.V1BETA3 and len(texts) > 1:
        return Edit(f"v1beta3 cannot repeat --{flag}: write it in a kubeadm patch, or move to v1beta4.", path=path)
    if path and not declared and api == kubeadm.V1BETA4:
        notes.append(f"If {path} is still v1beta3, its extraArgs are a mapping: write `{flag}: VALUE`.")
    arguments = kubeadm.extra_args(api, flag, texts)
    if target.component == "kubelet":
        name = target.subject.partition("/")[2]
        control_plane = target.views.state.slots(f"kube-apiserver/{name}", "running")
        body: dict[str, Json] = {"kind": "InitConfiguration" if control_plane else "JoinConfiguration"}
        body["nodeRegistration"] = {"kubeletExtraArgs": arguments}
    else:
        volume = kubeadm.volume(target)
        content = {"extraArgs": arguments} | ({"extraVolumes": [volume]} if volume else {})
        body = {"kind": "ClusterConfiguration"} | kubeadm.section(target, content)
    advice = f"{_merge(path)[:-1]}, in place of any --{flag} there."
    return Edit(advice, snippet({"apiVersion": api} | body), path, tuple(notes), target.value is not None)


def _merge(path: str | None) -> str:
    return f"Merge this into {path or 'a file that is listed under `declared`'}."


def _main_file(target: Target) -> str | None:
    state = target.views.state
    slots = [
        slot
        for slot in state.slots(f"{target.component}/*", "declared")
        if slot.part.partition("@")[0] in (FLAGS, CONFIG)
    ]
    documents = sorted((state.entries[slot].document for slot in slots), key=lambda document: not document.complete)
    return next((document.facts["at"] for document in documents if document.facts.get("at")), None)


def _overriding(target: Target) -> set[str]:
    """Where the code's patches and kubeletExtraArgs write the setting."""
    state = target.views.state
    slots = (slot for name in (f"{target.component}/*", target.subject) for slot in state.slots(name, "declared"))
    documents = (state.entries[slot].document for slot in slots if slot.part.startswith((PATCH, REGISTRATION)))
    return {document.locations[target.setting] for document in documents if target.setting in document.locations}
