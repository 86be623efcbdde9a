"""MicroK8s: a line in a component's file of arguments, and a restart of its daemon."""

import re
from collections.abc import Sequence
from dataclasses import replace

from recorder.fixes.components.spelling import flag_of, plain_texts
from recorder.fixes.components.target import Target
from recorder.fixes.model import Rollout, Step
from recorder.fixes.shell import line, word
from schemas.records import FLAGS, node_of

_FOLDER = "/var/snap/microk8s/current/args"
_PLAIN = re.compile(r"[\w./:=,*@+<%-]*", re.ASCII)  # MicroK8s expands variables, and splits at spaces


def rollout(target: Target, subjects: Sequence[str]) -> Rollout:
    flag = flag_of(target)
    if flag is None:
        return Rollout(f"No flag sets it. Put it in a file that --config names in {_FOLDER}/kubelet, and restart.")
    commands = [(_command(replace(target, subject=subject), flag), node_of(subject)) for subject in subjects]
    if not all(command for command, _ in commands):
        return Rollout(f"Set --{flag} in {_FOLDER}/{target.component}, and run `snap restart microk8s`.")
    steps = tuple(Step(command, node) for command, node in commands if command)
    return Rollout("The commands change the file of arguments, and restart its daemon.", steps)


def _command(target: Target, flag: str) -> str | None:
    left_out = target.at_baseline and target.setting not in target.baseline.stock and not target.is_field
    layers = target.views.of(target.subject, "on-disk").parts.get(FLAGS, ())
    texts = plain_texts(target, "on-disk" if layers and not layers[0].stale else "running", omit=left_out)
    if not all(map(_PLAIN.fullmatch, (flag, *texts))):
        return None
    path = str(layers[0].document.facts.get("path") if layers else "")
    path = path if path.startswith("/") else f"{_FOLDER}/{target.component}"
    others = line("sed", "-E", f"/^[[:space:]]*--{flag.replace('-', '[-_]')}([= ]|$)/d", path)
    added = "".join(f" {word(f'--{flag}={text}')}" for text in texts)
    daemon = "etcd" if target.component == "etcd" else "kubelite"
    return f"new=$({others}) && printf '%s\\n' \"$new\"{added} > {word(path)} && snap restart microk8s.daemon-{daemon}"
