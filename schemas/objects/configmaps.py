"""The files inside aws-auth, coredns and kube-proxy, as values in which layout makes no difference.

They go by name alone, since code often leaves the namespace to the tool that applies it.
"""

import re
from collections.abc import Callable

from schemas.errors import FileError
from schemas.records import Json

_QUOTED = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"', re.DOTALL)
_COREFILE_TOKEN = re.compile(rf"{_QUOTED.pattern}|#[^\n]*|\n|[^\s#]+", re.DOTALL)
_DEEPEST_BLOCK = 20


def _yaml(text: str) -> list[Json] | None:
    from schemas import yamltext

    try:
        return [document.value for document in yamltext.load_all(text, "")]
    except FileError:
        return None


def _list(text: str) -> Json:
    match _yaml(text):
        case []:
            return []
        case [list(found)]:
            return found
    return text


def _accounts(text: str) -> Json:
    found = _list(text)
    if not isinstance(found, list):
        return text
    # An unquoted ID with a leading zero has been read as another number.
    ids = list(map(str, found))
    return ids if set(re.findall("[0-9]+", text)).issuperset(ids) else text


def _mapping(text: str) -> Json:
    match _yaml(text):
        case [dict(found)]:
            return found
    return text


def corefile_lines(text: str) -> list[list[str]]:
    """The tokens of each line, which is all that CoreDNS reads."""
    lines: list[list[str]] = [[]]
    for token in _COREFILE_TOKEN.findall(text):
        if token == "\n":
            lines.append([])
        elif token[0] != "#":
            lines[-1].append(token)
    return list(filter(None, lines))


def _corefile(text: str) -> str:
    """The same tokens on the same lines, evenly spaced and indented."""
    lines = corefile_lines(text)
    if any(token[0] == '"' and not _QUOTED.fullmatch(token) for tokens in lines for token in tokens):
        return text
    written: list[str] = []
    depth = 0
    for tokens in lines:
        if tokens == ["{"] and written and not depth:  # only a server's brace may be on the next line
            written[-1] += " {"
        else:
            written.append("    " * (depth - (tokens[0] == "}")) + " ".join(tokens))
        depth += tokens.count("{") - tokens.count("}")
        if not 0 <= depth <= _DEEPEST_BLOCK:
            return text
    return text if depth else "".join(line + "\n" for line in written)


FILES: dict[str, dict[str, Callable[[str], Json]]] = {
    "aws-auth": {"mapRoles": _list, "mapUsers": _list, "mapAccounts": _accounts},
    "coredns": {"Corefile": _corefile},
    "kube-proxy": dict.fromkeys(("config.conf", "config", "kubeconfig.conf", "kubeconfig"), _mapping),
    "kube-proxy-config": {"config": _mapping},
}


def parsed(name: str, data: dict[str, Json]) -> dict[str, Json]:
    """What does not parse stays as text, as does whatever holds a NUL, the mark of an unknown value."""
    files = FILES[name]
    return {
        key: files[key](value) if key in files and isinstance(value, str) and "\0" not in value else value
        for key, value in data.items()
    }


def written(name: str, data: dict[str, Json]) -> dict[str, Json]:
    import yaml

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: Json) -> bool:
            return True

    # PyYAML would leave these unquoted, and Kubernetes reads them as booleans and numbers.
    Dumper.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile(r"[yYnN]$"), list("yYnN"))
    Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+.\d][\d._eEoO+-]*$"), None)
    return {
        key: yaml.dump(value, Dumper=Dumper) if key in FILES[name] and isinstance(value, dict | list) else value
        for key, value in data.items()
    }
