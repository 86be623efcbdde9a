"""What azurerm's resources declare about AKS clusters."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from collectors.clouds.aks.ids import cluster_in
from collectors.context import Parsing
from collectors.iac.model import Statement
from collectors.terraform.clouds import aks_diagnostics, aks_pools, aks_windows
from collectors.terraform.clouds.aks_diagnostics import SETTING, UNION
from collectors.terraform.clouds.aks_pools import DEFAULT_POOL, POOL
from collectors.terraform.clouds.aks_rows import CLUSTER, CLUSTER_TYPE, OMITTED_BY_MAJOR
from collectors.terraform.clouds.rows import Mapped, Owner, Row, statement
from collectors.terraform.resource import Missing, Resource

_TRUSTED_ACCESS = Mapped(
    "azurerm_kubernetes_cluster_trusted_access_role_binding",
    "trusted-access",
    (Row("sourceResourceId", "source_resource_id"), Row("roles", "roles")),
)
MAPPED = (CLUSTER, DEFAULT_POOL, *aks_windows.WINDOWS.values(), POOL, SETTING, UNION, _TRUSTED_ACCESS)
# By type, with the attribute that holds the cluster's ID.
_CHILDREN = {
    POOL.type: (POOL, "kubernetes_cluster_id"),
    _TRUSTED_ACCESS.type: (_TRUSTED_ACCESS, "kubernetes_cluster_id"),
    SETTING.type: (SETTING, "target_resource_id"),
}
_VERSIONS = ("kubernetesVersion", "orchestratorVersion")
_CHANNELS = ("automatic_upgrade_channel", "automatic_channel_upgrade")


def statements(resources: Sequence[Resource], parsing: Parsing, notes: list[str]) -> Iterator[Statement]:
    clusters = {resource.address: resource for resource in resources if resource.type == CLUSTER_TYPE}
    diagnostics: dict[str, tuple[Owner, list[Resource]]] = {}
    for resource in resources:
        owner = _owner(resource) if resource.type == CLUSTER_TYPE else _parent(resource, clusters, notes)
        if owner is None:
            continue
        cluster = clusters.get(owner.address or "")
        for mapped, name in _subjects(resource, notes):
            yield statement(resource, _for_cluster(mapped, cluster), name, owner, parsing)
        if resource.type == SETTING.type:
            diagnostics.setdefault(owner.address or str(owner.place).lower(), (owner, []))[1].append(resource)
    for owner, settings in diagnostics.values():
        if union := aks_diagnostics.together(settings):
            yield statement(*union, None, owner, parsing)


def _subjects(resource: Resource, notes: list[str]) -> Iterator[tuple[Mapped, str | None]]:
    if resource.type == CLUSTER_TYPE:
        yield CLUSTER, None
        yield from ((mapped, name) for name, mapped in aks_windows.declared(resource))
        mapped, path = DEFAULT_POOL, f"{aks_pools.DEFAULT}name"
    else:
        mapped, path = _CHILDREN[resource.type][0], "name"
    if name := resource.text(path):
        yield (aks_pools.fitted(mapped, resource), name.lower()) if mapped.kind == "nodepool" else (mapped, name)
    elif not isinstance(resource.get(path), Missing):
        what = f"the default_node_pool of {resource.address}" if mapped is DEFAULT_POOL else resource.address
        notes.append(f"{resource.place(path)}: {what} is not compared: its name is not known.")


def _for_cluster(mapped: Mapped, cluster: Resource | None) -> Mapped:
    """With the defaults of the provider's version. Where AKS may upgrade by itself, a version is only a floor."""
    major = _major(cluster) if cluster else None
    channels = [cluster.get(name) for name in _CHANNELS] if cluster else ["not known"]
    upgrades = any(isinstance(channel, str) and channel not in ("", "none", "node-image") for channel in channels)

    def fitted(row: Row) -> Row:
        if major and row.setting in OMITTED_BY_MAJOR:
            return replace(row, omitted=OMITTED_BY_MAJOR[row.setting][min(max(major, 3), 5) - 3])
        return replace(row, match="floor") if upgrades and row.setting in _VERSIONS else row

    return replace(mapped, rows=tuple(map(fitted, mapped.rows)))


def _major(cluster: Resource) -> int | None:
    """A state does not say which version wrote it, but its attributes' names tell 3 from the later ones."""
    if cluster.provider_major:
        return cluster.provider_major
    return next((major for major, name in zip((4, 3), _CHANNELS, strict=True) if name in cluster.attributes), None)


def _owner(cluster: Resource) -> Owner:
    by_id = cluster_in(cluster.text("id") or "") or {}
    provider = replace(cluster, attributes=dict(cluster.provider))
    place = {
        "subscription": by_id.get("subscription") or provider.text("subscription_id"),
        "resource_group": cluster.text("resource_group_name") or by_id.get("resource_group"),
        "name": cluster.text("name") or by_id.get("name"),
    }
    return Owner("aks", place, cluster.address)


def _parent(resource: Resource, clusters: dict[str, Resource], notes: list[str]) -> Owner | None:
    """None, with no note, for what belongs to another provider or is the diagnostic setting of something else."""
    if resource.type not in _CHILDREN:
        return None
    path = _CHILDREN[resource.type][1]
    target, reference = resource.text(path), resource.references.get(path)
    if target and (place := cluster_in(target)):
        same = (owner for owner in map(_owner, clusters.values()) if _is_at(owner, place))
        return Owner("aks", place, next((owner.address for owner in same), None))
    if not target and reference in clusters:
        return _owner(clusters[reference])
    elsewhere = target or (reference and f"{CLUSTER_TYPE}." not in reference)
    if resource.type != SETTING.type or not elsewhere:
        notes.append(f"{resource.place(path)}: {resource.address} is not compared: `{path}` names no known cluster.")
    return None


def _is_at(owner: Owner, place: dict[str, str]) -> bool:
    known = {key: value for key, value in owner.place.items() if value}
    return "name" in known and all(value.lower() == place[key].lower() for key, value in known.items())
