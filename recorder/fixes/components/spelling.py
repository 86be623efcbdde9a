"""A value as its flag or its kubelet field takes it."""

from recorder.fixes.components.target import Target
from schemas import paths
from schemas.objects.documents import tree_of
from schemas.records import Json, View

KUBELET_HEAD = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
_THRESHOLDS = ("eviction-hard", "eviction-soft")


def flag_of(target: Target) -> str | None:
    """None for a kubelet field that no flag sets, or whose flag has a syntax of its own."""
    if not target.is_field:
        return target.keys[0]
    flags = {field: flag for flag, field in target.baseline.defaults.flag_fields.items()}
    structured = isinstance(target.value, list) and any(isinstance(item, dict) for item in target.value)
    return None if structured else flags.get(target.setting) or flags.get(paths.join(target.keys[:-1]))


def is_key(target: Target) -> bool:
    """Whether the setting is one key of its flag's map."""
    return len(target.keys) > 1 and target.setting not in target.baseline.defaults.flag_fields.values()


def plain_texts(target: Target, view: View, omit: bool = False) -> list[str]:
    """The text of each use of the flag. A map keeps the other keys that it has in that view."""
    flag = flag_of(target) or target.keys[0]
    if is_key(target):
        sign, view = "<" if flag in _THRESHOLDS else "=", "running" if target.replaces_defaults else view
        pairs = [f"{key}{sign}{scalar(value)}" for key, value in target.pairs(view, omit).items()]
        texts = pairs if flag == "oidc-required-claim" or not pairs else [",".join(pairs)]  # it splits no commas
    elif omit or target.value is None:
        texts = []
    elif not isinstance(target.value, list):
        texts = [scalar(target.value)]
    elif target.baseline.defaults.type_of(flag) == "list":
        texts = [",".join(map(scalar, target.value))]
    else:
        texts = [*map(scalar, target.value)]
    return texts


def flag_texts(target: Target, view: View, omit: bool = False) -> list[str]:
    texts = plain_texts(target, view, omit)
    # In a pod's command, the kubelet expands `$(NAME)` and halves `$$`.
    in_pod = target.component != "kubelet"
    return [text.replace("$", "$$") if in_pod and ("$(" in text or "$$" in text) else text for text in texts]


def etcd_variable(flag: str) -> str:
    return f"ETCD_{flag.upper().replace('-', '_')}"


def scalar(value: Json) -> str:
    return str(value).lower() if isinstance(value, bool) else "" if value == {} else str(value)


def field_tree(target: Target, omit: bool = False) -> dict[str, Json]:
    """The field as part of a KubeletConfiguration, which is also a merge patch: None takes a key out."""
    if not target.replaces_defaults:
        return tree_of({target.setting: None if omit else target.value})
    return tree_of({paths.join(target.keys[:-1]): {target.keys[-1]: None} | target.pairs("running", omit=False)})


def written(tree: dict[str, Json]) -> dict[str, Json]:
    """What is left of a merge patch once its removals are taken out."""
    return tree_of({name: value for name, value in paths.flatten(tree).items() if value is not None})
