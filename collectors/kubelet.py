"""The kubelet's configuration as settings, from /configz or from its files and flags."""

from collections.abc import Sequence

from collectors.flags import tokenise, typed
from schemas import paths
from schemas.catalogue.model import Defaults
from schemas.loose import mapping
from schemas.records import Document, Json, Origin
from schemas.secrets import Fingerprinter
from schemas.values import normalise


def config_settings(config: dict[str, Json], defaults: Defaults) -> dict[str, Json]:
    """A KubeletConfiguration as typed settings."""
    body = {key: value for key, value in config.items() if key not in ("apiVersion", "kind")}
    return {
        name: normalise(defaults.type_of(name), value)
        for name, value in paths.flatten(body).items()
        if value is not None
    }


def flag_settings(pairs: Sequence[tuple[str, str]], defaults: Defaults) -> tuple[dict[str, Json], dict[str, Json]]:
    """Flags as the config fields that they stand for, and the flags that stand for none."""
    fields: dict[str, Json] = {}
    others: dict[str, Json] = {}
    for name, value in typed(pairs, defaults).items():
        flag = paths.split(name)[0]
        if field := defaults.flag_fields.get(flag):
            setting = field + name.removeprefix(flag)
            fields[setting] = _field_value(setting, value, defaults)
        else:
            others[name] = value
    return fields, others


def _field_value(setting: str, value: Json, defaults: Defaults) -> Json:
    if setting == "registerWithTaints":
        return [_taint(text) for text in normalise("list", value)]
    if setting == "logging.vmodule":
        pairs = (text.partition("=") for text in normalise("list", value))
        return [{"filePattern": pattern, "verbosity": normalise("int", level)} for pattern, _, level in pairs]
    if setting == "reservedMemory":
        return [_reservation(text) for use in normalise("array", value) for text in use.split(";") if text]
    return normalise(defaults.type_of(setting), value)


def _taint(text: str) -> dict[str, str]:
    pair, _, effect = text.partition(":")
    key, _, value = pair.partition("=")
    return {name: text for name, text in (("key", key), ("value", value), ("effect", effect)) if text}


def _reservation(text: str) -> dict[str, Json]:
    node, _, limits = text.partition(":")
    pairs = (pair.partition("=") for pair in normalise("list", limits))
    return {"numaNode": normalise("int", node.strip()), "limits": {name: amount for name, _, amount in pairs}}


def _patched(base: Json, patch: Json) -> Json:
    """A drop-in is a JSON merge patch: mappings merge, and all else replaces. So a null unsets a field."""
    if not isinstance(patch, dict):
        return patch
    return mapping(base) | {key: _patched(mapping(base).get(key), value) for key, value in patch.items()}


def kubelet_documents(
    arguments: Sequence[str],
    files: Sequence[tuple[str, dict[str, Json]]] | None,
    defaults: Defaults,
    secrets: Fingerprinter,
) -> tuple[Document, Document]:
    """The FLAGS and CONFIG parts. `files` are the path and content of --config and then of each drop-in, in
    loading order; None when they could not be read, which leaves only what the flags say."""
    fields, others = flag_settings(tokenise(arguments, defaults), defaults)
    main = others.get("config")
    merged: dict[str, Json] = {}
    drop_ins: dict[str, str] = {}
    for index, (path, content) in enumerate(files or ()):
        merged = _patched(merged, content)
        if index or not main:
            drop_ins |= dict.fromkeys(config_settings(content, defaults), path)
    settings = config_settings(merged, defaults)
    # A map given as a flag takes the place of the file's, except that feature gates merge.
    replaced = {paths.split(name)[0] for name in fields if (spec := defaults.spec(name)) and spec.type == "map"}
    replaced.discard("featureGates")
    settings = {name: value for name, value in settings.items() if paths.split(name)[0] not in replaced}
    origins: dict[str, Origin] = dict.fromkeys(fields, "flag")
    config = Document(
        settings=secrets.redact(settings | fields),
        origin="file",
        origins=origins,
        complete=files is not None,
        locations={name: path for name, path in drop_ins.items() if name in settings and name not in fields},
        facts={} if main else {"defaults": "legacy"},
    )
    return Document(settings=secrets.redact(others), origin="flag"), config
