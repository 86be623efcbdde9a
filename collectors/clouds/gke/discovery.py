"""The clusters of a Google Cloud project."""

from pathlib import Path

from collectors.clouds.discovery import Listed, Scope
from collectors.clouds.gke.client import connection
from collectors.deadline import Deadline
from schemas.config import Gke


def clusters(scope: Scope, base: Path, timeout: float) -> Listed:
    cloud = connection(scope.endpoint, scope.token_file, base)
    reply = cloud.call("list_clusters", Deadline(timeout), parent=f"projects/{scope.name}/locations/-")
    found = sorted((each["name"], each.get("location") or each["zone"]) for each in reply.get("clusters", ()))
    return Listed(
        places=[
            Gke(project=scope.name, location=location, name=name, token_file=scope.token_file, endpoint=scope.endpoint)
            for name, location in found
        ],
        gaps=[f"GKE could not list {zone}. Try again later." for zone in sorted(reply.get("missingZones", ()))],
    )
