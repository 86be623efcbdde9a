"""Learning the kubelet's config fields from the configuration that it logs before it starts."""

import json
import re
from collections.abc import Iterator, Mapping

import msgspec
from msgspec.structs import replace

from collectors.learn import kubelet_fields as tables
from collectors.learn.flagtext import apparent_type
from collectors.learn.sandbox import Binary
from schemas import paths
from schemas.catalogue.model import Defaults, Spec
from schemas.errors import CprecError
from schemas.records import Json
from schemas.values import ValueType, is_zero, normalise

_DUMP = re.compile(r'"KubeletConfiguration" configuration=<\n(.*?)\n >', re.DOTALL)
_HEADER = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
# Asking to exit on contention for no lock file is refused straight after the dump: before the kubelet
# looks at cgroups, mounts or the container runtime.
_STOPPER = "exit-on-lock-contention"
_ARGUMENTS = ("-v=5", f"--{_STOPPER}", "--root-dir=root", "--cert-dir=pki")
_JSON_TYPES: dict[type, ValueType] = {bool: "bool", int: "int", float: "float", list: "list"}
_ZEROS: dict[str, Json] = {"int": 0, "float": 0, "duration": "0s", "string": "", "quantity": ""}


def with_config(binary: Binary, learned: Defaults) -> Defaults:
    """`learned`, which has the kubelet's flags, with its config fields too."""
    if _STOPPER not in learned.flags:
        raise CprecError(
            f"{binary.path} has no --{_STOPPER}, so it cannot be stopped before it starts work. "
            "Take it out of the folder, or update cprec."
        )
    config, legacy = (_required(binary, *arguments) for arguments in ([_file(binary, {})], []))
    unset = _zero_is_unset(binary, config)
    config = {name: replace(spec, zero_is_unset=name in unset) for name, spec in config.items()}
    fields = flag_fields(learned.flags, config)
    return replace(
        learned,
        flags=learned.flags | {flag: _like(learned.flags[flag], config[name]) for flag, name in fields.items()},
        config=config,
        legacy={name: spec.default for name, spec in legacy.items() if spec.default != config[name].default},
        flag_fields=fields,
    )


def dumped_fields(log: str) -> dict[str, Spec]:
    """Each field with its dumped value as the default. Empty when the log holds no dump."""
    match = _DUMP.search(log)
    try:
        tree = msgspec.json.decode(match[1]) if match else {}
    except ValueError:
        return {}
    fields = {name: _spec(name, value) for name, value in _leaves(tree)} if isinstance(tree, dict) else {}
    for name in fields.keys() & tables.UNDUMPED.keys():
        if fields[name].default is None:
            del fields[name]
        fields |= tables.UNDUMPED[name]
    return fields


def flag_fields(flags: Mapping[str, Spec], config: Mapping[str, Spec]) -> dict[str, str]:
    by_letters = {name.replace(".", "").lower(): name for name in config}
    found = {flag: tables.FLAG_FIELDS.get(flag, by_letters.get(flag.replace("-", ""))) for flag in flags}
    return {flag: name for flag, name in found.items() if name is not None and name in config}


def _like(flag: Spec, field: Spec) -> Spec:
    if field.type == "json":  # the flag has a notation of its own
        return flag
    return replace(flag, type=field.type, default=field.default, item=field.item)


def _leaves(tree: dict[str, Json], above: tuple[str, ...] = ()) -> Iterator[tuple[str, Json]]:
    for key, value in tree.items():
        keys = (*above, _file_name(key))
        if isinstance(value, dict) and paths.join(keys) not in tables.TYPES:
            yield from _leaves(value, keys)
        else:
            yield paths.join(keys), value


def _file_name(go_name: str) -> str:
    initial = re.compile(r"^[A-Z]+(?=[A-Z][a-z])|^[A-Z]+")
    return tables.FILE_NAMES.get(go_name) or initial.sub(lambda match: match[0].lower(), go_name)


def _spec(name: str, value: Json) -> Spec:
    value = tables.FROM_THE_RUN.get(name, value)
    spec = tables.TYPES.get(name)
    if value is None:
        return spec or Spec("json")
    if spec is None and isinstance(value, str):
        spec = Spec("duration" if apparent_type(value) == "duration" else "string")
    spec = spec or Spec(_JSON_TYPES[type(value)])
    if isinstance(value, dict):
        return replace(spec, default={key: normalise(spec.item, item) for key, item in value.items()})
    return replace(spec, default=normalise(spec.type, value))


def _required(binary: Binary, *arguments: str) -> dict[str, Spec]:
    log = binary.run(*_ARGUMENTS, *arguments)
    if not (fields := dumped_fields(log)):
        raise binary.fault("did not log its configuration", log)
    return fields


def _file(binary: Binary, settings: Mapping[str, Json]) -> str:
    """The argument that loads a config file with these settings."""
    tree: dict[str, Json] = dict(_HEADER)
    for name, value in settings.items():
        *parents, key = paths.split(name)
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[key] = value
    path = binary.folder / f"{next(iter(settings), 'empty')}.json"
    path.write_text(json.dumps(tree))
    path.chmod(0o644)
    return f"--config={path}"


def _zero_is_unset(binary: Binary, config: Mapping[str, Spec]) -> set[str]:
    """The fields that come back with their default from a file that sets them to zero."""

    def among(names: list[str]) -> set[str]:
        zeros = {name: _ZEROS[config[name].type] for name in names}
        if dumped := dumped_fields(binary.run(*_ARGUMENTS, _file(binary, zeros))):
            return {name for name in names if dumped.get(name) == config[name]}
        # One of these zeros was kept, and is invalid.
        half = len(names) // 2
        return among(names[:half]) | among(names[half:]) if half else set()

    names = sorted(name for name, spec in config.items() if spec.type in _ZEROS and not is_zero(spec.default))
    return among(names)
