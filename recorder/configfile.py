"""Reading the config file, with the file and line of each mistake."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import inspect

from recorder.alerts.checks import alert_mistakes
from recorder.attribution.checks import audit_mistakes
from recorder.configchecks import (
    Mistakes,
    code_mistakes,
    kind_mistakes,
    place_mistakes,
    schedule_mistakes,
    service_mistakes,
)
from schemas import times, yamltext
from schemas.clouds.subjects import PROVIDERS
from schemas.config import Aks, Cluster, Code, Config, Eks, Gke
from schemas.errors import FileError, suggestion
from schemas.records import Json
from schemas.yamltext import Keys, YamlDocument

T = TypeVar("T")
_NEVER_EMPTY = ("kubeconfig", "context", "ssh", "declared", "governs", "kinds", "audit", "trusted_actors", *PROVIDERS)
_WORDS = {"`object`": "a mapping", "`array`": "a list", "`str`": "text", "`bool`": "true or false"}
_WORDS |= {"`int`": "a number", "`float`": "a number", "`null`": "nothing", " | null`": "`"}
_SHAPES: dict[type, type] = {dict: inspect.StructType, list: inspect.VarTupleType}
_CHECKS = {Code: code_mistakes, Eks: place_mistakes, Gke: place_mistakes, Aks: place_mistakes}
_ANY_PLACE = {
    shape.provider: {field.name: "any" for field in msgspec.structs.fields(shape) if field.required}
    for shape in (Eks, Gke, Aks)
}


def read_config(path: Path) -> Config:
    try:
        documents = yamltext.load_all(path.read_bytes(), str(path))
    except OSError as error:
        raise FileError(str(path), None, f"cannot read the config: {error.strerror}. Check its path.") from error
    if len(documents) > 1:
        raise FileError(str(path), documents[1].line(), "a second YAML document. Keep the config in one.")
    return _Reader(str(path), documents[0] if documents else YamlDocument({})).config()


class _Reader:
    def __init__(self, path: str, document: YamlDocument) -> None:
        self.path = path
        self.document = document

    def config(self) -> Config:
        for warning in self.document.warnings:  # only duplicate keys, which would silently drop a part
            line, _, problem = warning.removeprefix(f"{self.path}:").partition(": ")
            raise FileError(self.path, int(line), f"{problem.partition(';')[0]}. Keep one of them.")
        top = dict(self._mapping(self.document.value, ()))
        shared = self._mapping(top.pop("defaults", None) or {}, ("defaults",))
        if "name" in shared:
            raise self._error(("defaults", "name"), "each cluster has a name of its own. Remove this one.")
        self._converted(_filled({"name": "any", **shared}), Cluster, ("defaults",))
        config = self._converted(top | {"clusters": _filled(top.get("clusters"))}, Config, ())
        for keys, problem in (*service_mistakes(config), *alert_mistakes(config.alerts), *_checkpoint_mistakes(config)):
            raise self._error(keys, problem)
        self._check_span(config.interval, ("interval",))
        clusters = [
            _with_top_level(self._cluster(item, shared, ("clusters", index)), config)
            for index, item in enumerate(top.get("clusters") or ())
        ]
        names = [cluster.name for cluster in clusters]
        for index, name in enumerate(names):
            if names.index(name) != index:
                raise self._error(("clusters", index, "name"), f"two clusters are called {name!r}. Rename one.")
        return msgspec.structs.replace(config, clusters=tuple(clusters))

    def _cluster(self, own: dict[str, Json], shared: dict[str, Json], keys: Keys) -> Cluster:
        merged = _named(shared, str(own["name"]))
        if not own.keys().isdisjoint(PROVIDERS) or sum(name in shared for name in PROVIDERS) > 1:
            merged = {key: value for key, value in merged.items() if key not in PROVIDERS or key in own}
        if own.get("interval") or own.get("cron"):
            merged = {key: value for key, value in merged.items() if key not in ("interval", "cron")}
        for key, value in own.items():
            both = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = value | {k: v for k, v in merged[key].items() if k not in value} if both else value
        cluster = self._converted(merged, Cluster, keys)
        for key in ("timeout", "update_wait", "interval"):
            self._check_span(getattr(cluster, key), (*keys, key) if key in own else ("defaults", key))
        for key, problem in _mistakes(cluster):
            raise self._error((*keys, key), f"cluster {cluster.name!r} {problem}")
        for inner, problem in (*kind_mistakes(cluster), *schedule_mistakes(cluster), *audit_mistakes(cluster)):
            raise self._error((*(keys if inner[0] in own else ("defaults",)), *inner), problem)
        return cluster

    def _converted(self, value: Json, shape: type[T], keys: Keys) -> T:
        try:
            return msgspec.convert(self._tidied(value, inspect.type_info(shape), keys), shape)
        except msgspec.ValidationError as error:
            problem, _, place = str(error).partition(" - at `$")
            inner = [int(index) if index else key for key, index in re.findall(r"\.(\w+)|\[(\d+)\]", place)]
            problem = re.sub(r"`(\w+) \| (\w+)( \| null)?`", _either, problem)
            for word, plain in reversed(_WORDS.items()):
                problem = problem.replace(word, plain)
            problem = problem.replace("Object missing required field", "missing").replace(
                " of length >= 1", " that is not empty"
            )
            name = next((f"`{key}`: " for key in reversed([*keys, *inner]) if isinstance(key, str)), "")
            raise self._error((*keys, *inner), f"{name}{problem[0].lower()}{problem[1:]}.") from error

    def _tidied(self, value: Json, shape: inspect.Type, keys: Keys) -> Json:
        """Refuses unknown keys, and takes values as people mean them: `off` is a word, and one item is a list."""
        if isinstance(shape, inspect.UnionType):
            fitting = (each for each in shape.types if isinstance(each, _SHAPES.get(type(value), inspect.StrType)))
            shape = next(fitting, shape.types[0])
        if isinstance(shape, inspect.StructType) and isinstance(value, dict):
            fields = {field.name: field.type for field in shape.fields}
            for key in sorted(value.keys() - fields.keys()):
                known = [*fields, "defaults"] if shape.cls is Config else list(fields)
                hint = suggestion(key, known) or f" The keys here are {', '.join(known)}."
                raise self._error((*keys, key), f"unknown key {_quoted(key)}.{hint}")
            for key in _NEVER_EMPTY if shape.cls is Cluster else ():
                if value.get(key, "") is None:  # taken as absent, it would switch a source off without a word
                    raise self._error((*keys, key), f"`{key}` has no value. Give it one, or remove the line.")
            tidy = {
                key: self._tidied(item, fields[key], (*keys, key)) for key, item in value.items() if item is not None
            }
            for inner, problem in _CHECKS[shape.cls](tidy) if shape.cls in _CHECKS else ():
                raise self._error((*keys, *inner), problem)
            return tidy
        if isinstance(shape, inspect.VarTupleType) and isinstance(value, list | str | dict) and _listable(value, keys):
            items = value if isinstance(value, list) else [value]
            return [self._tidied(item, shape.item_type, (*keys, index)) for index, item in enumerate(items)]
        if isinstance(shape, inspect.DictType) and isinstance(value, dict) and keys[-1] != "set":
            return {
                key: str(item).lower() if isinstance(item, bool) else self._tidied(item, shape.value_type, keys)
                for key, item in value.items()
            }
        if isinstance(shape, inspect.LiteralType):
            word = "off" if value is False else value
            if word not in shape.values:
                choices = ", ".join(map(str, shape.values))
                raise self._error(
                    keys,
                    f"`{_last_name(keys)}` must be one of {choices}.{suggestion(str(word), map(str, shape.values))}",
                )
            return word
        if keys[-1] == "listen" and value is False:
            return "off"
        if isinstance(value, float) and keys[-1] in ("kube_version", "branch"):  # 1.30 has become 1.3
            raise self._error(keys, f"`{keys[-1]}` reads as a number. Put it in quotes.")
        return str(value) if isinstance(shape, inspect.StrType) and type(value) in (int, float) else value

    def _check_span(self, text: str | None, keys: Keys) -> None:
        if text is not None and not 0 < (times.span(text) or 0) <= 366 * 86400:
            raise self._error(keys, f"`{keys[-1]}`: {text!r} is not a length of time. Write one like 30s or 5m.")

    def _mapping(self, value: Json, keys: Keys) -> dict[str, Json]:
        if not isinstance(value, dict):
            raise self._error(keys, "expected `key: value` pairs here.")
        return value

    def _error(self, keys: Keys, problem: str) -> FileError:
        return FileError(self.path, self.document.line(*keys), problem)


def _checkpoint_mistakes(config: Config) -> Mistakes:
    if config.checkpoints:  # their module brings in the means of sending, which no other config should pay for
        from recorder.evidence.checkpoints.destinations import checkpoint_mistakes

        yield from checkpoint_mistakes(config.checkpoints)


def _quoted(key: str) -> str:
    """A missing space or stray braces make a key of a URL or a token, and a refused reload is logged and sent on."""
    return repr(key) if re.fullmatch(r"[\w.-]{,24}", key) else "(not shown, as it looks like a value)"


def _filled(entry: Json) -> Json:
    """A provider's block need be whole only when a cluster has been merged with `defaults`."""
    if isinstance(entry, list):
        return list(map(_filled, entry))
    named = [name for name in PROVIDERS if isinstance(entry, dict) and isinstance(entry.get(name), dict)]
    return entry | {name: _ANY_PLACE[name] | entry[name] for name in named} if named else entry


