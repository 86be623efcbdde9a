"""What an API server's audit policy logs. The first rule that matches a request decides."""

from collections.abc import Iterable
from typing import get_args

from schemas.audit import Verb
from schemas.loose import items, mappings, strings
from schemas.records import Json

_LEVELS = ("None", "Metadata", "Request", "RequestResponse")
_SIGNED_IN, _NOBODY, _NOT_SIGNED_IN = "system:authenticated", "system:anonymous", "system:unauthenticated"
_LAST_STAGE = "ResponseComplete"  # the only one that says whether a write succeeded
_KEPT_OUT_OF_LOGS = ("secrets", "configmaps", "serviceaccounts/token")

Rule = dict[str, Json]
Places = frozenset[int]  # in a list of rules


def logs_less(before: Json, after: Json, requests: tuple[Json, ...]) -> bool:
    """About any of the requests, whoever makes it and in whichever namespace."""
    rules, old = mappings(before) + mappings(after), frozenset(range(len(mappings(before))))
    callers = _callers(rules)
    for verb, group, resource in requests:
        covering = _covering(rules, verb, group, resource)
        for matching in {caller & covering for caller in callers}:
            was, now = _level(rules, matching & old), _level(rules, matching - old)
            # Keeping the bodies of Secrets and tokens out of the log is a hardening, while the request shows.
            if now < (min(was, 1) if resource in _KEPT_OUT_OF_LOGS else was):
                return True
    return False


def unlogged_writes(policy: Json, omitted_stages: Json, group: str, resource: str, namespaced: bool) -> list[str]:
    """The verbs whose outcome is not logged, for a signed-in user and a namespace that no rule names."""
    rules, is_namespace = mappings(policy), (group, resource) == ("", "namespaces")
    person = _passing(rules, "users", ()) & _passing(rules, "userGroups", [_SIGNED_IN])

    def is_logged(verb: str) -> bool:
        inside = namespaced or (is_namespace and verb != "create")  # a request for one Namespace is in it
        where = _passing(rules, "namespaces", () if inside else [""])
        return _level(rules, person & where & _covering(rules, verb, group, resource)) > 0

    verbs = [verb for verb in get_args(Verb) if not (is_namespace and verb == "deletecollection")]  # not served
    return [verb for verb in verbs if _LAST_STAGE in strings(omitted_stages) or not is_logged(verb)]


def _callers(rules: list[Rule]) -> set[Places]:
    """For each user, group and namespace that the rules tell apart, the rules whose filters let that caller pass."""

    def choices(name: str, *always: str) -> set[Places]:
        named = {value for rule in rules for value in strings(rule.get(name))} - {_NOBODY, _NOT_SIGNED_IN}
        return {_passing(rules, name, always), *(_passing(rules, name, [value, *always]) for value in named)}

    users, groups, namespaces = choices("users"), choices("userGroups", _SIGNED_IN), choices("namespaces")
    anonymous = _passing(rules, "users", [_NOBODY]) & _passing(rules, "userGroups", [_NOT_SIGNED_IN])
    people = {anonymous, *(user & group for user in users for group in groups)}
    return {person & namespace for person in people for namespace in namespaces}


def _passing(rules: list[Rule], name: str, values: Iterable[str]) -> Places:
    own, filters = set(values), (strings(rule.get(name)) for rule in rules)
    return frozenset(place for place, named in enumerate(filters) if not named or own.intersection(named))


def _level(rules: list[Rule], matching: Places) -> int:
    rule = rules[min(matching)] if matching else {}
    is_logged = rule.get("level") in _LEVELS and _LAST_STAGE not in items(rule, "omitStages")
    return _LEVELS.index(rule["level"]) if is_logged else 0


def _covering(rules: list[Rule], verb: str, group: str, resource: str) -> Places:
    whole, _, part = resource.partition("/")
    spellings = {resource, "*", f"{whole}/*", *([f"*/{part}"] if part else [])}

    def covers(rule: Rule) -> bool:
        if rule.get("nonResourceURLs") or verb not in (items(rule, "verbs") or [verb]):
            return False
        return not rule.get("resources") or any(
            (item.get("group") or "") in (group, "*")
            and not item.get("resourceNames")
            and spellings.intersection(strings(item.get("resources")) or ["*"])
            for item in mappings(rule.get("resources"))
        )

    return frozenset(place for place, rule in enumerate(rules) if covers(rule))
