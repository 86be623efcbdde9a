"""The settings in which two forms of one object really differ."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning import forms, owned, selectors
from recorder.compare.objects.meaning.forms import Settings
from recorder.compare.objects.meaning.rbac.access import AGGREGATION, BINDINGS, ROLES, access_in
from recorder.compare.objects.meaning.rbac.rules import beyond, is_rule, permissions, same_access
from recorder.compare.objects.meaning.rbac.subjects import principals
from recorder.compare.objects.meaning.shapes import Shape
from schemas import paths, secrets
from schemas.loose import mapping, mappings
from schemas.objects import kinds
from schemas.records import Document, Json
from schemas.state import canonical

# declared: the code, then the live object. observed: two live reads. code: two declarations.
Mode = Literal["declared", "observed", "code"]


class Difference(NamedTuple):
    setting: str
    before: Json  # as it was written; None is absent
    after: Json


def differences(
    subject: str, before: Document, after: Document, inventory: Inventory, *, mode: Mode
) -> list[Difference]:
    """In the order of their settings."""
    if before.settings == after.settings:
        return []
    label = subject.partition("/")[0]
    old, new = forms.settings_of(label, before), forms.settings_of(label, after)
    shape = forms.shape_of(label, inventory)
    # Most settings are equal as they stand, and only the others need their meaning worked out.
    unequal = [name for name, value in new.items() if value != old.get(name)]
    unequal += old.keys() - new.keys()
    found = [
        Difference(name, old.get(name), new.get(name))
        for name in unequal
        if not _same(subject, label, shape, name, old, new)
    ]
    if label in selectors.WEBHOOK_KINDS:
        found = list(_by_webhook(label, found, before, after))
    if not found:
        return found
    return sorted(
        difference
        for difference in found
        if not _no_opinion(difference.setting, difference.before, before)
        and not _no_opinion(difference.setting, difference.after, after)
        and not _incomparable(difference)
        and (mode == "observed" or not written_by_others(subject, difference, before, after, inventory, mode))
    )


def _same(subject: str, label: str, shape: Shape, name: str, old: Settings, new: Settings) -> bool:
    first, second = old.get(name), new.get(name)
    if name == "rules" and label in ROLES:
        return (
            _well_formed(first, second)
            and all(map(is_rule, (first or []) + (second or [])))
            and same_access(first, second)
        )
    if name == "subjects" and label in BINDINGS:
        namespace = kinds.parts(subject)[1]
        return _well_formed(first, second) and principals(first, namespace) == principals(second, namespace)
    if first is not None and second is not None:
        return bool(shape.setting(name, first) == shape.setting(name, second))
    value, lacking = (second, old) if first is None else (first, new)
    if value is None or (value == {} and _has_within(lacking, name)):
        return True
    return shape.setting(name, value) is None and (shape.typed or _is_defaulted(shape, name, lacking))


def _well_formed(*lists: Json) -> bool:
    return all(value is None or mappings(value) == value for value in lists)


def _has_within(settings: Settings, parent: str) -> bool:
    return any(paths.within(name, parent) for name in settings)


def _is_defaulted(shape: Shape, name: str, lacking: Settings) -> bool:
    """A schema's default is only filled into a mapping that is there."""
    parent = paths.join(paths.split(name)[:-1])
    if not parent or _has_within(lacking, parent):
        return True
    return shape.find(parent)[0].default is not None and _is_defaulted(shape, parent, lacking)


def _by_webhook(label: str, found: list[Difference], before: Document, after: Document) -> Iterator[Difference]:
    old, new = forms.webhooks_of(before), forms.webhooks_of(after)
    whole = old.keys() ^ new.keys()
    yield from (Difference(name, old.get(name), new.get(name)) for name in whole)
    for name in old.keys() & new.keys():  # a service that became a URL is one change, not one for each field
        was, now = (mapping(hooks[name].get("clientConfig")) for hooks in (old, new))
        if ("url" in was) != ("url" in now):
            whole.add(f"{name}.clientConfig")
            addresses = ({key: config[key] for key in config if key != "caBundle"} for config in (was, now))
            yield Difference(f"{name}.clientConfig", *addresses)
    yield from (one for one in found if not any(paths.within(one.setting, name) for name in whole))
    # Mutating webhooks run one after another, and validating ones all at once.
    reordered = [name for name in old if name in new] != [name for name in new if name in old]
    if reordered and label.startswith("Mutating") and all(one.setting != "webhooks" for one in found):
        yield Difference("webhooks", before.settings["webhooks"], after.settings["webhooks"])


def _no_opinion(setting: str, value: Json, document: Document) -> bool:
    if value is None and not document.complete:
        return True
    if setting == "spec.policyTypes" and "spec.egress" in document.unknown and not document.settings.get(setting):
        return True
    return any(paths.within(setting, name) or (not value and paths.within(name, setting)) for name in document.unknown)


def _incomparable(difference: Difference) -> bool:
    """Secrets that were fingerprinted under different keys."""
    first, second = canonical(difference.before).decode(), canonical(difference.after).decode()
    return secrets.incomparable(first, second)


def _planted(subject: str, before: Document, after: Document, inventory: Inventory) -> bool:
    """The controller leaves hand-written rules in an aggregated role for as long as it has nothing to put there."""
    managers = after.facts.get("managers")
    if not managers or not owned.AGGREGATORS.isdisjoint(managers):
        return False
    expected = permissions(before.settings.get("rules")) | access_in(inventory).aggregated_by(subject, after)
    return bool(beyond(permissions(after.settings.get("rules")), expected))


def written_by_others(
    subject: str, difference: Difference, before: Document, after: Document, inventory: Inventory, mode: Mode
) -> bool:
    """Whether a difference is the ordinary work of a known tool or controller."""
    label = subject.partition("/")[0]
    setting, old, new = difference
    if owned.is_ca_bundle(label, setting):
        return True
    if setting == "rules" and label == "ClusterRole":
        aggregates = all(AGGREGATION in side.settings or AGGREGATION in side.unknown for side in (before, after))
        return aggregates and not _planted(subject, before, after, inventory)
    if setting in owned.CHOSEN_LATER.get(label, ()):
        return (old is None and new != "None") or (mode == "code" and new is None)  # "None" is a headless Service
    if setting == "spec.ports" and label == "Service" and mode != "code":
        shape = forms.shape_of(label, inventory)
        return bool(shape.setting(setting, old) == shape.setting(setting, owned.without_allocated_ports(new, old)))
    if mode == "code":
        return False
    if owned.is_bookkeeping(setting) and (old is None or mode == "observed"):
        is_label = setting.startswith(selectors.LABELS)
        return not (is_label and selectors.switched(subject, selectors.key_of(setting), before, after, inventory))
    if label not in selectors.WEBHOOK_KINDS:
        return False
    if setting.endswith(".namespaceSelector.matchExpressions") and inventory.provider == "aks":
        shape = forms.shape_of(label, inventory)
        return bool(shape.setting(setting, old) == shape.setting(setting, owned.without_aks_expressions(new, old)))
    return owned.is_hardened_by_its_controller(setting, new)
