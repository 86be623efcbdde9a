"""Restrictions of built-in roles and bindings that their maker has undone."""

from collections.abc import Iterable

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.rbac.access import AGGREGATION, BINDINGS, ROLES
from recorder.compare.objects.meaning.rbac.rules import allows, permissions
from recorder.compare.objects.meaning.rbac.subjects import principals
from recorder.compare.objects.ownership import managers, rbac, unrecorded
from schemas import versions
from schemas.objects.stock.recorded import StockObject, recorded
from schemas.records import Document, Json

_AUTOUPDATE = 'metadata.annotations."rbac.authorization.kubernetes.io/autoupdate"'


def restored(subject: str, before: Document | None, after: Document, inventory: Inventory) -> list[str]:
    """The settings that were restricted and are back; `*` for an object that was deleted and is back."""
    stock = recorded().objects.get(subject)
    if subject.partition("/")[0] not in ROLES + BINDINGS or after.settings.get(_AUTOUPDATE) == "false":
        return []
    if stock is None and unrecorded.signed_by(subject, after) is None:
        return []
    if before is None:
        return [] if managers.personal(after) else ["*"]
    settings = ["subjects", "roleRef.name", AGGREGATION, *sorted(rbac.aggregation_labels(after.settings))]
    if not after.settings.get(AGGREGATION):
        settings.insert(0, "rules")
    return [
        setting
        for setting in settings
        if _regained(setting, before, after, after.settings.get(setting))
        and not _undone_by_hand(setting, before, after)
        and (
            (stock and _was_below_stock(setting, before, after, stock, inventory))
            or _taken_back(before, after, inventory)
        )
    ]


def _regained(setting: str, before: Document, after: Document, wanted: Json) -> bool:
    """Whether some of what is wanted was missing, and is there now."""
    was, now = (_items(setting, document.settings.get(setting)) for document in (before, after))
    if setting == "rules":
        return any(allows(now, grant) and not allows(was, grant) for grant in _items(setting, wanted))
    return bool(_items(setting, wanted) & now - was)


def _items(setting: str, value: Json) -> frozenset[Json]:
    if setting == "rules":
        return permissions(value)
    if setting == "subjects":
        return principals(value, None)
    return frozenset(map(repr, value if isinstance(value, list) else [value] if value else ()))


def _was_below_stock(setting: str, before: Document, after: Document, stock: StockObject, inventory: Inventory) -> bool:
    """Whichever version the object came from, it lacked something of that version's that it now has."""
    builds = recorded().builds_of(stock)
    values = {bit: stock.settings(bit).get(setting) for bit in builds}
    if _items(setting, before.settings.get(setting)) in (_items(setting, value) for value in values.values()):
        return False
    if now := versions.minor(inventory.version):
        upgrades = inventory.state.upgrades
        earlier = (versions.minor(upgrades[-1].before) if upgrades else None) or now
        if earlier < min(_minors(recorded().builds)) and not managers.personal(before):
            return False  # it may be the stock of a version older than any recorded
        oldest = min(earlier, (now[0], now[1] - 1), max(_minors(builds.values())))
        values = {bit: values[bit] for bit, build in builds.items() if _minors([build])[0] >= oldest}
    return all(_regained(setting, before, after, value) for value in values.values())


def _taken_back(before: Document, after: Document, inventory: Inventory) -> bool:
    """Without stock to compare with: a person's tool held a field, the server holds it now, and no upgrade did it."""
    state = inventory.state
    if unrecorded.distance(inventory.version) != "far" or any(u.snapshot >= state.snapshot - 1 for u in state.upgrades):
        return False
    return bool(managers.personal(before)) and managers.only(after, managers.API_SERVER)


def _undone_by_hand(setting: str, before: Document, after: Document) -> bool:
    """A tool can stay a manager for the sake of another field, so look for the server's way of writing too.

    It keeps what is there and appends what is missing, each rule for a single verb.
    """
    if not managers.personal(after):
        return False
    was, now = before.settings.get(setting) or [], after.settings[setting]
    if isinstance(now, list) and now[: len(was)] != was:
        return True
    if setting == "rules":
        return any(len(rule.get("verbs", ())) > 1 for rule in now[len(was) :])
    return bool(managers.personal(after) - managers.personal(before))


def _minors(builds: Iterable[str]) -> list[tuple[int, int]]:
    return [minor for build in builds if (minor := versions.minor(build))]
