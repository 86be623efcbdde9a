"""Code of no installer: a KubeletConfiguration, a static pod's manifest, or expectations."""

from recorder.fixes.components.spelling import KUBELET_HEAD, field_tree, flag_texts, written
from recorder.fixes.components.target import Target
from recorder.fixes.installers.place import Place, merge_into, taken_out
from recorder.fixes.model import Edit, file_of
from recorder.fixes.snippets import snippet
from schemas.records import Json


def edit(target: Target, place: Place) -> Edit:
    if target.is_field and (place.document or target.installer in (None, "none")):
        if tree := written(field_tree(target)):
            advice = merge_into(place.path, "the kubelet's config file")
            return Edit(advice, snippet(KUBELET_HEAD | tree), place.path, declares=True)
    elif place.document and target.component != "kubelet":
        flag = target.keys[0]
        if texts := flag_texts(target, place.view):
            advice = f"Add this to the container's arguments in {place.path}, in place of any --{flag} there."
            return Edit(advice, snippet([f"--{flag}={text}" for text in texts]), place.path, declares=True)
    else:
        return expectation(target.subject, target.setting, target.value, None)
    return taken_out(target, place, "your code")


def expectation(pattern: str, setting: str, value: Json, location: str | None) -> Edit:
    text = snippet(
        {"expectations": [{"subject": pattern, "setting": setting, "value": "" if value is None else value}]}
    )
    if location:
        wide = f" It holds for all of {pattern}." if "*" in pattern else ""
        return Edit(
            f"Put this in place of the expectation at {location}.{wide}", text, file_of(location), declares=True
        )
    return Edit("Add this to a file of expectations that is listed under `declared`.", text, declares=True)
