"""An object as a document, and back."""

from sys import intern

from schemas import paths
from schemas.objects import churn, configmaps, kinds
from schemas.objects.redaction import redacted
from schemas.records import Document, Json, Origin
from schemas.secrets import Fingerprinter

# A reader of code puts this where a value cannot be known. The whole setting that holds it is then no opinion.
UNKNOWN = "\0unknown"
_NOT_SETTINGS = frozenset(("apiVersion", "kind", "metadata", "status"))


def object_document(body: dict[str, Json], api_version: str, secrets: Fingerprinter, origin: Origin) -> Document:
    """Settings are the object's dotted paths, in which lists are values, with its labels and annotations.

    Facts are `apiVersion` and, where there are any, `owners` (kind, apiVersion and name of each owner reference),
    `managers` (the sorted names in managedFields), of several those that `wrote_last`, and `terminating`.
    """
    metadata = body.get("metadata") or {}
    settings = paths.flatten(redacted(_tree(body, metadata, api_version), secrets))
    if None in settings.values():
        settings = {name: value for name, value in settings.items() if value is not None}
    facts: dict[str, Json] = {"apiVersion": api_version}
    if origin != "api":
        unknown = tuple(sorted(name for name, value in settings.items() if holds_unknown(value)))
        for name in unknown:
            del settings[name]
        return Document(settings=settings, origin=origin, unknown=unknown, facts=facts)
    if owners := metadata.get("ownerReferences"):
        facts["owners"] = [[owner.get(key) for key in ("kind", "apiVersion", "name")] for owner in owners]
    if metadata.get("deletionTimestamp"):
        facts["terminating"] = True
    if entries := metadata.get("managedFields"):
        facts["managers"] = sorted({intern(entry.get("manager") or "") for entry in entries})
        if len(facts["managers"]) > 1:
            facts["wrote_last"] = _wrote_last(entries)
    return Document(settings=settings, facts=facts)


def _wrote_last(entries: list[dict[str, Json]]) -> list[str]:
    """Times are in seconds, so there can be a tie. A write to the status changes nothing that is recorded."""
    timed = [(entry.get("time") or "", entry.get("manager") or "") for entry in entries if not entry.get("subresource")]
    latest = max(timed, default=("", ""))[0]
    return sorted({intern(name) for time, name in timed if time == latest})


def _tree(body: dict[str, Json], metadata: dict[str, Json], api_version: str) -> dict[str, Json]:
    tree = {key: value for key, value in body.items() if key not in _NOT_SETTINGS}
    kept = {}
    if labels := metadata.get("labels"):
        kept["labels"] = labels
    if annotations := _lasting(metadata.get("annotations")):
        kept["annotations"] = annotations
    if kept:
        tree["metadata"] = kept
    if api_version == "v1" and isinstance(tree.get("data"), dict) and str(metadata.get("name")) in configmaps.FILES:
        tree["data"] = configmaps.parsed(metadata["name"], tree["data"])
    elif api_version == "apps/v1":
        match tree:  # `kubectl rollout restart` leaves its time in the pod template
            case {"spec": {"template": {"metadata": {"annotations": dict(stamped)} as inner} as template} as spec}:
                inner = {**inner, "annotations": _lasting(stamped) or None}
                tree["spec"] = {**spec, "template": {**template, "metadata": inner}}
    return tree


def _lasting(annotations: Json) -> Json:
    if not isinstance(annotations, dict):
        return annotations
    return {key: value for key, value in annotations.items() if key not in churn.ANNOTATIONS}


def holds_unknown(value: Json) -> bool:
    if isinstance(value, dict):
        return any(map(holds_unknown, value.values()))
    return any(map(holds_unknown, value)) if isinstance(value, list) else value == UNKNOWN


def tree_of(settings: dict[str, Json]) -> dict[str, Json]:
    """Settings as nested mappings again. Where one lies within another, the later wins."""
    tree: dict[str, Json] = {}
    for setting, value in settings.items():
        *above, last = paths.split(setting)
        branch = tree
        for key in above:
            if not isinstance(branch.get(key), dict):
                branch[key] = {}
            branch = branch[key]
        branch[last] = dict(value) if isinstance(value, dict) else value
    return tree


def manifest(subject: str, document: Document) -> dict[str, Json]:
    """The object as kubectl takes it."""
    kind_label, namespace, name = kinds.parts(subject)
    tree = tree_of(document.settings)
    if kind_label == "ConfigMap" and name in configmaps.FILES and isinstance(tree.get("data"), dict):
        tree["data"] = configmaps.written(name, tree["data"])
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | tree.pop("metadata", {})
    return {
        "apiVersion": document.facts["apiVersion"],
        "kind": kind_label.partition(".")[0],
        "metadata": metadata,
        **tree,
    }
