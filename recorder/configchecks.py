"""Mistakes in the config that its types cannot show."""

import re
import shlex
from collections.abc import Iterator
from urllib.parse import urlsplit

from recorder.schedule import cron_trigger
from schemas import times
from schemas.config import CODE_OPTIONS, Cluster, Config
from schemas.errors import suggestion
from schemas.objects import kinds
from schemas.records import Json
from schemas.service import address
from schemas.yamltext import Keys

Mistakes = Iterator[tuple[Keys, str]]
_NAMESPACE = re.compile(r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?")
_BRANCH = re.compile(r"[^\s:*?^~\[\\+-][^\s:*?^~\[\\]*")
_SEGMENT = r"(?!\.+$)[^\s/\\?#%\0]+", "one name, without slashes or spaces"  # it goes into a URL
_PLACE_KEYS = {
    **dict.fromkeys(("name", "project", "subscription", "resource_group"), _SEGMENT),
    "region": (r"[a-z0-9]+(-[a-z0-9]+)*", "a region such as eu-west-1"),
    "location": (r"[a-z0-9]+(-[a-z0-9]+)*", "a region or zone such as europe-west1"),
    "role_arn": (r"arn:[a-z-]+:iam::\d{12}:role/\S+", "like arn:aws:iam::111122223333:role/NAME"),
    "s3": (r"s3://[^/\s]+/.+", "like s3://BUCKET/KEY"),
}
_SHELL = {"|", "||", "&&", ";", ">", "<", "2>&1"}
_NEVER = {"Secret": "Secrets are never read.", "Node": "Nodes are recorded already, and code does not declare them."}


def code_mistakes(entry: dict[str, Json]) -> Mistakes:
    forms = [key for key in entry if key in CODE_OPTIONS]
    if len(forms) != 1:
        yield tuple(forms[1:2]), f"an entry needs exactly one of {', '.join(CODE_OPTIONS)}."
        return
    [form] = forms
    for key in entry:
        if key != form and key not in CODE_OPTIONS[form]:
            yield (key,), f"`{key}` does not go with `{form}`, which takes {', '.join(CODE_OPTIONS[form])}."
    if not _NAMESPACE.fullmatch(str(entry.get("namespace", "a")).replace("{name}", "a")):
        yield ("namespace",), "`namespace` takes lower-case letters, digits and dashes."
    if not _BRANCH.fullmatch(str(entry.get("branch", "a"))):
        yield ("branch",), "`branch` is not the name of a branch."
    if "\0" in "".join(value for value in entry.values() if isinstance(value, str)):
        yield (form,), "the entry holds a null character. Remove it."
    for key in entry["set"] if isinstance(entry.get("set"), dict) else ():
        if "[" in key:
            yield ("set", key), "`set` takes no [index]. Give the whole list as the value."
    if form == "s3":
        yield from place_mistakes(entry)
    if form == "command":
        yield from _command_mistakes(entry["command"])
    for index, inner in enumerate(entry["paths"] if isinstance(entry.get("paths"), list) else ()):
        yield from ((("paths", index), problem) for problem in _inside_mistakes(inner))


def service_mistakes(config: Config) -> Mistakes:
    daemon = config.daemon
    if daemon.listen != "off" and address(daemon.listen) is None:
        yield ("daemon", "listen"), "`listen` must be HOST:PORT, such as 127.0.0.1:9753, or `off`."
    if daemon.jitter not in (None, "0") and times.span(daemon.jitter or "") is None:
        yield ("daemon", "jitter"), "`jitter` is not a length of time. Write one like 30s."
    if config.retention is not None and not 86400 <= (times.span(config.retention) or 0) < 1e10:
        yield ("retention",), "`retention` must be a day or more, such as 400d. Leave it out to keep everything."


def schedule_mistakes(cluster: Cluster) -> Mistakes:
    if cluster.interval and cluster.cron:
        yield ("cron",), "a cluster takes `interval` or `cron`. Remove one."
    if cluster.cron is not None:
        try:
            cron_trigger(cluster.cron)
        except ValueError as error:
            yield ("cron",), f'`cron`: {str(error).rstrip(".")}. Write one like "*/5 * * * *".'


def place_mistakes(block: dict[str, Json]) -> Mistakes:
    """Of a provider's block, or of the keys that an `s3` entry shares with one."""
    for key, (pattern, shape) in _PLACE_KEYS.items():
        if isinstance(value := block.get(key), str) and not re.fullmatch(pattern, value.replace("{name}", "a")):
            yield (key,), f"`{key}` must be {shape}."
    if isinstance(endpoint := block.get("endpoint"), str) and (problem := _endpoint_mistake(endpoint)):
        yield ("endpoint",), f"`endpoint` {problem}"


def _endpoint_mistake(endpoint: str) -> str | None:
    try:
        url = urlsplit(endpoint)
        whole = url.scheme in ("http", "https") and url.hostname and url.port != 0 and not (url.query or url.username)
    except ValueError:
        whole = False
    if not whole:
        return "must be a URL such as https://host:port, without credentials or a query."
    on_loopback = re.fullmatch(r"localhost|::1|127(\.\d{1,3}){3}", url.hostname or "")
    return None if url.scheme == "https" or on_loopback else "may be plain HTTP on loopback only. Use https."


def _command_mistakes(command: Json) -> Mistakes:
    try:
        words = shlex.split(command) if isinstance(command, str) else command
    except ValueError:
        yield ("command",), "`command` has a quote that is not closed."
        return
    if isinstance(words, list) and not any(words[:1]):
        yield ("command",), "`command` names no program."
    elif isinstance(command, str) and _SHELL.intersection(words):
        yield ("command",), '`command` is run without a shell. For one, write [sh, -c, "…"].'


def _inside_mistakes(inner: Json) -> Iterator[str]:
    entry = inner if isinstance(inner, dict) else {"path": inner}
    if entry.keys() & {"git", "command"}:
        yield "`paths` takes paths, `kustomize` and `helm` entries only."
    values = entry["values"] if isinstance(entry.get("values"), list) else []
    for path in map(str, (entry.get("path"), entry.get("kustomize"), entry.get("helm"), *values)):
        if path.startswith(("/", "~")) or ".." in path.split("/"):
            yield f"{path!r} is not inside the repository. Write it from the repository's top."


def never_recorded(name: str) -> str | None:
    return next((f"{why} Remove {name!r}." for label, why in _NEVER.items() if _means(label, name)), None)


def _means(label: str, name: str) -> bool:
    return kinds.is_named(label, [re.sub(r"\.(?:v1\.?|core)?$", "", name.strip())])


def kind_mistakes(cluster: Cluster) -> Mistakes:
    for key, names in (("kinds", cluster.kinds), ("governs", cluster.governs)):
        for index, name in enumerate(names):
            if problem := never_recorded(name):
                yield (key, index), f"`{key}`: {problem}"
    standard = [*kinds.STANDARD, "ConfigMap"] if cluster.objects else []
    for index, name in enumerate(cluster.governs):
        if not any(kinds.is_named(label, [name]) for label in standard) and not any(
            _alike(name, other) for other in cluster.kinds
        ):
            hint = suggestion(name, [*standard, *cluster.kinds]) or " Add it to `kinds`."
            yield ("governs", index), f"`governs`: {name!r} is not a kind that is recorded.{hint}"


def _alike(one: str, other: str) -> bool:
    """Whether two of a user's names can mean one kind. Either may be plural, or lack the group."""
    (word, _, group), (other_word, _, other_group) = one.lower().partition("."), other.lower().partition(".")
    labels = [word, other_word, *kinds.SHORT_NAMES]
    same = any(kinds.is_named(label, [word]) and kinds.is_named(label, [other_word]) for label in labels)
    return same and (group == other_group or not group or not other_group)
