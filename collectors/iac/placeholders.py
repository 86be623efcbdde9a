"""Telling what a template has yet to fill in from text that only looks so, such as Kyverno's {{ request.object }}."""

import re

from collectors.kubeadm.fields import PLACEHOLDER
from schemas.objects import kinds
from schemas.objects.documents import UNKNOWN
from schemas.records import Json

# No dot in the name: a CSI driver reads ${pvc.name} itself. $${VAR} is Flux's and Terraform's escape.
_VARIABLE = (
    rf"{PLACEHOLDER}|(?<!\$)\$\{{"
    r"(?:[A-Za-z_]\w*(?:[:=/%#^,-][^}\n]{0,500})?|(?:var|local|module|data|each)\.[^}\n]{1,500})\}"
)
_HELM = r"\{\{[^}\n]{0,200}?(?:\.(?:Values|Release|Chart|Capabilities)\b|\binclude \")"
_ANY_TAG = r"\{\{.{0,500}\}\}|\{%.{0,500}%\}|<%.{0,500}%>|\$\{.{0,500}\}"
_ANY_TAG += r"|\$[A-Z_][A-Z0-9_]+|^__[A-Z][A-Z0-9_]*__$|^<[A-Za-z][\w-]+>$"
# Where any text may stand, only what no program in a cluster would read counts.
_IN_FREE_TEXT = re.compile(f"{_VARIABLE}|{_HELM}")
# aws-auth has {{SessionName}} and a Corefile has {{ .Name }}, but neither has a lower-case variable.
_IN_CONFIGMAP = re.compile(rf"{_VARIABLE}|{_HELM}|\{{\{{ *[a-z_][\w.]* *(?:\||\}}\}})")
_IN_NAMES = re.compile(f"{PLACEHOLDER}|{_ANY_TAG}")
_FREE_TEXT = frozenset(
    ("annotations", "description", "parameters", "mountOptions", "message", "expression", "messageExpression")
) | {"valueExpression"}
_SIGNS = ("{{", "{%", "<", "$", "__", PLACEHOLDER)


def may_hold_any(text: str) -> bool:
    return any(sign in text for sign in _SIGNS)


def with_unknowns(body: dict[str, Json], label: str) -> tuple[dict[str, Json], bool]:
    """The object with UNKNOWN for each value that holds a placeholder, and whether all its keys are known."""
    metadata = body.get("metadata")
    named = isinstance(metadata, dict) and f"{label}/kube-system/{metadata.get('name')}" in kinds.CONFIGMAPS
    rest = _IN_NAMES if label in kinds.STANDARD else _IN_CONFIGMAP if named else _IN_FREE_TEXT
    lost: list[str] = []
    marked = {
        key: _marked(value, _IN_NAMES if key in ("apiVersion", "kind", "metadata") else rest, key, lost)
        for key, value in body.items()
        if not _IN_NAMES.search(key)
    }
    return marked, not lost and len(marked) == len(body)


def _marked(value: Json, pattern: re.Pattern[str], key: str, lost: list[str] | None) -> Json:
    """`lost` gathers the keys that are placeholders. It is None inside a list, which is one setting."""
    pattern = _IN_FREE_TEXT if key in _FREE_TEXT else pattern
    if isinstance(value, str):
        return UNKNOWN if pattern.search(value) else value
    if isinstance(value, list):
        return [_marked(item, pattern, "", None) for item in value]
    if not isinstance(value, dict):
        return value
    known = {name: _marked(item, pattern, name, lost) for name, item in value.items() if not pattern.search(name)}
    if len(known) < len(value):
        if lost is None or not known:
            return UNKNOWN
        lost.append(key)
    return known
