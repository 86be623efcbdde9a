"""`lifecycle.ignore_changes`: what the code sets once, and then has no opinion on."""

import re

from collectors.terraform.clouds.registry import MAPPED
from collectors.terraform.hcl.syntax import Block, traversal
from schemas.objects.documents import UNKNOWN
from schemas.records import Json

# What says which thing a resource is. It cannot change under Terraform, so `all` leaves it known.
_IDENTITY = re.compile(
    r"(?:cluster_|addon_|node_group_|fargate_profile_|resource_group_)?name(?:_prefix)?|(?:principal|policy)_arn"
    r"|cluster|namespace|service_account|region|project|location|kubernetes_cluster_id|target_resource_id"
)


def ignored_paths(resource: Block) -> list[list[str]] | None:
    """None for all of them."""
    found: list[list[str] | None] = []
    for lifecycle in resource.inner("lifecycle"):
        if node := lifecycle.attributes.get("ignore_changes"):
            found += [traversal(each) for each in node.parts] if node.kind == "tuple" else [None]
    return None if None in found or ["*"] in found else [path for path in found if path]


def forget_ignored(resource: Block, attributes: dict[str, Json]) -> None:
    if (ignored := ignored_paths(resource)) is None:
        mapped = [each for several in MAPPED.values() for each in several if each.type == resource.labels[0]]
        names = {row.attribute.partition(".")[0] for each in mapped for row in each.rows}
        ignored = [[name] for name in sorted(names | attributes.keys()) if not _IDENTITY.fullmatch(name)]
    for path in ignored:
        attributes[path[0]] = _without(attributes.get(path[0]), path[1:])


def _without(value: Json, path: list[str]) -> Json:
    if path and isinstance(value, dict):
        return value | {path[0]: _without(value.get(path[0]), path[1:])}
    if path and isinstance(value, list) and path[0] in map(str, range(len(value))):
        return [_without(item, path[1:]) if str(n) == path[0] else item for n, item in enumerate(value)]
    return UNKNOWN
