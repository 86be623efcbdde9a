"""Secrets inside Kubernetes objects, where most that is called a secret or a token is only the name of one."""

import json
import re
from functools import lru_cache
from typing import Literal

import msgspec

from schemas.records import Json
from schemas.secrets import Fingerprinter

# How far a key's name goes to show that its value is secret.
_Suspicion = Literal["none", "reference", "unless-a-name", "secret"]

# Nothing below can match an object whose JSON has none of these.
_HINTS = (
    "://",
    "secret",
    "key",
    "token",
    "pass",
    "pwd",
    "credential",
    'authorization"',
    "authorization:",
    "authorization=",
)
_BY_NAME: tuple[tuple[re.Pattern[str], _Suspicion], ...] = tuple(
    (re.compile(pattern), suspicion)  # type: ignore[misc]
    for pattern, suspicion in (
        (r"(?i)(?:from|existing|pull|tls|ssl|cert|\bca|/auth)[-_]?secret$", "reference"),
        (r"(?i)(?:password|passwd|passphrase|token|key[-_]?data|key[-_]?base|(?:^|[-_.])(?:pass|pwd))$", "secret"),
        (r"(?i)(?:api|access|account|private|secret|user|license|encryption|signing|master|admin)[-_.]?key$", "secret"),
        (r"(?i)(?:client|app|api|jwt|shared|signing|webhook|hmac|session|cookie)[-_.]?secret$", "secret"),
        (r"^[A-Z0-9_]*(?:SECRET|CREDENTIALS?|_KEY)$|^(?:Proxy-)?Authorization$", "secret"),
        (r"(?i)(?:secret|credentials?)$", "unless-a-name"),
    )
)
_HARMLESS = re.compile(
    r"(?i:true|false|yes|no|on|off|none|null|auto|default|always|never|enabled?|disabled?|required|optional"
    r"|allow(?:ed)?|deny|denied|)|[01]|[?*!|>{\[-]+"  # switches, patterns, and the start of a block
    r"|\$\(\w+\)|\$\{\w+\}|\{\{[^{}]*\}\}|/(?:etc|var|run|mnt|opt|home|tmp|secrets?|vault)/[\w./-]+"  # kept elsewhere
)
_WORD = r"(?:[a-z]{1,15}|[a-z0-9]{1,3})"
_NAMES = {
    "reference": re.compile(r"(?:[a-z0-9.-]+/)?[a-z0-9.-]+"),
    "unless-a-name": re.compile(rf"{_WORD}(?:[-./]{_WORD}){{0,7}}"),
}
# Labels are matched against each other, so they must stay as they are under any key.
_LABELS = frozenset(("labels", "matchLabels", "matchExpressions", "nodeSelector", "selector"))
_CODE = frozenset(("expression", "messageExpression", "message", "rego", "libs"))
_VALUE = r"""(?P<value>"[^"\n]*+"|'[^'\n]*+'|%s)"""
_ASSIGNMENTS = (
    re.compile(r"(?m)^[ \t]*+(?:- )?(?P<name>[\w.-]++)[ \t]*+(?::[ \t]++|=(?!=)[ \t]*+)" + _VALUE % r"[^\r\n]++"),
    re.compile(r"(?<![\w.-])-*+(?P<name>[\w.-]++)=(?!=)" + _VALUE % r"""[^\s;&"'=]++=*+(?![^\s;&"'])"""),
    re.compile(r'"(?P<name>[\w.-]++)"[ \t]*+:[ \t]*+(?P<value>"[^"\\\n]*(?:\\.[^"\\\n]*)*")'),
)
_HOOK_URL = re.compile(r"(://(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/)([\w/:-]+)")
_DEEPEST = 100  # a custom resource can nest further than Python can recurse
_encode = msgspec.json.Encoder().encode


