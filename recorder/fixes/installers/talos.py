"""Talos: a patch of the machine config, which talosctl applies."""

from collections.abc import Sequence

from collectors.installers.scopes import JSON_PATCH
from collectors.installers.talos import keys
from recorder.fixes.components.spelling import field_tree, flag_of, plain_texts, written
from recorder.fixes.components.target import Target
from recorder.fixes.installers.place import Place, merge_into, place_of, taken_out
from recorder.fixes.model import Edit, Rollout, Step
from recorder.fixes.objects.patches import json_pointer
from recorder.fixes.shell import compact, line
from recorder.fixes.snippets import snippet
from schemas import paths
from schemas.objects.documents import tree_of
from schemas.records import Json, node_of


class _Refused(Exception):
    """Talos cannot be made to do it."""


def config_of(target: Target) -> str:
    return "the machine config or a patch of it"


def edit(target: Target, place: Place) -> Edit:
    try:
        changes = _changes(target, place)
    except _Refused as refusal:
        return Edit(str(refusal), path=place.path)
    if not changes:
        return taken_out(target, place, config_of(target))
    form, path = (place.key or place.home_key or [""])[0], place.path
    if (target.component, flag_of(target)) in keys.BY_VERSION and "extraArgs" in next(iter(changes)):
        return Edit(f"Set it in {keys.SECTIONS[target.component]}.extraArgs, which some versions add to their own.")
    if form == JSON_PATCH and place.written:
        pointers = {json_pointer(paths.split(name)): value for name, value in changes.items()}
        operations = [{"op": "add", "path": pointer, "value": value} for pointer, value in pointers.items()]
        return Edit(f"Add this to the end of {path}.", snippet(operations), path, declares=True)
    path = None if form == JSON_PATCH else path  # which would fail wherever a parent is missing
    return Edit(merge_into(path, config_of(target)), snippet(_document(form, changes)), path, declares=True)


def _document(form: str, changes: dict[str, Json]) -> dict[str, Json]:
    for key, old in keys.KINDS.get(form, {}).items():
        if all(paths.within(name, old) for name in changes):
            moved = {key + name.removeprefix(old): value for name, value in changes.items()}
            return {"apiVersion": "v1alpha1", "kind": form} | tree_of(moved)
    return tree_of(changes)


def _changes(target: Target, place: Place) -> dict[str, Json]:
    """By their paths in a v1alpha1 config. Raises _Refused."""
    component, flag = target.component, flag_of(target)
    if target.setting == "seccompDefault":
        return {keys.SECCOMP: bool(target.value)}
    as_argument = "extraArgs" in place.key
    own = [name for name, flags in keys.FLAGS.items() if (component, flag) in flags and name != keys.ENDPOINT]
    if own and not as_argument and "extraConfig" not in place.key and target.value:
        is_list = own[0] in keys.OVERWRITTEN and not isinstance(target.value, list)
        return {own[0]: str(target.value).split(",") if is_list else target.value}
    if target.is_field and not as_argument and target.keys[0] not in keys.PROTECTED_FIELDS:
        return paths.flatten(written(field_tree(target)), keys.KUBELET_FILE)
    if flag is None or flag in keys.REFUSED.get(component, "").split():
        raise _Refused(f"Talos sets {target.setting} itself, and refuses a machine config that does.")
    texts = plain_texts(target, place.view)
    if stock := keys.ADDED_TO.get((component, flag)):
        if missing := [item for item in stock if item not in (target.value or ())]:
            raise _Refused(f"Talos always puts {', '.join(missing)} into --{flag}, so no machine config says this.")
        texts = [",".join(item for item in target.value if item not in stock)]
    name = f"{keys.SECTIONS[component]}.extraArgs.{paths.join([flag])}"
    return {name: texts if len(texts) > 1 else texts[0]} if any(texts) else {}


def rollout(target: Target, subjects: Sequence[str]) -> Rollout:
    place = place_of(target)
    reboot = ("etcd takes new arguments only at a reboot.",) if target.component == "etcd" else ()
    try:
        changes = _changes(target, place)
    except _Refused:
        return Rollout("")
    appended = any(isinstance(value, list) and name not in keys.OVERWRITTEN for name, value in changes.items())
    if not changes or appended or place.key[:1] == [JSON_PATCH] or (target.at_baseline and not place.written):
        return Rollout("Apply the whole config with `talosctl apply-config --nodes NODE --file FILE`.", notes=reboot)
    patch = compact(_document((place.key or place.home_key or [""])[0], changes))
    steps = (
        Step(line("talosctl", "patch", "machineconfig", f"--nodes={node_of(subject)}", "--patch", patch))
        for subject in subjects
    )
    note = "talosctl uses its current context. Put in a node's address if its name does not resolve."
    return Rollout("The commands patch the running nodes.", tuple(steps), (note, *reboot))
