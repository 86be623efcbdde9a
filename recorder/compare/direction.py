"""Whether a change of value weakens security, by the tests that the rules name."""

from collections.abc import Callable
from fnmatch import fnmatchcase

from recorder.compare import networks
from recorder.compare.effective import Settings
from schemas.findings import weight
from schemas.records import Json
from schemas.rules.model import Rule, Weakening
from schemas.values import is_empty, is_zero

_AUDIT_LEVELS = ("None", "Metadata", "Request", "RequestResponse")
_AUDIT_FILTERS = ("users", "userGroups", "namespaces")


def weakened_by(settings: Settings, setting: str, before: Json, after: Json) -> Rule | None:
    """The most severe rule by which going from `before` to `after` is a weakening."""
    rules = [rule for rule in settings.rules.guarding(settings.component, setting) if _applies(rule, settings)]
    if not rules or settings.same(setting, before, after):
        return None
    before, after = settings.comparable(setting, before), settings.comparable(setting, after)
    met = [rule for rule in rules if weakens(rule.weakens, before, after, rule.values)]
    return max(met, key=lambda rule: weight(rule.severity), default=None)


def weakens(test: Weakening, before: Json, after: Json, values: tuple[Json, ...]) -> bool:
    return _TESTS[test](before, after, values)


def _applies(rule: Rule, settings: Settings) -> bool:
    needed = settings.get(rule.only_with) if rule.only_with else None
    return needed is None or not is_empty(needed.value)


def _items(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [] if is_empty(value) else [value]


def _gains(before: Json, after: Json, values: tuple[Json, ...]) -> bool:
    return any(item not in _items(before) and (not values or item in values) for item in _items(after))


def _higher(before: Json, after: Json, no_limit: tuple[Json, ...]) -> bool:
    low, high = (float("inf") if value in no_limit else value for value in (before, after))
    return isinstance(low, int | float) and isinstance(high, int | float) and high > low


def _place(value: Json, order: tuple[Json, ...]) -> int:
    return next((place for place, step in enumerate(order) if (value or "") in _items(step)), 0)


def _mappings(value: Json) -> list[dict[str, Json]]:
    return [item for item in _items(value) if isinstance(item, dict)]


def _rule_covers(rule: dict[str, Json], verb: str, group: str, resource: str) -> bool:
    if rule.get("nonResourceURLs") or verb not in (_items(rule.get("verbs")) or [verb]):
        return False
    return not rule.get("resources") or any(
        (item.get("group") or "") in (group, "*")
        and not item.get("resourceNames")
        and any(fnmatchcase(resource, str(name)) for name in _items(item.get("resources")) or ["*"])
        for item in _mappings(rule.get("resources"))
    )


def _audit_level(rules: Json, request: list[str], caller: tuple[str, Json] | None) -> int:
    """The level of the first rule that matches a request, made by anyone or by one that a rule singles out."""
    for rule in _mappings(rules):
        filters = [name for name in _AUDIT_FILTERS if rule.get(name)]
        applies = not filters or (caller is not None and caller[1] in _items(rule.get(caller[0])))
        if applies and _rule_covers(rule, *request):
            return _AUDIT_LEVELS.index(rule["level"]) if rule.get("level") in _AUDIT_LEVELS else 0
    return 0


def _logs_less(before: Json, after: Json, requests: tuple[Json, ...]) -> bool:
    rules = _mappings(before) + _mappings(after)
    callers = [
        None,
        *((name, who) for rule in rules for name in _AUDIT_FILTERS for who in _items(rule.get(name))),
    ]
    for request in requests:
        for caller in callers:
            was, now = _audit_level(before, request, caller), _audit_level(after, request, caller)
            # Keeping the bodies of Secrets and tokens out of the log is a hardening, while the request shows.
            floor = min(was, 1) if request[2] in ("secrets", "configmaps", "serviceaccounts/token") else was
            if now < floor:
                return True
    return False


def _encrypted(groups: Json, resource: str) -> bool:
    """The first provider of the first matching entry is the one that writes."""
    name = resource if "." in resource else resource + "."
    for group in _mappings(groups):
        if any(item == resource or fnmatchcase(name, str(item)) for item in _items(group.get("resources"))):
            providers = _mappings(group.get("providers"))
            return bool(providers) and "identity" not in providers[0]
    return False


def _decrypts(before: Json, after: Json, _: tuple[Json, ...]) -> bool:
    named = {str(item) for group in _mappings(before) + _mappings(after) for item in _items(group.get("resources"))}
    return any(_encrypted(before, name) and not _encrypted(after, name) for name in named)


_TESTS: dict[Weakening, Callable[[Json, Json, tuple[Json, ...]], bool]] = {
    "becomes": lambda before, after, values: after in values and before not in values,
    "unset": lambda before, after, _: is_zero(after) and not is_zero(before),
    "set": lambda before, after, _: is_zero(before) and not is_zero(after),
    "gains": _gains,
    "loses": lambda before, after, values: _gains(after, before, values),
    "lower": lambda before, after, no_limit: _higher(after, before, no_limit),
    "higher": _higher,
    "order": lambda before, after, order: _place(after, order) < _place(before, order),
    "widens": networks.widens,
    "opens": networks.opens,
    "audit": _logs_less,
    "encryption": _decrypts,
}