def redacted(tree: dict[str, Json], secrets: Fingerprinter) -> dict[str, Json]:
    try:
        text = _encode(tree).decode().lower().replace('"secrets"', "")
    except (TypeError, ValueError, RecursionError):  # half a surrogate pair, say
        return _mapping(_shallow(tree, _DEEPEST, secrets), "none", secrets)
    if text.count("{") + text.count("[") > _DEEPEST:
        tree = _shallow(tree, _DEEPEST, secrets)
    for hint in _HINTS:
        if hint in text:
            return _mapping(tree, "none", secrets)
    return tree


def _shallow(value: Json, levels: int, secrets: Fingerprinter) -> Json:
    """What lies too deep to search for secrets, or to compare, is one fingerprint, in which a change still shows."""
    if not isinstance(value, dict | list):
        return value
    if not levels:
        return secrets.of_text(json.dumps(value, sort_keys=True))
    if isinstance(value, list):
        return [_shallow(item, levels - 1, secrets) for item in value]
    return {key: _shallow(item, levels - 1, secrets) for key, item in value.items()}


@lru_cache(maxsize=4096)
def _suspicion(name: str) -> _Suspicion:
    return next((suspicion for pattern, suspicion in _BY_NAME if pattern.search(name)), "none")


def _is_secret(value: str, suspicion: _Suspicion) -> bool:
    if suspicion == "none" or _HARMLESS.fullmatch(value):
        return False
    return suspicion == "secret" or not _NAMES[suspicion].fullmatch(value)


def _mapping(tree: dict[str, Json], above: _Suspicion, secrets: Fingerprinter) -> dict[str, Json]:
    name = tree.get("name")
    of_value = _suspicion(name) if isinstance(name, str) and above == "none" else above  # {name: PASSWORD, value: …}
    embedded = ("data", "stringData") if tree.get("kind") == "Secret" else ()
    result = {}
    for key, value in tree.items():
        if key in _LABELS and not isinstance(value, str):
            result[key] = value
        elif key in embedded:
            result[key] = _whole(value, secrets)
        else:
            result[key] = _value(value, key, of_value if key == "value" else _suspicion(key), secrets)
    return result


def _value(value: Json, key: str, suspicion: _Suspicion, secrets: Fingerprinter) -> Json:
    if isinstance(value, dict):
        return _mapping(value, suspicion, secrets)
    if isinstance(value, list):
        return [
            _value(item, key, _after_flag(before) or suspicion, secrets)
            if isinstance(item, str) and not item.startswith("--")
            else _value(item, key, suspicion, secrets)
            for before, item in zip([None, *value], value, strict=False)
        ]
    if value is None or isinstance(value, bool) or (isinstance(value, str) and value.startswith("\0")):
        return value  # a NUL marks an unknown value, which is left out later
    if _is_secret(str(value), suspicion):
        return secrets.of_text(str(value))
    return _text(value, key, secrets) if isinstance(value, str) else value


def _after_flag(before: Json) -> _Suspicion | None:
    flag = isinstance(before, str) and before.startswith("--") and "=" not in before
    return _suspicion(before) if flag else None


def _whole(value: Json, secrets: Fingerprinter) -> Json:
    if isinstance(value, dict):
        return {key: _whole(item, secrets) for key, item in value.items()}
    return _value(value, "", "secret", secrets)


def _text(text: str, key: str, secrets: Fingerprinter) -> str:
    def assigned(match: re.Match[str]) -> str:
        value = match["value"].strip().strip("\"'")
        if not _is_secret(value, _suspicion(match["name"])):
            return match[0]
        return match[0][: match.start("value") - match.start()] + match["value"].replace(value, secrets.of_text(value))

    if "://" in text or "PRIVATE KEY" in text:
        text = _HOOK_URL.sub(lambda match: match[1] + secrets.of_text(match[2]), secrets.within_text(text))
    if key not in _CODE and ("=" in text or ": " in text or '":' in text):
        for pattern in _ASSIGNMENTS:
            text = pattern.sub(assigned, text)
    return text
