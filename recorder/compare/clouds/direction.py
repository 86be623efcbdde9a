"""Whether a change to a managed cluster weakens its security."""

from typing import NamedTuple

from recorder.compare.clouds.settings import ResourceSettings
from recorder.compare.direction import weakens
from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.judges.configmaps import signs_in
from recorder.compare.objects.meaning.rbac.subjects import principals
from schemas.findings import Severity, weight
from schemas.loose import strings
from schemas.records import Json

_ACCESS_ENTRY = "eks/access-entry/"
_SIGNS_IN_AS = {"kubernetesGroups": "Group", "username": "User"}


class Weakness(NamedTuple):
    severity: Severity
    why: str


def weakness(
    settings: ResourceSettings, inventory: Inventory, setting: str, before: Json, after: Json
) -> Weakness | None:
    """The worst of it."""
    if settings.same(setting, before, after):
        return None
    old, new = settings.comparable(setting, before), settings.comparable(setting, after)
    spec = settings.spec(setting)
    if spec.type in ("map", "overrides"):  # so that a rule can speak of what is gained or lost
        old, new = ([list(pair) for pair in item.items()] if isinstance(item, dict) else item for item in (old, new))
    found = [
        Weakness(rule.severity, rule.why)
        for rule in spec.rules
        if settings.holds(rule.when)
        if weakens(rule.weakens, old, new, tuple(_as_compared(settings, setting, item) for item in rule.values))
    ]
    if settings.subject.startswith(_ACCESS_ENTRY) and setting in _SIGNS_IN_AS:
        had, has = ({item} if isinstance(item, str) else set(strings(item)) for item in (old, new))
        gained = principals([{"kind": _SIGNS_IN_AS[setting], "name": name} for name in has - had], None)
        verdicts = [signs_in(settings.subject.removeprefix(_ACCESS_ENTRY), who, inventory) for who in sorted(gained)]
        found += [Weakness(verdict.severity, verdict.text) for verdict in verdicts if verdict.severity]
    return max(found, key=lambda item: weight(item.severity), default=None)


def _as_compared(settings: ResourceSettings, setting: str, item: Json) -> Json:
    """A rule names a value, an item of a set, or alternatives for either."""
    if isinstance(item, list):
        return [_as_compared(settings, setting, each) or "" for each in item]
    kind = settings.spec(setting).type
    if item is not None and kind in ("list", "set", "words", "networks"):
        return (settings.comparable(setting, [item]) or [None])[0]
    return item if item in (None, "") else settings.comparable(setting, item)
