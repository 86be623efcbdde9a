"""What an API server's audit policy logs. The first rule that matches a request decides."""

from collections.abc import Mapping

from schemas.loose import items, mappings, strings
from schemas.records import Json

_LEVELS = ("None", "Metadata", "Request", "RequestResponse")
_FILTERS = ("users", "userGroups", "namespaces")
_SIGNED_IN = "system:authenticated"
_LAST_STAGE = "ResponseComplete"  # the only one that says whether a write succeeded
_WRITES = ("create", "update", "patch", "delete")

# By filter, the values that a request has. Its others are ones that no rule names.
Caller = Mapping[str, tuple[str, ...]]


def logs_less(before: Json, after: Json, requests: tuple[Json, ...]) -> bool:
    """About any of the requests, when made by anyone or by one whom a rule singles out."""
    callers = [{}, *(caller for rule in mappings(before) + mappings(after) for caller in _singled_out(rule))]
    for verb, group, resource in requests:
        for caller in callers:
            was, now = (_level(rules, verb, group, resource, caller) for rules in (before, after))
            # Keeping the bodies of Secrets and tokens out of the log is a hardening, while the request shows.
            floor = min(was, 1) if resource in ("secrets", "configmaps", "serviceaccounts/token") else was
            if now < floor:
                return True
    return False


def unlogged_writes(rules: Json, omitted_stages: Json, group: str, resource: str, namespaced: bool) -> list[str]:
    """The verbs whose outcome is not logged, for a signed-in user and a namespace that no rule names."""
    if _LAST_STAGE in strings(omitted_stages):
        return list(_WRITES)
    caller = {"userGroups": (_SIGNED_IN,), "namespaces": () if namespaced else ("",)}
    # A request for one Namespace counts as being in it, and only its creation is in none.
    inside = caller | {"namespaces": ()} if (group, resource) == ("", "namespaces") else caller
    return [
        verb for verb in _WRITES if not _level(rules, verb, group, resource, caller if verb == "create" else inside)
    ]


def _singled_out(rule: dict[str, Json]) -> list[Caller]:
    """For each value that the rule names, a caller who has it and meets the rule's other filters."""
    named = {name: strings(rule.get(name)) for name in _FILTERS if items(rule, name)}
    first = {name: (values[0],) for name, values in named.items()}
    callers = [first | {name: (value,)} for name, values in named.items() for value in values]
    return [*callers, *(caller | {"userGroups": (*caller.get("userGroups", ()), _SIGNED_IN)} for caller in callers)]


def _level(rules: Json, verb: str, group: str, resource: str, caller: Caller) -> int:
    for rule in mappings(rules):
        filters = ((strings(rule.get(name)), caller.get(name, ())) for name in _FILTERS)
        if all(not named or set(named) & set(own) for named, own in filters) and _covers(rule, verb, group, resource):
            is_logged = rule.get("level") in _LEVELS and _LAST_STAGE not in items(rule, "omitStages")
            return _LEVELS.index(rule["level"]) if is_logged else 0
    return 0


def _covers(rule: dict[str, Json], verb: str, group: str, resource: str) -> bool:
    if rule.get("nonResourceURLs") or verb not in (items(rule, "verbs") or [verb]):
        return False
    whole, _, part = resource.partition("/")
    spellings = {resource, "*", f"{whole}/*", *([f"*/{part}"] if part else [])}
    return not rule.get("resources") or any(
        (item.get("group") or "") in (group, "*")
        and not item.get("resourceNames")
        and spellings.intersection(strings(item.get("resources")) or ["*"])
        for item in mappings(rule.get("resources"))
    )
