"""What of an inventory's files is not compared, and why. No note quotes a value."""

import difflib
from collections.abc import Iterator

from collectors.installers.kubespray import mapping
from collectors.installers.kubespray.inventory import CONTROL_PLANE, ETCD, Inventory
from collectors.installers.kubespray.precedence import GROUPS, place_of
from collectors.installers.kubespray.variables import Variables
from collectors.kubeadm.fields import PLACEHOLDER, unresolved

_LISTED = 8
_NAMING = {name for rows in mapping.ROWS.values() for row in rows if not row.setting for name in row.variables}
_COMPONENTS = ("kube_api", "kube_controller", "kube_scheduler", "kubelet_", "etcd_", "kube")


def file_notes(
    variables: dict[str, Variables], inventory: Inventory, hosts_files: list[str]
) -> Iterator[tuple[str, str]]:
    """Each with the file that it is about."""
    groups = {group for own in inventory.members.values() for group in inventory.groups_of(own)}
    for group in (group for group in (CONTROL_PLANE, ETCD) if groups and group not in groups):
        yield hosts_files[0], f"{hosts_files[0]}:1: no host is in {group}, so nothing is declared for that group."
    places = {path: place for path in variables if (place := place_of(path))}
    roots = {place.root for place in places.values()}
    for path, place in places.items():
        if inventory.members and place.owner not in (groups if place.folder == GROUPS else inventory.members):
            missing = "host in the group" if place.folder == GROUPS else "host"
            yield path, f"{path}:1: skipped: the inventory has no {missing} {place.owner}."
    for path in list(places)[:1] if len(roots) > 1 else ():
        yield path, f"{path}:1: one of {len(roots)} inventories. Where they disagree, nothing is compared."
    for path in variables.keys() - places.keys():
        yield path, f"{path}:1: not under group_vars or host_vars, so it is read as --extra-vars, which win."
    inline: dict[str, Variables] = {}
    for layer in (*inventory.group_variables.values(), *inventory.host_variables.values()):
        for name, field in layer.items():
            inline.setdefault(field.file, {})[name] = field
    for path, own in (variables | inline).items():
        yield from ((path, note) for note in _variable_notes(path, own))


def _variable_notes(path: str, variables: Variables) -> Iterator[str]:
    # Those that look as if they were for a component come first, since only a few are named.
    unmapped = sorted(
        (name for name in variables if name not in mapping.MAPPED and not name.startswith("ansible_")),
        key=lambda name: next((at for at, start in enumerate(_COMPONENTS) if name.startswith(start)), len(_COMPONENTS)),
    )
    if unmapped:
        more = f" and {len(unmapped) - _LISTED} more" if len(unmapped) > _LISTED else ""
        yield f"{path}:1: no mapping for {', '.join(unmapped[:_LISTED])}{more}."
    for name in unmapped:
        if near := difflib.get_close_matches(name, mapping.MAPPED, n=1, cutoff=0.96):
            yield f"{variables[name].where}: no mapping for {name}. Did you mean {near[0]!r}?"
    for name in _NAMING & variables.keys():
        if _hides_names(variables[name].value):
            yield f"{variables[name].where}: a placeholder decides what {name} sets, so that is not compared."
    if (patches := variables.get(mapping.PATCHES)) and patches.value:
        yield f"{patches.where}: {mapping.PATCHES} is not followed. A setting that it overrides shows as drift."


def _hides_names(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(unresolved, value))
    texts = value if isinstance(value, list) else [value]
    return any(PLACEHOLDER in word.partition("=")[0] for text in texts for word in str(text).split())
