"""The flags and kubelet fields that Talos makes of a patched machine config."""

from collectors.installers.opinions import Opinions, texts_of
from collectors.installers.talos import keys
from collectors.installers.talos.patches import Leaves, path_of
from collectors.kubeadm.fields import Field, unresolved
from schemas import paths
from schemas.objects.documents import tree_of
from schemas.records import COMPONENTS
from schemas.values import normalise


def add_flags(leaves: Leaves, opinions: Opinions) -> None:
    """Raises FileError."""
    for dotted, targets in keys.FLAGS.items():
        if (field := leaves.get(path_of(dotted))) and (text := ",".join(texts_of(field))):
            for component, flag in targets:
                opinions.flag(component, flag, [text], field)
    if seccomp := leaves.get(path_of(keys.SECCOMP)):
        opinions.config({"seccompDefault": seccomp.text()}, seccomp)
    for path, field in _below(leaves, keys.KUBELET_FILE).items():
        if path[0] in keys.PROTECTED_FIELDS:
            raise field.error("is protected: Talos refuses a config that sets it. Take it out.")
        opinions.config(tree_of({paths.join(path): field.value}), field)
    for component, section in keys.SECTIONS.items():
        for path, field in _below(leaves, f"{section}.extraArgs").items():
            _add_argument(component, "/".join(path), field, opinions)
    if any(unresolved(path[:3]) for path in leaves):
        opinions.partial.update(COMPONENTS)


def _below(leaves: Leaves, dotted: str) -> Leaves:
    above = path_of(dotted)
    return {path[len(above) :]: field for path, field in leaves.items() if path[: len(above)] == above}


def _add_argument(component: str, flag: str, field: Field, opinions: Opinions) -> None:
    if flag.startswith("-"):
        raise field.error("must be the flag's name without its dashes.")
    texts = texts_of(field)
    if flag in keys.REFUSED.get(component, "").split():
        opinions.doubt(component, flag, field, "Talos refuses this extra argument")
    elif (component, flag) in keys.BY_VERSION:
        opinions.doubt(component, flag, field, "whether it adds to Talos' own value depends on the version of Talos")
    elif own := keys.ADDED_TO.get((component, flag)):
        opinions.flag(component, flag, list(dict.fromkeys([*own, *normalise("list", texts)])), field)
    else:
        opinions.flag(component, flag, texts, field)
