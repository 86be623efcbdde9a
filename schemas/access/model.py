"""The shapes of the two data files. A list in them is words with spaces between."""

from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from schemas import yamltext
from schemas.records import Json


class BuiltIn(Struct, frozen=True, forbid_unknown_fields=True):
    cluster: bool = False  # it is outside namespaces
    also: str = ""
    sub: str = ""


class _Rule(Struct, frozen=True, forbid_unknown_fields=True):
    verbs: str
    resources: dict[str, str]
    urls: str = ""


class _Policy(Struct, frozen=True, forbid_unknown_fields=True):
    rules: tuple[_Rule, ...]
    includes: str | None = None


def built_in() -> dict[str, dict[str, BuiltIn]]:
    """By API group, then by plural."""
    return msgspec.convert(_read("resources.yaml"), dict[str, dict[str, BuiltIn]])


def policy_rules(name: str) -> list[Json] | None:
    """An EKS access policy as the rules of a ClusterRole, or None if it is not known."""
    policy = msgspec.convert(_read("eks-policies.yaml").get(name), _Policy | None)
    if policy is None:
        return None
    own = [
        {
            "verbs": rule.verbs.split(),
            "apiGroups": [group],
            "resources": resources.split(),
            "nonResourceURLs": rule.urls.split(),
        }
        for rule in policy.rules
        for group, resources in rule.resources.items()
    ]
    return own + (policy_rules(policy.includes or "") or [])


@cache
def _read(name: str) -> Json:
    path = Path(__file__).with_name(name)
    return yamltext.load_all(path.read_bytes(), str(path))[0].value
