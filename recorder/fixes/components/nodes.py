"""The step on a node: an edit of one setting in the file that holds it, and a restart.

`kubeadm upgrade node` would do it too, but it would also undo every other edit on that node.
"""

import re
from dataclasses import replace
from typing import NamedTuple

from recorder.fixes.components import kubeadm
from recorder.fixes.components.spelling import field_tree, flag_texts, plain_texts
from recorder.fixes.components.target import Target
from recorder.fixes.shell import line, local_patch, word
from recorder.fixes.snippets import quoted, spoken
from schemas.records import CONFIG, FLAGS, Document, Json, View

_RESTART = "systemctl restart kubelet"
_KUBELET_FILE = "/var/lib/kubelet/config.yaml"
_PLAIN = re.compile(r"[\w./:=,*@+-]*[\w./=,*@+-]", re.ASCII)


class NodeStep(NamedTuple):
    command: str | None = None
    note: str | None = None


def node_step(target: Target) -> NodeStep:
    on_disk = target.views.of(target.subject, "on-disk").get(target.setting)
    seen = on_disk is not None and not on_disk.stale
    if not target.differs("running") and not target.differs("on-disk"):
        return NodeStep()
    in_pod = target.component != "kubelet" and target.views.topology.process_fact(target.subject, "runs_as") != "unit"
    if seen and not target.differs("on-disk"):
        if in_pod or target.component == "kubelet":
            why = "The manifest has the value already, so the kubelet has not acted on it: look at its log."
            return NodeStep(_RESTART, why if in_pod else None)
        return NodeStep(note=f"Restart the unit of {target.subject}, whose files have the value already.")
    view: View = "on-disk" if seen else "running"
    if target.is_field:
        return _kubelet_file(target, view)
    found = target.views.of(target.subject, view).get(target.setting)
    if in_pod and not (found and found.origin == "env"):
        return _manifest(target, view)
    return _unit(target)


def _unit(target: Target) -> NodeStep:
    unit = _document(target, "on-disk", FLAGS).facts.get("path")
    where = f"{spoken(unit) if unit else 'its unit'} or its environment files"
    where += ", such as kubeadm-flags.env" if target.by_kubeadm and target.component == "kubelet" else ""
    texts = plain_texts(target, "running", omit=_left_out(target))
    flags = " ".join(word(f"--{target.keys[0]}={text}") for text in texts) or f"no --{target.keys[0]}"
    restart = "Then run `systemctl daemon-reload`, and restart the unit."
    return NodeStep(note=f"On its node, {target.subject} needs {flags} in {where}. {restart}")


def _by_hand(target: Target, where: str) -> NodeStep:
    wanted = spoken(target.value)
    return NodeStep(note=f"On its node, {target.subject} needs {target.setting} {wanted} in {where}, and a restart.")


def _document(target: Target, view: View, part: str) -> Document:
    """Only the host's own documents tell where a value is set."""
    layers = target.views.of(target.subject, view).parts.get(part, ())
    return next((layer.document for layer in layers if layer.document.origin != "api"), Document())


def _left_out(target: Target) -> bool:
    return target.at_baseline and target.setting not in target.baseline.stock


def _kubelet_file(target: Target, view: View) -> NodeStep:
    document, main = _document(target, view, CONFIG), target.views.of(target.subject, view).get("config")
    if document.origins.get(target.setting) == "flag":
        files = "kubeadm-flags.env" if target.by_kubeadm else "its unit"
        return _by_hand(target, f"the flag that sets it (see {files} and /etc/default/kubelet)")
    drop_in = document.locations.get(target.setting)
    path = drop_in or (main and main.value) or (_KUBELET_FILE if target.by_kubeadm and main is None else None)
    if not isinstance(path, str) or not path.startswith("/"):
        return _by_hand(target, "its configuration (on a managed node: that of its pool)")
    # Without the drop-in's value, the main file's would count.
    edit = local_patch(path, "merge", field_tree(target, omit=_left_out(target) and not drop_in))
    command = f"new=$({edit}) && {_written_to(path)}" + (f" && {_RESTART}" if target.differs("running") else "")
    unsure = "The node's files were not read. If a flag or a drop-in sets it, change that instead."
    return NodeStep(command, None if document.settings else unsure)


def _manifest(target: Target, view: View) -> NodeStep:
    path = str(_document(target, "on-disk", FLAGS).facts.get("path") or "")
    if not path and target.by_kubeadm and target.subject.count("/") == 1:
        path = f"/etc/kubernetes/manifests/{target.component}.yaml"
    found = target.views.of(target.subject, view).get(target.setting)
    may_be_folded = found is not None and " " in "".join(flag_texts(replace(target, value=found.value), view))
    if not path.startswith("/") or may_be_folded:  # sed takes out whole lines
        return _by_hand(target, "its manifest")
    flag, texts = target.keys[0], flag_texts(target, view, omit=_left_out(target))
    item, spelled = "^ *- +[\"']?", flag.replace("-", "[-_]").replace(".", r"\.")
    first = f"^( *- +)(/[^ ]*/)?{target.component}$"
    spec = target.baseline.defaults.flags.get(flag)
    # A flag that is not a boolean may have its value in the next item.
    split = [f"/{item}--{spelled}[\"']?$/{{N;d;}}"] if spec and spec.type != "bool" and spec.bare is None else []
    scripts = [*split, f"/{item}--{spelled}([=\"']|$)/d"]
    if texts:
        added = "".join(rf"\n\1{_replacement(f'--{flag}={text}')}" for text in texts)
        scripts.append(f"s|{first}|&{added}|")
    sed = ["sed", "-E", *(part for script in scripts for part in ("-e", script))]
    checks = [line("grep", "-Eq", first, path)]  # so that a manifest of another shape is left alone
    if texts and (volume := kubeadm.volume(target)):
        if volume.get("pathType") == "File":  # the pod would not start without it
            checks.append(line("test", "-f", str(volume["hostPath"])))
        mount = local_patch("-", "strategic", _mount(target.component, volume))
        return NodeStep(" && ".join([*checks, f"new=$({line(*sed, path)} | {mount})", _written_to(path)]))
    return NodeStep(" && ".join([*checks, f"new=$({line(*sed, path)})", _written_to(path)]))


def _replacement(argument: str) -> str:
    scalar = argument if _PLAIN.fullmatch(argument) else quoted(argument)
    return re.sub(r"[\\&|]", r"\\\g<0>", scalar)


def _mount(component: str, volume: dict[str, Json]) -> Json:
    mount = {"name": volume["name"], "mountPath": volume["mountPath"], "readOnly": bool(volume.get("readOnly"))}
    host = {"path": volume["hostPath"], "type": volume.get("pathType", "")}
    containers = [{"name": component, "volumeMounts": [mount]}]
    return {"spec": {"containers": containers, "volumes": [{"name": volume["name"], "hostPath": host}]}}


def _written_to(path: str) -> str:
    """In place: the kubelet would load a temporary file beside a manifest as a second pod."""
    return f"printf '%s\\n' \"$new\" > {word(path)}"