def _with_top_level(cluster: Cluster, config: Config) -> Cluster:
    owners = cluster.owners | {key: owner for key, owner in config.owners.items() if key not in cluster.owners}
    interval = cluster.interval or (None if cluster.cron else config.interval)
    return msgspec.structs.replace(cluster, owners=owners, interval=interval)


def _last_name(keys: Keys) -> str:
    return next(key for key in reversed(keys) if isinstance(key, str))


def _either(match: re.Match[str]) -> str:
    return match[0] if match[2] == "null" else f"`{match[1]}` or `{match[2]}`"


def _listable(value: Json, keys: Keys) -> bool:
    return not isinstance(value, dict) or keys[-1] in ("declared", "paths")


def _named(value: Json, name: str) -> Json:
    if isinstance(value, dict):
        return {key: _named(item, name) for key, item in value.items()}
    if isinstance(value, list):
        return [_named(item, name) for item in value]
    return value.replace("{name}", name) if isinstance(value, str) else value


def _mistakes(cluster: Cluster) -> Iterator[tuple[str, str]]:
    if not cluster.name.isprintable() or cluster.name != cluster.name.strip():
        yield "name", "has a control character or an outer space in its name. Rename it."
    if not cluster.reads_api and cluster.ssh is None and cluster.place is None:
        yield "name", "has nothing to read. Give it `kubeconfig`, `context`, `ssh`, `eks`, `gke` or `aks`."
    if len(named := [name for name in PROVIDERS if getattr(cluster, name)]) > 1:
        yield named[1], f"has both `{named[0]}` and `{named[1]}`. Make them two clusters."
    if cluster.kubernetes and not cluster.reads_api:
        yield "kubernetes", "cannot reach its API with cloud credentials: only EKS and GKE can. Give it `kubeconfig`."
    if cluster.ssh and not cluster.ssh.hosts and (cluster.ssh.hosts is not None or not cluster.reads_api):
        yield "ssh", "names no hosts. List them in `ssh.hosts`, or leave that out and give `kubeconfig`."
    if cluster.kubelet_config == "ssh" and cluster.ssh is None:
        yield "kubelet_config", "reads kubelets over SSH, but has no `ssh`. Add it."
