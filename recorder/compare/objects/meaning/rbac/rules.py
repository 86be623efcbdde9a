"""Rules as single permissions, and which permission includes which."""

from collections.abc import Iterable, Iterator, Set
from functools import lru_cache
from itertools import product, starmap
from typing import NamedTuple

import msgspec

from schemas.loose import mappings, strings
from schemas.records import Json
from schemas.state import canonical

URL = "/"  # stands for the API group of a non-resource URL; no real group has this name
_RULE_KEYS = ("verbs", "apiGroups", "resources", "resourceNames", "nonResourceURLs")
USUAL_VERBS = ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")
# The name "" matches the requests that name no object. A subresource always has one.
_NAMELESS = ("list", "watch", "create", "deletecollection", "escalate")


class Permission(NamedTuple):
    verb: str
    group: str
    resource: str  # `pods`, `pods/exec`, or a URL
    name: str = ""  # if it is for one object only


EVERYTHING = Permission("*", "*", "*")


def permissions(rules: Json) -> frozenset[Permission]:
    return _permissions(canonical(rules))


@lru_cache(maxsize=256)  # one comparison asks several times
def _permissions(rules: bytes) -> frozenset[Permission]:
    found: set[Permission] = set()
    for rule in mappings(msgspec.json.decode(rules)):
        verbs, names = strings(rule.get("verbs")), strings(rule.get("resourceNames"))
        groups, resources = strings(rule.get("apiGroups")), strings(rule.get("resources"))
        found.update(map(Permission._make, product(verbs, groups, resources, filter(None, names) if names else [""])))
        if "" in names:
            nameless = [verb for verb in _NAMELESS if verb in verbs or "*" in verbs]
            found.update(starmap(Permission, product(nameless, groups, (one for one in resources if "/" not in one))))
        found.update(Permission(verb, URL, url) for verb in verbs for url in strings(rule.get("nonResourceURLs")))
    return frozenset(found)


def is_rule(rule: dict[str, Json]) -> bool:
    """Not if `permissions` would pass over a part of it, such as `resourceNames: db` or a misspelled key."""
    return all(key in _RULE_KEYS and isinstance(value, list | None) for key, value in rule.items())


def allows(held: frozenset[Permission], wanted: Permission) -> bool:
    """Whether all of `wanted` is allowed. A wildcard in it is only matched by a wildcard."""
    if wanted in held:
        return True
    if wanted.group == URL:
        return any(
            group == URL and verb in ("*", wanted.verb) and _url_matches(url, wanted.resource)
            for verb, group, url, _ in held
        )
    return not held.isdisjoint(_wider(wanted))


def _url_matches(pattern: str, url: str) -> bool:
    return url.startswith(pattern.rstrip("*")) if pattern.endswith("*") else url == pattern


def _wider(wanted: Permission) -> Iterator[tuple[str, ...]]:
    # `*/scale` is a wildcard to the authorizer, and `pods/*` is not.
    _, slash, subresource = wanted.resource.partition("/")
    resources = (wanted.resource, "*", f"*/{subresource}") if slash else (wanted.resource, "*")
    return product((wanted.verb, "*"), (wanted.group, "*"), resources, (wanted.name, ""))


def beyond(wanted: Iterable[Permission], held: frozenset[Permission]) -> frozenset[Permission]:
    """Those of `wanted` that `held` does not allow."""
    return frozenset(permission for permission in wanted if not allows(held, permission))


def same_access(one: Json, other: Json) -> bool:
    first, second = permissions(one), permissions(other)
    return first == second or all(
        allows(held, each) for held, wanted in ((first, second), (second, first)) for each in wanted
    )


def in_usual_order(verbs: Set[str]) -> list[str]:
    """A wildcard stands for all the others."""
    usual = [verb for verb in USUAL_VERBS if verb in verbs]
    return ["*"] if "*" in verbs else usual + sorted(verbs - set(usual))
