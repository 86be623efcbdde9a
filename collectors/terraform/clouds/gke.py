"""GKE clusters and node pools, as the google and google-beta providers declare them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from collectors.context import Parsing
from collectors.iac.model import Statement
from collectors.terraform.clouds import gke_cluster, gke_pool
from collectors.terraform.clouds.rows import Mapped, Owner, is_true, statement
from collectors.terraform.resource import Missing, Resource
from schemas import paths
from schemas.objects.documents import UNKNOWN
from schemas.records import Json

_CLUSTER = Mapped("google_container_cluster", "cluster", gke_cluster.ROWS)
_POOL = Mapped("google_container_node_pool", "nodepool", gke_pool.ROWS)
_FIRST_POOL = "default-pool"
_CLUSTER_ID = re.compile(r"projects/([^/]+)/(?:locations|zones)/([^/]+)/clusters/([^/]+)$")
# A cluster's own node_config is that of its first pool.
_TOP_LEVEL = Mapped(_CLUSTER.type, "nodepool", [row for row in _POOL.rows if row.attribute.startswith("node_config.")])


def _inline(block: str) -> Mapped:
    rows = [
        replace(row, attribute=f"{block}.{row.attribute}", older=tuple(f"{block}.{path}" for path in row.older))
        for row in _POOL.rows
    ]
    return Mapped(_CLUSTER.type, "nodepool", rows)


MAPPED = (_CLUSTER, _POOL, _TOP_LEVEL, _inline("node_pool.0"))


def statements(resources: Sequence[Resource], parsing: Parsing, notes: list[str]) -> Iterator[Statement]:
    clusters = [each for each in resources if each.type == _CLUSTER.type]
    owners = [Owner("gke", _place(each, each.text("name")), each.address) for each in clusters]
    separate: set[tuple[str | None, str | None]] = set()
    for pool in (each for each in resources if each.type == _POOL.type):
        name, owner = _pool_name(pool, ""), _owner(pool, owners)
        if name and owner:
            separate.add((owner.address, name))
            yield _statement(pool, _POOL, name, owner, parsing)
        else:
            notes.append(
                f"{pool.at}: {pool.address} is not compared: its {'cluster' if name else 'name'} is not known."
            )
    for cluster, owner in zip(clusters, owners, strict=True):
        yield _statement(_prepared(cluster), _CLUSTER, None, owner, parsing)
        for name, mapped in _own_pools(cluster, notes):
            if (owner.address, name) not in separate:
                yield _statement(cluster, mapped, name, owner, parsing)


def _place(resource: Resource, name: str | None) -> dict[str, str | None]:
    def given(attribute: str, of_provider: str) -> str | None:
        fallback = resource.provider.get(of_provider) if isinstance(resource.get(attribute), Missing) else None
        return resource.text(attribute) or (fallback if isinstance(fallback, str) and fallback != UNKNOWN else None)

    return {"project": given("project", "project"), "location": given("location", "zone"), "name": name}


def _owner(pool: Resource, owners: Sequence[Owner]) -> Owner | None:
    """`cluster` is a name or an ID, and several clusters can have one name."""
    named = pool.text("cluster")
    linked = _CLUSTER_ID.search(named or "")
    place = dict(zip(("project", "location", "name"), linked.groups(), strict=True)) if linked else _place(pool, named)
    referred = [owner for owner in owners if owner.address == pool.references.get("cluster")]
    alike = [
        owner
        for owner in owners
        if named and owner.place["name"] == place["name"]
        if all(not value or owner.place[key] in (None, value) for key, value in place.items())
    ]
    if len(found := referred or alike) == 1:
        return replace(found[0], place={key: found[0].place[key] or value for key, value in place.items()})
    return Owner("gke", place, None) if named else None


def _pool_name(resource: Resource, block: str) -> str | None:
    prefix = resource.text(f"{block}name_prefix")
    if name := resource.text(f"{block}name") or (prefix and f"{prefix}*"):
        return name
    unnamed = all(isinstance(resource.get(block + key), Missing) for key in ("name", "name_prefix"))
    return "terraform-*" if unnamed else None


def _own_pools(cluster: Resource, notes: list[str]) -> Iterator[tuple[str, Mapped]]:
    """Those that the cluster's resource is responsible for."""
    if is_true(cluster.get("enable_autopilot")):
        return
    removal, blocks = cluster.get("remove_default_node_pool"), cluster.get("node_pool")
    keeps_first = isinstance(removal, Missing) or removal in (False, "false")
    is_state = cluster.form == "terraform-state"
    # Code has one or the other, and `ignore_changes` makes even absent blocks unknown.
    no_blocks = blocks == [] or (blocks == UNKNOWN and isinstance(cluster.get("node_config"), list))
    if not is_state and (no_blocks or not _writes(cluster, "node_pool")):
        if keeps_first and _writes(cluster, "node_config"):
            yield _FIRST_POOL, _TOP_LEVEL
        return
    if not isinstance(blocks, list):
        if blocks == UNKNOWN:
            notes.append(f"{cluster.place('node_pool')}: the node_pool blocks of {cluster.address} are not known.")
        return
    # A state lists every pool, whoever made it. GKE takes either a node count or pools, so a count means no blocks.
    count = cluster.get("initial_node_count")
    only_first = is_state and (not keeps_first or (isinstance(count, int) and count > 0))
    for block in (f"node_pool.{index}" for index in range(len(blocks))):
        name = _pool_name(cluster, f"{block}.")
        if name is None:
            notes.append(
                f"{cluster.place(block)}: a node_pool of {cluster.address} is not compared: it has no known name."
            )
        elif keeps_first if name == _FIRST_POOL else not (only_first or name.startswith("nap-")):
            yield name, _inline(block)


def _writes(resource: Resource, block: str) -> bool:
    if resource.form == "terraform-plan":
        return any(paths.within(path, block) for path in resource.written)
    return not isinstance(resource.get(block), Missing)


def _prepared(cluster: Resource) -> Resource:
    attributes = dict(cluster.attributes)
    if cluster.form == "terraform-code" and attributes.get(gke_cluster.NETWORKS) == []:
        del attributes[gke_cluster.NETWORKS]  # a dynamic block with no items, so the provider keeps what there is
    match attributes.get("binary_authorization"):
        case [{"evaluation_mode": ""} as block]:  # so that the older switch counts
            attributes["binary_authorization"] = [block | {"evaluation_mode": None}]
    return replace(cluster, attributes=attributes)


def _statement(resource: Resource, mapped: Mapped, name: str | None, owner: Owner, parsing: Parsing) -> Statement:
    made = statement(resource, mapped, name, owner, parsing)
    document, table = made.document, parsing.catalogue.provider("gke")
    settings: dict[str, Json] = {}
    for setting, value in document.settings.items():
        spec = table.spec(mapped.kind, setting)
        is_echo = document.origins.get(setting, document.origin) == "api"
        if setting == gke_pool.CFS_QUOTA and value is False and is_echo:
            continue  # a state has false also where the API said nothing, which means true
        if setting == "autoscaling.autoscalingProfile" and document.settings.get("autopilot.enabled"):
            continue  # the provider ignores it there, though a plan shows its default
        is_cleared = value in (None, "") and spec is not None and spec.absence == "default"
        settings[setting] = spec.defaults[0].value if spec and is_cleared else value
    facts = dict(document.facts)
    if settings.get("management.autoUpgrade") is False and resource.form != "terraform-state" and "match" in facts:
        facts["match"] = {key: how for key, how in facts["match"].items() if key != "version"}  # it is pinned
    return replace(made, document=msgspec.structs.replace(document, settings=settings, facts=facts))
