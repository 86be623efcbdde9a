"""Findings that no snippet or command can put right, and what to do about them instead."""

import re

from recorder.compare import implied
from recorder.compare.disagreements import MANIFEST
from recorder.compare.effective import ADMISSION_PLUGINS
from recorder.fixes.components.target import Target
from recorder.fixes.expected import codified
from recorder.fixes.model import Fix, Problem, Way
from recorder.fixes.snippets import holds_secret, spoken
from schemas.catalogue.stock import TITLES, WITH_OWN_FILE
from schemas.findings import EVENTS
from schemas.records import OBJECT, node_of

_FLAG = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]*")


def plain_advice(problem: Problem, target: Target) -> Fix | None:
    finding = problem.finding
    if finding.kind == "pending" and finding.setting == MANIFEST:
        files = ", ".join(map(str, finding.expected or ()))
        one = f"On {node_of(finding.subject)}, keep one of these and move the rest out of the folder: {files}."
        return Fix(revert=Way(one), notes=("The kubelet loads every file there whose name does not start with a dot.",))
    if (where := _elsewhere(target)) is None:
        return None
    wanted = (
        finding.previous
        if finding.kind in EVENTS
        else finding.declared
        if finding.kind == "drift"
        else finding.expected
    )
    value = "a secret that only its fingerprint was recorded of" if holds_secret(wanted) else spoken(wanted)
    if finding.kind == "pending":
        keep = Way(f"Make it {spoken(finding.value)} again {where}.")
        return Fix(keep, Way(f"Restart {finding.subject}, which then loads what is on disk."))
    codify = f"Close it with {problem.ack}." if finding.kind in EVENTS else "Give its peers the same value."
    revert = Way(f"Make it {value} {where}. Restart {finding.subject}, unless it reloads that by itself.")
    return Fix(codified(problem) or Way(f"No installer's configuration can declare this. {codify}"), revert)


def _elsewhere(target: Target) -> str | None:
    """Where the setting is made, if not by a flag or a kubelet field of its own."""
    running, setting = target.running, target.setting
    found, move = running.get(setting), implied.MOVED.get(target.component, {}).get(setting)
    pointer = target.baseline.pointer(setting) or implied.replacing_file(target.component, setting)
    if move and (move.overrides or (found and found.origin == "file")):
        pointer = move.pointer
    if target.component == "etcd" and not pointer and target.installer not in ("k3s", "rke2"):  # which write its file
        pointer = "config-file"
    path = running.get(pointer) if pointer else None
    if (path and path.value) or target.baseline.pointer(setting):
        named = f"{spoken(path.value)}, " if path and path.value else ""
        writer = f", or in what {TITLES[name]} writes it from" if (name := target.installer) in WITH_OWN_FILE else ""
        return f"in {named}the file that {pointer} names on {node_of(target.subject)}{writer}"
    if any(setting in layer.prepared.settings for layer in running.parts.get(OBJECT, ())):
        return "with the component's own tools, such as etcdctl"
    if setting == ADMISSION_PLUGINS:
        return "with enable-admission-plugins and disable-admission-plugins"
    return (
        None if target.is_field or _FLAG.fullmatch(target.keys[0]) else "in the command line, where it is no usual flag"
    )
