"""The clusters of a subscription."""

from pathlib import Path

from msgspec.structs import replace

from collectors.clouds.aks.client import connect
from collectors.clouds.aks.ids import cluster_in
from collectors.clouds.discovery import Listed, Scope
from collectors.deadline import Deadline
from schemas.config import Aks


def clusters(scope: Scope, base: Path, timeout: float) -> Listed:
    """Azure leaves out, without a word, those that the credentials may not read."""
    anywhere = Aks(
        subscription=scope.name, resource_group="", name="", token_file=scope.token_file, endpoint=scope.endpoint
    )
    found = [cluster_in(str(item.get("id"))) for item in connect(anywhere, base).call("clusters", Deadline(timeout))]
    names = sorted({(each["resource_group"], each["name"]) for each in found if each})
    return Listed(
        places=[replace(anywhere, resource_group=group, name=name) for group, name in names],
        gaps=[] if all(found) else ["Azure listed a cluster without a resource ID that could be read."],
    )
