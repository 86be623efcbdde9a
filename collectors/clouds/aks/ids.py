"""Azure resource IDs, in which letter case means nothing."""

import re

CLUSTERS = "Microsoft.ContainerService/managedClusters"
_CLUSTER = re.compile(
    rf"/subscriptions/(?P<subscription>[^/]+)/resourceGroups/(?P<resource_group>[^/]+)/providers/{CLUSTERS}"
    r"/(?P<name>[^/]+)/?",
    re.IGNORECASE,
)


def cluster_id(subscription: str, resource_group: str, name: str) -> str:
    return f"/subscriptions/{subscription}/resourceGroups/{resource_group}/providers/{CLUSTERS}/{name}"


def cluster_in(resource_id: str) -> dict[str, str] | None:
    """What names a cluster, by the keys of its config block. None for the ID of anything else."""
    match = _CLUSTER.fullmatch(resource_id)
    return match.groupdict() if match else None
