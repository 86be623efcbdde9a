"""Whether a change of value weakens security, by the tests that the rules name."""

from collections.abc import Callable
from fnmatch import fnmatchcase

from recorder.compare import auditpolicy, networks
from recorder.compare.effective import Settings
from schemas.findings import weight
from schemas.records import Json
from schemas.rules.model import Rule, Weakening
from schemas.values import is_empty, is_zero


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
    "audit": auditpolicy.logs_less,
    "encryption": _decrypts,
}
